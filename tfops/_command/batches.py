"""What a reader is asked for, and what it gives."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from tfops._base.dtype import DType
from tfops._native import elements
from tfops._native.tensor import Tensor

# A column's value in each row, not yet checked. In a list, None stands for an absent value, and a
# BadValue for one that could not be read.
Values: TypeAlias = Tensor | list[Any]


class Column(NamedTuple):
    """`shape` is that of one row's value, or None if even its rank is unknown."""

    name: str
    dtype: DType
    shape: tuple[int | None, ...] | None
    is_optional: bool = False

    @property
    def holds_one(self) -> bool:
        return self.shape is not None and all(length == 1 for length in self.shape)


def as_list(values: Values) -> list[Any]:
    return values if isinstance(values, list) else values.numpy().tolist()


def is_absent(values: Values) -> bool:
    return isinstance(values, list) and values.count(None) == len(values)


@dataclasses.dataclass
class Batch:
    """`rows` counts the file's rows from 1. In a text file, `lines` says where each starts."""

    columns: dict[str, Values]
    rows: range
    lines: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice) -> "Batch":
        positions = range(len(self))[part]
        if len(positions) == len(self):
            return self
        columns = {
            name: values[part] if isinstance(values, list) else elements.take(values, positions)
            for name, values in self.columns.items()
        }
        return Batch(columns, self.rows[part], self.lines[part])

    @property
    def place(self) -> str:
        if len(self) > 1:
            return f"rows {self.rows[0]} to {self.rows[-1]}"
        return place_of(self.rows[0], *self.lines)


def place_of(row: int, line: int | None = None) -> str:
    return f"row {row}" if line in (None, row) else f"row {row} (line {line})"


class Reader(Protocol):
    """`names` are the file's columns, or those of its first row, or None if it has no such row."""

    names: list[str] | None

    def batches(self, columns: Sequence[Column], size: int) -> Iterator[Batch]: ...

    def why_absent(self, name: str) -> str:
        """The start of a message about a column that is not among `names`."""

    def estimate_rows(self, rows_so_far: int) -> int | None: ...
