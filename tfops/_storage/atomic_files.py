"""Replaces a file so that readers see all of the old one, or all of the new."""

import contextlib
import errno
import os
import stat
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeAlias

from tfops._base import errors
from tfops._base.files import file_errors

Path: TypeAlias = str | bytes | os.PathLike[Any]


def regular_file_status(path: str) -> os.stat_result:
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise errors.FailedPreconditionError(None, None, f"{path!r} is not a regular file")
    return status


def _copy_access(status: os.stat_result, descriptor: int) -> None:
    """The group and the owner go apart, since many may give the one but only root the other."""
    with contextlib.suppress(OSError):
        os.fchown(descriptor, -1, status.st_gid)
    with contextlib.suppress(OSError):
        os.fchown(descriptor, status.st_uid, -1)
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def replace_file(path: Path, pieces: Iterable[Any]) -> None:
    with replacing(path) as file:
        file.writelines(pieces)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Gives an empty file, which takes the place of `path` if the block succeeds.

    Readers see the old file or the new one, whatever happens. A link keeps pointing at it.
    """
    with file_errors("write", os.fspath(path)):
        if not os.path.basename(os.fsdecode(path)):
            raise errors.invalid_argument(f"cannot write {path!r}: it names a folder")
        target = os.path.realpath(os.fsdecode(path))
        folder = os.path.dirname(target)
        replaced = regular_file_status(target) if os.path.exists(target) else None
        draft = os.path.join(folder, f".tfops-{os.urandom(8).hex()}.tmp")
        try:
            with open(draft, "x+b") as file:
                if replaced is not None:
                    _copy_access(replaced, file.fileno())
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
    with file_errors("sync the folder of the newly written", os.fspath(path)):
        _sync_folder(folder)


def _sync_folder(folder: str) -> None:
    """Some file systems cannot sync a folder, and one may be writable but not readable."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EACCES):
            raise
