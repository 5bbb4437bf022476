"""Ids to the vectors of an `output_mode`, with the shapes that Keras gives."""

from collections.abc import Sequence
from typing import Any

from tfops import sparse
from tfops._base.dtype import DType, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.casting import cast, widened
from tfops._tensors.composite import elementwise
from tfops._tensors.filling import one_hot
from tfops._tensors.picking import gather
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.reductions import reduce_sum
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import constant

_NO_WEIGHTS = constant([], int64)


def _one_hot(ids: Any, depth: int, dtype: DType, as_sparse: bool) -> Any:
    if isinstance(ids, SparseTensor) or (as_sparse and isinstance(ids, RaggedTensor)):
        raise ValueError("'one_hot' takes dense input, or ragged input for a dense result")
    if isinstance(ids, Tensor) and (ids.shape.rank or 0) > 1 and ids.shape[-1] == 1:
        ids = ops.Squeeze(ids, [-1])
    if as_sparse:
        entries = ops._OneHotEntries(cast(ids, int64), depth)
        return cast(SparseTensor._from_components(entries), dtype)
    return elementwise(lambda values: one_hot(values, depth, dtype=dtype), ids)


def _counts(ids: Any, rank: int | None, depth: int, binary: bool, weights: Any) -> Sequence[Tensor]:
    """The parts of a sparse tensor. Like Keras, it counts along the second axis, not the last."""
    is_dense = isinstance(ids, Tensor)
    if isinstance(ids, RaggedTensor) and rank != 2:
        raise ValueError(f"counting takes ragged input of rank 2, not of shape {ids.shape}")
    if is_dense and (rank or 0) > 2:
        if weights is not None:
            weighted = one_hot(ids, depth, dtype=weights.dtype) * weights[..., None]
            return sparse.from_dense(reduce_sum(weighted, 1))._components()
        ids = cast(ids, int64)
        ids = ops.SelectV2(ids < 0, depth, ids)  # At this rank, Keras leaves them out.
        return ops._CountAlongSecondAxis(ids, depth, binary)
    if weights is not None or isinstance(ids, SparseTensor):
        counts = sparse.bincount(ids, weights, axis=-1, maxlength=depth, binary_output=binary)
        return counts._components()
    options = _NO_WEIGHTS, binary, -1, depth  # The ops themselves are quicker on a small batch.
    if is_dense:
        return ops.DenseCountSparseOutput(ids, *options)
    return ops.RaggedCountSparseOutput(cast(ids.row_splits, int64), ids.values, *options)


def encode(
    ids: Any,
    mode: str,
    depth: int,
    *,
    as_sparse: bool,
    dtype: DType = int64,
    idf_weights: Tensor | None = None,
    count_weights: Any = None,
) -> Any:
    """An id of `depth` or more, which a mask token has, is left out."""
    if mode == "int":
        return cast(ids, dtype)
    if count_weights is not None:
        count_weights = elementwise(widened, count_weights)
    rank = ids.ndim if isinstance(ids, Tensor) else ids.shape.rank
    if rank == 0:
        ids = ids[None]
        count_weights = None if count_weights is None else count_weights[None]
    if mode == "one_hot":
        return _one_hot(ids, depth, dtype, as_sparse)
    indices, counts, shape = _counts(ids, rank, depth, mode == "multi_hot", count_weights)
    values = cast(counts, dtype if idf_weights is None else idf_weights.dtype)
    if idf_weights is not None:
        values *= gather(idf_weights, indices[:, -1])
    result = SparseTensor._from_components((indices, values, shape))
    return result if as_sparse else sparse.to_dense(result, validate_indices=False)
