"""Reads JSON lines: one object a line."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any

from tfops._command.batches import Batch, Column, place_of
from tfops._command.failures import Refusal, listed, shown
from tfops._command.text_files import TextFile, advice_on_encoding, in_batches


def _advice(line: str) -> str:
    command = "jq -c '.[]'" if line.lstrip().startswith("[") else "jq -c ."
    return advice_on_encoding(line) or f". Each line must be one object, as `{command}` writes them"


def _objects(lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    decode, row = json.JSONDecoder().raw_decode, 0
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text:
            continue
        row += 1
        try:
            found, end = decode(text)
            if type(found) is dict and end == len(text):
                yield number, found
                continue
            cause = "is not an object" if end == len(text) else f"goes on with {shown(text[end:])}"
        except json.JSONDecodeError as error:
            column = error.pos + len(line) - len(line.lstrip()) + 1
            cause = f"is not JSON: {error.msg.removesuffix(' at')} at character {column}"
        except (RecursionError, ValueError):
            cause = "has a number that is too long, or lists that nest too deep"
        raise Refusal(f"{place_of(row, number)} {cause}{_advice(line)}")


def _values_of(rows: Sequence[dict[str, Any]], column: Column) -> list[Any]:
    name = column.name
    return [row.get(name) for row in rows]


class JsonReader:
    def __init__(self, file: TextFile) -> None:
        self.estimate_rows = file.estimate_rows
        rows = _objects(file.lines())
        first = list(itertools.islice(rows, 1))
        self._rows = itertools.chain(first, rows)
        self.names = list(first[0][1]) if first else None

    def why_absent(self, name: str) -> str:
        return f"row 1 has no column {name}. It has {listed(self.names or ())}"

    def batches(self, columns: Sequence[Column], size: int) -> Iterator[Batch]:
        return in_batches(self._rows, size, columns, _values_of)
