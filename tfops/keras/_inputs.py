"""Reads what a layer is called on, or adapted to."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType
from tfops._dispatch.context import with_elements
from tfops._native.tensor import array_view
from tfops._tensors.composite import Composite, flat_values, read_rows
from tfops._values.conversion import naming, to_tensor


def read_input(owner: str, argument: str, value: Any) -> Any:
    """A dense, ragged or sparse tensor."""
    return value if isinstance(value, Composite) else read_rows(owner, argument, value)


def _check_real(owner: str, argument: str, dtype: DType) -> None:
    if not (dtype.is_floating or dtype.is_integer or dtype.is_bool):
        raise TypeError(f"{owner}: `{argument}` must hold real numbers, but is {dtype.name}")


def read_numbers(owner: str, argument: str, value: Any, hint: DType | None = None) -> Any:
    """As `read_input`. Literals take the hint where they fit it."""
    if hint is not None and isinstance(value, list | tuple | float | int):
        with naming(owner, argument):
            value = to_tensor(value, hint)
    tensor = read_input(owner, argument, value)
    _check_real(owner, argument, tensor.dtype)
    return tensor


def known_numbers(owner: str, argument: str, value: Any, hint: DType) -> NDArray[Any]:
    """The elements of a dense value, or the values of a ragged or sparse one."""
    tensor = flat_values(read_numbers(owner, argument, value, hint))
    with naming(owner, argument):
        return np.asarray(array_view(with_elements(tensor)))
