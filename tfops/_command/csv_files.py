"""Reads CSV with a header. A cell stays text until the model's dtype says otherwise."""

import array
import contextlib
import csv
import json
import operator
from collections.abc import Iterator, Sequence
from typing import Any

from tfops._base.dtype import string
from tfops._command.batches import Batch, Column, place_of
from tfops._command.failures import BadValue, Refusal, listed, shown
from tfops._command.text_files import LONGEST_ROW, TextFile, advice_on_encoding, in_batches

_DELIMITERS = {",": ",", ";": "';'", "\t": "tab", "|": "'|'"}  # As one types them.


def _list_or_text(cell: str) -> Any:
    if not (cell.lstrip().startswith("[") and cell.rstrip().endswith("]")):
        return cell
    with contextlib.suppress(RecursionError, ValueError):
        return json.loads(cell)
    return BadValue(f'{shown(cell)} is not a JSON list, such as [1, 2] or ["a", "b"]')


def _numbered_rows(file: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(LONGEST_ROW)
    reader, line = csv.reader(file.lines(), delimiter=delimiter, strict=True), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if "NUL" in str(error):  # Only Python 3.10's reader refuses it.
            advice = advice_on_encoding("\0")
            raise Refusal(f"the row at line {line} holds a NUL character{advice}") from None
        raise Refusal(
            f"the row at line {line} is not CSV: {error}. A cell that starts with a quote must "
            "end with one, and have those inside it doubled. Also check --delimiter and --encoding"
        ) from None


class CsvReader:
    def __init__(self, file: TextFile, delimiter: str) -> None:
        self.estimate_rows, self._delimiter = file.estimate_rows, delimiter
        self._rows = _numbered_rows(file, delimiter)
        self._line, self._header = next((each for each in self._rows if any(each[1])), (0, []))
        if not self._header:
            raise Refusal("it is empty. CSV needs a header that names the columns")
        self.names: list[str] | None = self._header

    def why_absent(self, name: str) -> str:
        text = "".join(self._header)
        advice = advice_on_encoding(text)
        others = [each for each in _DELIMITERS if each in text and each != self._delimiter]
        if others and not advice:
            advice = (
                f". If it is divided by {others[0]!r}, give --delimiter {_DELIMITERS[others[0]]}"
            )
        has = listed(self._header)
        return f"line {self._line}, the header, has no column {name}. It has {has}{advice}"

    def _checked_rows(self) -> Iterator[tuple[int, list[str]]]:
        """Leaves out blank lines, and the rows of empty cells that spreadsheets put at the end."""
        header, width, count = self._header, len(self._header), 0
        held = array.array("q")  # The lines of empty rows, until another row follows.
        for line, cells in self._rows:
            if width == 1 and not cells:
                held.append(line)
                continue
            if width > 1 and len(cells) <= 1 and not "".join(cells).strip():
                continue
            if width > 1 and not any(cells):
                held.append(line)
                continue
            if held:
                if width == 1:
                    raise Refusal(
                        f"line {held[0]} is blank. In a file of one column, that may be an empty "
                        'value or no row. Write "" there, or delete the line'
                    )
                yield from ((each, [""] * width) for each in held)
                count += len(held)
                del held[:]
            count += 1
            if len(cells) != width:
                raise Refusal(
                    f"{place_of(count, line)} does not have the header's {width} cells, but "
                    f"{len(cells)}. "
                    f"A cell that holds {self._delimiter!r} or a line break must be in quotes"
                )
            if width > 1 and cells == header:
                raise Refusal(f"{place_of(count, line)} repeats the header. Delete it")
            yield line, cells

    def _values_of(self, rows: Sequence[list[str]], column: Column) -> list[Any]:
        if column.name not in self._header:
            return [None] * len(rows)
        cells: list[Any] = list(map(operator.itemgetter(self._header.index(column.name)), rows))
        if column.dtype is string and (column.holds_one or column.shape is None):
            return cells
        if "[" in "".join(cells):
            cells = list(map(_list_or_text, cells))
        return [None if each == "" else each for each in cells] if column.is_optional else cells

    def batches(self, columns: Sequence[Column], size: int) -> Iterator[Batch]:
        return in_batches(self._checked_rows(), size, columns, self._values_of)
