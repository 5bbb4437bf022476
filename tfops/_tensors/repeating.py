"""The functions that make a tensor longer, or shift it, with its own elements or a filler."""

from typing import Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.axes import axis_from_front, count_to
from tfops._tensors.casting import as_int64
from tfops._values.conversion import TensorLike, read_argument


def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeats the whole of `input` along each axis, as many times as `multiples` says."""
    return ops.Tile(input, multiples, name)


def _repeat_evenly(tensor: Tensor, count: Tensor, axis: int, name: str | None) -> Tensor:
    lengths = shape_of(tensor)
    before, length, after = lengths[:axis], lengths[axis], lengths[axis + 1 :]
    spread = ops.ConcatV2([before, [length, count], after], 0)
    copies = ops.BroadcastTo(ops.ExpandDims(tensor, axis + 1), spread)
    return ops.Reshape(copies, ops.ConcatV2([before, [length * count], after], 0), name)


def repeat(
    input: TensorLike, repeats: TensorLike, axis: int | None = None, name: str | None = None
) -> Tensor:
    """Repeats each element along `axis`, or each element of the flattened tensor.

    `repeats` is one count for all, or a vector with a count for each.
    """
    tensor = read_argument("repeat", "input", input)
    if axis is None or tensor.ndim == 0:
        tensor = ops.Reshape(tensor, [-1])
    along = 0 if axis is None else axis_from_front("repeat", axis, tensor.ndim)
    counts = as_int64("repeat", "repeats", repeats)
    is_even = counts.shape.num_elements() == 1
    fits = is_even or counts.shape.is_compatible_with([tensor.shape[along]]) or not counts.ndim
    if (counts.ndim or 0) > 1 or not fits:
        raise ValueError(
            f"repeat: `repeats` of shape {counts.shape} must have one count, or one for each "
            f"element along axis {along} of {tensor.shape}"
        )
    if is_even:
        return _repeat_evenly(tensor, ops.Reshape(counts, []), along, name)
    counts = ops.BroadcastTo(ops.Maximum(counts, 0), [shape_of(tensor)[along]])
    ends = ops.ExpandDims(ops.Cumsum(counts, 0), 0)
    places = ops.ExpandDims(count_to(ops.Sum(counts, 0)), 0)
    return ops.GatherV2(tensor, ops.UpperBound(ends, places, int64)[0], along, 0, name)


def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    constant_values: TensorLike = 0,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i][0]` elements before those of axis i, and `paddings[i][1]` after them.

    With the `mode` "CONSTANT", they are `constant_values`. With "REFLECT" they mirror the tensor
    about its edge, and with "SYMMETRIC" the edge itself appears twice.
    """
    kind = mode.upper()
    if kind in ("REFLECT", "SYMMETRIC"):
        return ops.MirrorPad(tensor, paddings, kind.encode(), name)
    if kind != "CONSTANT":
        raise ValueError(f'pad: `mode` must be "CONSTANT", "REFLECT" or "SYMMETRIC", not {mode!r}')
    if isinstance(constant_values, int | float) and constant_values == 0:  # Whatever the dtype.
        return ops.Pad(tensor, paddings, name)
    return ops.PadV2(tensor, paddings, constant_values, name)


def roll(input: TensorLike, shift: TensorLike, axis: Any, name: str | None = None) -> Tensor:
    """Moves the elements `shift` places along `axis`. Those that pass the end come in at the start.

    `shift` and `axis` are two integers, or two lists of one length.
    """
    tensor, axes = read_argument("roll", "input", input), np.ravel(axis).tolist()
    shifts = ops.Reshape(as_int64("roll", "shift", shift), [-1])
    if not shifts.shape.is_compatible_with([len(axes)]):
        raise invalid_argument(f"roll: `shift` needs one element for each of `axis`, {axes}")
    for position, each in enumerate(axes):
        length = shape_of(tensor)[each]
        sources = count_to(length) - shifts[position]
        tensor = ops.GatherV2(tensor, sources % ops.Maximum(length, 1), each)
    return ops.Identity(tensor, name)
