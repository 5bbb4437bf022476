"""The ops that build and expand the entries of sparse tensors."""

import math
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Bool, Indices, InputLike
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import Decorator, find, op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Dims, Elements, Integers, known_shape
from tfops._ops.arrays.recipes import sum_all, sum_like
from tfops._values.spec import describe

Depth = Annotated[int, AtLeast(0)]


def _positions(indices: Tensor, dense_shape: Tensor, validate_indices: bool) -> Tensor:
    places, shape = array_view(indices), array_view(dense_shape)
    if shape.ndim != 1 or (shape < 0).any() or math.prod(shape[shape > 0].tolist()) > 2**56:
        shown = shape.tolist() if shape.ndim == 1 else describe(dense_shape)
        raise invalid_argument(f"no tensor can have the `dense_shape` {shown}")
    if places.ndim < 2:  # Indices into a vector.
        places = places.reshape(-1, 1)
    if places.shape[1:] != shape.shape:
        raise invalid_argument(f"`indices` is {describe(indices)} for a rank of {len(shape)}")

    def refuse(faults: Any, reason: str, offset: int = 0) -> None:
        if faults.any():
            at = int(faults.argmax()) + offset
            raise invalid_argument(f"index {at}, {places[at].tolist()}, {reason}")

    refuse(((places < 0) | (places >= shape)).any(axis=1), f"is outside {shape.tolist()}")
    strides = [math.prod(shape[axis + 1 :].tolist()) for axis in range(len(shape))]
    positions = places.astype(np.int64, copy=False) @ np.array(strides, np.int64)
    if validate_indices:
        refuse(np.diff(positions) <= 0, "is repeated or out of order", offset=1)
    return adopt_array(positions, int64)


@op(
    kernel=_positions,
    shape=lambda call: TensorSpec([None], int64),
    gradients=NO_GRADIENT,
)
def _SparsePositions(indices: Integers, dense_shape: Integers, validate_indices: Bool) -> Tensor:
    """Where each index lies in the flattened dense tensor."""


def _entry_gradients(call: Call, upstream: Tensor) -> Any:
    positions = _SparsePositions(call.sparse_indices, call.output_shape, False)
    return ops.Gather(ops.Reshape(upstream, [-1]), positions)


@op(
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
    dtype = sparse_values.dtype
    if default_value.dtype is not dtype or default_value.ndim != 0:
        raise invalid_argument(
            f"`default_value` must be a scalar of {dtype.name}, but is {describe(default_value)}"
        )
    positions = _positions(sparse_indices, output_shape, validate_indices)
    if sparse_values.ndim and sparse_values.shape != positions.shape:
        raise invalid_argument(
            f"`sparse_values` is {describe(sparse_values)} for {len(positions)} indices"
        )
    dense = np.full(array_view(output_shape), array_view(default_value), dtype._array_dtype)
    dense.reshape(-1)[array_view(positions)] = array_view(sparse_values)
    return adopt_array(dense, dtype)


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
    count = find("DenseCountSparseOutput").op.kernel
    indices, counts, _ = count(rows, no_weights, binary_output, -1, depth)
    row, column = array_view(indices).T
    return _entries(np.stack([*np.unravel_index(row, outer), column], 1), counts, [*outer, depth])
