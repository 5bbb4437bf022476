"""Sums or averages the rows of the keys along their last axis."""

from collections.abc import Callable
from typing import Any

from tfops._base.dtype import float32, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one
from tfops._ops.arrays.recipes import filled_like
from tfops._tensors.arrays import concat, reshape, shape
from tfops._tensors.casting import cast
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.reductions import reduce_sum
from tfops._tensors.sparse_layout import innermost_rows
from tfops._tensors.sparse_tensor import SparseTensor


def pool(keys: Any, look_up: Callable[[Tensor], Tensor], dim: int, *, mean: bool) -> Any:
    """The structure is checked before the lookup, which may change the table."""

    def combine(places: Tensor, count: Tensor) -> Any:
        # Counting fails on too many rows, which must happen before the lookup too.
        sizes = ops.UnsortedSegmentSum(filled_like(one(int64), keys.values), places, count)
        sums = ops.UnsortedSegmentSum(look_up(keys.values), places, count)
        return sums / ops.Maximum(cast(sizes, float32), 1)[:, None] if mean else sums

    if isinstance(keys, SparseTensor):
        pooled = combine(*innermost_rows(keys))
        if keys.dense_shape.shape == [2]:
            return pooled
        return reshape(pooled, concat([keys.dense_shape[:-1], cast([dim], int64)], 0))
    if isinstance(keys, RaggedTensor):
        if isinstance(keys.values, RaggedTensor) or keys.values.ndim not in (1, None):
            return keys.with_values(pool(keys.values, look_up, dim, mean=mean))
        return combine(keys.value_rowids(), keys.nrows())
    length = shape(keys)[-1]
    sums = reduce_sum(look_up(keys), axis=-2)
    return sums / ops.Maximum(cast(length, float32), 1) if mean else sums
