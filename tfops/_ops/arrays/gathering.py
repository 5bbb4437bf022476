"""The ops that pick rows by index, add them up by index, or number the distinct ones."""

from typing import Any

import numpy as np

from tfops._base.dtype import int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Int, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import (
    Dims,
    Elements,
    Integers,
    Numbers,
    checked_axis,
    dims,
    index_dtype,
    known_integer,
)
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import reshape_like, shape_of


def _gathered_dims(call: Call, axis: int | None, batch_dims: int) -> tuple[Dims, Dims]:
    """The axes of the result that count its rows, and those of one row."""
    shape, picked = dims(call.params), dims(call.indices)
    if shape is None or picked is None or axis is None:
        return None, None
    axis = checked_axis(axis, len(shape))
    shared = batch_dims + len(picked) if batch_dims < 0 else batch_dims
    if not 0 <= shared <= min(axis, len(picked)):
        raise invalid_argument(
            f"`batch_dims` is {batch_dims}, but may exceed neither `axis`, {axis}, nor the rank of "
            f"`indices`, {len(picked)}"
        )
    if not call.params.shape[:shared].is_compatible_with(picked[:shared]):
        raise invalid_argument(
            f"`params` of shape {call.params.shape} and `indices` of shape {call.indices.shape} "
            f"differ within `batch_dims`, {batch_dims}"
        )
    return (*shape[:axis], *picked[shared:]), shape[axis + 1 :]


def _gathered_spec(call: Call, axis: int | None, batch_dims: int) -> TensorSpec:
    rows, row = _gathered_dims(call, axis, batch_dims)
    return TensorSpec(None if rows is None or row is None else rows + row, call.params.dtype)


def _places_specs(call: Call) -> list[TensorSpec]:
    rows, _ = _gathered_dims(call, known_integer(call.axis), call.batch_dims)
    return [TensorSpec(rows, int64), TensorSpec((), int64)]


@op(kernel=Native(), outputs=("places", "count"), shape=_places_specs, gradients=NO_GRADIENT)
def _GatherPlaces(
    params: Elements, indices: Integers, axis: Integers, batch_dims: Int
) -> tuple[Tensor, Tensor]:
    """For each row that GatherV2 picks, its number among the `count` rows of `params`."""


def _picked_rows(call: Call, upstream: Tensor) -> IndexedSlices:
    indices, dense_shape = call.indices, shape_of(call.params)
    if indices.ndim != 1:
        indices = ops.Reshape(indices, [-1])
        upstream = ops.Reshape(upstream, ops.ConcatV2([shape_of(indices), dense_shape[1:]], 0))
    return IndexedSlices(upstream, indices, dense_shape)


def _gather_back(call: Call, upstream: Tensor) -> Any:
    if call.batch_dims == 0 and known_integer(call.axis) == 0:
        return _picked_rows(call, upstream)
    places, count = _GatherPlaces(call.params, call.indices, call.axis, call.batch_dims)
    return reshape_like(UnsortedSegmentSum(upstream, places, count), call.params)


@op(
    kernel=Native(),
    shape=lambda call: _gathered_spec(call, known_integer(call.axis), call.batch_dims),
    gradients={"params": _gather_back},
)
def GatherV2(params: Elements, indices: Integers, axis: Integers, batch_dims: Int = 0) -> Tensor:
    """Picks along `axis`. `params` and `indices` share their first `batch_dims` axes.

    Along axis 0 the gradient is IndexedSlices.
    """


@op(
    kernel=Native(),
    shape=lambda call: _gathered_spec(call, axis=0, batch_dims=0),
    gradients={"params": _picked_rows},
)
def Gather(params: Elements, indices: Integers, validate_indices: Bool = True) -> Tensor:
    """Picks rows. Indices are always checked, so `validate_indices` changes nothing."""


def _segment_spec(call: Call) -> TensorSpec:
    shape, rank, count = dims(call.data), call.segment_ids.ndim, known_integer(call.num_segments)
    if shape is None or rank is None or (count or 0) < 0:
        return TensorSpec(None, call.data.dtype)
    return TensorSpec((count, *shape[rank:]), call.data.dtype)


@op(
    kernel=Native(),
    shape=_segment_spec,
    gradients={"data": lambda call, g: ops._GatherOrZero(g, call.segment_ids)},
)
def UnsortedSegmentSum(data: Numbers, segment_ids: Integers, num_segments: Integers) -> Tensor:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop."""


@op(
    shape=lambda call: TensorSpec(call.ids.shape + call.rows.shape[1:], call.rows.dtype),
    gradients={"rows": lambda call, g: UnsortedSegmentSum(g, call.ids, shape_of(call.rows)[0])},
)
def _GatherOrZero(rows: Numbers, ids: Integers) -> Tensor:
    """As Gather, but a negative id gives a row of zeros."""
    places = array_view(ids)
    if places.min(initial=0) == 0:
        picked: Tensor = Gather._op.kernel(rows, ids, True)
        return picked
    is_kept = places >= 0
    found = Gather._op.kernel(rows, adopt_array(places[is_kept], ids.dtype), True)
    result = np.zeros((*ids.shape, *rows.shape[1:]), rows.dtype._array_dtype)
    result[is_kept] = array_view(found)
    return adopt_array(result, rows.dtype)


def _unique_specs(call: Call) -> list[TensorSpec]:
    places = TensorSpec(call.x.shape, index_dtype("out_idx", call.out_idx))
    return [TensorSpec([None], call.x.dtype), places]


@op(kernel=Native(), outputs=("y", "idx"), shape=_unique_specs, gradients=NO_GRADIENT)
def Unique(x: Elements, out_idx: Type = int32) -> tuple[Tensor, Tensor]:
    """Returns a vector's distinct elements `y` as they appear, and each one's place in `y`."""


@op(
    kernel=Native("Unique"),
    outputs=("y", "idx", "count"),
    shape=lambda call: [*_unique_specs(call), TensorSpec([None], call.out_idx)],
    gradients=NO_GRADIENT,
)
def UniqueWithCounts(x: Elements, out_idx: Type = int32) -> tuple[Tensor, Tensor, Tensor]:
    """As Unique, and also how often each element of `y` appears."""
