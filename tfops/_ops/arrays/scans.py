"""Running sums and products along an axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import float32, float64, int32, int64
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Integers, Numbers, numpy_op, one
from tfops._ops.shape_rules import check_rank, checked_axis, known_integer, like_first


def _scan(ufunc: np.ufunc, x: NDArray[Any], axis: Any, exclusive: bool, reverse: bool) -> Any:
    if axis.ndim:
        raise ValueError
    axis = checked_axis(int(axis), x.ndim)
    result = np.empty_like(x)
    source, target = x.swapaxes(0, axis), result.swapaxes(0, axis)
    if reverse:
        source, target = source[::-1], target[::-1]
    if exclusive:
        target[:1] = ufunc.identity
        source, target = source[:-1], target[1:]
    ufunc.accumulate(source, 0, x.dtype, target)
    return result


def _scan_spec(call: Call) -> TensorSpec:
    check_rank("axis", call.axis, 0, 0)
    axis = known_integer(call.axis)
    if axis is not None and call.x.ndim is not None:
        checked_axis(axis, call.x.ndim)
    return like_first(call)


def _sum_of_later(call: Call, terms: Tensor) -> Any:
    """For each element of `x`, the sum over the results that it is part of."""
    return Cumsum(terms, call.axis, call.exclusive, not call.reverse)


@numpy_op(
    outputs="out",
    shape=_scan_spec,
    gradients={"x": _sum_of_later},
    native={"x": [int32, int64, float32, float64]},
)
def Cumsum(x: Numbers, axis: Integers, exclusive: Bool = False, reverse: Bool = False) -> Any:
    """Returns the sum up to each element: without it if `exclusive`, from the end if `reverse`."""
    return _scan(np.add, x, axis, exclusive, reverse)


def _product_slopes(call: Call, upstream: Tensor) -> Any:
    """Divides each product by the factor, except at the first zero, which is left out instead."""
    x, axis = call.x, call.axis
    is_zero = x == 0
    is_first_zero = is_zero & (Cumsum(ops.Cast(is_zero, "int64"), axis, False, call.reverse) == 1)
    without = Cumprod(
        ops.SelectV2(is_first_zero, one(x.dtype), x), axis, call.exclusive, call.reverse
    )
    divided = ops.DivNoNan(_sum_of_later(call, upstream * call.result), x)
    return ops.SelectV2(is_first_zero, _sum_of_later(call, upstream * without), divided)


@numpy_op(outputs="out", shape=_scan_spec, gradients={"x": _product_slopes})
def Cumprod(x: Numbers, axis: Integers, exclusive: Bool = False, reverse: Bool = False) -> Any:
    """As Cumsum, for the product."""
    return _scan(np.multiply, x, axis, exclusive, reverse)
