"""Reads the lines of a vocabulary file as keys and values, and warns of keys that look wrong."""

import itertools
import os
import warnings
from collections.abc import Generator, Iterator
from typing import Annotated, NamedTuple

import numpy as np

from tfops._base.dtype import DType, bool_, string
from tfops._base.files import file_errors
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Input
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native import elements, tables
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import run_kernel

WHOLE_LINE = -2
LINE_NUMBER = -1
_PIECE_BYTES = 1 << 18
# Threads share a large piece better, but its memory costs a small file more than that saves.
_SMALL_PIECES, _LARGE_PIECE_FACTOR = 128, 16
_KEYS_PER_CHECK = 1 << 14


class TextLayout(NamedTuple):
    """Which lines are entries, and what their keys and values are."""

    key_index: int = WHOLE_LINE
    value_index: int = LINE_NUMBER
    vocab_size: int = -1
    delimiter: bytes = b"\t"
    offset: int = 0
    skip_lines: int = 0


def read_pieces(path: bytes, argument: str) -> Generator[bytes, None, None]:
    with file_errors(f"read `{argument}`", path), open(path, "rb", buffering=0) as file:
        for number in itertools.count():
            factor = 1 if number < _SMALL_PIECES else _LARGE_PIECE_FACTOR
            if not (piece := file.read(factor * _PIECE_BYTES)):
                return
            yield piece


def _fault_of(key: bytes) -> str | None:
    """Why no text that a program looks up is likely to equal this key."""
    if b"\0" in key:
        return "holds a NUL, as text in UTF-16 does; save the file as UTF-8"
    try:
        text = key.decode()
    except UnicodeDecodeError:
        return "is not UTF-8; if the file is in Windows-1252 or the like, save it as UTF-8"
    if "\ufeff" in text:
        return "holds a byte-order mark, as where two files were joined; remove it"
    if text.endswith("\r"):
        return "ends in a carriage return, as when line ends are converted twice, to CR CR LF"
    return None


@op(kernel=Native(), shape=lambda call: TensorSpec([None], bool_), gradients=NO_GRADIENT)
def _SuspectBlocks(keys: Input, block: Annotated[int, AtLeast(1)]) -> Tensor:
    """For each `block` keys, whether one has a NUL, a CR or a byte-order mark, or is not UTF-8."""


def _faults(keys: Tensor) -> Iterator[tuple[int, bytes, str]]:
    """The position of each key that has a fault, the key and the fault."""
    are_suspect = array_view(run_kernel(_SuspectBlocks, keys, _KEYS_PER_CHECK))
    for first in (np.flatnonzero(are_suspect) * _KEYS_PER_CHECK).tolist():
        positions = np.arange(first, min(first + _KEYS_PER_CHECK, len(keys)))
        for position, key in enumerate(array_view(elements.take(keys, positions)), first):
            if fault := _fault_of(key):
                yield position, key, fault


def _warn_of_first_fault(keys: Tensor, name: str, skip_lines: int) -> None:
    """Keys are bytes, and TensorFlow takes such files as they are, so they cannot be refused."""
    if keys.dtype is string and (first := next(_faults(keys), None)):
        position, key, fault = first
        line = skip_lines + position + 1
        warnings.warn(f"line {line} of {name!r}: {key[:80]!r} {fault}", stacklevel=1)


def _warning_of_bare_carriage_returns(pieces: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Passes the pieces on. The warning comes first, since it explains any error that follows."""
    start = next(pieces, b"")
    lines = start.rstrip(b"\r\n")
    if b"\n" not in lines and b"\r" in lines:
        warnings.warn(
            f"the lines of {name!r} end in a bare carriage return (CR), so they are read as one "
            "line; save the file with LF or CRLF line ends",
            stacklevel=1,
        )
    yield start
    yield from pieces


def parse(
    pieces: Iterator[bytes], path: bytes, key_dtype: DType, value_dtype: DType, layout: TextLayout
) -> tuple[Tensor, Tensor]:
    """The keys and the values, in the file's order. `pieces` yields the bytes of the file."""
    name = os.fsdecode(path)
    pieces = _warning_of_bare_carriage_returns(pieces, name)
    keys, values = tables.parse_lines(pieces, path, key_dtype, value_dtype, layout)
    tokens = values if layout.key_index == LINE_NUMBER else keys
    _warn_of_first_fault(tokens, name, layout.skip_lines)
    return keys, values
