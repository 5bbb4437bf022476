"""The ops that add a border to a tensor, or clear the corners of its matrices."""

from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputIn, OneOf
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers, numpy_op
from tfops._ops.arrays.recipes import moved_back, shape_of, sum_all
from tfops._ops.shape_rules import (
    check_rank,
    dims,
    known_integer,
    known_integers,
    like_first,
    only_rank,
)


def _padded_spec(call: Call) -> TensorSpec:
    shape, widths, dtype = dims(call.input), known_integers(call.paddings), call.input.dtype
    if not call.paddings.shape.is_compatible_with([call.input.ndim, 2]):
        raise invalid_argument(
            f"`paddings` must have two widths for each axis of {call.input.shape}, but has the "
            f"shape {call.paddings.shape}"
        )
    if shape is None or widths is None:
        return TensorSpec(only_rank(shape), dtype)
    if any(width is not None and width < 0 for width in widths):
        raise invalid_argument(f"`paddings` must not be negative, but holds {widths}")
    terms = zip(widths[::2], shape, widths[1::2], strict=False)
    return TensorSpec([None if None in each else sum(each) for each in terms], dtype)


def _unpad(call: Call, upstream: Tensor) -> Any:
    return ops.Slice(upstream, ops.Cast(call.paddings, int64)[:, 0], shape_of(call.input))


def _sum_padding(call: Call, upstream: Tensor) -> Any:
    return sum_all(upstream - Pad(_unpad(call, upstream), call.paddings))


@op(kernel=Native(), shape=_padded_spec, gradients={"input": _unpad})
def Pad(input: Elements, paddings: Integers) -> Tensor:
    """Adds `paddings[i, 0]` zeros before the elements of axis i, and `paddings[i, 1]` after."""


@op(
    kernel=Native(),
    shape=_padded_spec,
    gradients={"input": _unpad, "constant_values": _sum_padding},
)
def PadV2(
    input: Annotated[Tensor, InputIn("*", partner=2)],
    paddings: Integers,
    constant_values: Annotated[Tensor, InputIn("*", partner=0)],
) -> Tensor:
    """As Pad, with the scalar `constant_values` in place of zeros."""


def _mirrored_spec(call: Call) -> TensorSpec:
    spec, widths = _padded_spec(call), known_integers(call.paddings)
    for axis, length in enumerate(dims(call.input) or ()):
        if length is None or widths is None:
            continue
        most = length - 1 if call.mode == b"REFLECT" else length
        if any(width is not None and width > most for width in widths[2 * axis : 2 * axis + 2]):
            raise invalid_argument(
                f"`paddings` holds {widths}, but axis {axis} of {call.input.shape} is too short "
                f"to mirror that in the mode {call.mode.decode()}"
            )
    return spec


def _fold_mirrors(call: Call, upstream: Tensor) -> Any:
    def mirror(numbers: list[Tensor]) -> Any:
        return MirrorPad(numbers[0], call.paddings, call.mode)

    return moved_back(mirror, upstream, [call.input])[0]


@numpy_op(shape=_mirrored_spec, gradients={"input": _fold_mirrors})
def MirrorPad(
    input: Elements, paddings: Integers, mode: Annotated[Any, OneOf("REFLECT", "SYMMETRIC")]
) -> Any:
    """As Pad, with a mirror image for a border. Only "SYMMETRIC" repeats the edge."""
    if paddings.shape != (input.ndim, 2):
        raise ValueError
    edge = int(mode == b"REFLECT")
    for axis, (before, after) in enumerate(paddings.tolist()):
        if min(before, after) < 0 or max(before, after) + edge > input.shape[axis]:
            raise ValueError
        if before or after:
            rows = input.swapaxes(0, axis)
            head, tail = rows[edge : edge + before][::-1], rows[::-1][edge : edge + after]
            input = np.concatenate([head, rows, tail]).swapaxes(0, axis)
    return input.view()


def _band_spec(call: Call) -> TensorSpec:
    check_rank("input", call.input, 2)
    for name, length in zip(
        ("num_lower", "num_upper"), (dims(call.input) or ())[-2:], strict=False
    ):
        check_rank(name, getattr(call, name), 0, 0)
        count = known_integer(getattr(call, name))
        if count is not None and length is not None and count > length:
            raise invalid_argument(
                f"`{name}` is {count}, too many for the shape {call.input.shape}"
            )
    return like_first(call)


@numpy_op(
    outputs="band",
    shape=_band_spec,
    gradients={"input": lambda call, g: ops.MatrixBandPart(g, call.num_lower, call.num_upper)},
)
def MatrixBandPart(
    input: Annotated[Any, InputIn("biufc")], num_lower: Integers, num_upper: Integers
) -> Any:
    """Zeroes all but this many diagonals below and above the main one. Negative means all."""
    *_, rows, columns = input.shape
    if num_lower.ndim or num_upper.ndim or num_lower > rows or num_upper > columns:
        raise ValueError
    if input.size == 0:
        return input.view()
    lower, upper = int(num_lower), int(num_upper)
    is_kept = np.tri(rows, columns, columns if upper < 0 else upper, bool)
    if lower >= 0:
        is_kept &= ~np.tri(rows, columns, -lower - 1, bool)
    return np.where(is_kept, input, np.zeros((), input.dtype))
