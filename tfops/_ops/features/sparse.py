"""Private ops that build and expand the entries of sparse tensors."""

import math
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import AtLeast, Bool, Indices, Input, InputLike
from tfops._dispatch.registry import NO_GRADIENT, op
from tfops._native import counting
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import known_integers
from tfops._ops.arrays.gathering import _Gather
from tfops._ops.arrays.reductions import _ReduceSum
from tfops._ops.arrays.shaping import _Reshape
from tfops._values.spec import TensorSpec, describe

Depth = Annotated[int, AtLeast(0)]
_ENTRIES = ("indices", "values", "dense_shape")


def _positions(indices: Tensor, dense_shape: Tensor, validate_indices: bool) -> Tensor:
    places, shape = array_view(indices), array_view(dense_shape)
    if shape.ndim != 1 or (shape < 0).any() or math.prod(shape[shape > 0].tolist()) > 2**56:
        shown = shape.tolist() if shape.ndim == 1 else describe(dense_shape)
        raise invalid_argument(f"no tensor can have the `dense_shape` {shown}")
    if places.shape[1:] != shape.shape:
        raise invalid_argument(f"`indices` is {describe(indices)} for a rank of {len(shape)}")

    def refuse(faults: Any, reason: str, offset: int = 0) -> None:
        if faults.any():
            at = int(faults.argmax()) + offset
            raise invalid_argument(f"index {at}, {places[at].tolist()}, {reason}")

    refuse(((places < 0) | (places >= shape)).any(axis=1), f"is outside {shape.tolist()}")
    strides = [math.prod(shape[axis + 1 :].tolist()) for axis in range(len(shape))]
    positions = places @ np.array(strides, np.int64)
    if validate_indices:
        refuse(np.diff(positions) <= 0, "is repeated or out of order", offset=1)
    return adopt_array(positions, int64)


@op(
    kernel=_positions,
    shape=lambda call: TensorSpec([call.indices.shape[0]], int64),
    gradients=NO_GRADIENT,
)
def _SparsePositions(indices: Indices, dense_shape: Indices, validate_indices: Bool) -> Tensor:
    """Where each index lies in the flattened dense tensor."""


def _values_gradient(call: Call, upstream: Tensor) -> Any:
    positions = _SparsePositions(call.indices, call.dense_shape, False)
    return _Gather(_Reshape(upstream, [-1]), positions)


@op(
    shape=lambda call: TensorSpec(known_integers(call.dense_shape), call.values.dtype),
    gradients={
        "values": _values_gradient,
        "default_value": lambda call, g: _ReduceSum(g) - _ReduceSum(_values_gradient(call, g)),
    },
)
def _SparseToDense(
    indices: Indices,
    dense_shape: Indices,
    values: Input,
    default_value: Annotated[Tensor, InputLike(2)],
    validate_indices: Bool,
) -> Tensor:
    dtype = values.dtype
    if default_value.dtype is not dtype or default_value.ndim != 0:
        raise invalid_argument(
            f"`default_value` must be a scalar of {dtype.name}, but is {describe(default_value)}"
        )
    positions = _positions(indices, dense_shape, validate_indices)
    if values.shape != positions.shape:
        raise invalid_argument(f"`values` is {describe(values)} for {len(positions)} indices")
    dense = np.full(array_view(dense_shape), array_view(default_value), dtype._array_dtype)
    dense.reshape(-1)[array_view(positions)] = array_view(values)
    return adopt_array(dense, dtype)


def _entry_specs(rank: int | None) -> list[TensorSpec]:
    return [TensorSpec([None, rank], int64), TensorSpec([None], int64), TensorSpec([rank], int64)]


def _entries(indices: Any, values: Any, shape: Any) -> tuple[Tensor, ...]:
    return tuple(
        adopt_array(np.asarray(part, np.int64), int64) for part in (indices, values, shape)
    )


@op(
    outputs=_ENTRIES,
    shape=lambda call: _entry_specs(None if call.ids.ndim is None else call.ids.ndim + 1),
    gradients=NO_GRADIENT,
)
def _OneHotEntries(ids: Indices, depth: Depth) -> tuple[Tensor, ...]:
    """An id that is not under `depth` gets no entry."""
    array = array_view(ids)
    kept = (array >= 0) & (array < depth)
    indices = np.column_stack([np.argwhere(kept), array[kept]])
    return _entries(indices, np.ones(len(indices)), [*array.shape, depth])


@op(outputs=_ENTRIES, shape=lambda call: _entry_specs(call.ids.ndim), gradients=NO_GRADIENT)
def _CountAlongSecondAxis(ids: Indices, depth: Depth, binary_output: Bool) -> tuple[Tensor, ...]:
    if ids.ndim < 2:
        raise invalid_argument(f"`ids` must have a second axis, but is {describe(ids)}")
    moved = np.moveaxis(array_view(ids), 1, -1)
    outer = moved.shape[:-1]
    rows = adopt_array(moved.reshape(math.prod(outer), moved.shape[-1]), int64)
    no_weights = adopt_array(np.empty(0, np.int64), int64)
    indices, counts, _ = counting.dense(rows, no_weights, binary_output, -1, depth)
    row, column = array_view(indices).T
    return _entries(np.stack([*np.unravel_index(row, outer), column], 1), counts, [*outer, depth])
