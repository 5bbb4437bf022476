"""Puts a function's nodes in the place of a call, or of a branch whose condition is constant."""

from collections.abc import Sequence

from tfops._base.dtype import DType
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._native.plan import Closure, truth
from tfops._values.spec import covers

_MOST_INLINED = 100_000  # Nodes. Calls that share functions could otherwise multiply without end.


def always_fits(closure: Closure, inputs: Sequence[Value], dtypes: Sequence[DType]) -> bool:
    """Whether the checks of a call with these inputs, and of its results, cannot fail."""
    graph, specs = closure.graph, [each.spec for each in (*inputs, *closure.captures)]
    return (
        len(specs) == len(graph.inputs)
        and all(map(covers, graph.inputs, specs))
        and [spec.dtype for spec in graph.output_specs] == list(dtypes)
    )


def _certain_call(node: Node) -> tuple[Closure, Sequence[Value]] | None:
    if node.is_a("If", "StatelessIf"):
        if node.cond.constant is None:
            return None
        return node.then_branch if truth(node.cond.constant) else node.else_branch, node.input
    return None if node.config_proto or node.executor_type else (node.f, node.args)


def inline_calls(draft: Draft) -> None:
    room, has_changed = _MOST_INLINED, True
    while has_changed:
        has_changed = False
        for node in draft.nodes("If", "StatelessIf", "PartitionedCall", "StatefulPartitionedCall"):
            call = _certain_call(node)
            if call is not None and always_fits(*call, node.Tout):
                closure, inputs = call
                room -= 1 + len(closure.graph.nodes)
                if room < 0:
                    break
                draft.bypass(node, draft.copy_in(closure.graph, [*inputs, *closure.captures], node))
                has_changed = True
        if has_changed:
            draft.spread()
