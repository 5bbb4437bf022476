"""`load`: plans the signatures, refuses what cannot run, restores the state, and initializes."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tfops._base.errors import OpError
from tfops._graph.tracing import init_scope
from tfops._native.tensor import Tensor
from tfops._saved_model.captures import bind_resources
from tfops._saved_model.folder import inside, names_in, read_meta_graph
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Node, Region
from tfops._saved_model.objects import loaded_object
from tfops._saved_model.programs import Program, plan
from tfops._saved_model.resources import MAKERS
from tfops._saved_model.restoring import restore
from tfops._saved_model.signatures import (
    INIT_SIGNATURE,
    Signature,
    plan_signature,
    signature_names,
)
from tfops._saved_model.traces import refuse_missing_ops
from tfops._saved_model.translation import Translator

_INIT_COLLECTIONS = "saved_model_main_op", "legacy_init_op", "table_initializer"


def open_model(export_dir: str | os.PathLike[str], tags: str | Iterable[str] | None) -> Model:
    """Reads the graph, and nothing else."""
    if not isinstance(export_dir, str | bytes | os.PathLike):
        raise TypeError(f"load: `export_dir` must be a path, but is {export_dir!r}")
    folder = Path(os.fsdecode(export_dir))
    meta_graph = read_meta_graph(folder, tags)
    with naming_the_model(folder):
        model = Model(meta_graph, folder.resolve())
        for path in model.asset_paths:
            inside(model.folder, path)
        return model


@contextlib.contextmanager
def naming_the_model(folder: Path) -> Iterator[None]:
    try:
        yield
    except OpError as error:
        error._add_place(f"the SavedModel {str(folder)!r}")
        raise


def plan_initialization(model: Model) -> tuple[Program, Mapping[Node, Tensor]]:
    signature = model.meta_graph.signature_def.get(INIT_SIGNATURE)
    choices = [[each.name for each in signature.outputs.values()] if signature else []]
    choices += [model.collection(name).node_list.value for name in _INIT_COLLECTIONS]
    frame, given = model.new_frame()
    names = next(filter(None, choices), ())
    return plan(Region([], [frame.node(each.partition(":")[0]) for each in names])), given


def _chosen(model: Model, wanted: str | Iterable[str] | None) -> list[str]:
    offered = signature_names(model)
    names = offered if wanted is None else names_in("signatures", wanted)
    for name in names:
        if name not in offered:
            raise ValueError(f"load: `signatures` names {name!r}, but the model has only {offered}")
    return names


def _make_resources(model: Model, program: Program, given: Mapping[Node, Tensor]) -> None:
    """Makes those that initialization uses, so that the checkpoint fills them first."""
    makers = [node for node in program.all_nodes() if node.op in MAKERS and not node.inputs]
    Translator(model, given).run(Program(makers, []))


def _bring_up(model: Model, mmap: bool) -> dict[str, Signature]:
    """Translates the signatures, and fills the variables and tables."""
    plans = [plan_signature(model, name) for name in model.signature_names]
    initialization, given = plan_initialization(model)
    missing = {f"signature {each.name}": each.program.missing_ops() for each in plans}
    advice = "`load(..., signatures=[...])` takes only the signatures that it names."
    refuse_missing_ops({**missing, "its init op": initialization.missing_ops()}, advice)
    loaded = {each.name: Signature(model, each) for each in plans}
    _make_resources(model, initialization, given)
    if model.meta_graph.object_graph_def.nodes:
        bind_resources(model)
    restore(model, mmap)
    Translator(model, given).run(initialization)
    return loaded


def load(
    export_dir: str | os.PathLike[str],
    tags: str | Iterable[str] | None = None,
    options: None = None,
    *,
    signatures: str | Iterable[str] | None = None,
    mmap: bool = False,
) -> Any:
    """Loads the SavedModel in a folder. Afterwards, its files may go.

        model = tf.saved_model.load("reviews")
        scores = model.signatures["serving_default"](text=["a fine film"])

    Args:
        export_dir: The folder that holds saved_model.pb.
        tags: Which graph to take, if it has several. The default is the one tagged "serve".
        options: Is there for TensorFlow's order of arguments, and must be None.
        signatures: The names of those to load. By default all are, and all must be able to run.
        mmap: Maps the weights instead of reading them, so that processes share one copy. The
            files may then be deleted or replaced, but not written to.

    Returns:
        An object with `signatures`, and the saved functions, variables, tables and assets as
        attributes.
    """
    if options is not None:
        raise TypeError(f"load: tfops has no `options` for loading, but got {options!r}")
    model = open_model(export_dir, tags)
    model.signature_names = _chosen(model, signatures)
    with init_scope(), naming_the_model(model.folder):
        loaded = _bring_up(model, bool(mmap))
        model.hold_constants_once()
        return loaded_object(model, 0, loaded)


def contains_saved_model(export_dir: str | os.PathLike[str]) -> bool:
    """Whether the folder seems to hold a SavedModel. It does not check the files."""
    names = "saved_model.pb", "saved_model.pbtxt", "saved_model.cpb"
    return any(Path(export_dir, name).exists() for name in names)
