"""The ops that fill a static table from a text file."""

import contextlib
from typing import Annotated

from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import AtLeast, Bytes, Filename, Int, TableHandle
from tfops._dispatch.registry import op
from tfops._native import tables
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import one_string
from tfops._ops.tables.text_lines import TextLayout, parse, read_pieces

Column = Annotated[int, AtLeast(-2)]
VocabSize = Annotated[int, AtLeast(-1)]


def _initialize(handle: Tensor, filename: Tensor, layout: TextLayout) -> None:
    path, table = one_string("filename", filename), tables.table_of(handle)
    if table.kind != "static":
        raise invalid_argument(f"`table_handle` must be a static table, but is {table!r}")
    with contextlib.closing(read_pieces(path, "filename")) as pieces:
        keys, values = parse(pieces, path, table.key_dtype, table.value_dtype, layout)
    tables.initialize_from_lines(handle, keys, values, path, layout.skip_lines)


@op(stateful=True)
def InitializeTableFromTextFileV2(
    table_handle: TableHandle,
    filename: Filename,
    key_index: Column,
    value_index: Column,
    vocab_size: VocabSize = -1,
    delimiter: Bytes = "\t",
    offset: Int = 0,
) -> None:
    """Fills a static table with one entry per line of a file.

    An index is a column, from 0, or -1 for the line number plus `offset`, or -2 for the whole line.
    `vocab_size` is the number of lines to read, or -1 for all.
    """
    layout = TextLayout(key_index, value_index, vocab_size, delimiter, offset)
    _initialize(table_handle, filename, layout)


@op(stateful=True)
def _InitializeTableFromTextFileSkipping(
    table_handle: TableHandle,
    filename: Filename,
    key_index: Column,
    value_index: Column,
    vocab_size: VocabSize = -1,
    delimiter: Bytes = "\t",
    offset: Int = 0,
    skip_lines: Annotated[int, AtLeast(0)] = 0,
) -> None:
    """As InitializeTableFromTextFileV2, on what follows the first `skip_lines` lines."""
    layout = TextLayout(key_index, value_index, vocab_size, delimiter, offset, skip_lines)
    _initialize(table_handle, filename, layout)
