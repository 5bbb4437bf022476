"""What the readers of JSON lines and CSV share."""

import functools
import gzip
import io
import itertools
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO

from tfops._command.batches import Batch, Column, Values
from tfops._command.failures import Refusal

LONGEST_ROW = 2**27  # Characters. A file with no line break must not fill the memory.


class TextFile:
    """Bytes that are not text become lone surrogates, and so a bad value with a row and column."""

    def __init__(self, file: BinaryIO, is_compressed: bool, encoding: str) -> None:
        self._file, self._status = file, os.fstat(file.fileno())
        plain: Any = gzip.GzipFile(fileobj=file) if is_compressed else file
        self._text = io.TextIOWrapper(plain, encoding, "surrogateescape", newline="")

    def lines(self) -> Iterator[str]:
        for line in iter(functools.partial(self._text.readline, LONGEST_ROW + 1), ""):
            if len(line) > LONGEST_ROW:
                raise Refusal(f"it has a line of over {LONGEST_ROW:,} characters")
            yield line

    def estimate_rows(self, rows_so_far: int) -> int | None:
        if not stat.S_ISREG(self._status.st_mode):
            return None
        return rows_so_far * self._status.st_size // max(self._file.tell(), 1)


def advice_on_encoding(first_line: str) -> str:
    if first_line.startswith("\x1f\udc8b"):
        return ". The file looks compressed, so its name or --format must end in .gz"
    if "\0" in first_line:
        return ". The file is not UTF-8 text. If it is UTF-16, give --encoding utf-16"
    return ""


def in_batches(
    rows: Iterator[tuple[int, Any]],
    size: int,
    columns: Sequence[Column],
    values_of: Callable[[Any, Column], list[Any]],
) -> Iterator[Batch]:
    """`rows` come with their line numbers, and `values_of(rows, column)` picks one column."""
    first = 1
    while numbered := list(itertools.islice(rows, size)):
        lines, found = zip(*numbered, strict=True)
        values: dict[str, Values] = {each.name: values_of(found, each) for each in columns}
        yield Batch(values, range(first, first + len(lines)), lines)
        first += len(lines)
