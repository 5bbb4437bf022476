"""The moves of data around dilated convolutions and backward recurrent layers."""

import math
from typing import Annotated, Any

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputIn, Int
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Elements, Integers
from tfops._ops.shape_rules import (
    check_rank,
    dims,
    known_integers,
    known_shape,
    like_first,
    only_rank,
)

_Plain = Annotated[Tensor, InputIn("biufc")]


def _moved_spec(call: Call, argument: str, to_batch: bool) -> TensorSpec:
    check_rank("block_shape", call.block_shape, 1, 1)
    check_rank(argument, call.arguments[2], 2, 2)
    shape, blocks = dims(call.input), known_shape("block_shape", call.block_shape)
    if shape is None or blocks is None or 0 in blocks:
        return TensorSpec(only_rank(shape), call.input.dtype)
    check_rank("input", call.input, len(blocks) + 1)
    margins: Any = known_integers(call.arguments[2]) or (None,) * (2 * len(blocks))
    if len(margins) != 2 * len(blocks):
        found = call.arguments[2].shape
        raise invalid_argument(f"`{argument}` must have the shape [{len(blocks)}, 2], not {found}")

    lengths: list[Any] = [None] * (len(blocks) + 1)
    if None not in (shape[0], *blocks):
        count = math.prod(blocks)
        lengths[0] = shape[0] * count if to_batch else shape[0] // count
    for axis, block in enumerate(blocks, 1):
        length, pair = shape[axis], margins[2 * axis - 2 : 2 * axis]
        if None not in (length, block, *pair):
            margin = sum(pair)
            lengths[axis] = (length + margin) // block if to_batch else length * block - margin
    # The kernel explains what is wrong with the arguments that give any other length.
    lengths = [each if each is not None and 0 <= each < 2**63 else None for each in lengths]
    return TensorSpec((*lengths, *shape[len(lengths) :]), call.input.dtype)


@op(kernel=Native(), shape=lambda call: _moved_spec(call, "paddings", to_batch=True))
def SpaceToBatchND(input: _Plain, block_shape: Integers, paddings: Integers) -> Tensor:
    """Pads the axes after the batch with zeros, and cuts them into blocks of `block_shape`.

    Each offset within a block becomes a batch of its own, and these are joined along axis 0.
    """


@op(kernel=Native(), shape=lambda call: _moved_spec(call, "crops", to_batch=False))
def BatchToSpaceND(input: _Plain, block_shape: Integers, crops: Integers) -> Tensor:
    """Undoes SpaceToBatchND. `crops` says how much to cut from both ends of each blocked axis."""


@op(kernel=Native(), shape=like_first)
def ReverseSequence(
    input: Elements, seq_lengths: Integers, seq_dim: Int, batch_dim: Int = 0
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_dim`, for each i along `batch_dim`."""
