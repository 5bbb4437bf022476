"""The op that fills a static table from a text file."""

import contextlib
import os
import warnings
from collections.abc import Generator
from typing import Annotated

from tfops._base.dtype import string
from tfops._base.errors import invalid_argument
from tfops._base.files import file_errors
from tfops._dispatch.arguments import AtLeast, Bytes, Filename, Int, TableHandle
from tfops._dispatch.registry import op
from tfops._native import tables

Column = Annotated[int, AtLeast(-2)]
_PIECE_BYTES = 1 << 18


def _warn_of_bare_carriage_returns(start: bytes, path: bytes) -> None:
    """TensorFlow takes such a file as one line, so it cannot be refused, or split."""
    lines = start.rstrip(b"\r\n")
    if b"\n" not in lines and b"\r" in lines:
        warnings.warn(
            f"the lines of {os.fsdecode(path)!r} end in a bare carriage return (CR), so they are "
            "read as one line; save the file with LF or CRLF line ends",
            stacklevel=1,
        )


def _read_pieces(path: bytes) -> Generator[bytes, None, None]:
    with file_errors("read `filename`", path), open(path, "rb", buffering=0) as file:
        piece = file.read(_PIECE_BYTES)
        _warn_of_bare_carriage_returns(piece, path)
        while piece:
            yield piece
            piece = file.read(_PIECE_BYTES)


@op(stateful=True)
def InitializeTableFromTextFileV2(
    table_handle: TableHandle,
    filename: Filename,
    key_index: Column,
    value_index: Column,
    vocab_size: Annotated[int, AtLeast(-1)] = -1,
    delimiter: Bytes = "\t",
    offset: Int = 0,
) -> None:
    """Fills a static table with one entry per line of a file.

    An index is a column, from 0, or -1 for the line number plus `offset`, or -2 for the whole line.
    `vocab_size` is the number of lines to read, or -1 for all.
    """
    if filename.dtype is not string or filename.ndim != 0:
        raise invalid_argument(
            f"`filename` must be one string, but is {filename.dtype.name} of shape {filename.shape}"
        )
    path = filename.numpy()
    with contextlib.closing(_read_pieces(path)) as pieces:
        tables.initialize_from_text(
            table_handle, pieces, path, key_index, value_index, vocab_size, delimiter, offset
        )
