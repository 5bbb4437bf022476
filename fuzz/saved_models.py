"""Fuzzes the importer of SavedModels: their graphs, signatures and objects.

A real model is larger than an input may be. So an input's first byte picks a model of the tests,
and each four bytes after it seed one change to that model's messages.
"""

import contextlib
import functools
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from mutation import MutateBytes

import tfops as tf
from tfops._dispatch.op_index import INDEX
from tfops._saved_model.library import WHILES
from tfops._saved_model.loading import open_model, plan_initialization
from tfops._saved_model.saved_functions import SavedFunction
from tfops._saved_model.schema import CLASSES

_MODELS = sorted((Path(__file__).parents[1] / "tests/saved_model/models").glob("*/model"))
_LOADERS_OPS = ["Const", "Switch", "Merge", "Assign", "VariableV2", "RestoreV2", "Placeholder"]
_CONTROL_OPS = ["Identity", "If", "Case", "While", "For", "PartitionedCall", "_Stored", "_Call"]
# No size in between, since a constant may rightly repeat one element for up to 2 GiB.
_NUMBERS = [-2, -1, 0, 1, 2, 3, 7, 9, 20, 21, 101, 2**31 - 1]
_REFUSALS = tf.errors.OpError, OSError
_scratch = tempfile.TemporaryDirectory(prefix="fuzz-tfops-")


def _items(message: Any, field: Any) -> list[Any]:
    value = getattr(message, field.name)
    if hasattr(value, "keys"):
        return [value[key] for key in sorted(value)]
    return list(value) if hasattr(value, "append") else [value]


def _messages(message: Any) -> Iterator[Any]:
    yield message
    for field, _ in message.ListFields():
        for item in _items(message, field):
            if hasattr(item, "ListFields"):
                yield from _messages(item)


def _other_value(value: Any, peers: list[Any], random: Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, str):
        return random.choice([*peers[:8], "", f"^{value}", f"{value}:1", value.partition(":")[0]])
    if isinstance(value, bytes):
        return random.choice([*peers[:4], value[1:], b"\xff"])
    return random.choice([*peers[:8], *_NUMBERS])


def _change(root: Any, random: Random) -> None:
    """Picks a kind of message first, so that the few signatures get as many turns as the nodes."""
    by_kind: dict[str, list[Any]] = {}
    for each in _messages(root):
        if each.ListFields():
            by_kind.setdefault(each.DESCRIPTOR.name, []).append(each)
    if not by_kind:
        return
    kinds = [*sorted(by_kind), *["Node"] * 30 * ("Node" in by_kind)]
    alike = by_kind[random.choice(kinds)]
    message = random.choice(alike)
    field, value = random.choice(message.ListFields())
    peers = [item for each in random.choices(alike, k=8) for item in _items(each, field)]
    if field.name == "op":
        message.op = random.choice(random.choice([list(INDEX), _LOADERS_OPS, _CONTROL_OPS]))
    elif random.randrange(5) == 0:
        message.ClearField(field.name)
    elif hasattr(value, "keys"):
        key = random.choice(sorted(value))
        del value[key]
        if peers and hasattr(peers[0], "ListFields"):
            value[key].CopyFrom(random.choice(peers))
    elif hasattr(value, "ListFields"):
        value.ParseFromString(random.choice(peers).SerializeToString())
    elif not hasattr(value, "append"):
        setattr(message, field.name, _other_value(value, peers, random))
    elif hasattr(value[0], "ListFields") or random.randrange(4) == 0:
        del value[random.randrange(len(value))]
    else:
        place = random.randrange(len(value))
        value[place] = _other_value(value[place], peers, random)


@functools.cache
def _copy_of(model: Path) -> Path:
    return Path(shutil.copytree(model, Path(_scratch.name, model.parent.name)))


def seeds() -> list[bytes]:
    return [bytes([number]) for number in range(len(_MODELS))]


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    return data[: 1 + 4 * random.randrange(4)] + random.randbytes(4)


def _may_not_end(folder: Path) -> bool:
    program, _ = plan_initialization(open_model(folder, None))
    return any(node.op in (*WHILES, "For") for node in program.all_nodes())


def check(data: bytes) -> int:
    """Returns 0 if the model is refused, 1 if it loads, and 2 if a saved function does too."""
    original = _MODELS[data[0] % len(_MODELS) if data else 0]
    saved = CLASSES["SavedModel"].FromString((original / "saved_model.pb").read_bytes())
    for start in range(1, len(data), 4):
        _change(saved, Random(data[start : start + 4]))
    folder = _copy_of(original)
    (folder / "saved_model.pb").write_bytes(saved.SerializeToString())
    try:
        model = None if _may_not_end(folder) else tf.saved_model.load(folder)
    except _REFUSALS:
        return 0
    progress = int(model is not None)
    for function in vars(model).values() if progress else ():
        if isinstance(function, SavedFunction):
            with contextlib.suppress(*_REFUSALS):
                progress = 2 if [each._closure for each in function._forms[1]] else progress
    return progress
