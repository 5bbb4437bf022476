"""What composed functions ask about axes, in ways that also work where a trace knows little."""

import operator
from typing import Any

from tfops._base.dtype import int32
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._ops.arrays.recipes import all_axes
from tfops._ops.shape_rules import known_integer


def axis_from_front(owner: str, axis: Any, rank: int | None) -> int:
    """An axis that must be known while tracing. Without the rank, it cannot count from the end."""
    number = operator.index(axis)
    is_in_range = number >= 0 if rank is None else -rank <= number < rank
    if not is_in_range:
        described = "an unknown rank" if rank is None else f"rank {rank}"
        raise ValueError(f"{owner}: `axis` is {number}, which is out of range for {described}")
    return number + (rank or 0) if number < 0 else number


def length_of(tensor: Tensor, axis: int) -> Any:
    """An int where it is known, and otherwise an int32 scalar."""
    length = tensor.shape[axis] if tensor.ndim else None
    return ops.Shape(tensor)[axis] if length is None else length


def count_to(limit: Tensor) -> Tensor:
    """0, 1, 2 and so on, in the dtype of `limit`."""
    return ops.Range(zero(limit.dtype), limit, one(limit.dtype))


def swap_with_last(owner: str, tensor: Tensor, axis: Any) -> Tensor:
    """Exchanges two axes, so that an op on the last serves any. A second call undoes it."""
    rank: int | None = tensor.ndim
    number = known_integer(axis) if isinstance(axis, Tensor) else operator.index(axis)
    if rank is None or number is None:
        if number == -1:
            return tensor
        axes, last = all_axes(tensor), ops.Rank(tensor) - 1
        other = ops.Cast(axis, int32)
        other = ops.SelectV2(other < 0, other + last + 1, other)
        order_now = ops.SelectV2(axes == last, other, ops.SelectV2(axes == other, last, axes))
        return ops.Transpose(tensor, order_now)
    if not -rank <= number < rank:
        raise invalid_argument(
            f"{owner}: `axis` is {number}, which is out of range for rank {rank}"
        )
    if number in (-1, rank - 1):
        return tensor
    order = list(range(rank))
    order[number], order[-1] = order[-1], order[number]
    return ops.Transpose(tensor, order)
