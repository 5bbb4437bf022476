"""Writes TFRecord files."""

import dataclasses
import io
import os
import reprlib
import threading
import zlib
from typing import Any

from tfops._base import errors
from tfops._base.files import file_errors
from tfops._native.records import framed
from tfops._storage.atomic_files import Path

_COMPRESSIONS = ("", "ZLIB", "GZIP")  # TensorFlow 1 names them by these positions.
_BUFFER_BYTES = 256 << 10


def compression_name(owner: str, compression: Any) -> str:
    if isinstance(compression, TFRecordOptions):
        compression = compression.compression_type
    for number, name in enumerate(_COMPRESSIONS):
        if (compression or "") in (name, number):
            return name
    raise ValueError(
        f"{owner}: `compression_type` must be '', 'GZIP' or 'ZLIB', but is {compression!r}"
    )


def window_bits(compression: str, bits: int = zlib.MAX_WBITS) -> int:
    """zlib is told of a gzip header by 16 more bits. The caller may have added them."""
    return (bits - 16 if bits > 16 else bits) + (16 if compression == "GZIP" else 0)


@dataclasses.dataclass(eq=False)
class TFRecordOptions:
    """How a file is compressed: not at all, as "GZIP" or as "ZLIB".

    The arguments from `window_bits` on are zlib's. `flush_mode` and the buffer sizes are ignored.
    """

    compression_type: Any = None
    flush_mode: int | None = None
    input_buffer_size: int | None = None
    output_buffer_size: int | None = None
    window_bits: int | None = None
    compression_level: int | None = None
    compression_method: int | None = None
    mem_level: int | None = None
    compression_strategy: int | None = None

    def __post_init__(self) -> None:
        self.get_compression_type_string(self)

    @classmethod
    def get_compression_type_string(cls, options: Any) -> str:
        """Returns "", "GZIP" or "ZLIB", given that, None or a TFRecordOptions."""
        return compression_name("TFRecordOptions", options)


def _compressor(options: TFRecordOptions) -> Any:
    compression = compression_name("TFRecordWriter", options)
    if not compression:
        return None
    bits = zlib.MAX_WBITS if options.window_bits is None else options.window_bits
    settings = {
        "level": options.compression_level,
        "method": options.compression_method,
        "wbits": window_bits(compression, max(bits, 1)),  # A negative one would drop the header.
        "memLevel": options.mem_level,
        "strategy": options.compression_strategy,
    }
    given: dict[str, Any] = {name: each for name, each in settings.items() if each is not None}
    try:
        return zlib.compressobj(**given)
    except (ValueError, OverflowError):
        raise ValueError(f"TFRecordWriter: zlib does not take {options}") from None


class TFRecordWriter:
    """Writes records to a new file. `options` is a TFRecordOptions or a compression type.

        with TFRecordWriter("day0.tfrecord", "GZIP") as writer:
            writer.write(example.SerializeToString())

    Threads may share a writer. A compressed file is whole only once the writer is closed.
    """

    _file: io.BufferedWriter | None = None

    def __init__(self, path: Path, options: TFRecordOptions | str | None = None) -> None:
        if not isinstance(options, TFRecordOptions):
            options = TFRecordOptions(compression_name("TFRecordWriter", options))
        self._path, self._compressor = os.fspath(path), _compressor(options)
        self._lock = threading.RLock()
        with file_errors("write", self._path):
            self._file = open(self._path, "wb", _BUFFER_BYTES)  # type: ignore[assignment]  # noqa: SIM115

    def _open_file(self) -> io.BufferedWriter:
        if self._file is None:
            message = f"cannot write {os.fsdecode(self._path)!r}: the TFRecordWriter is closed"
            raise errors.from_code(errors.FAILED_PRECONDITION, message)
        return self._file

    def write(self, record: bytes | str) -> None:
        """Appends one record. A `str` is written as UTF-8."""
        if not isinstance(record, bytes | str | bytearray | memoryview):
            raise TypeError(
                f"TFRecordWriter.write: `record` must be bytes, but is {reprlib.repr(record)}"
            )
        data = framed(record.encode() if isinstance(record, str) else record)
        with self._lock:
            file = self._open_file()
            try:
                file.write(self._compressor.compress(data) if self._compressor else data)
            except OSError:
                with file_errors("write", self._path):  # Entering it costs more than a write.
                    raise

    def flush(self) -> None:
        """Hands the records so far to the system, so that a reader sees them."""
        with self._lock, file_errors("write", self._path):
            file = self._open_file()
            if self._compressor:
                file.write(self._compressor.flush(zlib.Z_SYNC_FLUSH))
            file.flush()

    def close(self) -> None:
        """Ends the file. Closing it again does nothing."""
        with self._lock:
            file, self._file = self._file, None
            if file is not None:
                with file_errors("write", self._path), file:
                    file.write(self._compressor.flush() if self._compressor else b"")

    def __enter__(self) -> "TFRecordWriter":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __del__(self) -> None:
        if self._file is not None:
            self.close()
