"""The functions of `tfops.sparse` that add things up."""

from typing import Any

import numpy as np

from tfops._base.dtype import bool_, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._ops.features.sparse import summed_axes
from tfops._tensors.sparse_layout import pick_axes, reorder
from tfops._tensors.sparse_tensor import SparseTensor, parts_of
from tfops._values.conversion import TensorLike, constant, to_dtype


def segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """Adds the row `data[indices[i]]` to the row `segment_ids[i]` of the result.

    Args:
        data: A dense tensor or a variable.
        indices: A vector of rows of `data`, which may repeat.
        segment_ids: As many ids, which ascend. A segment without rows is zero.
        num_segments: The number of rows in the result. The default is one more than the last id.
        name: Passed to op callbacks.
        sparse_gradient: Makes the gradient of `data` IndexedSlices.
    """
    if num_segments is None:
        return ops.SparseSegmentSum(data, indices, segment_ids, sparse_gradient, name)
    return ops.SparseSegmentSumWithNumSegments(
        data, indices, segment_ids, num_segments, sparse_gradient, name
    )


def segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """As `segment_sum`, divided by the number of rows in each segment."""
    if num_segments is None:
        return ops.SparseSegmentMean(data, indices, segment_ids, sparse_gradient, name)
    return ops.SparseSegmentMeanWithNumSegments(
        data, indices, segment_ids, num_segments, sparse_gradient, name
    )


def segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    name: str | None = None,
    sparse_gradient: bool = False,
) -> Tensor:
    """As `segment_sum`, divided by the square root of the number of rows in each segment."""
    if num_segments is None:
        return ops.SparseSegmentSqrtN(data, indices, segment_ids, sparse_gradient, name)
    return ops.SparseSegmentSqrtNWithNumSegments(
        data, indices, segment_ids, num_segments, sparse_gradient, name
    )


def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """Multiplies two matrices, of which either one is sparse, into a dense one.

    An adjoint is transposed and conjugated first.
    """
    if not isinstance(b, SparseTensor) or isinstance(sp_a, SparseTensor):
        indices, values, shape = parts_of("sparse.sparse_dense_matmul", "sp_a", sp_a)
        return ops.SparseTensorDenseMatMul(indices, values, shape, b, adjoint_a, adjoint_b, name)
    # A product is the transpose of the product of the transposes, in the other order.
    left = SparseTensor._from_components((b.indices[:, ::-1], b.values, b.dense_shape[::-1]))
    right = ops.Transpose(to_dtype(sp_a, b.dtype), [1, 0])
    return ops.Transpose(sparse_dense_matmul(left, right, adjoint_b, adjoint_a, name), [1, 0])


def _sum_equal_indices(sparse: SparseTensor, name: str | None) -> SparseTensor:
    indices, values, shape = reorder(sparse)._components()
    differs = ops.Any(ops.NotEqual(indices[1:], indices[:-1]), 1)
    is_first = ops.ConcatV2([ops.Pack([one(bool_)]), differs], 0)[: ops.Size(values)]
    sums = ops.SegmentSum(values, ops.Cumsum(ops.Cast(is_first, int64), 0) - 1, name)
    firsts = ops.GatherNd(indices, ops.Where(is_first))
    return SparseTensor._from_components((firsts, sums, shape))


def reduce_sum(
    sp_input: SparseTensor,
    axis: TensorLike | None = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """Sums along `axis`, or along all axes. The result is dense unless `output_is_sparse`."""
    indices, values, shape = parts_of("sparse.reduce_sum", "sp_input", sp_input)
    axes = ops.Range(0, ops.Size(shape), 1) if axis is None else axis
    if not output_is_sparse:
        return ops.SparseReduceSum(indices, values, shape, axes, bool(keepdims), name)
    is_summed = summed_axes(shape, axes)
    if keepdims:
        indices = ops.SelectV2(is_summed, zero(int64), indices)
        shape = ops.SelectV2(is_summed, one(int64), shape)
        return _sum_equal_indices(SparseTensor._from_components((indices, values, shape)), name)
    # A trace would not know the result of Where, even for a constant.
    is_known = type(is_summed) is Tensor
    kept = constant(np.flatnonzero(~is_summed.numpy())) if is_known else ops.Where(~is_summed)[:, 0]
    return _sum_equal_indices(pick_axes(sp_input, kept), name)
