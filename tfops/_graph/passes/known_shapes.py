"""Drops the arithmetic by which a Reshape learns the one length that it could infer."""

import math

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Value
from tfops._values.conversion import constant


def _length_taken(value: Value) -> tuple[Value, int] | None:
    """The tensor and the axis, if the value is `shape(tensor)[axis]`."""
    picking = value.made_by("StridedSlice")
    if picking is None or picking.shrink_axis_mask != 1:
        return None
    measuring = picking.input.made_by("Shape")
    if measuring is None or picking.begin_mask or picking.ellipsis_mask or picking.new_axis_mask:
        return None
    begin, rank = picking.begin.known_vector or [], measuring.input.shape.rank
    if picking.strides.known != [1] or picking.end.shape != [1] or len(begin) != 1 or not rank:
        return None
    return (measuring.input, begin[0] % rank) if -rank <= begin[0] < rank else None


def fold_shapes(draft: Draft) -> None:
    for node in draft.nodes("Reshape"):
        packing, lengths = node.shape.made_by("Pack"), node.tensor.shape.dims
        if packing is None or lengths is None or lengths.count(None) != 1:
            continue
        if any(each.shape.rank != 0 for each in packing.values):
            continue
        unknown = [each for each in packing.values if each.constant is None]
        if len(unknown) != 1 or _length_taken(unknown[0]) != (node.tensor, lengths.index(None)):
            continue
        known = [each.known for each in packing.values if each.constant is not None]
        row_size = math.prod(each for each in lengths if each is not None)
        if all(each > 0 for each in known) and math.prod(known) == row_size:
            shape = [-1 if each.constant is None else each.known for each in packing.values]
            draft.replace(
                node, "Reshape", tensor=node.tensor, shape=constant(shape, node.shape.dtype)
            )
