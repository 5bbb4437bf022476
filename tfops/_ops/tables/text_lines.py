"""Reads the lines of a vocabulary file as keys and values, and warns of keys that look wrong."""

import itertools
import os
import warnings
from collections.abc import Generator, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, string
from tfops._base.files import file_errors
from tfops._native import elements, tables
from tfops._native.tensor import Tensor

WHOLE_LINE = -2
LINE_NUMBER = -1
_PIECE_BYTES = 1 << 18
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
        while piece := file.read(_PIECE_BYTES):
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


def _may_have_fault(joined: bytes, starts: NDArray[np.int64]) -> bool:
    """Checks many keys at once, as they lie end to end."""
    if b"\0" in joined or b"\r" in joined:
        return True
    if joined.isascii():
        return False
    try:
        text = joined.decode()
    except UnicodeDecodeError:
        return True
    first_bytes = np.frombuffer(joined, np.uint8).take(starts, mode="clip")
    splits_a_character = (first_bytes & 0xC0 == 0x80).any()
    return bool(splits_a_character) or "\ufeff" in text


def _faults(keys: Tensor) -> Iterator[tuple[int, bytes, str]]:
    """The position of each key that has a fault, the key and the fault."""
    offsets, data = elements.split_strings(keys)
    for first in range(0, len(keys), _KEYS_PER_CHECK):
        bounds = offsets[first : first + _KEYS_PER_CHECK + 1]
        joined, bounds = data[bounds[0] : bounds[-1]].tobytes(), bounds - bounds[0]
        if not _may_have_fault(joined, bounds[:-1]):
            continue
        for position, (begin, end) in enumerate(itertools.pairwise(bounds.tolist()), first):
            if fault := _fault_of(joined[begin:end]):
                yield position, joined[begin:end], fault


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
