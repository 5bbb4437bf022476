"""The functions that measure, rearrange, join and cut tensors."""

import operator
from collections.abc import Sequence

import numpy as np

from tfops._base.dtype import DTypeLike, int32
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import all_axes
from tfops._ops.shape_rules import checked_axis
from tfops._tensors.axes import swap_with_last
from tfops._tensors.composite import read_rows
from tfops._values.conversion import TensorLike, naming, read_argument
from tfops._values.ragged_values import Sparse


def identity(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns a new tensor with the same elements. For a variable, that is its value now."""
    return ops.Identity(input, name)


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[Tensor]:
    """Returns the `identity` of each tensor in a list."""
    return ops.IdentityN(input, name)


def stop_gradient(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the same elements, through which no gradient flows."""
    return ops.StopGradient(input, name)


def shape(
    input: TensorLike, out_type: "DTypeLike | None" = None, name: str | None = None
) -> Tensor:
    """Returns the lengths of the axes, as an int32 vector unless `out_type` is int64."""
    measured = input if isinstance(input, Sparse) else read_argument("shape", "input", input)
    return ops.Shape(measured, out_type or int32, name)


def shape_n(
    input: Sequence[TensorLike], out_type: DTypeLike = int32, name: str | None = None
) -> list[Tensor]:
    """Returns the `shape` of each tensor in a list."""
    return ops.ShapeN(input, out_type, name)


def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the number of axes."""
    return ops.Rank(input, name)


def size(input: TensorLike, out_type: "DTypeLike | None" = None, name: str | None = None) -> Tensor:
    """Returns the number of elements."""
    measured = input if isinstance(input, Sparse) else read_rows("size", "input", input)
    return ops.Size(measured, out_type or int32, name)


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
    if axis is None or type(axis) is int:
        return ops.Squeeze(input, [] if axis is None else [axis], name)
    with naming("squeeze", "axis"):
        axes = [operator.index(each) for each in np.ravel(axis)]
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


def matrix_transpose(
    a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False
) -> Tensor:
    """Exchanges the last two axes. `conjugate` is for complex numbers."""
    tensor = read_argument("matrix_transpose", "a", a)
    if tensor.ndim in (0, 1):
        raise ValueError(f"matrix_transpose: `a` needs rank 2 or more, not shape {tensor.shape}")
    if conjugate and tensor.dtype.is_complex:
        tensor = ops._Conj(tensor)
    return swap_with_last("matrix_transpose", tensor, -2)


def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order along each axis in the list `axis`."""
    return ops.ReverseV2(tensor, axis, name)


def concat(values: Sequence[TensorLike] | Tensor, axis: int, name: str | None = "concat") -> Tensor:
    """Joins tensors along an axis that they have. A single tensor stays as it is."""
    if isinstance(values, Operand):
        return identity(values, name)
    if isinstance(values, list | tuple) and len(values) == 1:
        return identity(values[0], name)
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
        raise ValueError(
            f"unstack: `num` is {num}, but axis {axis} of {tensor.shape} has length {length}"
        )
    return ops.Unpack(tensor, count, axis, name)


def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cuts `value` along an axis, into a number of equal parts or into parts of listed lengths.

    One length may be -1, for the rest. A trace that does not know how many there are needs `num`.
    """
    if isinstance(num_or_size_splits, int | np.integer):
        return ops.Split(axis, value, int(num_or_size_splits), name)
    sizes = read_argument("split", "num_or_size_splits", num_or_size_splits)
    if num is None and sizes.ndim:
        num = sizes.shape[0]
    if num is None or sizes.ndim == 0:
        raise ValueError(
            "split: `num_or_size_splits` must be a Python integer, or a vector whose length is "
            f"known or given as `num`, but has shape {sizes.shape}"
        )
    return ops.SplitV(value, sizes, axis, num, name)


def slice(
    input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None
) -> Tensor:
    """Takes `size[i]` elements of axis i from `begin[i]` on. A size of -1 takes the rest."""
    return ops.Slice(input_, begin, size, name)


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    *,
    name: str | None = None,
) -> Tensor:
    """Returns `input_[key]`, where part i of the key is `begin[i]:end[i]:strides[i]`.

    Bit i of a mask changes part i. In the order of the masks: it leaves `begin[i]` out, leaves
    `end[i]` out, makes the part `...`, makes it None, or makes it the one index `begin[i]`.
    """
    steps = ops.OnesLike(begin) if strides is None else strides
    masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
    return ops.StridedSlice(input_, begin, end, steps, *masks, name)


def band_part(
    input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None
) -> Tensor:
    """Keeps each matrix's diagonal, with `num_lower` diagonals below it and `num_upper` above.

    The rest becomes zero. A negative count keeps that whole side.
    """
    return ops.MatrixBandPart(input, num_lower, num_upper, name)
