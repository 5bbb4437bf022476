"""The ops that join or rearrange elements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import DType, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.arguments import Bool, Input, Inputs, Int, Type
from tfops._dispatch.registry import NO_GRADIENT, op
from tfops._native import elements
from tfops._native.operand import methods
from tfops._native.readers import read_common
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias, owned
from tfops._ops.arrays.common import (
    Alike,
    Axes,
    Dims,
    Elements,
    Integers,
    check_shape,
    checked_axis,
    dims,
    known_integers,
    like_first,
    numpy_op,
    pass_on,
    shaped_like,
)
from tfops._ops.arrays.filling import zeros_like
from tfops._values.spec import TensorSpec


@op(kernel=alias, shape=like_first, gradients={"input": pass_on})
def _Identity(input: Input) -> Tensor:
    """Returns a new tensor with the same elements."""


@op(kernel=alias, shape=like_first, gradients=NO_GRADIENT)
def _StopGradient(input: Input) -> Tensor:
    """Returns the same elements, as a constant to every tape."""


def index_dtype(argument: str, dtype: DType) -> DType:
    if dtype is not int32 and dtype is not int64:
        raise invalid_argument(f"`{argument}` must be int32 or int64, but is {dtype.name}")
    return dtype


@op(
    shape=lambda call: TensorSpec([call.input.ndim], index_dtype("out_type", call.out_type)),
    gradients=NO_GRADIENT,
)
def _Shape(input: Input, out_type: Type = int32) -> Tensor:
    lengths = input.shape.as_list()
    vector = read_common(lengths, index_dtype("out_type", out_type).as_datatype_enum)
    if vector is None:
        raise invalid_argument(f"the shape {lengths} does not fit `out_type` {out_type.name}")
    return vector


def shape_of(tensor: Tensor, dtype: DType = int32) -> Tensor:
    """A constant wherever the shape is known."""
    result: Tensor = (_Shape._op.kernel if tensor.shape.is_fully_defined() else _Shape)(
        tensor, dtype
    )
    return result


def _reshaped(old: Tensor, lengths: Dims) -> Dims:
    """Works out the length given as -1."""
    if lengths is None:
        return None
    if lengths.count(-1) > 1 or any(length is not None and length < -1 for length in lengths):
        raise invalid_argument(f"`shape` may have one -1 and no other negative, but is {lengths}")
    count, missing = old.shape.num_elements(), None
    if count is not None and None not in lengths:
        rest = math.prod(length for length in lengths if length != -1)
        if rest:
            missing = count // rest
        else:  # Any length would do. Leaving out the zeros keeps the width of an empty batch.
            missing = math.prod(filter(None, old.shape)) // abs(math.prod(filter(None, lengths)))
        if count != (rest * missing if -1 in lengths else rest):
            raise invalid_argument(f"a tensor of shape {old.shape} cannot get `shape` {lengths}")
    return tuple(missing if length == -1 else length for length in lengths)


def _reshape_spec(call: Call) -> TensorSpec:
    return TensorSpec(_reshaped(call.tensor, known_integers(call.shape)), call.tensor.dtype)


def _reshape_back(call: Call, upstream: Tensor) -> Any:
    return _ReshapeLike(upstream, call.arguments[0])


RESHAPE_BACK = {"tensor": _reshape_back}


@op(shape=_reshape_spec, gradients=RESHAPE_BACK)
def _Reshape(tensor: Elements, shape: Integers) -> Tensor:
    return elements.reshape(owned(tensor), _reshaped(tensor, known_integers(shape)) or ())


@op(shape=shaped_like, gradients=RESHAPE_BACK)
def _ReshapeLike(tensor: Elements, like: Input) -> Tensor:
    return elements.reshape(owned(tensor), like.shape.as_list())


def _with_axis(shape: Dims, axis: int, length: int) -> Dims:
    if shape is None:
        return None
    axis = checked_axis(axis, len(shape) + 1)
    return (*shape[:axis], length, *shape[axis:])


@op(
    shape=lambda call: TensorSpec(_with_axis(dims(call.input), call.axis, 1), call.input.dtype),
    gradients={"input": _reshape_back},
)
def _ExpandDims(input: Elements, axis: Int) -> Tensor:
    return elements.reshape(owned(input), _with_axis(dims(input), axis, 1) or ())


def _squeezed(shape: Dims, axes: Sequence[int] | None) -> Dims:
    if shape is None or not axes:
        return None if shape is None or None in shape else tuple(n for n in shape if n != 1)
    dropped = {checked_axis(axis, len(shape)) for axis in axes}
    if any(shape[axis] not in (1, None) for axis in dropped):
        raise invalid_argument(f"`axis` {list(axes)} must have length 1 in the shape {shape}")
    return tuple(length for axis, length in enumerate(shape) if axis not in dropped)


@op(
    shape=lambda call: TensorSpec(_squeezed(dims(call.input), call.axis), call.input.dtype),
    gradients={"input": _reshape_back},
)
def _Squeeze(input: Elements, axis: Axes = None) -> Tensor:
    return elements.reshape(owned(input), _squeezed(dims(input), axis) or ())


def _transpose_spec(call: Call) -> TensorSpec:
    shape, order = dims(call.a), call.perm
    if order is None:
        return TensorSpec(shape and shape[::-1], call.a.dtype)
    shape = (None,) * len(order) if shape is None else shape
    if sorted(axis + len(shape) * (axis < 0) for axis in order) != list(range(len(shape))):
        raise invalid_argument(f"`perm` {list(order)} is no order of the axes of shape {shape}")
    return TensorSpec([shape[axis] for axis in order], call.a.dtype)


def _transpose_back(call: Call, upstream: Tensor) -> Any:
    order = call.perm and np.argsort(np.mod(call.perm, len(call.perm))).tolist()
    return _Transpose(upstream, order)


@numpy_op(shape=_transpose_spec, gradients={"a": _transpose_back})
def _Transpose(a: Elements, perm: Axes = None, conjugate: Bool = False) -> Any:
    return (a.conj() if conjugate and a.dtype.kind == "c" else a).transpose(perm)


def _common_shape(shapes: Sequence[Dims], values: Sequence[Tensor]) -> Dims:
    merged = TensorShape(None)
    for shape in shapes:
        if not merged.is_compatible_with(shape):
            listed = ", ".join(str(each.shape) for each in values[:8])
            raise invalid_argument(f"the shapes of `values` do not match: {listed}")
        merged = merged.merge_with(shape)
    return merged._dims


def _replaced(shape: Dims, axis: int, length: int | None) -> Dims:
    if shape is None:
        return None
    axis = checked_axis(axis, len(shape))
    return (*shape[:axis], length, *shape[axis + 1 :])


def _concat_spec(call: Call) -> TensorSpec:
    values, axis = call.values, call.axis
    shape = _common_shape([_replaced(dims(each), axis, None) for each in values], values)
    lengths = [each.shape[axis] for each in values]
    total = None if None in lengths else sum(lengths)
    return TensorSpec(_replaced(shape, axis, total), values[0].dtype)


def _split_back(call: Call, upstream: Tensor) -> Any:
    return _SplitLike(upstream, call.values, call.axis)


@numpy_op(shape=_concat_spec, gradients={"values": _split_back})
def _Concat(values: Alike, axis: Int) -> Any:
    return np.concatenate(values, axis)


def _join_back(call: Call, upstreams: list[Any]) -> Any:
    pairs = zip(upstreams, call.outputs, strict=True)
    return _Concat([zeros_like(part) if each is None else each for each, part in pairs], call.axis)


@numpy_op(
    shape=lambda call: [TensorSpec(each.shape, call.value.dtype) for each in call.likes],
    gradients={"value": _join_back},
)
def _SplitLike(value: Elements, likes: Inputs, axis: Int) -> Any:
    """Undoes the concatenation of `likes`."""
    parts = np.split(value, np.cumsum([each.shape[axis] for each in likes])[:-1], axis)
    for part, like in zip(parts, likes, strict=True):
        check_shape("likes", like, part.shape)
    return parts


def _stack_spec(call: Call) -> TensorSpec:
    shape = _common_shape([dims(each) for each in call.values], call.values)
    return TensorSpec(_with_axis(shape, call.axis, len(call.values)), call.values[0].dtype)


def _unstack_back(call: Call, upstream: Tensor) -> Any:
    return _Unstack(upstream, len(call.values), call.axis)


@numpy_op(shape=_stack_spec, gradients={"values": _unstack_back})
def _Stack(values: Alike, axis: Int = 0) -> Any:
    return np.stack(values, axis)


def _unstack_specs(call: Call) -> list[TensorSpec]:
    shape = dims(call.value)
    if shape is not None:
        axis = checked_axis(call.axis, len(shape))
        if shape[axis] not in (None, call.num):
            raise invalid_argument(
                f"`num` is {call.num}, but axis {call.axis} of {shape} has length {shape[axis]}"
            )
        shape = (*shape[:axis], *shape[axis + 1 :])
    return [TensorSpec(shape, call.value.dtype)] * call.num


def _stack_back(call: Call, upstreams: list[Any]) -> Any:
    pairs = zip(upstreams, call.outputs, strict=True)
    return _Stack([zeros_like(part) if each is None else each for each, part in pairs], call.axis)


@numpy_op(shape=_unstack_specs, gradients={"value": _stack_back})
def _Unstack(value: Elements, num: Int, axis: Int = 0) -> Any:
    parts = np.moveaxis(value, axis, 0)
    if len(parts) != num:
        raise ValueError  # The shape rule says why.
    return [parts[n, ...] for n in range(num)]


methods.update(stack=_Stack, reshape=_Reshape)
