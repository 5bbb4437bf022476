"""Gives the variables and tables that a model uses their contents from its checkpoint.

The graph's restore op says which keys go where. Only its writes to those resources are run, so an
optimizer's state is read only if a function uses it.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from tfops._base.caching import cached_property
from tfops._base.dtype import string
from tfops._checkpoint.reader import Checkpoint
from tfops._native.resources import VariableCell, resource_of
from tfops._native.tables import Table
from tfops._ops import ops
from tfops._saved_model.captures import saved_object
from tfops._saved_model.decoding import damaged, parsed
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Frame, Node, Port, Region, source_of
from tfops._saved_model.ordering import in_order
from tfops._saved_model.programs import plan
from tfops._saved_model.resources import MAKERS, Name, name_of
from tfops._saved_model.schema import Message
from tfops._saved_model.traces import refuse_missing_ops
from tfops._saved_model.translation import Translator

_OBJECT_GRAPH_KEY = "_CHECKPOINTABLE_OBJECT_GRAPH"


class _Restorer(Translator):
    def __init__(self, model: Model, mmap: bool, cleanup: contextlib.ExitStack) -> None:
        super().__init__(model, {})
        self._mmap, self._cleanup = mmap, cleanup
        self._requests: dict[Node, list[tuple[str, str]]] = {}

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """Opened at need, since a model that has no state may have no such files."""
        prefix = self._model.folder / "variables" / "variables"
        advice = "Copy the model again, with all its folders"
        return self._cleanup.enter_context(Checkpoint(prefix, self._mmap, if_missing=advice))

    def _texts(self, node: Node, position: int) -> list[str]:
        tensor = self.tensor(node.input(position))
        if tensor.dtype is not string or tensor.ndim != 1:
            raise damaged(f"{node} needs vectors of strings")
        return [each.decode() for each in tensor.numpy()]

    def translate(self, node: Node) -> list[Any]:
        if node.op == "RestoreV2":
            self._requests[node] = list(
                zip(self._texts(node, 0), self._texts(node, 1), strict=True)
            )
            return []
        if node.op != "_Stored":
            return super().translate(node)
        requests = self._requests.get(node.input(0).node, ())
        if node.index >= len(requests):
            raise damaged(f"{node} has no output {node.index}")
        return [self.checkpoint.read(*requests[node.index])]


def _target_of(node: Node) -> Name | None:
    """The resource that a node works on."""
    if not node.inputs or source_of(node.inputs[0]) == source_of(Port(node)):
        return None
    maker = source_of(node.inputs[0]).node
    return name_of(maker) if maker.op in MAKERS else None


def _run_restore_op(model: Model, restorer: _Restorer) -> set[Name | None]:
    """Returns the names of the resources that it has written."""
    name = model.meta_graph.saver_def.restore_op_name.partition(":")[0]
    nodes = in_order([Frame(model.library).node(name)]) if name else []
    for node in nodes:
        if node.op == "RestoreV2":
            del node.inputs[:1]  # The path, on which a model has no say.
    targets = {node: _target_of(node) for node in nodes}
    writers = [node for node in nodes if targets[node] in model.resources.handles]
    program = plan(Region([], writers), with_controls=False)
    refuse_missing_ops({"its checkpoint": program.missing_ops() - {"RestoreV2", "_Stored"}})
    restorer.run(program)
    return {targets[node] for node in writers}


def _keys_by_object(model: Model, checkpoint: Checkpoint) -> Iterator[tuple[int, str]]:
    """Walks the model's objects and the checkpoint's side by side, by the names of attributes."""
    text = checkpoint.read(_OBJECT_GRAPH_KEY)
    stored = parsed("StoredGraph", text.numpy() if text.dtype is string and not text.ndim else b"")
    numbers, places = [0], {0: 0}

    def stored_object(number: int) -> Message:
        if not 0 <= places[number] < len(stored.nodes):
            raise damaged(f"the checkpoint has no object {places[number]}")
        return stored.nodes[places[number]]

    for number in numbers:
        children = {each.local_name: each.node_id for each in stored_object(number).children}
        for child in saved_object(model, number).children:
            if child.local_name in children and child.node_id not in places:
                places[child.node_id] = children[child.local_name]
                numbers.append(child.node_id)
    # An optimizer's slot is no attribute. It is known by its variable and its name.
    for number in numbers:
        slots = {
            (each.original_variable_node_id, each.slot_name): each.slot_variable_node_id
            for each in stored_object(number).slot_variables
        }
        for each in saved_object(model, number).slot_variables:
            if (key := (places.get(each.original_variable_node_id), each.slot_name)) in slots:
                places.setdefault(each.slot_variable_node_id, slots[key])
    for number in places:
        yield from ((number, each.checkpoint_key) for each in stored_object(number).attributes)


def _restore_objects(model: Model, restorer: _Restorer, numbers: set[int]) -> None:
    checkpoint = restorer.checkpoint
    for number, key in _keys_by_object(model, checkpoint):
        if number in numbers:
            handle = model.resources.handles[model.object_resources[number]]
            if isinstance(resource_of(handle), VariableCell):
                ops.AssignVariableOp(handle, checkpoint.read(key))
            elif f"{key}-keys" in checkpoint.specs:
                entries = checkpoint.read(f"{key}-keys"), checkpoint.read(f"{key}-values")
                ops.LookupTableImportV2(handle, *entries)


def _is_static_table(model: Model, number: int) -> bool:
    """The init op fills those."""
    found = resource_of(model.resources.handles[model.object_resources[number]])
    return isinstance(found, Table) and found.kind == "static"


def restore(model: Model, mmap: bool) -> None:
    with contextlib.ExitStack() as cleanup:
        restorer = _Restorer(model, mmap, cleanup)
        written = _run_restore_op(model, restorer)
        # What only attributes and saved functions reach is unknown to the graph.
        rest = {number for number, name in model.object_resources.items() if name not in written}
        rest -= {number for number in rest if _is_static_table(model, number)}
        if rest:
            _restore_objects(model, restorer, rest)
