"""Reading and atomically replacing table files."""

import contextlib
import mmap
import os
import stat
from collections.abc import Iterable
from typing import Any, TypeAlias

from tfops._base import errors
from tfops._base.files import file_errors
from tfops._storage.stored_table import StoredTable, read_header

Path: TypeAlias = "str | bytes | os.PathLike[Any]"


def _regular_file_status(path: str) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise errors.FailedPreconditionError(None, None, f"{path!r} is not a regular file")
    return status


def replace_file(path: Path, pieces: Iterable[Any]) -> None:
    """Readers see the old file or the new one, whatever happens. A link keeps pointing at it."""
    with file_errors("write", os.fspath(path)):
        if not os.path.basename(os.fsdecode(path)):
            raise errors.invalid_argument(f"cannot write {path!r}: it names a folder")
        target = os.path.realpath(os.fsdecode(path))
        folder = os.path.dirname(target)
        mode = _regular_file_status(target).st_mode if os.path.exists(target) else None
        draft = os.path.join(folder, f".tfops-{os.urandom(8).hex()}.tmp")
        try:
            with open(draft, "xb") as file:
                if mode is not None:
                    os.chmod(draft, stat.S_IMODE(mode))
                file.writelines(pieces)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
        sync_folder(folder)


def sync_folder(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def read_file(path: str, *, in_place: bool, verify: bool) -> StoredTable:
    """Reads a table file, or maps it. Another kind of file is not read past its header."""
    with file_errors("read", path):
        _regular_file_status(path)
        with open(path, "rb") as file:
            header = read_header(file, os.fstat(file.fileno()).st_size)
            file.seek(0)
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if in_place else file.read()
    return StoredTable(data, header, repr(path), in_place=in_place, verify=verify)
