"""How a Tensor is pickled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._native.tensor import Tensor, array_view
from tfops._values.conversion import constant

# Pickles name it, also in a process that has never asked for `tfops.constant`.
constant.__module__ = "tfops"


class _AsCodes:
    """Pickles an array of an ml_dtypes type as integers, and the type by its name.

    NumPy would store that dtype's flags, which differ between versions, and on loading write them
    into the one instance that the whole process shares.
    """

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = array

    def __reduce__(self) -> tuple[Any, ...]:
        return np.ndarray.view, (
            self._array.view(f"u{self._array.itemsize}"),
            self._array.dtype.type,
        )


def reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    array = array_view(tensor)
    if array.dtype.hasobject:  # NumPy pickles no array of objects with over 32 axes.
        return constant, (array.reshape(-1), tensor.dtype.name, array.shape)
    is_low_bit = array.dtype.type.__module__ == "ml_dtypes"
    return constant, (_AsCodes(array) if is_low_bit else array, tensor.dtype.name)
