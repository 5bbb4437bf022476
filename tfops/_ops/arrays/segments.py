"""The ops that combine the rows which have the same id."""

from typing import Any

import numpy as np

from tfops._base.dtype import float32
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Integers, Numbers, Reals, one, run_kernel
from tfops._ops.arrays.recipes import filled_like, shape_of
from tfops._ops.shape_rules import check_rank, dims, replaced, segments_spec


def _unsorted_spec(call: Call) -> TensorSpec:
    return segments_spec(call.data, call.segment_ids, call.num_segments)


def _sorted_spec(call: Call) -> TensorSpec:
    check_rank("data", call.data, 1)
    check_rank("segment_ids", call.segment_ids, 1, 1)
    return TensorSpec(replaced(dims(call.data), 0, None), call.data.dtype)


def _give_to_rows(call: Call, upstream: Tensor) -> Any:
    return _GatherOrZero(upstream, call.segment_ids)


def _share_by_weight(call: Call, upstream: Tensor, weights: Tensor) -> Any:
    totals = UnsortedSegmentSum(weights, call.segment_ids, shape_of(upstream)[0])
    return weights * _give_to_rows(call, ops.DivNoNan(upstream, totals))


def _share_evenly(call: Call, upstream: Tensor) -> Any:
    dtype = upstream.dtype
    wide = float32 if dtype.size == 2 else dtype  # A count may be too large for 16 bits.
    ones = filled_like(one(wide), call.data)
    return ops.Cast(_share_by_weight(call, ops.Cast(upstream, wide), ones), dtype)


def _share_among_extremes(call: Call, upstream: Tensor) -> Any:
    winners = ops.Equal(call.data, _give_to_rows(call, call.result))
    return _share_by_weight(call, upstream, ops.Cast(winners, upstream.dtype))


@op(
    kernel=Native(),
    shape=_unsorted_spec,
    gradients={"data": _give_to_rows},
)
def UnsortedSegmentSum(data: Numbers, segment_ids: Integers, num_segments: Integers) -> Tensor:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop."""


@op(
    shape=lambda call: TensorSpec(call.ids.shape + call.rows.shape[1:], call.rows.dtype),
    gradients={"rows": lambda call, g: UnsortedSegmentSum(g, call.ids, shape_of(call.rows)[0])},
)
def _GatherOrZero(rows: Numbers, ids: Integers) -> Tensor:
    """As Gather, but a negative id gives a row of zeros."""
    places = array_view(ids)
    if places.min(initial=0) == 0:
        picked: Tensor = run_kernel(ops.Gather, rows, ids, True)
        return picked
    is_kept = places >= 0
    found = run_kernel(ops.Gather, rows, adopt_array(places[is_kept], ids.dtype), True)
    result = np.zeros((*ids.shape, *rows.shape[1:]), rows.dtype._array_dtype)
    result[is_kept] = array_view(found)
    return adopt_array(result, rows.dtype)


@op(kernel=Native(), shape=_unsorted_spec, gradients={"data": _share_among_extremes})
def UnsortedSegmentMax(data: Reals, segment_ids: Integers, num_segments: Integers) -> Tensor:
    """The largest elements of each segment's rows. An empty one gets the lowest finite number."""


@op(kernel=Native(), shape=_unsorted_spec, gradients={"data": _share_among_extremes})
def UnsortedSegmentMin(data: Reals, segment_ids: Integers, num_segments: Integers) -> Tensor:
    """The smallest elements of each segment's rows. An empty one gets the highest finite number."""


@op(kernel=Native(), shape=_sorted_spec, gradients={"data": _give_to_rows})
def SegmentSum(data: Numbers, segment_ids: Integers) -> Tensor:
    """Adds up the rows of each segment. The ids ascend from 0 or more, and a missing one gets 0."""


@op(kernel=Native(), shape=_sorted_spec, gradients={"data": _share_evenly})
def SegmentMean(data: Numbers, segment_ids: Integers) -> Tensor:
    """As SegmentSum, for the average. Integers round towards zero."""


@op(kernel=Native(), shape=_sorted_spec, gradients={"data": _share_among_extremes})
def SegmentMax(data: Reals, segment_ids: Integers) -> Tensor:
    """As SegmentSum, for the largest elements. Equal ones share the gradient."""


@op(kernel=Native(), shape=_sorted_spec, gradients={"data": _share_among_extremes})
def SegmentMin(data: Reals, segment_ids: Integers) -> Tensor:
    """As SegmentSum, for the smallest elements. Equal ones share the gradient."""
