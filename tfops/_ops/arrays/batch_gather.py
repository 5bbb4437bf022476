"""The two ops that turn a `gather` with `batch_dims` into a plain one of rows."""

import math
from typing import Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.arguments import Int
from tfops._dispatch.registry import NO_GRADIENT, op
from tfops._native import elements
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops.arrays.common import Dims, Elements, Integers, checked_axis, dims
from tfops._ops.arrays.gathering import check_indices
from tfops._ops.arrays.shaping import RESHAPE_BACK
from tfops._values.spec import TensorSpec


def _merged(shape: Dims, axis: int) -> Dims:
    if shape is None:
        return None
    count = checked_axis(axis, len(shape)) + 1
    return TensorShape(shape[:count]).num_elements(), *shape[count:]


@op(
    shape=lambda call: TensorSpec(_merged(dims(call.tensor), call.axis), call.tensor.dtype),
    gradients=RESHAPE_BACK,
)
def _MergeAxes(tensor: Elements, axis: Int) -> Tensor:
    """Makes one axis of `axis` and those before it."""
    return elements.reshape(owned(tensor), _merged(dims(tensor), axis) or ())


def _checked_axes(params: Tensor, indices: Tensor, axis: int, batch_dims: int) -> tuple[int, int]:
    """Returns `axis` and `batch_dims`, counted from the front."""
    axis = checked_axis(axis, params.ndim)
    shared = batch_dims + indices.ndim * (batch_dims < 0)
    if not 0 <= shared <= min(axis, indices.ndim):
        raise invalid_argument(
            f"`batch_dims` is {batch_dims}, but may exceed neither `axis`, {axis}, nor the rank of "
            f"`indices`, {indices.ndim}"
        )
    if not params.shape[:shared].is_compatible_with(indices.shape[:shared]):
        raise invalid_argument(
            f"`params` of shape {params.shape} and `indices` of shape {indices.shape} differ "
            f"within `batch_dims`, {batch_dims}"
        )
    return axis, shared


def _places_spec(call: Call) -> TensorSpec:
    if call.params.ndim is None or call.indices.ndim is None:
        return TensorSpec(None, int64)
    axis, shared = _checked_axes(call.params, call.indices, call.axis, call.batch_dims)
    return TensorSpec(call.params.shape[:axis] + call.indices.shape[shared:], int64)


@op(shape=_places_spec, gradients=NO_GRADIENT)
def _BatchPlaces(params: Elements, indices: Integers, axis: Int, batch_dims: Int) -> Tensor:
    """The row of `MergeAxes(params, axis)` for each row of the result."""
    axis, shared = _checked_axes(params, indices, axis, batch_dims)
    *outer, length = params.shape[: axis + 1]
    picked = array_view(indices)
    check_indices("indices", picked, 0, length)
    starts: Any = np.arange(math.prod(outer)).reshape(outer + [1] * (picked.ndim - shared)) * length
    within = np.expand_dims(picked.astype(np.int64), tuple(range(shared, axis)))
    return adopt_array(np.array(starts + within, order="C"), int64)
