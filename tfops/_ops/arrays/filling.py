"""The ops that fill a shape, by repeating or by counting."""

import math
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import bool_, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputIn, Int
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import (
    NATIVE_REALS,
    Elements,
    Integers,
    numpy_op,
    one,
    run_kernel,
    zero,
)
from tfops._ops.arrays.recipes import reshape_like, shape_of, sum_all, sum_like
from tfops._ops.shape_rules import (
    dims,
    known_integer,
    known_shape,
    like_first,
    only_rank,
    with_axis,
)


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(known_shape("shape", call.shape), call.input.dtype),
    gradients={"input": lambda call, g: sum_like(g, call.input)},
)
def BroadcastTo(input: Elements, shape: Integers) -> Tensor:
    """Repeats `input` along the axes where it has length 1, and along new first axes."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(known_shape("dims", call.dims), call.value.dtype),
    gradients={"value": lambda call, g: reshape_like(sum_all(g), call.value)},
)
def Fill(dims: Integers, value: Elements) -> Tensor:
    """Returns a tensor of the shape `dims` that holds one value."""


@op(kernel=Native(), outputs="y", shape=like_first, gradients=NO_GRADIENT)
def ZerosLike(x: Elements) -> Tensor:
    """Returns zeros, False or empty strings, with the dtype and the shape of `x`."""


@op(
    kernel=Native(limits={"x": [bool_, *NATIVE_REALS]}),
    outputs="y",
    shape=like_first,
    gradients=NO_GRADIENT,
)
def OnesLike(x: Annotated[Tensor, InputIn("biufc")]) -> Tensor:
    """Returns ones or True, with the dtype and the shape of `x`."""
    filled: Tensor = run_kernel(Fill, run_kernel(ops.Shape, x, int64), one(x.dtype))
    return filled


def _one_hot_spec(call: Call) -> TensorSpec:
    depth = known_integer(call.depth)
    if call.axis < -1 or (depth or 0) < 0:
        raise invalid_argument(
            f"`axis` must be -1 or more and `depth` 0 or more, but they are {call.axis} and {depth}"
        )
    return TensorSpec(with_axis(dims(call.indices), call.axis, depth), call.on_value.dtype)


def _sum_where(call: Call, upstream: Tensor, is_on: bool) -> Any:
    is_taken = OneHot(call.indices, call.depth, is_on, not is_on, call.axis)
    return sum_all(ops.SelectV2(is_taken, upstream, zero(upstream.dtype)))


@op(
    kernel=Native(),
    shape=_one_hot_spec,
    gradients={
        "on_value": lambda call, g: _sum_where(call, g, is_on=True),
        "off_value": lambda call, g: _sum_where(call, g, is_on=False),
    },
)
def OneHot(
    indices: Integers,
    depth: Integers,
    on_value: Annotated[Tensor, InputIn("*", partner=3)],
    off_value: Annotated[Tensor, InputIn("*", partner=2)],
    axis: Int = -1,
) -> Tensor:
    """Adds an axis of length `depth` that has `on_value` at each index, and `off_value` elsewhere.

    An index that is negative or too large is on nowhere.
    """


def _tiled_spec(call: Call) -> TensorSpec:
    shape, times = dims(call.input), known_shape("multiples", call.multiples)
    if shape is None or times is None:
        return TensorSpec(only_rank(times if shape is None else shape), call.input.dtype)
    if len(shape) != len(times):
        raise invalid_argument(f"`multiples` must have a count for each axis of {shape}: {times}")
    lengths = [None if None in pair else math.prod(pair) for pair in zip(shape, times, strict=True)]
    return TensorSpec(lengths, call.input.dtype)


def _sum_tiles(call: Call, upstream: Tensor) -> Any:
    """Cuts each axis in two, of which the first counts the tiles."""
    pairs = ops.Pack([ops.Cast(call.multiples, int64), shape_of(call.input)], 1)
    tiles = ops.Reshape(upstream, ops.Reshape(pairs, [-1]))
    return reshape_like(ops.Sum(tiles, ops.Range(0, ops.Size(pairs), 2)), call.input)


@op(kernel=Native(), shape=_tiled_spec, gradients={"input": _sum_tiles})
def Tile(input: Elements, multiples: Integers) -> Tensor:
    """Repeats the whole of `input` along each axis, as many times as `multiples` says."""


_Start = Annotated[Any, InputIn("iuf", partner=1)]
_LikeStart = Annotated[Any, InputIn("iuf", partner=0)]


def _count_steps(start: Any, limit: Any, delta: Any) -> int:
    if start.ndim or limit.ndim or delta.ndim or not start.dtype == limit.dtype == delta.dtype:
        raise invalid_argument("`start`, `limit` and `delta` must be scalars of one dtype")
    first, last, step = start.item(), limit.item(), delta.item()
    if not (step > 0 and first <= last) and not (step < 0 and first >= last):
        raise invalid_argument(f"`delta` {step} does not lead from {first} to {last}")
    if type(step) is int:
        count = -((first - last) // step)
    else:
        with np.errstate(all="ignore"):
            count = (limit - start) / delta
    if not count < 2**63:
        raise invalid_argument(f"there are too many steps of {step} from {first} to {last}")
    steps: int = math.ceil(count)
    return steps


def _range_spec(call: Call) -> TensorSpec:
    bounds = call.arguments[:3]
    is_known = all(type(each) is Tensor for each in bounds)
    count = _count_steps(*map(array_view, bounds)) if is_known else None
    return TensorSpec([count], call.start.dtype)


@numpy_op(
    shape=_range_spec, gradients=NO_GRADIENT, snake_case="_range", native={"start": [int32, int64]}
)
def Range(start: _Start, limit: _LikeStart, delta: _LikeStart) -> Any:
    """Returns the numbers from `start` up to but without `limit`, in steps of `delta`."""
    return start + np.arange(_count_steps(start, limit, delta)).astype(start.dtype) * delta
