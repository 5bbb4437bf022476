"""Short runs of ops that gradient rules and array functions share."""

import functools
from collections.abc import Sequence

from tfops._base.dtype import int32, int64, variant
from tfops._native.tensor import Tensor, kept, same_shape
from tfops._ops import ops
from tfops._ops.arrays.common import zero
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


def sum_all(tensor: Tensor) -> Tensor:
    return ops.Sum(ops.Reshape(tensor, [-1]), 0)
