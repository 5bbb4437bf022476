"""The functions that make, combine and rearrange tensors, with TensorFlow's names."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import DTypeLike, as_dtype, float32, float64, int32, int64
from tfops._base.shape import TensorShape
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import checked_axis, one, zero
from tfops._ops.arrays.recipes import all_axes, filled_like
from tfops._tensors.arithmetic import with_dtype
from tfops._values.conversion import TensorLike, naming, read_argument, rereadable, to_dtype

_RANGE_DTYPES = [int32, int64, float32, float64]  # Each holds the values of those before it.


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns a new tensor with the same elements. For a variable, that is its value now."""
    return ops.Identity(input, name)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the same elements, through which no gradient flows."""
    return ops.StopGradient(input, name)


def shape(
    input: TensorLike, out_type: "DTypeLike | None" = None, name: str | None = None
) -> Tensor:
    """Returns the lengths of the axes, as an int32 vector unless `out_type` is int64."""
    return ops.Shape(read_argument("shape", "input", input), out_type or int32, name)


def size(input: TensorLike, out_type: "DTypeLike | None" = None, name: str | None = None) -> Tensor:
    """Returns the number of elements."""
    return ops.Size(read_argument("size", "input", input), out_type or int32, name)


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
    like = read_argument("zeros_like", "input", input)
    return filled_like(zero(as_dtype(dtype or like.dtype)), like)


def ones_like(
    input: TensorLike, dtype: "DTypeLike | None" = None, name: str | None = None
) -> Tensor:
    """As `ones`, with the shape of `input`, and by default its dtype."""
    like = read_argument("ones_like", "input", input)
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
    if dtype is None:
        named = zip(("start", "start" if limit is None else "limit", "delta"), bounds, strict=True)
        found = [read_argument("range", *each).dtype for each in named]
        dtype = max(found, key=lambda e: _RANGE_DTYPES.index(e) if e in _RANGE_DTYPES else 99)
    wanted = as_dtype(dtype)
    first, last, step = (
        ops.Cast(each, wanted) if isinstance(each, Operand) else to_dtype(each, wanted)
        for each in bounds
    )
    return ops.Range(first, last, step, name)


def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Returns the same elements under another shape, in which one length may be -1."""
    return ops.Reshape(tensor, shape, name)


def expand_dims(input: TensorLike, axis: int, name: str | None = None) -> Tensor:
    """Adds an axis of length 1."""
    return ops.ExpandDims(input, axis, name)


def squeeze(
    input: TensorLike, axis: int | Sequence[int] | None = None, name: str | None = None
) -> Tensor:
    """Removes the given axes of length 1, or all of them."""
    with naming("squeeze", "axis"):
        axes = [] if axis is None else [operator.index(each) for each in np.ravel(axis)]
    return ops.Squeeze(input, axes, name)


def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` along the axes where it has length 1, and along new first axes."""
    return ops.BroadcastTo(input, shape, name)


def transpose(
    a: TensorLike,
    perm: Sequence[int] | None = None,
    conjugate: bool = False,
    name: str | None = "transpose",
) -> Tensor:
    """Puts the axes in the order `perm`, or reverses them. `conjugate` is for complex numbers."""
    tensor = read_argument("transpose", "a", a)
    if conjugate and tensor.dtype.is_complex:
        tensor = ops._Conj(tensor)
    return ops.Transpose(
        tensor, ops.ReverseV2(all_axes(tensor), [0]) if perm is None else perm, name
    )


def concat(values: Sequence[TensorLike] | Tensor, axis: int, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they have. A bare tensor stays as it is."""
    if isinstance(values, Operand):
        return identity(values, name)
    return ops.ConcatV2(values, axis, name)


def stack(values: TensorLike, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis. Along the first, a tensor stays as it is."""
    if not (isinstance(values, list | tuple) and values) and axis == 0:
        return identity(values, name)
    return ops.Pack(values, axis, name)  # type: ignore[arg-type]  # Pack refuses what is no list.


def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """The inverse of `stack`. A trace that does not know the length of the axis needs `num`."""
    tensor = read_argument("unstack", "value", value)
    length = None if tensor.ndim is None else tensor.shape[checked_axis(axis, tensor.ndim)]
    count = length if num is None else num
    if count is None or count < 0 or length not in (None, count):
        raise ValueError(f"`num` is {num}, but axis {axis} of {tensor.shape} has length {length}")
    return ops.Unpack(tensor, count, axis, name)


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: int | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks along `axis`. Along the first, the gradient is IndexedSlices.

    `params` and `indices` share their first `batch_dims` axes, and `axis` defaults to the next.
    Indices are always checked, so `validate_indices` has no effect.
    """
    return ops.GatherV2(params, indices, batch_dims if axis is None else axis, batch_dims, name)


def _shape_of_factor(argument: str, value: TensorLike) -> TensorShape:
    return (value if isinstance(value, Operand) else read_argument("matmul", argument, value)).shape


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    *,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes. The others broadcast."""
    a, b = rereadable(a), rereadable(b)
    shapes = _shape_of_factor("a", a), _shape_of_factor("b", b)
    if any(each.rank in (0, 1) for each in shapes):
        raise ValueError(
            "matmul: `a` and `b` need rank 2 or more, but have shapes {} and {}".format(*shapes)
        )
    if shapes[0].rank == shapes[1].rank == 2:
        return ops.MatMul(a, b, transpose_a, transpose_b, name=name)
    if (transpose_a or transpose_b) and (dtype := with_dtype("matmul", a, b)[2]).is_complex:
        # BatchMatMulV2 conjugates what it transposes.
        a = ops._Conj(to_dtype(a, dtype)) if transpose_a else a
        b = ops._Conj(to_dtype(b, dtype)) if transpose_b else b
    return ops.BatchMatMulV2(a, b, transpose_a, transpose_b, name=name)


def unique(x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None) -> Any:
    """Returns `y`, a vector's distinct elements as they appear, and each one's `idx` in `y`."""
    return ops.Unique(x, out_idx, name)


def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Takes `x` where `condition` holds, else `y`. Without them, lists where it holds."""
    if (x is None) != (y is None):
        raise ValueError("`where` takes both `x` and `y`, or neither")
    if x is None or y is None:
        return ops.Where(condition, name)
    return ops.SelectV2(condition, x, y, name)
