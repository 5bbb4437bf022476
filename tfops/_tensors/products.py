"""Matrix products, and sums of products over any axes."""

import numbers
import operator
from typing import Any

import numpy as np

from tfops._base.dtype import DType, DTypeLike, int32
from tfops._base.shape import TensorShape
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import all_axes, shape_of
from tfops._ops.shape_rules import checked_axis
from tfops._tensors.arithmetic import operands, with_dtype
from tfops._values.conversion import TensorLike, read_argument, rereadable, to_dtype


def _shape_of_factor(argument: str, value: TensorLike) -> TensorShape:
    return (value if isinstance(value, Operand) else read_argument("matmul", argument, value)).shape


def _conjugate(value: TensorLike, dtype: DType) -> Tensor:
    return ops._Conj(to_dtype(value, dtype))


def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: "DTypeLike | None" = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> Tensor:
    """The matrix product over the last two axes. The others broadcast.

    A factor may first be transposed, or as an adjoint transposed and conjugated. With
    `output_type`, both are first cast to it. The `is_sparse` and `grad` flags are hints, which
    change nothing.
    """
    are_matrices = type(a) is Tensor and type(b) is Tensor and a.ndim == b.ndim == 2
    if are_matrices and not (adjoint_a or adjoint_b or output_type):
        return ops.MatMul(a, b, transpose_a, transpose_b, False, False, name)
    if (transpose_a and adjoint_a) or (transpose_b and adjoint_b):
        raise ValueError(
            "matmul: a factor may have its `transpose` or its `adjoint` flag, not both"
        )
    a, b = rereadable(a), rereadable(b)
    if output_type is not None:
        a, b = ops.Cast(a, output_type), ops.Cast(b, output_type)
    shapes = _shape_of_factor("a", a), _shape_of_factor("b", b)
    ranks = shapes[0].rank, shapes[1].rank
    if 0 in ranks or 1 in ranks:
        raise ValueError(
            "matmul: `a` and `b` need rank 2 or more, but have shapes {} and {}".format(*shapes)
        )
    flips_a, flips_b = transpose_a or adjoint_a, transpose_b or adjoint_b
    is_plain = ranks == (2, 2)
    if (flips_a or flips_b) and (dtype := with_dtype("matmul", a, b)[2]).is_complex:
        # BatchMatMulV2 conjugates what it transposes, and MatMul does not.
        a = _conjugate(a, dtype) if (adjoint_a if is_plain else transpose_a) else a
        b = _conjugate(b, dtype) if (adjoint_b if is_plain else transpose_b) else b
    return (ops.MatMul if is_plain else ops.BatchMatMulV2)(
        a, b, flips_a, flips_b, False, False, name
    )


def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `matmul`, where `b` and the result hold vectors in their last axis."""
    a, b = operands("matvec", a=a, b=b)
    columns = ops.ExpandDims(b, -1)
    return ops.Squeeze(matmul(a, columns, transpose_a, adjoint_a=adjoint_a), [-1], name)


def _summed_axes(axes: Any, a: Tensor, b: Tensor) -> tuple[list[int], list[int]]:
    if isinstance(axes, numbers.Integral) or getattr(axes, "ndim", None) == 0:
        count = operator.index(axes)
        if count < 0 or any(each.ndim is not None and each.ndim < count for each in (a, b)):
            raise ValueError(
                f"tensordot: `axes` is {count}, which is out of range for the shapes {a.shape} and "
                f"{b.shape}"
            )
        return list(range(-count, 0)), list(range(count))
    listed = [np.ravel(each).tolist() for each in axes]
    if len(listed) != 2 or len(listed[0]) != len(listed[1]):
        raise ValueError(f"tensordot: `axes` must be two lists of one length, but is {listed}")
    return listed[0], listed[1]


def _as_matrix(tensor: Tensor, summed: list[int]) -> tuple[Tensor, Tensor]:
    """Makes rows of the summed axes and columns of the others, whose lengths it also gives."""
    order: Any
    if tensor.ndim is None:
        axes, first = all_axes(tensor), ops.FloorMod(to_dtype(summed, int32), ops.Rank(tensor))
        is_kept = ops.All(ops.NotEqual(ops.ExpandDims(axes, 1), first), 1)
        order = ops.ConcatV2([first, axes[is_kept]], 0)
    else:
        order = [checked_axis(axis, tensor.ndim) for axis in summed]
        order += [axis for axis in range(tensor.ndim) if axis not in order]
    moved = ops.Transpose(tensor, order)
    lengths = shape_of(moved)
    rows, columns = lengths[: len(summed)], lengths[len(summed) :]
    return ops.Reshape(moved, [ops.Prod(rows, 0), ops.Prod(columns, 0)]), columns


def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Multiplies `a` and `b`, and adds up over pairs of their axes.

    `axes` lists those of `a` and those of `b`. A number n pairs the last n of `a` with the first n
    of `b`. The result has the other axes of `a`, and then those of `b`.
    """
    a, b = operands("tensordot", a=a, b=b)
    of_a, of_b = _summed_axes(axes, a, b)
    (left, left_lengths), (right, right_lengths) = _as_matrix(a, of_a), _as_matrix(b, of_b)
    lengths = ops.ConcatV2([left_lengths, right_lengths], 0)
    return ops.Reshape(ops.MatMul(left, right, True), lengths, name)
