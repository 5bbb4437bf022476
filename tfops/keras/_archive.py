"""The members of a .keras file, which is a zip, or of the folder that Keras writes in its place.

What is wrong with the bytes is a ValueError here; the caller knows which file they are from.
"""

import contextlib
import io
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from tfops._base.errors import ResourceExhaustedError

LARGEST_TEXT = 2**28  # A config or a vocabulary, in bytes.
LARGEST_PACKED = 2**31  # Weights that were compressed, which Keras never does.
_PIECE = 2**20
_NAME_LENGTHS = struct.Struct("<26xHH")  # In a member's local header.
_HDF5_START, _GIT_LFS_START = b"\x89HDF", b"version https://git-lfs"


class _Window(io.RawIOBase):
    """A part of a file. zipfile's own reader starts again at each seek back, before Python 3.12."""

    def __init__(self, file: IO[bytes], start: int, size: int) -> None:
        self._file, self._start, self._size, self._position = file, start, size, 0

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        wanted = memoryview(buffer)[: max(self._size - self._position, 0)]
        count = os.preadv(self._file.fileno(), [wanted], self._start + self._position)
        self._position += count
        return count


class Archive:
    """`sizes` has each member by its path, with "/" even where Windows wrote it."""

    def __init__(self, label: str, sizes: dict[str, int]) -> None:
        self.label, self.sizes = label, sizes

    def _open(self, member: str) -> IO[bytes]:
        raise NotImplementedError

    def _open_for_seeking(self, member: str) -> Any:
        return self._open(member)

    def _check(self, member: str, limit: float) -> None:
        if member not in self.sizes:
            raise ValueError(f"it has no {member}")
        if self.sizes[member] > limit:
            size = f"{self.sizes[member]:,} bytes, over the limit of {limit:,}"
            raise ResourceExhaustedError(None, None, f"{member} in {self.label} has {size}")

    def read(self, member: str, limit: int = LARGEST_TEXT) -> bytes:
        self._check(member, limit)
        with self._open(member) as file:
            return file.read(self.sizes[member] + 1)

    def open(self, member: str) -> Any:
        """For a member that may be too large to read whole."""
        self._check(member, float("inf"))
        return self._open_for_seeking(member)


class _Folder(Archive):
    def __init__(self, label: str, root: Path) -> None:
        paths = [*root.glob("*"), *root.glob("assets/**/*")]
        files = {path.relative_to(root).as_posix(): path for path in paths if path.is_file()}
        super().__init__(label, {name: path.stat().st_size for name, path in files.items()})
        self._root = root

    def _open(self, member: str) -> IO[bytes]:
        return open(self._root / member, "rb")


class _Zip(Archive):
    def __init__(self, label: str, file: IO[bytes]) -> None:
        start = file.read(len(_GIT_LFS_START))
        if start.startswith(_HDF5_START):
            raise ValueError("it is in Keras's older HDF5 format; load it there and save it again")
        if start == _GIT_LFS_START:
            raise ValueError("it is a Git LFS pointer; run `git lfs pull`")
        if not zipfile.is_zipfile(file):
            raise ValueError("it is cut short" if start[:2] == b"PK" else "it is not a zip archive")
        self._file, self._zip = file, zipfile.ZipFile(file)
        self._members = {each.filename.replace("\\", "/"): each for each in self._zip.infolist()}
        super().__init__(label, {name: each.file_size for name, each in self._members.items()})

    def _open(self, member: str) -> IO[bytes]:
        info = self._members[member]
        if info.flag_bits & 1:
            raise ValueError(f"{member} is encrypted")
        # zipfile unpacks the other methods with no bound on the memory.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{member} is compressed by a method other than Deflate")
        if not 0 <= info.header_offset < self._zip.start_dir:
            raise ValueError(f"{member} lies outside the file")
        return self._zip.open(info)

    def _open_for_seeking(self, member: str) -> Any:
        info = self._members[member]
        if info.compress_type != zipfile.ZIP_STORED:
            return io.BytesIO(self.read(member, LARGEST_PACKED))
        with self._open(member) as file:
            while file.read(_PIECE):  # For the checksum.
                pass
        header = os.pread(self._file.fileno(), _NAME_LENGTHS.size, info.header_offset)
        start = info.header_offset + len(header) + sum(_NAME_LENGTHS.unpack(header))
        return _Window(self._file, start, min(info.file_size, info.compress_size))


@contextlib.contextmanager
def open_archive(path: str) -> Iterator[Archive]:
    if os.path.isdir(path):
        yield _Folder(repr(path), Path(path))
        return
    if os.path.exists(path) and not os.path.isfile(path):  # Opening a pipe could wait for ever.
        raise ValueError("it is not a regular file")
    with open(path, "rb") as file:
        try:
            yield _Zip(repr(path), file)
        except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
            raise ValueError(str(error) or "it is cut short") from error
