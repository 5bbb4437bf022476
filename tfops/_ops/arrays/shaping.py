"""The ops that report a shape, or give the same elements another shape or order."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import BY_ENUM, int32, resource
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Input, InputIn, Inputs, Ints, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, ElementsOrVariants, Integers, numpy_op, pass_on
from tfops._ops.arrays.recipes import reshape_like
from tfops._ops.shape_rules import (
    Dims,
    broadcast,
    check_rank,
    checked_axis,
    dims,
    index_dtype,
    known_integer,
    known_integers,
    known_shape,
    like_first,
    only_rank,
    scalar_of,
    with_axis,
)
from tfops._values.spec import spec_of

_ALIAS = Native("Identity", limits={"input": [e for e in BY_ENUM.values() if e is not resource]})


@op(kernel=_ALIAS, shape=like_first, gradients={"input": pass_on})
def Identity(input: Input) -> Tensor:
    """Returns a new tensor with the same elements."""
    return alias(input)


@op(kernel=_ALIAS, shape=like_first, gradients=NO_GRADIENT)
def StopGradient(input: Input) -> Tensor:
    """Returns the same elements, as a constant to every tape."""
    return alias(input)


@op(
    outputs=[list_output("output", counted_by="input")],
    shape=lambda call: list(map(spec_of, call.input)),
    gradients={"input": pass_on},
)
def IdentityN(input: Inputs) -> list[Tensor]:
    """Identity of each tensor."""
    return list(map(alias, input))


def _shape_spec(call: Call, tensor: Tensor) -> TensorSpec:
    return TensorSpec([tensor.ndim], index_dtype("out_type", call.out_type))


@op(
    kernel=Native(),
    shape=lambda call: _shape_spec(call, call.input),
    fold=lambda call: dims(call.input),
    gradients=NO_GRADIENT,
)
def Shape(input: Input, out_type: Type = int32) -> Tensor:
    """Returns the lengths of the axes, as a vector of int32 or int64."""


@op(
    kernel=Native("Shape"),
    outputs=[list_output("output", counted_by="input")],
    shape=lambda call: [_shape_spec(call, each) for each in call.input],
    fold=lambda call: list(map(dims, call.input)),
    gradients=NO_GRADIENT,
)
def ShapeN(input: Inputs, out_type: Type = int32) -> list[Tensor]:
    """Returns the shape of each tensor."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec((), index_dtype("out_type", call.out_type)),
    fold=lambda call: (call.input.shape.num_elements(),),
    gradients=NO_GRADIENT,
)
def Size(input: Input, out_type: Type = int32) -> Tensor:
    """Returns the number of elements."""


@op(
    kernel=Native(),
    shape=scalar_of(int32),
    fold=lambda call: (call.input.ndim,),
    gradients=NO_GRADIENT,
)
def Rank(input: Input) -> Tensor:
    """Returns the number of axes."""


def _broadcast_spec(call: Call) -> TensorSpec:
    check_rank("s0", call.s0, 1, 1)
    check_rank("s1", call.s1, 1, 1)
    counts = [call.s0.shape.num_elements(), call.s1.shape.num_elements()]
    return TensorSpec([None if None in counts else max(counts)], call.s0.dtype)


@numpy_op(outputs="r0", shape=_broadcast_spec, gradients=NO_GRADIENT)
def BroadcastArgs(
    s0: Annotated[Any, InputIn("i", partner=1)], s1: Annotated[Any, InputIn("i", partner=0)]
) -> Any:
    """Returns the shape to which the two shapes broadcast."""
    if s0.ndim != 1 or s1.ndim != 1:
        raise ValueError
    return np.array(broadcast(tuple(s0.tolist()), tuple(s1.tolist())))


def _reshaped(old: Tensor, lengths: Dims) -> Dims:
    """Works out the length given as -1."""
    if lengths is None:
        return None
    if lengths.count(-1) > 1:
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
    lengths = known_shape("shape", call.shape, lowest=-1)
    return TensorSpec(_reshaped(call.tensor, lengths), call.tensor.dtype)


def _reshape_back(call: Call, upstream: Tensor) -> Any:
    return reshape_like(upstream, call.arguments[0])


def _same_elements(call: Call) -> Dims:
    return known_integers(call.arguments[0]) if call.arguments[0].dtype.is_integer else None


@op(kernel=Native(), shape=_reshape_spec, fold=_same_elements, gradients={"tensor": _reshape_back})
def Reshape(tensor: ElementsOrVariants, shape: Integers) -> Tensor:
    """Returns the same elements under another shape, in which one length may be -1."""


def _expanded_spec(call: Call) -> TensorSpec:
    return TensorSpec(with_axis(dims(call.input), known_integer(call.axis), 1), call.input.dtype)


@op(kernel=Native(), shape=_expanded_spec, gradients={"input": _reshape_back})
def ExpandDims(input: Elements, axis: Integers) -> Tensor:
    """Adds an axis of length 1."""


def _squeezed(shape: Dims, axes: Sequence[int]) -> Dims:
    if shape is None:
        return None
    if not axes:
        return None if None in shape else tuple(length for length in shape if length != 1)
    dropped = {checked_axis(axis, len(shape)) for axis in axes}
    if any(shape[axis] not in (1, None) for axis in dropped):
        raise invalid_argument(f"`axis` {list(axes)} must have length 1 in the shape {shape}")
    return tuple(length for axis, length in enumerate(shape) if axis not in dropped)


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(_squeezed(dims(call.input), call.axis), call.input.dtype),
    gradients={"input": _reshape_back},
)
def Squeeze(input: Elements, axis: Ints = []) -> Tensor:
    """Removes the listed axes, which must have length 1, or else all axes of that length."""


def _transposed_spec(call: Call) -> TensorSpec:
    shape, order, dtype = dims(call.x), known_integers(call.perm), call.x.dtype
    if order is None or None in order:
        return TensorSpec(only_rank(order if shape is None else shape), dtype)
    shape = (None,) * len(order) if shape is None else shape
    from_front = [axis + len(shape) if axis < 0 else axis for axis in order]
    if sorted(from_front) != list(range(len(shape))):
        raise invalid_argument(f"`perm` {list(order)} is no order of the axes of shape {shape}")
    return TensorSpec([shape[axis] for axis in order], dtype)


@numpy_op(
    shape=lambda call: TensorSpec([call.perm.shape.num_elements()], call.perm.dtype),
    gradients=NO_GRADIENT,
)
def _InverseOrder(perm: Integers) -> Any:
    """Returns the `perm` that undoes this one."""
    return np.argsort(perm.ravel() % max(perm.size, 1))


@op(
    kernel=Native(),
    outputs="y",
    shape=_transposed_spec,
    gradients={"x": lambda call, g: ops.Transpose(g, _InverseOrder(call.perm))},
)
def Transpose(x: Elements, perm: Integers) -> Tensor:
    """Makes axis `perm[i]` of `x` the axis `i` of the result."""


@op(
    kernel=Native(),
    shape=like_first,
    gradients={"tensor": lambda call, g: ops.ReverseV2(g, call.axis)},
)
def ReverseV2(tensor: Elements, axis: Integers) -> Tensor:
    """Reverses the order along each axis in the vector `axis`."""
