"""Finds the nodes that give the same on every turn of a loop, or in every call of a graph."""

from collections.abc import Sequence

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value

_MOST_DERIVED = 1 << 23  # Elements that a graph computes from its weights, and keeps.


def split_invariants(body: Draft) -> tuple[list[Node], list[Node]]:
    """Those that need to run only before the first turn, and the others.

    A variable is read on each turn, since another thread may assign to it.
    """
    state = zip(body.inputs, body.results, strict=False)  # The captures follow it.
    changing = {before for before, after in state if before is not after}
    once, each_turn, has_written = [], [], False
    for node in body.nodes():
        has_written |= node.may_write  # A node that fails must not undo an earlier write.
        if has_written or node.has_effects or not changing.isdisjoint(node.needs):
            changing.update(node.outputs)
            each_turn.append(node)
        else:
            once.append(node)
    return once, each_turn


def _derived_size(node: Node) -> int | None:
    """The elements that keeping its outputs would cost, or None if they cannot be kept."""
    if node.is_a("ReadVariableOp"):
        return 0
    if node.has_effects or node.op.calls_functions:
        return None
    sizes = [e.shape.num_elements() if e.dtype.is_numpy_compatible else None for e in node.outputs]
    return None if None in sizes else sum(each or 0 for each in sizes)


def split_prelude(draft: Draft, captures: Sequence[Value]) -> tuple[list[Node], list[Node]]:
    """Those that depend only on the captured tensors and variables, and the others."""
    nodes = list(draft.nodes())
    if any(node.may_write for node in nodes):
        return [], nodes
    fixed, room = set(captures), _MOST_DERIVED
    once, each_call = [], []
    for node in nodes:
        needs = [each for each in node.needs if each.constant is None]
        size = _derived_size(node) if needs and fixed.issuperset(needs) else None
        if size is not None and size <= room:
            room -= size
            fixed.update(node.outputs)
            once.append(node)
        else:
            each_call.append(node)
    return once, each_call
