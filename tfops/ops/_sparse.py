"""Private ops that build and expand the entries of sparse tensors."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tfops._dtype import float32, int64
from tfops._native import elements
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._runtime.converters import AtLeast, Bool, Input, InputLike, InputOf
from tfops._runtime.registry import op
from tfops.errors import _invalid_argument

Indices = Annotated[Tensor, InputOf(int64)]


def _positions(indices: NDArray[Any], shape: NDArray[Any], check_order: bool) -> NDArray[Any]:
    def refuse(faults: Any, reason: str, offset: int = 0) -> None:
        if faults.any():
            at = int(faults.argmax()) + offset
            raise _invalid_argument(f"index {at}, {indices[at].tolist()}, {reason}")

    refuse(((indices < 0) | (indices >= shape)).any(axis=1), f"is outside {shape.tolist()}")
    strides = [math.prod(shape[axis + 1 :].tolist()) for axis in range(len(shape))]
    positions: NDArray[Any] = indices @ np.array(strides, np.int64)
    if check_order:
        refuse(np.diff(positions) <= 0, "is repeated or out of order", offset=1)
    return positions


@op()
def _SparseToDense(
    indices: Indices,
    dense_shape: Indices,
    values: Input,
    default_value: Annotated[Tensor, InputLike(2)],
    validate_indices: Bool,
) -> Tensor:
    shape, dtype = array_view(dense_shape), values.dtype
    if default_value.dtype is not dtype or default_value.ndim != 0:
        raise _invalid_argument(
            f"`default_value` must be a scalar of {dtype.name}, but is "
            f"{default_value.dtype.name} of shape {default_value.shape}"
        )
    if (shape < 0).any() or math.prod(shape[shape > 0].tolist()) > 2**56:
        raise _invalid_argument(f"no tensor can have the `dense_shape` {shape.tolist()}")
    positions = _positions(array_view(indices), shape, validate_indices)
    dense = np.full(shape, array_view(default_value), dtype._array_dtype)
    dense.reshape(-1)[positions] = array_view(values)
    return adopt_array(dense, dtype)


@op(outputs=("indices", "values", "dense_shape"))
def _OneHotEntries(ids: Indices, depth: Annotated[int, AtLeast(0)]) -> tuple[Tensor, ...]:
    """An id that is not under `depth` gets no entry."""
    array = array_view(ids)
    kept = (array >= 0) & (array < depth)
    indices = np.column_stack([np.argwhere(kept), array[kept]])
    parts = indices, np.ones(len(indices), np.int64), np.array([*array.shape, depth])
    return tuple(adopt_array(part, int64) for part in parts)


@op()
def _WeighEntries(indices: Indices, values: Input, weights: Input) -> Tensor:
    """Each value times the weight of its last index."""
    factors = array_view(weights)[array_view(indices)[:, -1]]
    return adopt_array(array_view(values).astype(np.float32) * factors, float32)


@op()
def _Flatten(tensor: Input) -> Tensor:
    return elements.reshape(owned(tensor), [tensor.shape.num_elements() or 0])
