"""The ops that make dense tensors from sparse ones, and sparse ones from ids."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Bool, Indices, InputLike
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers, Numbers, Reals, one, run_kernel, zero
from tfops._ops.arrays.recipes import reshape_like, sum_all, sum_like, zeros_like
from tfops._ops.shape_rules import Dims, checked_axis, known_integers, known_shape, reduced_dims
from tfops._values.spec import describe

Depth = Annotated[int, AtLeast(0)]


def _entry_gradients(call: Call, upstream: Tensor) -> Tensor:
    indices = call.sparse_indices
    if indices.ndim != 2:  # Fewer axes make indices into a vector.
        indices = ops.Reshape(indices, ops.Pack([-1, ops.Size(call.output_shape)]))
    return ops.GatherNd(upstream, indices)


@op(
    kernel=Native(),
    outputs="dense",
    shape=lambda call: TensorSpec(
        known_shape("output_shape", call.output_shape), call.sparse_values.dtype
    ),
    gradients={
        "sparse_values": lambda call, g: sum_like(_entry_gradients(call, g), call.sparse_values),
        "default_value": lambda call, g: sum_all(g) - sum_all(_entry_gradients(call, g)),
    },
)
def SparseToDense(
    sparse_indices: Integers,
    output_shape: Integers,
    sparse_values: Elements,
    default_value: Annotated[Tensor, InputLike(2)],
    validate_indices: Bool = True,
) -> Tensor:
    """Puts each value, or one scalar, at its index, and `default_value` everywhere else.

    With `validate_indices`, the indices must be in row-major order and none may repeat.
    """


def _bins_spec(call: Call) -> TensorSpec:
    shape, size = known_shape("dense_shape", call.dense_shape), known_shape("size", call.size)
    if not shape:
        return TensorSpec(None, call.weights.dtype)
    width = size[0] if size else None
    return TensorSpec([width] if len(shape) == 1 else [shape[0], width], call.weights.dtype)


def _bin_weights_back(call: Call, upstream: Tensor) -> Any:
    if call.binary_output:
        return zeros_like(call.weights)
    values, size = ops.Cast(call.values, int64), ops.Cast(call.size, int64)
    stride = size * ops.Cast(ops.Rank(upstream) - 1, int64)  # A vector has one row of bins.
    is_counted = (values >= 0) & (values < size)
    places = ops.SelectV2(is_counted, call.indices[:, 0] * stride + values, -one(int64))
    slopes = ops._GatherOrZero(ops.Reshape(upstream, [-1]), places)
    return reshape_like(slopes[: ops.Size(call.weights, int64)], call.weights)


@op(kernel=Native(), shape=_bins_spec, gradients={"weights": _bin_weights_back})
def SparseBincount(
    indices: Indices,
    values: Integers,
    dense_shape: Indices,
    size: Integers,
    weights: Reals,
    binary_output: Bool = False,
) -> Tensor:
    """DenseBincount of the entries of a sparse vector, or of each row of a sparse tensor."""


def _reduced_spec(call: Call) -> TensorSpec:
    shape, axes = known_shape("input_shape", call.input_shape), known_integers(call.reduction_axes)
    if shape is None or axes is None or None in axes:
        return TensorSpec(None, call.input_values.dtype)
    summed = {checked_axis(each, len(shape)) for each in axes}
    return TensorSpec(reduced_dims(shape, summed, call.keep_dims), call.input_values.dtype)


def summed_axes(dense_shape: Tensor, axes: Any) -> Tensor:
    """A bool for each axis: whether `axes` names it, from the front or from the back."""
    rank = ops.Size(dense_shape)
    named = ops.Reshape(ops.Cast(axes, int32), [-1, 1])
    positions = ops.Range(0, rank, 1)
    # Gather refuses an axis that is out of range.
    from_front = ops.Gather(positions, ops.SelectV2(named < 0, named + rank, named))
    return ops.Any(ops.Equal(from_front, positions), 0)


def _summed_back(call: Call, upstream: Tensor) -> Tensor:
    is_summed = summed_axes(call.input_shape, call.reduction_axes)
    sums = ops.Reshape(upstream, ops.SelectV2(is_summed, one(int64), call.input_shape))
    return ops.GatherNd(sums, ops.SelectV2(is_summed, zero(int64), call.input_indices))


@op(kernel=Native(), shape=_reduced_spec, gradients={"input_values": _summed_back})
def SparseReduceSum(
    input_indices: Indices,
    input_values: Numbers,
    input_shape: Indices,
    reduction_axes: Integers,
    keep_dims: Bool = False,
) -> Tensor:
    """Sums a sparse tensor along some axes, into a dense one."""


def _entries_op(dense_dims: Callable[[Call], Dims]) -> Decorator:
    def specs(call: Call) -> list[TensorSpec]:
        rank = TensorShape(dense_dims(call)).rank
        return [TensorSpec(shape, int64) for shape in ([None, rank], [None], [rank])]

    return op(
        outputs=("indices", "values", "dense_shape"),
        shape=specs,
        fold=lambda call: (None, None, dense_dims(call)),
        gradients=NO_GRADIENT,
    )


def _entries(indices: Any, values: Any, shape: Any) -> tuple[Tensor, ...]:
    return tuple(
        adopt_array(np.asarray(part, np.int64), int64) for part in (indices, values, shape)
    )


@_entries_op(lambda call: call.ids.shape.concatenate([call.depth])._dims)
def _OneHotEntries(ids: Indices, depth: Depth) -> tuple[Tensor, ...]:
    """An id that is not under `depth` gets no entry."""
    array = array_view(ids)
    kept = (array >= 0) & (array < depth)
    indices = np.column_stack([np.argwhere(kept), array[kept]])
    return _entries(indices, np.ones(len(indices)), [*array.shape, depth])


@_entries_op(lambda call: (call.ids.shape[:1] + call.ids.shape[2:] + [call.depth])._dims)
def _CountAlongSecondAxis(ids: Indices, depth: Depth, binary_output: Bool) -> tuple[Tensor, ...]:
    if ids.ndim < 2:
        raise invalid_argument(f"`ids` must have a second axis, but is {describe(ids)}")
    moved = np.moveaxis(array_view(ids), 1, -1)
    outer = moved.shape[:-1]
    rows = adopt_array(moved.reshape(math.prod(outer), moved.shape[-1]), int64)
    no_weights = adopt_array(np.empty(0, np.int64), int64)
    count = ops.DenseCountSparseOutput
    indices, counts, _ = run_kernel(count, rows, no_weights, binary_output, -1, depth)
    row, column = array_view(indices).T
    return _entries(np.stack([*np.unravel_index(row, outer), column], 1), counts, [*outer, depth])
