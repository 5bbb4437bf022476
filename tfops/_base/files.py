"""Opens files with care, and turns the failures of file operations into op errors."""

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator

from tfops._base import errors

_CODE_OF_ERRNO = {
    errno.ENOENT: errors.NOT_FOUND,
    errno.EACCES: errors.PERMISSION_DENIED,
    errno.EPERM: errors.PERMISSION_DENIED,
    errno.EROFS: errors.PERMISSION_DENIED,
    errno.EISDIR: errors.FAILED_PRECONDITION,
    errno.ENOTDIR: errors.FAILED_PRECONDITION,
    errno.ENAMETOOLONG: errors.INVALID_ARGUMENT,
    errno.EDQUOT: errors.RESOURCE_EXHAUSTED,
    errno.EFBIG: errors.RESOURCE_EXHAUSTED,
    errno.EMFILE: errors.RESOURCE_EXHAUSTED,
    errno.ENOMEM: errors.RESOURCE_EXHAUSTED,
    errno.ENOSPC: errors.RESOURCE_EXHAUSTED,
}
_LFS_STARTS = (b"version https://git-lfs.github.com/spec/", b"version https://hawser.github.com/")
_LONGEST_LFS_POINTER = 1024


@contextlib.contextmanager
def file_errors(action: str, path: str | bytes) -> Iterator[None]:
    name = os.fsdecode(path)
    if not name or "\0" in name:
        raise errors.invalid_argument(f"cannot {action} {name!r}: it is not a file name")
    try:
        yield
    except OSError as error:
        if error.errno is None:  # From a signal handler, say.
            raise
        code = _CODE_OF_ERRNO.get(error.errno, errors.UNKNOWN)
        raise errors.from_code(code, f"cannot {action} {name!r}: {error.strerror}") from None


def _check_regular(status: os.stat_result, path: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, a socket or a device"
        message = f"cannot read {path!r}: it is {kind}. Put a regular file in its place"
        raise errors.FailedPreconditionError(None, None, message)


def refuse_lfs_pointer(path: str, start: bytes) -> None:
    """`start` is all of the file, or more than its first 1,024 bytes."""
    is_short = len(start) <= _LONGEST_LFS_POINTER
    if is_short and start.startswith(_LFS_STARTS) and b"\noid " in start:
        message = (
            f"{path!r} is a Git LFS pointer, not the file that it stands for. "
            "Run `git lfs install` and `git lfs pull` in its repository"
        )
        raise errors.DataLossError(None, None, message)


@contextlib.contextmanager
def open_stored_file(path: str, if_missing: str = "") -> Iterator[tuple[io.BufferedReader, int]]:
    """Gives a regular file, open for reading, and its size. Refuses a Git LFS pointer.

    Failures, also of reads in the block, are op errors. `if_missing` says what to do then.
    """

    def open_at_once(name: str, flags: int) -> int:
        # A pipe may have taken the file's place since the first look, and would wait for a writer.
        return os.open(name, flags | os.O_NONBLOCK | os.O_NOCTTY)

    with file_errors("read", path):
        try:
            _check_regular(os.stat(path), path)  # Merely opening a device can do something.
        except (FileNotFoundError, NotADirectoryError):
            message = f"there is no file {path!r}. {if_missing}".removesuffix(". ")
            raise errors.NotFoundError(None, None, message) from None
        with open(path, "rb", opener=open_at_once) as file:
            status = os.fstat(file.fileno())
            _check_regular(status, path)
            if status.st_size <= _LONGEST_LFS_POINTER:
                refuse_lfs_pointer(path, os.pread(file.fileno(), _LONGEST_LFS_POINTER, 0))
            yield file, status.st_size
