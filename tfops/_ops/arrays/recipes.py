"""Short runs of ops that gradient rules and array functions share."""

import functools
from collections.abc import Callable, Sequence

from tfops._base.dtype import int32, int64, variant
from tfops._native.tensor import Tensor, kept, same_shape
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._values.conversion import to_dtype


def shape_of(tensor: Tensor) -> Tensor:
    return ops.Shape(tensor, int64)


def reshape_like(tensor: Tensor, like: Tensor) -> Tensor:
    return ops.Reshape(tensor, shape_of(like))


def filled_like(value: Tensor, like: Tensor) -> Tensor:
    """Where the shape is known, the result does not depend on `like`."""
    return ops.Fill(shape_of(like), value)


def zeros_like(like: Tensor) -> Tensor:
    if like.dtype is variant:
        return ops._ZerosLikeList(like)
    return filled_like(zero(like.dtype), like)


def with_zeros(upstreams: Sequence[Tensor | None], outputs: Sequence[Tensor]) -> list[Tensor]:
    """The gradients of an op's outputs, with zeros for those that have none."""
    pairs = zip(upstreams, outputs, strict=True)
    return [zeros_like(output) if each is None else each for each, output in pairs]


def sum_like(gradient: Tensor, like: Tensor) -> Tensor:
    """Undoes the broadcasting of `like`."""
    return gradient if same_shape(gradient, like) else ops._SumLike(gradient, like)


@functools.cache
def _first_axes(count: int) -> Tensor:
    return kept(to_dtype(list(range(count)), int32))


def all_axes(tensor: Tensor) -> Tensor:
    rank: int | None = tensor.ndim
    return ops.Range(0, ops.Rank(tensor), 1) if rank is None else _first_axes(rank)


def moved_back(
    move: Callable[[list[Tensor]], Tensor], upstream: Tensor, sources: Sequence[Tensor]
) -> list[Tensor]:
    """The gradients of an op that only moves the elements of `sources`, and fills in zeros.

    `move` runs the op on tensors that number those elements from 1, which shows where each went.
    """
    sizes = [ops.Size(each, int64) for each in sources]
    end = ops.AddN(sizes) + 1
    runs = ops.SplitV(ops.Range(one(int64), end, one(int64)), ops.Pack(sizes), 0, len(sizes))
    origins = move(list(map(reshape_like, runs, sources))) - 1
    totals = ops.UnsortedSegmentSum(upstream, origins, end - 1)
    return list(map(reshape_like, ops.SplitV(totals, ops.Pack(sizes), 0, len(sizes)), sources))


def sum_all(tensor: Tensor) -> Tensor:
    return ops.Sum(ops.Reshape(tensor, [-1]), 0)
