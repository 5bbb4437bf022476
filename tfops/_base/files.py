"""Turns the failures of file operations into op errors."""

import contextlib
import errno
import os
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
