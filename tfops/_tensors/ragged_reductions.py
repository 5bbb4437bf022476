"""Reductions of ragged tensors. Along an axis, only the elements that exist take part."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tfops._base.dtype import bool_, int64, uint8
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one
from tfops._ops.arrays.recipes import all_axes, filled_like
from tfops._tensors.arithmetic import divide
from tfops._tensors.ragged_indexing import expand_dims, mask_rows
from tfops._tensors.ragged_tensor import (
    Count,
    RaggedTensor,
    as_ragged,
    count_rows,
    partitioned,
    same_rows,
)
from tfops._tensors.sorting import argsort


class Reducer(NamedTuple):
    """One reduction of dense tensors, in three forms."""

    of_axes: Callable[..., Tensor]
    of_rows: Callable[..., Tensor]
    of_segments: Callable[..., Tensor]


def _segment_products(data: Tensor, ids: Tensor, count: Count) -> Tensor:
    order = argsort(ids, stable=True)
    splits = ops._SplitsOfRowIds(ops.Gather(ids, order), [ops.Cast(count, int64)])
    return ops._RowProd(ops.Gather(data, order), splits)


SUM = Reducer(ops.Sum, ops._RowSum, ops.UnsortedSegmentSum)
PROD = Reducer(ops.Prod, ops._RowProd, _segment_products)
MAX = Reducer(ops.Max, ops._RowMax, ops.UnsortedSegmentMax)
MIN = Reducer(ops.Min, ops._RowMin, ops.UnsortedSegmentMin)


def _by_segment(reducer: Reducer, data: Any, ids: Tensor, count: Count) -> Any:
    """Reduces the rows that have one id, which is not negative. The longest sets the length."""
    if not isinstance(data, RaggedTensor):
        return reducer.of_segments(data, ids, count)
    lengths = data.row_lengths()
    splits = ops._SplitsOfLengths(ops.Maximum(ops.UnsortedSegmentMax(lengths, ids, count), 0))
    starts = ops.Gather(splits, ids)
    _, places = ops.RaggedRange(starts, starts + lengths, 1)
    return partitioned(_by_segment(reducer, data._values, places, splits[-1]), splits)


def reduce_segments(reducer: Reducer, data: Any, ids: Any, count: Any) -> Any:
    """As the unsorted segment ops. The shape of `data` starts with that of `ids`."""
    if not ids.shape.rank or not data.shape[: ids.shape.rank].is_compatible_with(ids.shape):
        raise ValueError(
            f"the shape of `data`, {data.shape}, must start with that of `segment_ids`, {ids.shape}"
        )
    while ids.shape.rank > 1:
        data, ids = as_ragged(data), as_ragged(ids)
        same_rows("`data` and `segment_ids`", data, ids)
        data, ids = data._values, ids._values
    if isinstance(data, RaggedTensor):
        is_kept = ids >= 0
        data, ids = mask_rows(data, is_kept), mask_rows(ids, is_kept)
    return _by_segment(reducer, data, ids, count)


def _along(reducer: Reducer, value: Any, axis: int, keepdims: bool) -> Any:
    if not isinstance(value, RaggedTensor):
        return reducer.of_axes(value, axis, keepdims)
    values = value._values
    if axis > 1:
        return value._around(_along(reducer, values, axis - 1, keepdims))
    if axis == 0:
        lengths = value.row_lengths()
        _, columns = ops.RaggedRange(0, lengths, 1)
        result = _by_segment(reducer, values, columns, ops.Maximum(ops.Max(lengths, 0), 0))
    elif isinstance(values, RaggedTensor):
        result = _by_segment(reducer, values, value.value_rowids(), count_rows(value))
    else:
        result = reducer.of_rows(values, value._row_splits)
    return expand_dims(result, axis) if keepdims else result


def reduce(
    reducer: Reducer, ragged: RaggedTensor, axes: Sequence[int] | None, keepdims: bool
) -> Any:
    """The axes count from the front, and ascend. None stands for all."""
    result: Any = ragged
    if axes is None:
        flat = ragged.flat_values
        result = reducer.of_axes(flat, all_axes(flat), keepdims)
        return result[(None,) * ragged.ragged_rank] if keepdims else result
    for axis in reversed(axes):
        result = _along(reducer, result, axis, keepdims)
    return result


def ones_like(value: Any) -> Any:
    if isinstance(value, RaggedTensor):
        return value._map_values(ones_like)
    return filled_like(one(value.dtype), value)


def mean(ragged: RaggedTensor, axes: Sequence[int] | None, keepdims: bool) -> Any:
    """Integers give floats, and the mean of nothing is NaN."""
    totals, flat = reduce(SUM, ragged, axes, keepdims), ragged.flat_values
    if axes != [ragged.ragged_rank] or flat.ndim is None:
        return divide(totals, reduce(SUM, ones_like(ragged), axes, keepdims))
    lengths = ops.Cast(ragged._levels()[-1].row_lengths(), flat.dtype)
    counts = ops.Reshape(lengths, [-1] + [1] * (flat.ndim - 1 + keepdims))
    if isinstance(totals, RaggedTensor):
        return totals._around_flat(divide(totals.flat_values, counts))
    return divide(totals, counts)


def variance(ragged: RaggedTensor, axes: Sequence[int] | None, keepdims: bool) -> Any:
    """The mean of the squares less the square of the mean, as TensorFlow has it for ragged ones."""
    if ragged.dtype.is_complex:
        raise ValueError("reduce_variance: a ragged `input_tensor` must not be complex")
    of_squares = mean(ops.Square(ragged), axes, keepdims)  # type: ignore[arg-type]
    return ops.Maximum(of_squares - ops.Square(mean(ragged, axes, keepdims)), 0)


def of_bools(
    reducer: Reducer, ragged: RaggedTensor, axes: Sequence[int] | None, keepdims: bool
) -> Any:
    """MAX says whether any is true, and MIN whether all are."""
    flags = ops.Cast(ops.LogicalOr(ragged, False), uint8)  # That refuses what is not bool.
    return ops.Cast(reduce(reducer, flags, axes, keepdims), bool_)  # type: ignore[arg-type]


def cumsum(ragged: RaggedTensor, axis: int, exclusive: bool, reverse: bool) -> Any:
    depth = ragged.ragged_rank
    if axis > depth:
        return ragged._map_values(lambda flat: ops.Cumsum(flat, axis - depth, exclusive, reverse))
    if axis == depth:
        splits = ragged.nested_row_splits[-1]
        flags = bool(exclusive), bool(reverse)
        return ragged._map_values(lambda flat: ops._RowCumsum(flat, splits, *flags))
    sums = ops.Cumsum(ragged.to_tensor(), axis, exclusive, reverse)
    cut = RaggedTensor.from_tensor(sums, ragged.nested_row_lengths())
    return ragged._around_flat(cut.flat_values)
