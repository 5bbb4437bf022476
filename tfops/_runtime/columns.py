"""Other libraries' arrays and columns, read through their protocols. None of them is imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._native.dlpack import array_from_dlpack
from tfops._native.tensor import Tensor


def read_foreign(value: Any) -> Tensor | NDArray[Any] | None:
    """Returns None for a value that offers no protocol."""
    if hasattr(value, "__array__") or isinstance(value, memoryview):
        try:
            return np.asarray(value)
        except TypeError:  # As PyTorch raises for dtypes that NumPy lacks.
            if not hasattr(value, "__dlpack__"):
                raise
    return array_from_dlpack(value) if hasattr(value, "__dlpack__") else None
