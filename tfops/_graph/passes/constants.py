"""Runs, once, the nodes whose inputs are all constants."""

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node
from tfops._graph.folding import constant_results
from tfops._native.plan import map_tensors

_LARGEST_FOLDED = 1 << 16  # Elements. The graph keeps a constant for as long as it lives.


def _can_fold(node: Node) -> bool:
    if node.has_effects or node.op.calls_functions or any(e.constant is None for e in node.needs):
        return False
    counts = [each.shape.num_elements() for each in node.outputs]
    are_small = all(count is not None and count <= _LARGEST_FOLDED for count in counts)
    return are_small and all(each.dtype.is_numpy_compatible for each in node.outputs)


def fold_constants(draft: Draft) -> None:
    for node in filter(_can_fold, draft.nodes()):
        arguments = map_tensors(lambda each: each.constant, node.arguments)
        if (results := constant_results(node.op, arguments)) is not None:
            draft.bypass(node, list(map(draft.constant, results)))
