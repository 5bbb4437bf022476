"""Casts for conversion. They may round to a float dtype, but never change an integer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, of_array_dtype, string


def _describe_first(array: NDArray[Any], faults: Any, start: int) -> str:
    position = int(np.argmax(faults))
    value = array.item(position)
    return f"element {start + position}, {value}," if array.ndim else f"{value}"


def _check_integers(array: NDArray[Any], dtype: DType, start: int) -> None:
    if array.dtype.kind == "f":
        fractions = ~np.isfinite(array) | (array != np.trunc(array))
        if fractions.any():
            raise TypeError(f"{_describe_first(array, fractions, start)} is not an integer")
    low, high = (0, 1) if dtype.is_bool else (dtype.min, dtype.max)
    if array.size and (int(array.min()) < low or int(array.max()) > high):
        exact = array.astype(object)
        culprit = _describe_first(array, (exact < low) | (exact > high), start)
        raise ValueError(f"{culprit} is out of range for {dtype.name}")


def cast_numbers(array: NDArray[Any], dtype: DType, start: int = 0) -> NDArray[Any]:
    """Returns a new array of `dtype`. A fraction is TypeError, and a value out of range ValueError.

    An array of objects must hold Python ints. Errors count the elements from `start`.
    """
    if dtype is string or not dtype.is_numpy_compatible:
        raise TypeError(f"numbers cannot become {dtype.name}")
    if array.dtype.kind == "c" and not dtype.is_complex:
        raise TypeError(f"complex numbers cannot become {dtype.name}")
    source = of_array_dtype(array.dtype)
    if source is not None and array.dtype.isbuiltin == 2:  # NumPy cannot compare these types.
        array = array.astype(np.float32 if source.is_floating else np.int8)
    if not (dtype.is_floating or dtype.is_complex):
        _check_integers(array, dtype, start)
    elif array.dtype.kind == "O":
        try:
            array = array.astype(np.float64)
        except OverflowError:
            raise ValueError(f"an integer is out of range for {dtype.name}") from None
    with np.errstate(all="ignore"):
        return array.astype(dtype._array_dtype, order="C")


def keeps_values(source: NDArray[Any], result: NDArray[Any]) -> bool:
    """Whether a cast to a float dtype kept integers exact, and finite numbers finite."""
    wide = result if result.dtype.isbuiltin == 1 else result.astype(np.float32)
    if source.dtype.kind in "fc":
        return bool(np.array_equal(np.isfinite(source), np.isfinite(wide)))
    if source.dtype.kind in "iu" and source.size and max(-int(source.min()), source.max()) <= 2**53:
        return bool(np.array_equal(source.astype(np.float64), wide))
    return bool(source.tolist() == wide.real.tolist())  # Python compares int and float exactly.
