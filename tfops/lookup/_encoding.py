"""Ids to the vectors of an `output_mode`, with the shapes that Keras gives."""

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


def _one_hot(ids: Any, depth: int, dtype: DType, as_sparse: bool) -> Any:
    if isinstance(ids, SparseTensor) or (as_sparse and isinstance(ids, RaggedTensor)):
        raise ValueError("'one_hot' takes dense input, or ragged input for a dense result")
    if isinstance(ids, Tensor) and (ids.shape.rank or 0) > 1 and ids.shape[-1] == 1:
        ids = ops.Squeeze(ids, [-1])
    if as_sparse:
        entries = ops._OneHotEntries(cast(ids, int64), depth)
        return cast(SparseTensor._from_components(entries), dtype)
    return elementwise(lambda values: one_hot(values, depth, dtype=dtype), ids)


def _counts(ids: Any, depth: int, binary: bool, weights: Any) -> SparseTensor:
    """Like Keras, counts along the second axis, which need not be the last."""
    if isinstance(ids, RaggedTensor) and ids.shape.rank != 2:
        raise ValueError(f"counting takes ragged input of rank 2, not of shape {ids.shape}")
    if not isinstance(ids, Tensor) or (ids.shape.rank or 0) <= 2:
        return sparse.bincount(ids, weights, axis=-1, maxlength=depth, binary_output=binary)
    if weights is None:
        ids = cast(ids, int64)
        ids = ops.SelectV2(ids < 0, depth, ids)  # At this rank, Keras leaves them out.
        return SparseTensor._from_components(ops._CountAlongSecondAxis(ids, depth, binary))
    weighted = one_hot(ids, depth, dtype=weights.dtype) * weights[..., None]
    return sparse.from_dense(reduce_sum(weighted, 1))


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
    if ids.shape.rank == 0:
        ids = ids[None]
        count_weights = None if count_weights is None else count_weights[None]
    if mode == "one_hot":
        return _one_hot(ids, depth, dtype, as_sparse)
    result = _counts(ids, depth, mode == "multi_hot", count_weights)
    if idf_weights is None:
        result = cast(result, dtype)
    else:
        factors = gather(idf_weights, result.indices[:, -1])
        result = result.with_values(cast(result.values, idf_weights.dtype) * factors)
    return result if as_sparse else sparse.to_dense(result, validate_indices=False)
