"""Elements that were read from another library, on their way to a tensor."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, as_dtype, float32, int64, of_array_dtype, string, uint64
from tfops._native import elements
from tfops._native.readers import adopt_array, from_array
from tfops._native.tensor import Tensor, array_view
from tfops._values.exact_casts import cast_numbers, keeps_values

# An array may be strided, and hold Python objects or a type that no tensor has.
Elements: TypeAlias = Tensor | NDArray[Any]


def shape_of(found: Elements) -> list[int]:
    return found.shape.as_list() if isinstance(found, Tensor) else list(found.shape)


def as_array(found: Elements) -> NDArray[Any]:
    return array_view(found) if isinstance(found, Tensor) else found


def as_tensor(found: Elements) -> Tensor:
    if isinstance(found, Tensor):
        return found
    dtype = of_array_dtype(found.dtype)
    if dtype is not None:
        return from_array(found, dtype)
    if found.dtype.name.startswith(("float8_", "float6_")):  # float32 holds all their values.
        return adopt_array(found.astype(np.float32), float32)
    raise ValueError(f"there is no dtype for NumPy's {found.dtype}")


def _join_texts(columns: list[Tensor]) -> Tensor:
    height, *inner = shape_of(columns[0])
    offsets, blocks, size = [np.zeros(1, np.int64)], [], 0
    for column in columns:
        own_offsets, block = elements.split_strings(column)
        offsets.append(own_offsets[1:] + size)
        blocks.append(block)
        size += len(block)
    shape = [len(columns) * height, *inner]
    end_to_end = elements.join_strings(np.concatenate(offsets), np.concatenate(blocks), shape)
    return elements.take(end_to_end, np.arange(shape[0]).reshape(len(columns), height).T)


def _common_dtype(columns: list[NDArray[Any]]) -> DType:
    """NumPy's choice, which is float64 for int64 with uint64, but integers stay integers."""
    common = np.result_type(*{column.dtype for column in columns})
    if common.kind == "f" and all(column.dtype.kind in "biu" for column in columns):
        return uint64 if any(int(each.max(initial=0)) > int64.max for each in columns) else int64
    return as_dtype(common)


def _join_numbers(columns: list[NDArray[Any]], wanted: DType | None) -> Tensor:
    dtype = wanted or _common_dtype(columns)
    height, *inner = columns[0].shape
    joined = np.empty([height, len(columns), *inner], dtype._array_dtype)
    for position, column in enumerate(columns):
        try:
            joined[:, position] = cast = cast_numbers(column, dtype)
        except (TypeError, ValueError) as error:
            raise type(error)(f"column {position}: {error}") from None
        may_round = column.dtype.kind in "iu" and cast.dtype.kind in "fc"
        if wanted is None and may_round and not keeps_values(column, cast):
            raise ValueError(
                f"column {position} has integers that {dtype.name} would change, and other "
                "columns need that dtype; give a dtype, or convert the columns one by one"
            )
    return adopt_array(joined, dtype)


def join_columns(columns: list[Tensor], wanted: DType | None) -> Tensor:
    """One or more columns as the second axis of a tensor. Numbers become `wanted`, if given."""
    first = columns[0]
    for position, column in enumerate(columns):
        if column.shape != first.shape or (column.dtype is string) != (first.dtype is string):
            raise ValueError(
                f"column 0 is {first.dtype.name} of shape {first.shape}, but column {position} is "
                f"{column.dtype.name} of shape {column.shape}; convert the columns one by one"
            )
    if first.dtype is string:
        return _join_texts(columns)
    return _join_numbers(list(map(array_view, columns)), wanted)
