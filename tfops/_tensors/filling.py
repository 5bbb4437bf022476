"""The functions that make a tensor from a shape, or by counting."""

import builtins
from typing import Any

from tfops._base.dtype import (
    DType,
    DTypeLike,
    as_dtype,
    bool_,
    float32,
    int64,
    string,
)
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import (
    one,
    zero,
)
from tfops._ops.arrays.recipes import all_axes, filled_like, shape_of
from tfops._tensors.arithmetic import divide, operands
from tfops._tensors.axes import count_to
from tfops._tensors.casting import as_int64, widest_of_bounds
from tfops._tensors.composite import elementwise, read_rows
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.reductions import reduce_max
from tfops._values.conversion import (
    TensorLike,
    own_argument,
    read_argument,
    to_dtype,
)


def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    """Returns a tensor of that shape that holds one value."""
    return ops.Fill(dims, value, name)


def zeros(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None) -> Tensor:
    """Returns zeros, False or empty strings."""
    return ops.Fill(shape, zero(as_dtype(dtype)), name)


def ones(shape: TensorLike, dtype: DTypeLike = float32, name: str | None = None) -> Tensor:
    """Returns ones or True."""
    return ops.Fill(shape, one(as_dtype(dtype)), name)


def zeros_like(
    input: TensorLike, dtype: "DTypeLike | None" = None, name: str | None = None
) -> Tensor:
    """As `zeros`, with the shape of `input`, and by default its dtype."""
    like = read_rows("zeros_like", "input", input)
    if isinstance(like, RaggedTensor):
        return like._map_values(lambda flat: zeros_like(flat, dtype))  # type: ignore[return-value]
    return filled_like(zero(as_dtype(dtype or like.dtype)), like)


def ones_like(
    input: TensorLike, dtype: "DTypeLike | None" = None, name: str | None = None
) -> Tensor:
    """As `ones`, with the shape of `input`, and by default its dtype."""
    like = read_rows("ones_like", "input", input)
    if isinstance(like, RaggedTensor):
        return like._map_values(lambda flat: ones_like(flat, dtype))  # type: ignore[return-value]
    return filled_like(one(as_dtype(dtype or like.dtype)), like)


def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike = 1,
    dtype: "DTypeLike | None" = None,
    name: str | None = "range",
) -> Tensor:
    """Returns the numbers from `start`, or 0, up to but without `limit`, in steps of `delta`."""
    bounds = (0, start, delta) if limit is None else (start, limit, delta)
    if dtype is None and all(type(each) is int and abs(each) < 2**31 for each in bounds):
        return ops.Range(*bounds, name)
    if dtype is None:
        named = zip(("start", "start" if limit is None else "limit", "delta"), bounds, strict=True)
        dtype = widest_of_bounds(read_argument("range", *each).dtype for each in named)
    wanted = as_dtype(dtype)
    first, last, step = (
        ops.Cast(each, wanted) if isinstance(each, Operand) else to_dtype(each, wanted)
        for each in bounds
    )
    return ops.Range(first, last, step, name)


def linspace(
    start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None, axis: int = 0
) -> Tensor:
    """Returns `num` evenly spaced numbers, from `start` to exactly `stop`. Integers give floats.

    `start` and `stop` broadcast, and `axis` is the new axis of the result.
    """
    ends = operands("linspace", start=start, stop=stop)
    first, last = (divide(each, 1) if each.dtype.is_integer else each for each in ends)
    count = as_int64("linspace", "num", num)
    lengths = shape_of(last - first)
    first, last = (ops.ExpandDims(ops.BroadcastTo(each, lengths), axis) for each in (first, last))
    span = last - first
    along_axis = ops.SelectV2(all_axes(span) == axis % ops.Rank(span), -1, 1)
    steps, gaps = ops.Reshape(count_to(count), along_axis), ops.Maximum(count - 1, 1)
    spaced = first + ops.Cast(steps, span.dtype) * (span / ops.Cast(gaps, span.dtype))
    return ops.SelectV2(ops.Equal(steps, gaps), last, spaced, name)


def _mark(argument: str, value: TensorLike, dtype: DType) -> Tensor:
    mark = value if isinstance(value, Tensor) else own_argument("one_hot", argument, value, dtype)
    if mark.dtype is not dtype:
        raise TypeError(f"one_hot: `{argument}` must be {dtype.name}, but is {mark.dtype.name}")
    return mark


def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: "DTypeLike | None" = None,
    name: str | None = None,
) -> Any:
    """Turns each index into `depth` elements, of which the one at that index is `on_value`.

    Args:
        indices: Integers, which may be ragged. One that is out of range gives only `off_value`.
        depth: The length of the new axis.
        on_value: A scalar, by default 1.
        off_value: A scalar for the other elements, by default 0.
        axis: Where the new axis goes, by default last.
        dtype: By default that of the two values, or float32.
        name: Passed to op callbacks.
    """
    if dtype is None:
        argument, given = ("off_value", off_value) if on_value is None else ("on_value", on_value)
        dtype = float32 if given is None else read_argument("one_hot", argument, given).dtype
    wanted = as_dtype(dtype)
    if wanted is string and (on_value is None or off_value is None):
        raise TypeError("one_hot: strings need both `on_value` and `off_value`")
    on = one(wanted) if on_value is None else _mark("on_value", on_value, wanted)
    off = zero(wanted) if off_value is None else _mark("off_value", off_value, wanted)
    if not isinstance(indices, RaggedTensor):
        return ops.OneHot(indices, depth, on, off, -1 if axis is None else axis, name)
    inner_axis = -1 if axis in (None, -1) else axis - indices.ragged_rank
    if axis not in (None, -1) and inner_axis < 1:
        raise ValueError(f"one_hot: `axis` must be -1 or follow the ragged axes, but is {axis}")
    return elementwise(lambda flat: ops.OneHot(flat, depth, on, off, inner_axis, name), indices)


def sequence_mask(
    lengths: TensorLike,
    maxlen: TensorLike | None = None,
    dtype: DTypeLike = bool_,
    name: str | None = None,
) -> Tensor:
    """Turns each length into a row that starts with that many True, and goes on with False.

    The rows have `maxlen` elements, by default as many as the greatest length.
    """
    counts = read_argument("sequence_mask", "lengths", lengths)
    if maxlen is None:
        width = ops.Maximum(reduce_max(counts), 0)
    else:
        width = read_argument("sequence_mask", "maxlen", maxlen)
    if width.ndim:
        raise ValueError(f"sequence_mask: `maxlen` must be a scalar, but has shape {width.shape}")
    places = count_to(width)
    # Both become wide, so that a length beyond the dtype of `maxlen` does not wrap.
    common = width.dtype if width.dtype.is_floating else int64
    mask = ops.Cast(places, common) < ops.ExpandDims(ops.Cast(counts, common), -1)
    return ops.Cast(mask, dtype, name=name)


def eye(
    num_rows: TensorLike,
    num_columns: TensorLike | None = None,
    batch_shape: TensorLike | None = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
) -> Tensor:
    """Returns a matrix with ones on its diagonal, repeated over `batch_shape` if that is given.

    It is square unless `num_columns` is given.
    """
    rows = count_to(as_int64("eye", "num_rows", num_rows))
    columns = rows if num_columns is None else count_to(as_int64("eye", "num_columns", num_columns))
    matrix = ops.Cast(ops.Equal(ops.ExpandDims(rows, 1), columns), dtype, name=name)
    if batch_shape is None:
        return matrix
    return ops.BroadcastTo(
        matrix, ops.ConcatV2([as_int64("eye", "batch_shape", batch_shape), shape_of(matrix)], 0)
    )


def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = None) -> list[Tensor]:
    """Spreads each vector over the grid that has an axis for each of them.

    With `indexing` "ij" the axes are in the vectors' order. With "xy" the first two change places.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: `indexing` must be "xy" or "ij", but is {indexing!r}')
    axes = list(builtins.range(len(args)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [
        ops.Reshape(vector, [-1 if each == axis else 1 for each in sorted(axes)])
        for vector, axis in zip(args, axes, strict=True)
    ]
    lengths = [ops.Size(lines[axis]) for axis in axes]
    return [ops.BroadcastTo(line, lengths, name) for line in lines]
