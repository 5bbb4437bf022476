"""Brings dense, ragged and sparse keys to the one form that the pooling op takes."""

from typing import Any, NamedTuple

from tfops._base.dtype import int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.tables.bags import _SortIntoBags, present
from tfops._ops.tables.embedding import _EmbeddingPool
from tfops._tensors.arrays import concat, reshape
from tfops._tensors.casting import cast
from tfops._tensors.ragged_tensor import RaggedTensor, same_rows
from tfops._tensors.sparse_layout import innermost_rows, require_same_entries
from tfops._tensors.sparse_tensor import SparseTensor


class Pooling(NamedTuple):
    """One call's settings. The structure is checked before the lookup, which may change the table.

    `weights` are None, or of the class of `keys`.
    """

    handle: Tensor
    dim: int
    combiner: int
    padding_key: Tensor | None

    def of(self, keys: Any, weights: Any) -> Any:
        if isinstance(keys, SparseTensor):
            return self._of_sparse(keys, weights)
        if isinstance(keys, RaggedTensor):
            return self._of_ragged(keys, weights)
        return self.of_dense(keys, weights)

    def of_dense(
        self, keys: Tensor, weights: Any, offsets: Tensor | None = None, have_end: bool = False
    ) -> Tensor:
        optional = present(offsets), present(weights), present(self.padding_key)
        pooled: Tensor = _EmbeddingPool(self.handle, keys, *optional, self.combiner, have_end)[0]
        return pooled

    def _of_ragged(self, keys: RaggedTensor, weights: RaggedTensor | None) -> Any:
        splits, inner = keys.row_splits, None
        if weights is not None:
            if weights.ragged_rank != keys.ragged_rank:
                raise ValueError(
                    f"lookup: `weights` must have the {keys.ragged_rank} ragged axes of `keys`, "
                    f"but has {weights.ragged_rank}"
                )
            splits, inner = same_rows("`keys` and `weights`", keys, weights), weights.values
        if isinstance(keys.values, RaggedTensor) or keys.values.ndim not in (1, None):
            return keys.with_values(self.of(keys.values, inner))
        return self.of_dense(keys.values, inner, splits, have_end=True)

    def _of_sparse(self, keys: SparseTensor, weights: SparseTensor | None) -> Tensor:
        order, offsets = _SortIntoBags(*innermost_rows(keys))
        sorted_weights = None
        if weights is not None:
            message = "lookup: `weights` must have the indices and the shape of `keys`"
            require_same_entries(keys, weights, message)
            # The slice makes the gradient of the weights a tensor, and not IndexedSlices.
            sorted_weights = ops.Gather(weights.values[:], order)
        pooled = self.of_dense(ops.Gather(keys.values, order), sorted_weights, offsets)
        if keys.dense_shape.shape == [2]:
            return pooled
        return reshape(pooled, concat([keys.dense_shape[:-1], cast([self.dim], int64)], 0))
