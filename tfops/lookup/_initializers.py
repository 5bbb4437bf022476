"""Where a static table's entries come from."""

import functools
import operator
import os
import reprlib
from collections.abc import Callable
from typing import Any, Protocol

from tfops import ops
from tfops._base.checks import checked_integer
from tfops._base.dtype import DType, DTypeLike, as_dtype, int64, string
from tfops._dispatch.context import with_elements
from tfops._graph.tracing import current_trace, init_scope
from tfops._native.tensor import Tensor
from tfops._ops.tables.text_file import _InitializeTableFromTextFileSkipping
from tfops._values.conversion import TensorLike, convert_to_tensor, naming


class Initializer(Protocol):
    @property
    def key_dtype(self) -> DType: ...
    @property
    def value_dtype(self) -> DType: ...
    def initialize(self, table: Any) -> None: ...


def check_initializer(owner: str, initializer: object) -> None:
    if not all(hasattr(initializer, name) for name in ("key_dtype", "value_dtype", "initialize")):
        raise TypeError(
            f"{owner}: `initializer` must be a KeyValueTensorInitializer or a TextFileInitializer, "
            f"but is {reprlib.repr(initializer)}"
        )


def needs_run_time(initializer: Initializer, *others: object) -> bool:
    """Whether a table is made of tensors that have values only when the traced function runs."""
    if current_trace() is None:
        return False
    try:
        with init_scope():
            for source in (*getattr(initializer, "_sources", ()), *others):
                if isinstance(source, Tensor):
                    with_elements(source)
    except TypeError:
        return True
    return False


def _check_dtypes(initializer: Initializer, table: Any) -> None:
    ours, theirs = ((each.key_dtype.name, each.value_dtype.name) for each in (initializer, table))
    if ours != theirs:
        raise TypeError(f"an initializer of {ours} cannot fill a table of {theirs}")


class KeyValueTensorInitializer:
    """Entries from keys and values of one shape, which are copied."""

    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: "DTypeLike | None" = None,
        value_dtype: "DTypeLike | None" = None,
        name: str | None = None,
    ) -> None:
        with naming("KeyValueTensorInitializer", "keys"):
            self._keys = convert_to_tensor(keys, key_dtype)
        with naming("KeyValueTensorInitializer", "values"):
            self._values = convert_to_tensor(values, value_dtype)
        self._name = name

    @property
    def key_dtype(self) -> DType:
        return self._keys.dtype

    @property
    def value_dtype(self) -> DType:
        return self._values.dtype

    @property
    def _sources(self) -> tuple[object, ...]:
        return self._keys, self._values

    def initialize(self, table: Any) -> None:
        _check_dtypes(self, table)
        ops.lookup_table_import_v2(table.resource_handle, self._keys, self._values, self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._keys, self._values, None, None, self._name)


class TextFileIndex:
    """The indices of a TextFileInitializer that are not columns."""

    WHOLE_LINE = -2
    LINE_NUMBER = -1


def _check_index(role: str, index: int, dtype: DType) -> None:
    with naming("TextFileInitializer", f"{role}_index"):
        operator.index(index)
    if index < TextFileIndex.WHOLE_LINE:
        problem = "must be a column, LINE_NUMBER or WHOLE_LINE"
    elif index == TextFileIndex.LINE_NUMBER and dtype is not int64:
        problem = f"reads the line number, which is int64, not {dtype.name}"
    elif index == TextFileIndex.WHOLE_LINE and not (dtype.is_integer or dtype is string):
        problem = f"reads the whole line, as a string or an integer, not as {dtype.name}"
    else:
        return
    raise ValueError(f"TextFileInitializer: `{role}_index` {index} {problem}")


class TextFileInitializer:
    """One entry per line of a file, which each table reads when it is made.

    An index is a column, from 0, or a TextFileIndex. `value_index_offset` moves line numbers.
    The first `skip_lines` lines, such as a title, are passed over: line numbers and `vocab_size`
    count from the line after them.
    """

    def __init__(
        self,
        filename: "str | bytes | os.PathLike[Any] | Tensor",
        key_dtype: DTypeLike,
        key_index: int,
        value_dtype: DTypeLike,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
        value_index_offset: int = 0,
        *,
        skip_lines: int = 0,
    ) -> None:
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError(f"TextFileInitializer: `filename` must not be {filename!r}")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"TextFileInitializer: `vocab_size` {vocab_size} is not positive")
        self._key_dtype, self._value_dtype = as_dtype(key_dtype), as_dtype(value_dtype)
        _check_index("key", key_index, self._key_dtype)
        _check_index("value", value_index, self._value_dtype)
        self._filename, self._key_index, self._value_index = filename, key_index, value_index
        self._vocab_size, self._delimiter, self._name = vocab_size, delimiter, name
        self._offset = value_index_offset
        self._skip_lines = checked_integer(
            "TextFileInitializer", "skip_lines", skip_lines, 0, 2**62
        )

    @property
    def key_dtype(self) -> DType:
        return self._key_dtype

    @property
    def value_dtype(self) -> DType:
        return self._value_dtype

    @property
    def _sources(self) -> tuple[object, ...]:
        return (self._filename,)

    def initialize(self, table: Any) -> None:
        _check_dtypes(self, table)
        fill: Callable[..., None] = ops.initialize_table_from_text_file_v2
        if self._skip_lines:
            fill = functools.partial(
                _InitializeTableFromTextFileSkipping, skip_lines=self._skip_lines
            )
        fill(
            table.resource_handle,
            self._filename,
            key_index=self._key_index,
            value_index=self._value_index,
            vocab_size=self._vocab_size,
            delimiter=self._delimiter,
            offset=self._offset,
            name=self._name,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        columns = self._key_dtype, self._key_index, self._value_dtype, self._value_index
        options = self._vocab_size, self._delimiter, self._name, self._offset
        make: Callable[..., Any] = type(self)
        if self._skip_lines:
            make = functools.partial(make, skip_lines=self._skip_lines)
        return make, (self._filename, *columns, *options)
