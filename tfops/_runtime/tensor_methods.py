"""The methods of Tensor that need conversion or NumPy's indexing."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tfops._dtype import bool_, resource, string
from tfops._native import dlpack, elements
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view, methods
from tfops._runtime.conversion import constant, to_tensor
from tfops.errors import _invalid_argument


def _plain_index(index: Any) -> Any:
    if index is None or index is Ellipsis or isinstance(index, slice):
        return index
    if isinstance(index, Tensor | np.ndarray) and index.dtype == np.dtype(bool):
        return np.asarray(index)
    try:
        return operator.index(index)
    except TypeError:
        raise TypeError(
            f"an index is an integer, a slice, `...`, None or a boolean mask, not {index!r}"
        ) from None


def _select_strings(tensor: Tensor, key: tuple[Any, ...]) -> Tensor:
    """Indexes the coordinates, not the strings, so the cost is that of the result."""
    shape = tensor.shape.as_list()
    positions = np.broadcast_to(0, shape)[key]
    for length, coordinates in zip(shape, np.indices(shape, sparse=True), strict=True):
        positions = positions * length + np.broadcast_to(coordinates, shape)[key]
    return elements.take(elements.reshape(tensor, [tensor.shape.num_elements() or 0]), positions)


def getitem(tensor: Tensor, key: Any) -> Tensor:
    indices = tuple(map(_plain_index, key if isinstance(key, tuple) else (key,)))
    try:
        if tensor.dtype is not string:
            return adopt_array(np.array(array_view(tensor)[indices], order="C"), tensor.dtype)
        if tensor.ndim and len(indices) == 1 and isinstance(indices[0], int):
            return elements.take(tensor, range(len(tensor))[indices[0]])
        return _select_strings(tensor, indices)
    except (IndexError, OverflowError):
        raise _invalid_argument(
            f"the index {key!r} is out of range for a tensor of shape {tensor.shape}"
        ) from None


def _comparison(compare: Callable[[Any, Any], Any]) -> Callable[[Tensor, Any], Any]:
    def method(tensor: Tensor, other: Any) -> Any:
        if tensor.dtype is resource:
            return compare(id(tensor), id(other))
        try:
            operand = to_tensor(other, tensor.dtype)
        except ValueError:
            return NotImplemented
        if operand.dtype is not tensor.dtype:
            raise TypeError(f"cannot compare {tensor.dtype.name} with {operand.dtype.name}")
        try:
            result = compare(array_view(tensor), array_view(operand))
        except ValueError:  # Shapes that do not broadcast are unequal.
            result = compare(0, 1)
        return adopt_array(np.asarray(result), bool_)

    return method


def _reduce(tensor: Tensor) -> tuple[Any, ...]:
    return constant, (array_view(tensor), tensor.dtype.name)


methods.update(
    getitem=getitem,
    equal=_comparison(operator.eq),
    not_equal=_comparison(operator.ne),
    reduce=_reduce,
    to_dlpack=dlpack.to_dlpack,
)
