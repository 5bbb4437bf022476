"""The ops that add up or compare along axes, the matrix product among them."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._dispatch.arguments import Bool, InputIn
from tfops._dispatch.registry import NO_GRADIENT
from tfops._native.operand import methods
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import (
    Axes,
    Elements,
    Numbers,
    Reals,
    broadcast,
    checked_axis,
    dims,
    numpy_op,
    one,
    shaped_like,
    zero,
)
from tfops._ops.arrays.elementwise import select
from tfops._ops.arrays.filling import accumulator, sum_like
from tfops._values.conversion import to_tensor
from tfops._values.spec import TensorSpec

Bools = Annotated[Any, InputIn("b")]

# These skip the Python layer of `np.sum` and its like.
_add: Any = np.add.reduce
_maximum: Any = np.maximum.reduce
_minimum: Any = np.minimum.reduce


def _reduced_spec(call: Call) -> TensorSpec:
    shape, dtype = dims(call.input_tensor), call.input_tensor.dtype
    if shape is None:
        return TensorSpec(() if call.axis is None and not call.keepdims else None, dtype)
    axes: Sequence[int] = range(len(shape))
    if call.axis is not None:
        axes = [checked_axis(axis, len(shape)) for axis in call.axis]
    if len(set(axes)) < len(axes):
        raise invalid_argument(f"`axis` names an axis twice: {list(call.axis)}")
    if call.keepdims:
        return TensorSpec([1 if axis in axes else n for axis, n in enumerate(shape)], dtype)
    return TensorSpec([n for axis, n in enumerate(shape) if axis not in axes], dtype)


def _spread(call: Call, reduced: Tensor, averages: bool = False) -> Any:
    return _Spread(reduced, call.input_tensor, call.axis, call.keepdims, averages)


def _gather_back(call: Call, upstream: Tensor) -> Any:
    return (_ReduceMean if call.averages else _ReduceSum)(upstream, call.axis, call.keepdims)


@numpy_op(shape=shaped_like, gradients={"reduced": _gather_back})
def _Spread(
    reduced: Numbers,
    like: Elements,
    axis: Axes = None,
    keepdims: Bool = False,
    averages: Bool = False,
) -> Any:
    """Repeats the result of a reduction of `like` along the axes that were reduced."""
    spread = np.empty(like.shape, reduced.dtype)
    if averages and like.size:
        reduced = reduced.astype(accumulator(reduced), copy=False) * (reduced.size / like.size)
    spread[...] = reduced if keepdims or axis is None else np.expand_dims(reduced, axis)
    return spread


@numpy_op(shape=_reduced_spec, gradients={"input_tensor": _spread})
def _ReduceSum(input_tensor: Numbers, axis: Axes = None, keepdims: Bool = False) -> Any:
    """Adds up along the axes, or along all of them."""
    return _add(input_tensor, axis, accumulator(input_tensor), keepdims=keepdims)


@numpy_op(shape=_reduced_spec, gradients={"input_tensor": lambda call, g: _spread(call, g, True)})
def _ReduceMean(input_tensor: Numbers, axis: Axes = None, keepdims: Bool = False) -> Any:
    """Averages along the axes, or along all of them. Integers round towards zero."""
    kind = input_tensor.dtype.kind
    wide = {"i": np.int64, "u": np.uint64}.get(kind) or accumulator(input_tensor)
    total = _add(input_tensor, axis, wide, keepdims=keepdims)
    count = input_tensor.size // (total.size or 1)
    if kind not in "iu":
        return total / count
    return (total - np.fmod(total, count or 1)) // (count or 1)  # Towards zero.


def _share_among_extremes(call: Call, upstream: Tensor) -> Any:
    dtype = upstream.dtype
    winners = select(call.input_tensor == _spread(call, call.result), one(dtype), zero(dtype))
    return winners * _spread(call, upstream / _ReduceSum(winners, call.axis, call.keepdims))


@numpy_op(shape=_reduced_spec, gradients={"input_tensor": _share_among_extremes})
def _ReduceMax(input_tensor: Reals, axis: Axes = None, keepdims: Bool = False) -> Any:
    """The largest element along the axes, or of all. Equal ones share the gradient."""
    lowest = np.iinfo(input_tensor.dtype).min if input_tensor.dtype.kind in "iu" else -np.inf
    return _maximum(input_tensor, axis, keepdims=keepdims, initial=lowest)


@numpy_op(shape=_reduced_spec, gradients={"input_tensor": _share_among_extremes})
def _ReduceMin(input_tensor: Reals, axis: Axes = None, keepdims: Bool = False) -> Any:
    """The smallest element along the axes, or of all. Equal ones share the gradient."""
    highest = np.iinfo(input_tensor.dtype).max if input_tensor.dtype.kind in "iu" else np.inf
    return _minimum(input_tensor, axis, keepdims=keepdims, initial=highest)


@numpy_op(shape=_reduced_spec, gradients=NO_GRADIENT)
def _ReduceAny(input_tensor: Bools, axis: Axes = None, keepdims: Bool = False) -> Any:
    """Whether any element is true along the axes, or at all."""
    return input_tensor.any(axis, keepdims=keepdims)


@numpy_op(shape=_reduced_spec, gradients=NO_GRADIENT)
def _ReduceAll(input_tensor: Bools, axis: Axes = None, keepdims: Bool = False) -> Any:
    """Whether every element is true along the axes, or throughout."""
    return input_tensor.all(axis, keepdims=keepdims)


def _product_spec(call: Call) -> TensorSpec:
    a, b = dims(call.a), dims(call.b)
    if a is None or b is None:
        return TensorSpec(None, call.a.dtype)
    if len(a) < 2 or len(b) < 2:
        raise invalid_argument(f"`a` and `b` need rank 2 or more, but have shapes {a} and {b}")
    rows, left = a[:-3:-1] if call.transpose_a else a[-2:]
    right, columns = b[:-3:-1] if call.transpose_b else b[-2:]
    if left != right and None not in (left, right):
        raise invalid_argument(
            f"`a` of shape {a} gives {left} columns, but `b` of shape {b} gives {right} rows"
        )
    return TensorSpec((*(broadcast(a[:-2], b[:-2]) or ()), rows, columns), call.a.dtype)


def _product_by_a(call: Call, upstream: Tensor) -> Any:
    if call.transpose_a:
        return sum_like(_Matmul(call.b, upstream, call.transpose_b, True), call.a)
    return sum_like(_Matmul(upstream, call.b, False, not call.transpose_b), call.a)


def _product_by_b(call: Call, upstream: Tensor) -> Any:
    if call.transpose_b:
        return sum_like(_Matmul(upstream, call.a, True, call.transpose_a), call.b)
    return sum_like(_Matmul(call.a, upstream, not call.transpose_a, False), call.b)


@numpy_op(shape=_product_spec, gradients={"a": _product_by_a, "b": _product_by_b})
def _Matmul(
    a: Annotated[Any, InputIn("iufc", partner=1)],
    b: Annotated[Any, InputIn("iufc", partner=0)],
    transpose_a: Bool = False,
    transpose_b: Bool = False,
) -> Any:
    """The matrix product over the last two axes. The others broadcast."""
    if a.ndim < 2 or b.ndim < 2:
        raise ValueError  # The shape rule says why.
    return np.matmul(a.mT if transpose_a else a, b.mT if transpose_b else b)


def matrix_product(a: Any, b: Any, *options: Any) -> Any:
    """As in TensorFlow, too low a rank is a ValueError, unless a running graph finds it."""
    try:
        return _Matmul(a, b, *options)
    except InvalidArgumentError as error:
        if any(to_tensor(each).ndim in (0, 1) for each in (a, b)):
            raise ValueError(error.message) from None
        raise


methods["matmul"] = matrix_product
