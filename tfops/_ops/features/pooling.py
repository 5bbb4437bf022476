"""The ops that add up rows which belong together: by key, or by row of ragged or sparse keys."""

import math
from typing import Any

import numpy as np

from tfops._base.dtype import float32, int64
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import Input
from tfops._dispatch.registry import NO_GRADIENT, op
from tfops._native import embedding
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.gathering import IndexedSlices, _Gather
from tfops._values.spec import TensorSpec, describe

_MOST_POOLS = 2**48  # Beyond any memory, and far from overflow.


@op(
    shape=lambda call: TensorSpec([call.like.shape[0], call.rows.shape[1]], float32),
    gradients={"rows": lambda call, upstream: _Gather(upstream, call.places)},
)
def _SumRows(rows: Input, places: Input, like: Input) -> Tensor:
    """Adds each float32 row to its place among as many rows as `like` has."""
    if like.ndim == 0:
        raise invalid_argument(f"`like` must have rows, but is {describe(like)}")
    return embedding.sum_rows(rows, places, len(like))


def _group_specs(call: Call) -> list[TensorSpec]:
    return [TensorSpec([None], call.keys.dtype), TensorSpec(call.keys.shape, int64)]


@op(
    kernel=embedding.group_keys,
    outputs=("keys", "places"),
    shape=_group_specs,
    gradients=NO_GRADIENT,
)
def _GroupKeys(keys: Input) -> tuple[Tensor, Tensor]:
    """The distinct keys in order of first use, and where each key is among them."""


def sum_by_key(slices: IndexedSlices) -> IndexedSlices:
    keys, places = _GroupKeys(slices.indices)
    return IndexedSlices(_SumRows(slices.values, places, keys), keys)


def _pools(places: Any, sizes: Any) -> tuple[Tensor, Tensor]:
    divisors = np.maximum(sizes, 1).astype(np.float32)[:, None]
    return adopt_array(places.astype(np.int64, copy=False), int64), adopt_array(divisors, float32)


def _pool_specs(count: int | None) -> list[TensorSpec]:
    return [TensorSpec([None], int64), TensorSpec([count, 1], float32)]


@op(
    outputs=("places", "divisors"),
    shape=lambda call: _pool_specs((splits := call.row_splits.shape[0]) and splits - 1),
    gradients=NO_GRADIENT,
)
def _RaggedPools(keys: Input, row_splits: Input) -> tuple[Tensor, Tensor]:
    """The row of each key, and what to divide each row's sum by for its mean."""
    splits = array_view(row_splits)
    fits = keys.ndim == splits.ndim == 1 and row_splits.dtype is int64 and len(splits) > 0
    if not fits or splits[0] != 0 or splits[-1] != len(keys) or (splits[1:] < splits[:-1]).any():
        raise invalid_argument(
            f"the row splits of `keys`, {splits}, do not fit values that are {describe(keys)}"
        )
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
