"""Other libraries' arrays and columns, read through their protocols. None of them is imported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import of_array_dtype
from tfops._native import arrow, elements
from tfops._native.dlpack import array_from_dlpack
from tfops._native.readers import from_array
from tfops._native.tensor import Tensor


def read_array(array: NDArray[Any]) -> Tensor:
    dtype = of_array_dtype(array.dtype)
    if dtype is None:
        raise ValueError(f"there is no dtype for NumPy's {array.dtype}")
    refuse_masked(array)
    return from_array(array, dtype)


def _refuse_nulls(nulls: NDArray[np.bool_]) -> None:
    if nulls.any():
        raise ValueError(f"element {int(nulls.argmax())} is null")


def refuse_masked(array: NDArray[Any]) -> None:
    """A mask is numpy.ma's way to say null."""
    if hasattr(array, "mask"):
        _refuse_nulls(np.asarray(array.mask))


def _read_pandas(column: Any) -> Tensor:
    """pandas' own Arrow export would need pyarrow, and would copy."""
    array = getattr(column, "array", column)
    if isinstance(getattr(column, "dtype", None), np.dtype | None):
        return read_array(np.asarray(column))
    if getattr(array.dtype, "storage", None) == "pyarrow":
        return arrow.read_column(array.__arrow_array__())
    _refuse_nulls(np.asarray(array.isna()))
    if hasattr(array, "categories"):
        if len(array) < len(array.categories):
            return _read_pandas(array.categories.take(array.codes))
        return elements.take(_read_pandas(array.categories), array.codes)
    return read_array(array.to_numpy(getattr(array.dtype, "numpy_dtype", None)))


def holds_objects(value: Any) -> bool:
    """Whether it is an array or column of Python objects, in NumPy, pandas or Polars."""
    dtype = getattr(value, "dtype", None)
    return dtype.kind == "O" if isinstance(dtype, np.dtype) else str(dtype) == "Object"


def read_foreign(value: Any) -> Tensor | None:
    """Returns None for a value that offers no protocol. The result may borrow from the value."""
    if isinstance(value, np.ndarray):
        return read_array(value)
    if hasattr(value, "isna") and hasattr(value, "__array__"):
        return _read_pandas(value)
    offers_arrow = hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")
    if offers_arrow and not holds_objects(value):  # Polars would export the objects' addresses.
        return arrow.read_column(value)
    if hasattr(value, "__array__") or isinstance(value, memoryview):
        try:
            return read_array(np.asarray(value))
        except TypeError:  # As PyTorch raises for dtypes that NumPy lacks.
            if not hasattr(value, "__dlpack__"):
                raise
    return read_array(array_from_dlpack(value)) if hasattr(value, "__dlpack__") else None
