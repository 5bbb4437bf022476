"""The number formats of the low-bit kernels, and how arguments name and hold them."""

import operator
import reprlib
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tfops._native.low_bit import Format, format_names
from tfops._values.columns import read_foreign
from tfops._values.foreign_elements import as_array
from tfops._values.kinds import is_array, is_packed_sequence
from tfops._values.nesting import Nesting

# A NumPy or ml_dtypes type, a tfops dtype, or the name of one.
FormatLike: TypeAlias = Any
ShapeLike: TypeAlias = SupportsIndex | Iterable[SupportsIndex]

BY_NAME = {name: Format(np.dtype(getattr(ml_dtypes, name, name))) for name in format_names()}
_BY_TYPE: dict[type, Format] = {format.dtype.type: format for format in BY_NAME.values()}
# C's `long long` is a second NumPy type for 64-bit integers.
_BY_TYPE |= {np.longlong: BY_NAME["int64"], np.ulonglong: BY_NAME["uint64"]}

FLOAT32 = BY_NAME["float32"]


def find_format(function: str, argument: str, dtype: FormatLike) -> Format:
    if isinstance(dtype, np.dtype):
        found = _BY_TYPE.get(dtype.type) if dtype.isnative else None
    elif isinstance(dtype, type):
        found = _BY_TYPE.get(dtype)
    else:
        name = getattr(dtype, "name", dtype)
        found = BY_NAME.get(name) if isinstance(name, str) else None
    if found is None:
        raise TypeError(
            f"{function}: `{argument}` must be one of {', '.join(BY_NAME)}, but it is {dtype!r}"
        )
    return found


def _read_array(value: Any) -> NDArray[Any]:
    """Unlike those of a tensor, Python's numbers keep all their 64 bits."""
    if type(value) in (int, float) or isinstance(value, np.generic):
        return np.asarray(value)
    if is_array(value) or is_packed_sequence(value):
        return as_array(read_foreign(value))
    nesting = Nesting(value)
    runs = [np.asarray(run) for run in nesting.runs()]
    return np.concatenate(runs).reshape(nesting.shape) if runs else np.empty(nesting.shape)


def read_numbers(function: str, argument: str, value: Any) -> tuple[NDArray[Any], Format]:
    """Returns `value` as an array, without a copy where possible, and its format."""
    try:
        array = value if type(value) is np.ndarray else _read_array(value)
    except ValueError as error:
        raise ValueError(f"{function}: `{argument}` is not an array: {error}") from None
    found = _BY_TYPE.get(array.dtype.type)
    if found is not None:
        return array, found
    if array.dtype.kind == "b":
        return array.view(np.uint8), BY_NAME["uint8"]
    raise TypeError(
        f"{function}: `{argument}` must hold real numbers of at most 64 bits, "
        f"but its dtype is {array.dtype}"
    )


def read_shape(function: str, argument: str, shape: Any) -> tuple[int, ...]:
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(
            f"{function}: `{argument}` must hold integers, but it is {reprlib.repr(shape)}"
        ) from None
    if lengths and min(lengths) < 0:
        raise ValueError(
            f"{function}: `{argument}` must not be negative, but it is {list(lengths)}"
        )
    return lengths


def read_integer(function: str, argument: str, value: int) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(
            f"{function}: `{argument}` must be an integer, but it is {value!r}"
        ) from None
