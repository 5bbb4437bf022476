"""The ops that say which ragged or sparse keys are pooled together."""

import math
from typing import Any

import numpy as np

from tfops._base.dtype import float32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Input
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view
from tfops._ops.features.splits import check_splits, row_count
from tfops._values.spec import describe

_MOST_POOLS = 2**48  # Beyond any memory, and far from overflow.


def _pools(places: Any, sizes: Any) -> tuple[Tensor, Tensor]:
    divisors = np.maximum(sizes, 1).astype(np.float32)[:, None]
    return adopt_array(places.astype(np.int64, copy=False), int64), adopt_array(divisors, float32)


def _pool_specs(count: int | None) -> list[TensorSpec]:
    return [TensorSpec([None], int64), TensorSpec([count, 1], float32)]


@op(
    outputs=("places", "divisors"),
    shape=lambda call: _pool_specs(row_count(call.row_splits)),
    gradients=NO_GRADIENT,
)
def _RaggedPools(keys: Input, row_splits: Input) -> tuple[Tensor, Tensor]:
    """The row of each key, and what to divide each row's sum by for its mean."""
    splits = array_view(row_splits)
    if keys.ndim != 1:
        raise invalid_argument(f"the values of `keys` must be a vector, but are {describe(keys)}")
    check_splits(splits, len(keys))
    sizes = np.diff(splits)
    return _pools(np.repeat(np.arange(len(sizes)), sizes), sizes)


@op(outputs=("places", "divisors"), shape=lambda call: _pool_specs(None), gradients=NO_GRADIENT)
def _SparsePools(keys: Input, indices: Input, dense_shape: Input) -> tuple[Tensor, Tensor]:
    """As RaggedPools. The rows are all axes but the last, flattened."""
    positions, shape = array_view(indices), array_view(dense_shape)
    fits = keys.ndim == shape.ndim == 1 and indices.dtype is dense_shape.dtype is int64
    if not fits or not len(shape) or positions.shape != (len(keys), len(shape)):
        raise invalid_argument(
            f"`keys` must be a sparse tensor with an axis to pool, but has {describe(keys)} "
            f"values, {describe(indices)} indices and the shape {shape}"
        )
    count = math.prod(shape[:-1].tolist())
    if (shape < 0).any() or count > _MOST_POOLS:
        raise invalid_argument(f"`keys` has the shape {shape}, which is negative or too large")
    outside = ((positions < 0) | (positions >= shape)).any(axis=1)
    if outside.any():
        raise invalid_argument(
            f"`keys` has the index {positions[outside.argmax()]}, outside its shape {shape}"
        )
    places = np.zeros(len(keys), np.int64)
    for axis, length in enumerate(shape[:-1]):
        places = places * length + positions[:, axis]
    return _pools(places, np.bincount(places, minlength=count))
