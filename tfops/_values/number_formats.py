"""The number formats of the low-bit kernels, and how arguments name and hold them."""

import operator
from collections.abc import Iterable
from typing import Any, SupportsIndex, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from tfops._native.low_bit import Format, format_names
from tfops._values.columns import read_foreign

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


def read_numbers(function: str, argument: str, value: Any) -> tuple[NDArray[Any], Format]:
    """Returns `value` as an array, without a copy where possible, and its format."""
    try:
        foreign = read_foreign(value) if type(value) is not np.ndarray else None
        array = np.asarray(value if foreign is None else foreign)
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
            f"{function}: `{argument}` must hold integers, but it is {shape!r}"
        ) from None
    if lengths and min(lengths) < 0:
        raise ValueError(
            f"{function}: `{argument}` must not be negative, but it is {list(lengths)}"
        )
    return lengths
