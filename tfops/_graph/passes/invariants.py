"""Finds the nodes of a loop's body that give the same on every turn."""

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node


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
