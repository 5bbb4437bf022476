"""Opens a table file in the way that suits it: read whole, mapped or streamed."""

import contextlib
import mmap
import os
from collections.abc import Iterator

from tfops._base.files import file_errors
from tfops._storage.atomic_files import regular_file_status
from tfops._storage.safetensors_file import read_content, whole_content
from tfops._storage.stored_table import INDEX_PARTS, StoredTable, read_header
from tfops._storage.streamed_table import STREAMED_KINDS, StreamedTable


@contextlib.contextmanager
def open_table(path: str, *, in_place: bool, verify: bool) -> Iterator[StoredTable]:
    """Another kind of file is not read past its header."""
    with file_errors("read", path):
        regular_file_status(path)
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            header = read_header(file, size)
            if not in_place and header.metadata.get("class") in STREAMED_KINDS:
                yield StreamedTable(file, size, header, repr(path))
                return
            if in_place:
                content = whole_content(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            else:
                content = read_content(file, size, header, unused=INDEX_PARTS)
    yield StoredTable(content, header, repr(path), in_place=in_place, verify=verify)
