"""Ids to the vectors of an `output_mode`, with the shapes that Keras gives."""

from typing import Any

from tfops import sparse
from tfops._native.tensor import Tensor
from tfops._ops.features.sparse import _CountAlongSecondAxis, _OneHotEntries
from tfops._tensors.casting import cast
from tfops._tensors.picking import gather
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_tensor import SparseTensor


def _one_hot(ids: Tensor, depth: int) -> SparseTensor:
    return SparseTensor._from_components(_OneHotEntries(ids, depth))


def encode(ids: Any, mode: str, depth: int, weights: Tensor | None, *, as_sparse: bool) -> Any:
    """An id of `depth` or more, which a mask token has, is left out."""
    rank = ids.shape.rank
    if rank == 0:
        ids = ids[None]
    if mode != "one_hot":
        if isinstance(ids, RaggedTensor) and ids.shape.rank != 2:
            raise ValueError(f"{mode!r} takes ragged input of rank 2, not of shape {ids.shape}")
        binary = mode == "multi_hot"
        if isinstance(ids, Tensor) and (rank or 0) > 2:
            result = SparseTensor._from_components(_CountAlongSecondAxis(ids, depth, binary))
        else:
            result = sparse.bincount(ids, axis=-1, maxlength=depth, binary_output=binary)
    elif isinstance(ids, RaggedTensor) and not as_sparse:
        return ids._map_values(lambda values: sparse.to_dense(_one_hot(values, depth)))
    elif isinstance(ids, SparseTensor | RaggedTensor):
        raise ValueError("'one_hot' takes dense input, or ragged input for a dense result")
    else:
        result = _one_hot(ids[..., 0] if (rank or 0) > 1 and ids.shape[-1] == 1 else ids, depth)
    if weights is not None:
        factors = gather(weights, result.indices[:, -1])
        result = result.with_values(cast(result.values, weights.dtype) * factors)
    return result if as_sparse else sparse.to_dense(result, validate_indices=False)
