"""Other libraries' arrays, columns and tables, read through their protocols. None is imported."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType
from tfops._base.errors import InvalidArgumentError
from tfops._native import arrow, elements
from tfops._native.dlpack import array_from_dlpack
from tfops._native.tensor import Tensor, array_view
from tfops._values.foreign_elements import Elements, as_tensor, join_columns, shape_of
from tfops._values.ragged_values import Ragged, UnevenLists


def _refuse_nulls(nulls: NDArray[np.bool_]) -> None:
    if nulls.any():
        raise ValueError(f"element {int(nulls.argmax())} is null")


def holds_objects(value: Any) -> bool:
    """Whether it is an array or column of Python objects, in NumPy, pandas or Polars."""
    dtype = getattr(value, "dtype", None)
    return dtype.kind == "O" if isinstance(dtype, np.dtype) else str(dtype) == "Object"


def _read_table(
    columns: Iterable[Any], read: Callable[[Any], Elements], height: int, wanted: DType | None
) -> Elements:
    found = []
    for position, column in enumerate(columns):
        try:
            found.append(as_tensor(read(column)))
        except InvalidArgumentError as error:
            raise ValueError(f"column {position}: {error.message}") from None
        except ValueError as error:
            raise ValueError(f"column {position}: {error}") from None
    return join_columns(found, wanted) if found else np.empty((height, 0))


def _read_lists(column: arrow.Column, wanted: DType | None) -> Elements:
    items, size = read_arrow_column(column.items(), wanted), column.list_size
    if size is None:
        lengths = array_view(column.list_lengths())
        size = int(lengths[0]) if len(lengths) else 0
        if (lengths != size).any():
            row = int(np.argmax(lengths != size))
            raise UnevenLists(
                f"the nesting is uneven: list 0 has {size} items, and list {row} has {lengths[row]}"
            )
    shape = [len(column), size, *shape_of(items)[1:]]
    return elements.reshape(items, shape) if isinstance(items, Tensor) else items.reshape(shape)


def read_arrow_column(column: arrow.Column, wanted: DType | None = None) -> Elements:
    if column.is_table:
        return _read_table(column.fields(), read_arrow_column, len(column), wanted)
    return _read_lists(column, wanted) if column.is_list else column.read()


def _read_arrow(value: Any, wanted: DType | None, source: Any) -> Elements:
    try:
        column = arrow.take_column(value)
        return read_arrow_column(column, wanted)
    except UnevenLists as error:
        error.column, error.source = column, source
        raise
    except InvalidArgumentError as error:
        raise ValueError(error.message) from None  # As for any value that cannot be converted.


def _read_pandas(value: Any, wanted: DType | None = None) -> Elements:
    """pandas' own Arrow export would need pyarrow, and would copy."""
    if getattr(value, "ndim", 1) == 2:
        dtypes = set(value.dtypes)
        if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
            return np.asarray(value)
        return _read_table((each for _, each in value.items()), _read_pandas, len(value), wanted)
    if isinstance(getattr(value, "dtype", None), np.dtype | None):
        return np.asarray(value)
    array = getattr(value, "array", value)
    if getattr(array.dtype, "storage", None) == "pyarrow":
        return _read_arrow(array.__arrow_array__(), wanted, value)
    _refuse_nulls(np.asarray(array.isna()))
    if hasattr(array, "categories"):
        if len(array) < len(array.categories):
            return _read_pandas(array.categories.take(array.codes))
        return elements.take(as_tensor(_read_pandas(array.categories)), array.codes)
    return np.asarray(array.to_numpy(getattr(array.dtype, "numpy_dtype", None)))


def _read_dlpack(value: Any) -> NDArray[Any]:
    if hasattr(value, "resolve_conj"):  # PyTorch lends no gradient's source and no lazy view.
        value = value.detach().resolve_conj().resolve_neg()
    try:
        return array_from_dlpack(value)
    except BufferError as error:
        raise ValueError(f"the {type(value).__name__} cannot be read: {error}") from None


def _read_memory(value: Any) -> NDArray[Any]:
    has_dlpack = hasattr(value, "__dlpack__")
    if has_dlpack and not hasattr(value, "__array__"):
        return _read_dlpack(value)
    try:
        array = np.asanyarray(value)
    except (TypeError, RuntimeError):  # As PyTorch raises for what NumPy cannot stand for.
        if not has_dlpack:
            raise
        return _read_dlpack(value)
    if hasattr(array, "mask"):  # numpy.ma's way to say null.
        _refuse_nulls(np.asarray(array.mask))
    return np.asarray(array)


def take_lists(value: Any) -> arrow.Column | None:
    """The value through Arrow, if it is a column of lists or a stream that is now used up."""
    if getattr(getattr(value, "dtype", None), "storage", None) == "pyarrow":
        value = getattr(value, "array", value).__arrow_array__()
    elif hasattr(value, "isna") or hasattr(value, "get_columns") or holds_objects(value):
        return None
    if not offers_arrow(value):
        return None
    try:
        column = arrow.take_column(value)
    except InvalidArgumentError as error:
        raise ValueError(error.message) from None
    return column if column.is_list or not hasattr(value, "__len__") else None


def offers_arrow(value: Any) -> bool:
    offers = hasattr(value, "__arrow_c_array__") or hasattr(value, "__arrow_c_stream__")
    if isinstance(value, Tensor | Ragged):
        return False
    # Pillow offers both, and an image has no shape in Arrow.
    return offers and not hasattr(type(value), "__array_interface__")


def read_foreign(value: Any, wanted: DType | None = None) -> Elements:
    """The elements of a value that `is_array`, borrowed where possible. A null is ValueError.

    `wanted` is the dtype that they will be cast to, if any. The columns of a table then go straight
    to it, so that no dtype in between can change them.
    """
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "isna") and hasattr(value, "__array__"):
        return _read_pandas(value, wanted)
    if offers_arrow(value):
        # Polars would export the addresses of Python objects.
        if hasattr(value, "get_columns"):
            return _read_table(value.get_columns(), read_foreign, len(value), wanted)
        if not holds_objects(value):
            return _read_arrow(value, wanted, value)
    return _read_memory(value)
