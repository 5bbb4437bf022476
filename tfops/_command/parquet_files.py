"""Reads Parquet through pyarrow, and only the columns that the model takes."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

from tfops._command.batches import Batch, Column, Values
from tfops._command.failures import Refusal, listed
from tfops._values.conversion import to_tensor

_BUFFER_BYTES = 1 << 20  # Without one, pyarrow reads all of a row group's column at once.


def _values_of(array: Any) -> Values:
    with contextlib.suppress(TypeError, ValueError):  # Nulls, uneven lists, decimals and dates.
        return to_tensor(array)
    values: list[Any] = array.to_pylist()
    return values


class ParquetReader:
    def __init__(self, file: BinaryIO) -> None:
        try:
            import pyarrow.parquet
        except ImportError:
            raise Refusal("reading Parquet needs pyarrow: pip install pyarrow") from None
        if not file.seekable():
            raise Refusal("Parquet is read from its end, so it cannot come through a pipe")
        self._failures = pyarrow.ArrowException, OSError, OverflowError, ValueError
        with self._reading():
            self._file = pyarrow.parquet.ParquetFile(
                file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
            self.names: list[str] | None = self._file.schema_arrow.names

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            raise Refusal(f"it cannot be read as Parquet: {str(error).strip()}") from None

    def why_absent(self, name: str) -> str:
        return f"it has no column {name}. It has {listed(self.names or ())}"

    def estimate_rows(self, rows_so_far: int) -> int:
        return int(self._file.metadata.num_rows)

    def batches(self, columns: Sequence[Column], size: int) -> Iterator[Batch]:
        names = [each.name for each in columns if each.name in (self.names or ())]
        first = 1
        with self._reading():
            for table in self._file.iter_batches(size, columns=names, use_threads=False):
                values: dict[str, Values] = {each.name: [None] * len(table) for each in columns}
                values.update({name: _values_of(table.column(name)) for name in names})
                yield Batch(values, range(first, first + len(table)))
                first += len(table)
