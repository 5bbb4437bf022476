"""The functions that combine or count the elements that share an id."""

from typing import Any

from tfops._base.dtype import DTypeLike, as_dtype, int32, int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one
from tfops._ops.arrays.recipes import all_axes, filled_like
from tfops._tensors.arithmetic import divide
from tfops._tensors.casting import as_int64
from tfops._tensors.composite import ragged_part, read_rows
from tfops._tensors.reductions import reduce_max
from tfops._values.conversion import TensorLike, read_argument, to_dtype
from tfops._values.ragged_values import Ragged


def segment_sum(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """Adds up the rows of `data` that share an id. `segment_ids` is a sorted vector.

    The result has a row for each id up to the last, with zeros for those that do not appear.
    """
    return ops.SegmentSum(data, segment_ids, name)


def segment_mean(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """As `segment_sum`, but averages."""
    return ops.SegmentMean(data, segment_ids, name)


def segment_max(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """As `segment_sum`, but takes the largest."""
    return ops.SegmentMax(data, segment_ids, name)


def segment_min(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
    """As `segment_sum`, but takes the smallest."""
    return ops.SegmentMin(data, segment_ids, name)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop."""
    return ops.UnsortedSegmentSum(data, segment_ids, num_segments, name)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """As `unsorted_segment_sum`, but takes the largest. No rows give the dtype's lowest value."""
    return ops.UnsortedSegmentMax(data, segment_ids, num_segments, name)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """As `unsorted_segment_sum`, but takes the smallest. No rows give the dtype's highest value."""
    return ops.UnsortedSegmentMin(data, segment_ids, num_segments, name)


def _sums_and_counts(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike
) -> tuple[Tensor, Tensor]:
    """The counts are at least 1, and broadcast against the sums."""
    sums = ops.UnsortedSegmentSum(data, segment_ids, num_segments)
    if isinstance(data, Ragged):  # Each element has a count of its own.
        ones = ragged_part("reductions").ones_like(data)
        return sums, ops.Maximum(ops.UnsortedSegmentSum(ones, segment_ids, num_segments), 1)
    ones = ops.Fill(ops.Shape(segment_ids), one(int64))
    counts = ops.Maximum(ops.UnsortedSegmentSum(ones, segment_ids, num_segments), 1)
    along_first = ops.SelectV2(all_axes(sums) == 0, -1, 1)
    return sums, ops.Cast(ops.Reshape(counts, along_first), sums.dtype)


def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """As `unsorted_segment_sum`, but averages. No rows give 0."""
    sums, counts = _sums_and_counts(data, segment_ids, num_segments)
    return divide(sums, counts, name)


def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """As `unsorted_segment_sum`, divided by the square root of the number of rows."""
    sums, counts = _sums_and_counts(data, segment_ids, num_segments)
    return divide(sums, ops.Sqrt(counts), name)


def _bin_count(
    values: Tensor, minlength: TensorLike | None, maxlength: TensorLike | None
) -> Tensor:
    count = ops.Maximum(reduce_max(values), -1) + 1
    if isinstance(minlength, int) and isinstance(maxlength, int) and minlength > maxlength:
        raise ValueError(f"bincount: `minlength`, {minlength}, exceeds `maxlength`, {maxlength}")
    if minlength is not None:
        count = ops.Maximum(count, as_int64("bincount", "minlength", minlength))
    if maxlength is not None:
        count = ops.Minimum(count, as_int64("bincount", "maxlength", maxlength))
    return count


def _ragged_bincount(
    values: Any,
    weights: Any,
    minlength: TensorLike | None,
    maxlength: TensorLike | None,
    dtype: DTypeLike,
    axis: int | None,
    binary_output: bool,
) -> Tensor:
    factors = to_dtype([], as_dtype(dtype))
    if weights is not None:
        if not isinstance(weights, type(values)):
            raise ValueError("bincount: `weights` must be ragged, as `arr` is")
        factors = (
            ragged_part("functions").map_flat_values(lambda _, w: w, values, weights).flat_values
        )
    flat = values.flat_values
    count = _bin_count(flat, minlength, maxlength)
    if not axis:
        flat, factors = ops.Reshape(flat, [-1]), ops.Reshape(factors, [-1])
        return ops.DenseBincount(flat, count, factors, binary_output)
    if values.shape.rank not in (2, None) or values.ragged_rank > 1:
        raise ValueError(f"bincount: `axis` -1 needs `arr` of rank 2, not of shape {values.shape}")
    return ops.RaggedBincount(values.row_splits, flat, count, factors, binary_output)


def bincount(
    arr: TensorLike,
    weights: TensorLike | None = None,
    minlength: TensorLike | None = None,
    maxlength: TensorLike | None = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> Tensor:
    """Counts how often each of 0, 1, 2 and so on appears, up to the largest value.

    Args:
        arr: Non-negative integers, which may be ragged.
        weights: Shaped as `arr`, and summed in place of ones.
        minlength: The least length of the result.
        maxlength: The greatest length of the result. Values that it does not reach are dropped.
        dtype: That of the counts. With `weights`, they have the dtype of those.
        name: Passed to op callbacks.
        axis: None or 0 counts everything together, and -1 counts in each row of a matrix.
        binary_output: Gives 1 for each value seen.
    """
    if axis not in (None, 0, -1):
        raise ValueError(f"bincount: `axis` must be 0, -1 or None, but is {axis!r}")
    if binary_output and weights is not None:
        raise ValueError("bincount: `binary_output` and `weights` exclude each other")
    values: Any = ops.Cast(read_rows("bincount", "arr", arr), int64)
    if not isinstance(values, Tensor):
        return _ragged_bincount(values, weights, minlength, maxlength, dtype, axis, binary_output)
    if weights is None:
        factors = to_dtype([], as_dtype(dtype))
    else:
        factors = read_argument("bincount", "weights", weights)
        if not factors.shape.is_compatible_with(values.shape):
            raise invalid_argument(
                f"bincount: `weights` must have the shape {values.shape}, but has {factors.shape}"
            )
    if not axis:
        values, factors = ops.Reshape(values, [-1]), ops.Reshape(factors, [-1])
    count = _bin_count(values, minlength, maxlength)
    return ops.DenseBincount(values, count, factors, binary_output, name)


def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike | None = None,
    weights: TensorLike | None = None,
    dtype: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Counts how often each label, a row, met each prediction, a column.

    `num_classes` is by default the largest class plus 1. `weights` are summed in place of ones.
    """
    columns = [ops.Reshape(ops.Cast(each, int64), [-1]) for each in (labels, predictions)]
    pairs = ops.Pack(columns, 1)
    count = _bin_count(pairs, None, None) if num_classes is None else ops.Cast(num_classes, int64)
    if weights is None:
        terms = filled_like(one(as_dtype(dtype)), columns[0])
    else:
        terms = ops.Reshape(ops.Cast(weights, dtype), [-1])
    return ops.ScatterNd(pairs, terms, [count, count], b"", name)
