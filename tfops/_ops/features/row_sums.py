"""The ops that pick rows of a dense tensor and add them up in groups."""

import functools
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import bfloat16, float16, float32, float64, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Indices, InputIn
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Floats, Integers, Reals, one, run_kernel
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import all_axes, filled_like, shape_of
from tfops._ops.shape_rules import (
    check_rank,
    dims,
    known_integer,
    known_integers,
    replaced,
    valid_length,
)


def _sums_spec(call: Call) -> TensorSpec:
    check_rank("data", call.data, 1)
    count = known_integer(call.num_segments) if hasattr(call, "num_segments") else None
    return TensorSpec(replaced(dims(call.data), 0, valid_length(count)), call.data.dtype)


def _row_products(first: Tensor, first_rows: Tensor, second: Tensor, second_rows: Tensor) -> Tensor:
    """The dot product of each pair of picked rows."""
    products = ops.Gather(first, first_rows) * ops.Gather(second, second_rows)
    return ops.Sum(products, all_axes(products)[1:])


def _slices(data: Tensor, rows: Tensor, segments: Tensor, weights: Tensor, upstream: Tensor) -> Any:
    """The gradient of `data`, with each of `rows` once, in the order of its first use."""
    keys, places = ops.Unique(rows, int64)
    sums = _UnsortedWeightedSum(upstream, segments, places, weights, ops.Size(keys, int64))
    return IndexedSlices(sums, keys, shape_of(data))


_weighted_op = op(
    kernel=Native("_WeightedSegmentSum"),
    shape=_sums_spec,
    gradients={
        "data": lambda call, g: _slices(call.data, call.indices, call.segment_ids, call.weights, g),
        "weights": lambda call, g: _row_products(call.data, call.indices, g, call.segment_ids),
    },
)


@_weighted_op
def _WeightedSegmentSum(
    data: Reals, indices: Integers, segment_ids: Integers, weights: Reals
) -> Tensor:
    """As SparseSegmentSum, with each picked row times its weight."""


@_weighted_op
def _UnsortedWeightedSum(
    data: Reals, indices: Integers, segment_ids: Integers, weights: Reals, num_segments: Integers
) -> Tensor:
    """The same for ids in any order. With `indices` and `segment_ids` swapped, it is a gradient."""


def _segment_op(
    kernel: str, divisor: Callable[[Tensor], Tensor] | None = None, **options: Any
) -> Decorator:
    """`divisor` gives what a segment's sum is divided by, from the number of its rows."""

    def data_back(call: Call, upstream: Tensor) -> Any:
        rows, segments, dtype = call.indices, call.segment_ids, upstream.dtype
        if divisor is None:
            shares = filled_like(one(dtype), rows)
        else:
            sizes = ops.SegmentSum(filled_like(one(float64), rows), segments)
            shares = ops.Gather(ops.Cast(1 / divisor(sizes), dtype), segments)
        if call.sparse_gradient:
            return _slices(call.data, rows, segments, shares, upstream)
        return _UnsortedWeightedSum(upstream, segments, rows, shares, shape_of(call.data)[0])

    return op(kernel=Native(kernel), shape=_sums_spec, gradients={"data": data_back}, **options)


_sum_op = _segment_op("SparseSegmentSum")
_mean_op = _segment_op("SparseSegmentMean", lambda sizes: sizes)
_sqrt_n_op = functools.partial(_segment_op, "SparseSegmentSqrtN", lambda sizes: ops.Sqrt(sizes))


@_sum_op
def SparseSegmentSum(
    data: Reals, indices: Integers, segment_ids: Integers, sparse_gradient: Bool = False
) -> Tensor:
    """SegmentSum of the rows `data[indices]`. `sparse_gradient` asks for IndexedSlices."""


@_mean_op
def SparseSegmentMean(
    data: Floats, indices: Integers, segment_ids: Integers, sparse_gradient: Bool = False
) -> Tensor:
    """As SparseSegmentSum, divided by the number of rows in each segment."""


@_sqrt_n_op()
def SparseSegmentSqrtN(
    data: Floats, indices: Integers, segment_ids: Integers, sparse_gradient: Bool = False
) -> Tensor:
    """As SparseSegmentSum, divided by the square root of the number of rows in each segment."""


@_sum_op
def SparseSegmentSumWithNumSegments(
    data: Reals,
    indices: Integers,
    segment_ids: Integers,
    num_segments: Integers,
    sparse_gradient: Bool = False,
) -> Tensor:
    """As SparseSegmentSum, with `num_segments` rows whatever the last id is."""


@_mean_op
def SparseSegmentMeanWithNumSegments(
    data: Floats,
    indices: Integers,
    segment_ids: Integers,
    num_segments: Integers,
    sparse_gradient: Bool = False,
) -> Tensor:
    """As SparseSegmentMean, with `num_segments` rows whatever the last id is."""


@_sqrt_n_op(snake_case="sparse_segment_sqrt_n_with_num_segments")
def SparseSegmentSqrtNWithNumSegments(
    data: Floats,
    indices: Integers,
    segment_ids: Integers,
    num_segments: Integers,
    sparse_gradient: Bool = False,
) -> Tensor:
    """As SparseSegmentSqrtN, with `num_segments` rows whatever the last id is."""


def _product_spec(call: Call) -> TensorSpec:
    check_rank("b", call.b, 2, 2)
    shape = known_integers(call.a_shape) or ()
    height = shape[call.adjoint_a] if len(shape) == 2 else None
    width = call.b.shape[0 if call.adjoint_b else 1]
    return TensorSpec([valid_length(height), width], call.b.dtype)


def _values_back(call: Call, upstream: Tensor) -> Tensor:
    b = ops.Transpose(call.b, [1, 0]) if call.adjoint_b else call.b
    outer, inner = (1, 0) if call.adjoint_a else (0, 1)
    return _row_products(upstream, call.a_indices[:, outer], b, call.a_indices[:, inner])


def _matrix_back(call: Call, upstream: Tensor) -> Tensor:
    a = call.a_indices, call.a_values, call.a_shape
    gradient: Tensor = SparseTensorDenseMatMul(*a, upstream, not call.adjoint_a)
    return ops.Transpose(gradient, [1, 0]) if call.adjoint_b else gradient


@op(
    kernel=Native(limits={"a_values": (float16, bfloat16, float32, float64, int32, int64)}),
    outputs="product",
    shape=_product_spec,
    gradients={"a_values": _values_back, "b": _matrix_back},
)
def SparseTensorDenseMatMul(
    a_indices: Integers,
    a_values: Annotated[Tensor, InputIn("iufc", 3)],
    a_shape: Indices,
    b: Annotated[Tensor, InputIn("iufc", 1)],
    adjoint_a: Bool = False,
    adjoint_b: Bool = False,
) -> Tensor:
    """Multiplies a sparse matrix by a dense one. An adjoint is transposed and conjugated first."""
    if not b.dtype.is_complex:
        raise invalid_argument(
            f"`b` must be floats, complex numbers, int32 or int64, but is {b.dtype.name}"
        )

    def times(left: Any, right: Any) -> Any:
        values, matrix = (adopt_array(each.astype(np.float64), float64) for each in (left, right))
        arguments = a_indices, values, a_shape, matrix, adjoint_a, adjoint_b
        return array_view(run_kernel(SparseTensorDenseMatMul, *arguments))

    x = array_view(a_values).conj() if adjoint_a else array_view(a_values)
    y = array_view(b).conj() if adjoint_b else array_view(b)
    product = (times(x.real, y.real) - times(x.imag, y.imag)).astype(y.dtype)
    product.imag = times(x.real, y.imag) + times(x.imag, y.real)
    return adopt_array(product, b.dtype)
