"""The ops that pick rows by index, or number the distinct ones."""

from typing import Any

from tfops._base.dtype import int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Int, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import reshape_like, shape_of
from tfops._ops.shape_rules import Dims, checked_axis, index_dtype, known_integer


def _gathered_dims(
    params: TensorShape, indices: TensorShape, axis: int | None, batch_dims: int
) -> tuple[Dims, Dims]:
    """The axes of the result that count its rows, and those of one row."""
    shape, picked = params._dims, indices._dims
    if shape is None or picked is None or axis is None:
        return None, None
    axis = checked_axis(axis, len(shape))
    shared = batch_dims + len(picked) if batch_dims < 0 else batch_dims
    if not 0 <= shared <= min(axis, len(picked)):
        raise invalid_argument(
            f"`batch_dims` is {batch_dims}, but may exceed neither `axis`, {axis}, nor the rank of "
            f"`indices`, {len(picked)}"
        )
    if not params[:shared].is_compatible_with(picked[:shared]):
        raise invalid_argument(
            f"`params` of shape {params} and `indices` of shape {indices} "
            f"differ within `batch_dims`, {batch_dims}"
        )
    return (*shape[:axis], *picked[shared:]), shape[axis + 1 :]


def gathered_spec(
    params: Tensor | TensorSpec, indices: Tensor, axis: int | None, batch_dims: int
) -> TensorSpec:
    rows, row = _gathered_dims(params.shape, indices.shape, axis, batch_dims)
    return TensorSpec(None if rows is None or row is None else rows + row, params.dtype)


def _places_specs(call: Call) -> list[TensorSpec]:
    rows, _ = _gathered_dims(
        call.params.shape, call.indices.shape, known_integer(call.axis), call.batch_dims
    )
    return [TensorSpec(rows, int64), TensorSpec((), int64)]


@op(kernel=Native(), outputs=("places", "count"), shape=_places_specs, gradients=NO_GRADIENT)
def _GatherPlaces(
    params: Elements, indices: Integers, axis: Integers, batch_dims: Int
) -> tuple[Tensor, Tensor]:
    """For each row that GatherV2 picks, its number among the `count` rows of `params`."""


def picked_rows(params: Tensor, indices: Tensor, upstream: Tensor) -> IndexedSlices:
    """The gradient of picking along axis 0."""
    dense_shape = shape_of(params)
    if indices.ndim != 1:
        indices = ops.Reshape(indices, [-1])
        upstream = ops.Reshape(upstream, ops.ConcatV2([shape_of(indices), dense_shape[1:]], 0))
    return IndexedSlices(upstream, indices, dense_shape)


def gather_back(
    params: Tensor, indices: Tensor, axis: Any, batch_dims: int, upstream: Tensor
) -> Any:
    """The gradient of picking along any axis, as a tensor."""
    places, count = _GatherPlaces(params, indices, axis, batch_dims)
    return reshape_like(ops.UnsortedSegmentSum(upstream, places, count), params)


def _gather_back(call: Call, upstream: Tensor) -> Any:
    if call.batch_dims == 0 and known_integer(call.axis) == 0:
        return picked_rows(call.params, call.indices, upstream)
    return gather_back(call.params, call.indices, call.axis, call.batch_dims, upstream)


@op(
    kernel=Native(),
    shape=lambda call: gathered_spec(
        call.params, call.indices, known_integer(call.axis), call.batch_dims
    ),
    gradients={"params": _gather_back},
)
def GatherV2(params: Elements, indices: Integers, axis: Integers, batch_dims: Int = 0) -> Tensor:
    """Picks along `axis`. `params` and `indices` share their first `batch_dims` axes.

    Along axis 0 the gradient is IndexedSlices.
    """


@op(
    kernel=Native(),
    shape=lambda call: gathered_spec(call.params, call.indices, axis=0, batch_dims=0),
    gradients={"params": lambda call, g: picked_rows(call.params, call.indices, g)},
)
def Gather(params: Elements, indices: Integers, validate_indices: Bool = True) -> Tensor:
    """Picks rows. Indices are always checked, so `validate_indices` changes nothing."""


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
