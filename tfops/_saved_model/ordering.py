"""Puts the nodes that something needs in an order in which they can run."""

from collections.abc import Iterable, Iterator

from tfops._saved_model.decoding import damaged
from tfops._saved_model.nodes import Node


def _needs(node: Node, with_controls: bool) -> Iterator[Node]:
    """Controls come first, so that the body of a call starts after all that the call waits for."""
    node.link()
    if with_controls:
        yield from node.controls
    yield from (each.node for each in node.inputs)


def in_order(roots: Iterable[Node], with_controls: bool = True) -> list[Node]:
    """Leaves out the nodes that an enclosing plan has."""
    done: dict[Node, None] = {}
    # No recursion, since a chain of nodes can be long.
    path: dict[Node | None, Iterator[Node]] = {None: iter(roots)}
    ring = None
    while path:
        waiting = next(reversed(path))
        node = next(path[waiting], None)
        if node is None:
            path.popitem()
            if waiting is not None:
                done[waiting] = None
        elif node in path:
            ring = node
        elif node not in done and not node.is_planned:
            path[node] = _needs(node, with_controls)
    if ring is not None and not any(map(is_of_v1_loop, done)):
        raise damaged(f"{ring} depends on itself")
    return list(done)


V1_LOOP_OPS = frozenset(
    ["Enter", "Exit", "LoopCond", "NextIteration", "RefEnter", "RefExit", "RefNextIteration"]
)


def is_of_v1_loop(node: Node) -> bool:
    return node.op in V1_LOOP_OPS
