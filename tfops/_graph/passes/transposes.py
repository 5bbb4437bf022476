"""Drops the Transposes that move nothing, that undo another, or that are only measured."""

from tfops._base.dtype import int32
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node
from tfops._values.conversion import constant


def known_order(transpose: Node) -> list[int] | None:
    """Its `perm`, if that is sure to be an order of the axes."""
    order, rank = transpose.perm.known_vector, transpose.x.shape.rank
    is_order = order is not None and rank is not None and sorted(order) == list(range(rank))
    return order if is_order else None


def drop_transposes(draft: Draft) -> None:
    for node in draft.nodes("Transpose"):
        if (order := known_order(node)) is None:
            continue
        source, earlier = node.x, node.x.made_by("Transpose")
        if earlier and (first := known_order(earlier)):
            source, order = earlier.x, [first[axis] for axis in order]
        if order == sorted(order):
            draft.bypass(node, [source])
    for node in draft.nodes("Transpose"):
        measuring = node.result.only_user("Shape")
        if measuring and known_order(node):
            specs, dtype = [measuring.result.spec], measuring.out_type
            lengths = draft.add(node, "Shape", specs, input=node.x, out_type=dtype).result
            axis = constant(0, int32)
            draft.replace(measuring, "GatherV2", params=lengths, indices=node.perm, axis=axis)
            draft.remove(node)
