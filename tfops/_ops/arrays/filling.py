"""The ops that fill a shape, by repeating or by counting, and the sum that undoes a repeat."""

import math
from typing import Any

import numpy as np

from tfops._base.errors import invalid_argument
from tfops._dispatch.registry import NO_GRADIENT
from tfops._native.operand import methods
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, same_shape
from tfops._ops.arrays.common import (
    Elements,
    Integers,
    Numbers,
    Reals,
    known_integers,
    numpy_op,
    shaped_like,
    zero,
)
from tfops._values.spec import TensorSpec


def _broadcast_spec(call: Call) -> TensorSpec:
    lengths = known_integers(call.shape)
    if any(length is not None and length < 0 for length in lengths or ()):
        raise invalid_argument(f"`shape` must not be negative, but is {lengths}")
    return TensorSpec(lengths, call.input.dtype)


def _repeated(array: Any, shape: Any) -> Any:
    result = np.empty(shape, array.dtype)
    if array.ndim > result.ndim:
        raise ValueError(f"cannot broadcast the shape {array.shape} to {result.shape}")
    result[...] = array
    return result


_SUM_BACK = {"input": lambda call, upstream: sum_like(upstream, call.input)}


@numpy_op(shape=_broadcast_spec, gradients=_SUM_BACK)
def _BroadcastTo(input: Elements, shape: Integers) -> Any:
    if shape.ndim > 1:
        raise invalid_argument(f"`shape` must be a vector, but has shape {shape.shape}")
    return _repeated(input, shape.tolist())


@numpy_op(shape=shaped_like, gradients=_SUM_BACK)
def _BroadcastLike(input: Elements, like: Elements) -> Any:
    return _repeated(input, like.shape)


def accumulator(array: Any) -> Any:
    """The dtype in which to add elements up: 16-bit floats would stall."""
    return np.float32 if array.itemsize == 2 and array.dtype.kind not in "iu" else array.dtype


@numpy_op(
    shape=shaped_like,
    gradients={"input": lambda call, upstream: _BroadcastLike(upstream, call.input)},
)
def _SumLike(input: Numbers, like: Elements) -> Any:
    """Undoes the broadcasting of `like`."""
    extra = input.ndim - like.ndim
    axes = (*range(extra), *(extra + axis for axis, n in enumerate(like.shape) if n == 1))
    return np.add.reduce(input, axes, accumulator(input), keepdims=True).reshape(like.shape)


def sum_like(gradient: Tensor, like: Tensor) -> Any:
    return gradient if same_shape(gradient, like) else _SumLike(gradient, like)


def filled_like(value: Tensor, like: Tensor) -> Any:
    """Where the shape is known, the result does not depend on `like`."""
    if type(like) is not Tensor and like.shape.is_fully_defined():
        return _BroadcastTo(value, like.shape)
    return _BroadcastLike(value, like)


def zeros_like(like: Tensor) -> Any:
    return filled_like(zero(like.dtype), like)


def _count_steps(start: Any, limit: Any, delta: Any) -> int:
    if start.ndim or limit.ndim or delta.ndim or not start.dtype == limit.dtype == delta.dtype:
        raise invalid_argument("`start`, `limit` and `delta` must be scalars of one dtype")
    first, last, step = start.item(), limit.item(), delta.item()
    if not (step > 0 and first <= last) and not (step < 0 and first >= last):
        raise invalid_argument(f"`delta` {step} does not lead from {first} to {last}")
    with np.errstate(all="ignore"):
        count = -((first - last) // step) if type(step) is int else (limit - start) / delta
    if not count < 2**63:
        raise invalid_argument(f"there are too many steps of {step} from {first} to {last}")
    steps: int = math.ceil(count)
    return steps


def _range_spec(call: Call) -> TensorSpec:
    bounds = call.arguments[:3]
    is_known = all(type(each) is Tensor for each in bounds)
    count = _count_steps(*map(array_view, bounds)) if is_known else None
    return TensorSpec([count], call.start.dtype)


@numpy_op(shape=_range_spec, gradients=NO_GRADIENT)
def _Range(start: Reals, limit: Reals, delta: Reals) -> Any:
    return start + np.arange(_count_steps(start, limit, delta)).astype(start.dtype) * delta


methods["broadcast_to"] = _BroadcastTo
