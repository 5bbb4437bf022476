"""Sums or averages the rows of the keys along their last axis."""

from collections.abc import Callable
from typing import Any

from tfops._base.dtype import float32, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.arrays import concat, reshape, shape
from tfops._tensors.casting import cast
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.reductions import reduce_sum
from tfops._tensors.sparse_tensor import SparseTensor


def pool(keys: Any, look_up: Callable[[Tensor], Tensor], dim: int, *, mean: bool) -> Any:
    """The structure is checked before the lookup, which may change the table."""

    def combine(places: Tensor, divisors: Tensor) -> Any:
        sums = ops.UnsortedSegmentSum(look_up(keys.values), places, ops.Size(divisors, int64))
        return sums / divisors if mean else sums

    if isinstance(keys, SparseTensor):
        pooled = combine(*ops._SparsePools(keys.values, keys.indices, keys.dense_shape))
        if keys.dense_shape.shape == [2]:
            return pooled
        return reshape(pooled, concat([keys.dense_shape[:-1], cast([dim], int64)], 0))
    if isinstance(keys, RaggedTensor):
        if isinstance(keys.values, RaggedTensor) or keys.values.ndim not in (1, None):
            return keys.with_values(pool(keys.values, look_up, dim, mean=mean))
        return combine(*ops._RaggedPools(keys.values, keys.row_splits))
    length = shape(keys)[-1]
    sums = reduce_sum(look_up(keys), axis=-2)
    return sums / ops.Maximum(cast(length, float32), 1) if mean else sums
