"""Where the rows go: a file, which is replaced only once they are all there, or a stream."""

import contextlib
import os
import stat
import zlib
from collections.abc import Iterable, Iterator

from tfops._command.failures import Refusal
from tfops._command.sources import format_of
from tfops._storage.atomic_files import replace_file

_STANDARD_OUTPUT = 1
_STANDARD_NAMES = None, "-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1"
# These may lead to a file that the shell has opened, perhaps to add to it.
_DESCRIPTORS = "/dev/stderr", "/dev/fd/", "/proc/self/fd/"
_GZIP = 16 + zlib.MAX_WBITS


def _status(path: str | int) -> os.stat_result | None:
    with contextlib.suppress(OSError, ValueError):
        return os.stat(path)
    return None


def _compressed(pieces: Iterable[bytes]) -> Iterator[bytes]:
    stream = zlib.compressobj(wbits=_GZIP)
    yield from map(stream.compress, pieces)
    yield stream.flush()


class Destination:
    def __init__(self, path: str | None = None) -> None:
        self._path = None if path in _STANDARD_NAMES else path
        self._name = "standard output" if self._path is None else self._path
        self._status = _status(_STANDARD_OUTPUT if self._path is None else self._path)

    @property
    def is_terminal(self) -> bool:
        return self._path is None and os.isatty(_STANDARD_OUTPUT)

    def check(self, input_path: str) -> None:
        """Finds the plain mistakes before the model is loaded."""
        status, source = self._status, _status(input_path)
        if status and source and stat.S_ISREG(status.st_mode) and os.path.samestat(status, source):
            raise Refusal(f"{self._name} is the input too. Write to another file")
        if status and stat.S_ISDIR(status.st_mode):
            raise Refusal(f"cannot write {self._name}: it is a folder")
        named = format_of(self._name) if "." in os.path.basename(self._name) else None
        if named is not None and named.kind != "jsonl":
            raise Refusal(f"the output is JSON lines, so {self._name} should be named .jsonl")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise Refusal(f"cannot write {self._name}: {error.strerror}") from None

    def _stream(self, descriptor: int, pieces: Iterable[bytes]) -> None:
        """Has no buffer, so a pipe gets each batch at once, and nothing is left to fail at exit."""
        for piece in pieces:
            rest = memoryview(piece)
            with self._writing():
                while rest:
                    rest = rest[os.write(descriptor, rest) :]

    def write(self, pieces: Iterable[bytes]) -> None:
        is_special = self._status is not None and not stat.S_ISREG(self._status.st_mode)
        if self._name.lower().endswith(".gz"):
            pieces = _compressed(pieces)
        if self._path is None:
            self._stream(_STANDARD_OUTPUT, pieces)
        elif is_special or os.path.abspath(self._path).startswith(_DESCRIPTORS):
            with self._writing(), open(self._path, "ab", buffering=0) as file:
                self._stream(file.fileno(), pieces)
        else:
            replace_file(self._path, pieces)
