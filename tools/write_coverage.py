"""Writes the lists of names and ops in docs/from-tensorflow.md. A test fails while they are stale.

The rest of that page is written by hand, and is kept.
"""

import importlib
from collections import defaultdict
from pathlib import Path
from types import ModuleType

import tfops
from tfops._dispatch import registry
from tfops._dispatch.op_index import INDEX

PAGE = Path(__file__).parent.parent / "docs" / "from-tensorflow.md"
START = "<!-- Written by tools/write_coverage.py, down to the next comment. -->"
END = "<!-- End of the generated part. -->"

# The modules that TensorFlow has too, with what each is for.
SHARED_MODULES = {
    "tf": "The top level",
    "tf.math": "Arithmetic",
    "tf.nn": "Networks",
    "tf.linalg": "Matrices",
    "tf.bitwise": "Bits",
    "tf.debugging": "Checks",
    "tf.strings": "Text",
    "tf.ragged": "Ragged tensors",
    "tf.sparse": "Sparse tensors",
    "tf.lookup": "Static tables",
    "tf.lookup.experimental": "Mutable tables",
    "tf.keras.layers": "Preprocessing",
    "tf.io": "Records",
    "tf.train": "Examples and checkpoints",
    "tf.saved_model": "SavedModels",
    "tf.nest": "Nested structures",
    "tf.config": "Devices",
    "tf.config.threading": "Threads",
    "tf.config.optimizer": "Graph rewriting",
    "tf.dtypes": "Dtypes",
    "tf.dtypes.experimental": "Narrow dtypes",
    "tf.errors": "Errors",
}
# The names in those modules that are not TensorFlow's.
OWN_NAMES = {
    "tf": {"log", "softplus", "unsorted_segment_sum"},
    "tf.io": {"read_tfrecords"},
    "tf.lookup": {
        "EmbeddingTable",
        "FrozenEmbeddingTable",
        "IntegerLookup",
        "StringLookup",
        "load",
    },
    "tf.train": {"CheckpointReader"},
}
FAMILIES = {
    "arrays": "Arrays, arithmetic and variables",
    "strings": "Text",
    "tables": "Tables",
    "features": "Ragged, sparse and counted features",
    "records": "Records",
    "nn": "Convolution, pooling and normalization",
    "control": "Control flow, Send and Recv",
    "exported": "Others that SavedModels use",
}


def shared_names(path: str) -> list[str]:
    """The public names of the module that TensorFlow's module has too."""
    module = importlib.import_module("tfops" + path.removeprefix("tf"))
    own = set(OWN_NAMES.get(path, ()))
    if path in ("tf", "tf.dtypes"):  # TensorFlow has the narrow dtypes only as experimental.
        own.update(tfops.dtypes.experimental.__all__)
    names = [name for name in module.__all__ if not isinstance(getattr(module, name), ModuleType)]
    return sorted(set(names) - own, key=lambda name: (name.lower(), name))


def _listed(names: list[str]) -> str:
    return " ".join(f"`{name}`" for name in names)


def names_table() -> str:
    rows = [
        f"| {purpose} | `{path}` | {_listed(shared_names(path))} |"
        for path, purpose in SHARED_MODULES.items()
    ]
    return "\n".join(["| For | Module | Names |", "|---|---|---|", *rows])


def ops_table(ops: list[str]) -> str:
    by_family = defaultdict(list)
    for name in ops:
        family = INDEX[name][0].partition(".")[0]
        by_family[FAMILIES[family]].append(name)
    rows = [f"| {title} | {_listed(by_family[title])} |" for title in FAMILIES.values()]
    return "\n".join(["| For | Ops |", "|---|---|", *rows])


def lacks_gradient(op: str) -> bool:
    declaration = registry.find(op).declaration
    return declaration.gradients is None and bool(declaration.outputs)


def coverage() -> str:
    ops = sorted(name for name in INDEX if not name.startswith("_"))
    without_gradient = [name for name in ops if lacks_gradient(name)]
    parts = [
        "### Functions and classes",
        names_table(),
        "### Raw ops",
        f"`tf.raw_ops` has {len(ops)} ops. The [op reference](ops.md) gives their arguments.",
        ops_table(ops),
        "The following have no gradient, and asking for one is a `LookupError`:\n"
        + _listed(without_gradient),
    ]
    return "\n\n".join(parts)


def page() -> str:
    before, rest = PAGE.read_text("utf-8").split(START)
    _, after = rest.split(END)
    return f"{before}{START}\n\n{coverage()}\n\n{END}{after}"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
