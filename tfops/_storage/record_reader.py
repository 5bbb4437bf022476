"""Streams TFRecord files as batches of strings."""

import functools
import os
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from tfops._base import errors
from tfops._base.checks import checked_integer
from tfops._base.dtype import string
from tfops._base.files import file_errors, refuse_lfs_pointer
from tfops._native.records import RecordSplitter, starts_with_record
from tfops._native.tensor import Tensor
from tfops._storage.atomic_files import Path
from tfops._storage.record_writer import compression_name, window_bits

_PIECE_BYTES = 256 << 10  # It stays in the cache until it is copied.
_COMPRESSED_PIECE_BYTES = 32 << 10  # zlib copies what is left of it at the end of each stream.


def _data_loss(message: str) -> errors.OpError:
    return errors.from_code(errors.DATA_LOSS, message)


def _decompressed(pieces: Iterable[bytes], compression: str) -> Iterator[bytes]:
    """Reads streams that follow each other, as those of files joined with `cat` do."""
    stream = None
    for piece in pieces:
        is_drained = False
        while piece or not is_drained:
            stream = stream or zlib.decompressobj(window_bits(compression))
            try:
                output = stream.decompress(piece, _PIECE_BYTES)
            except zlib.error as error:
                raise _data_loss(f"its {compression} stream is damaged ({error})") from None
            yield output
            is_drained = stream.eof or len(output) < _PIECE_BYTES
            piece = stream.unused_data if stream.eof else stream.unconsumed_tail
            if stream.eof:
                stream = None
    if stream is not None:
        raise _data_loss(f"its {compression} stream is cut short")


def apparent_compression(head: bytes) -> str | None:
    """What a file's first bytes suggest: "", "GZIP", "ZLIB", or None if they fit none of those."""
    if starts_with_record(head):
        return ""
    if head.startswith(b"\x1f\x8b"):
        return "GZIP"
    is_zlib = head[:1] == b"\x78" and int.from_bytes(head[:2], "big") % 31 == 0
    return "ZLIB" if is_zlib else None


def _advice(head: bytes, compression: str) -> str:
    """For a file that could not be read with `compression`."""
    found = apparent_compression(head)
    if found is None:
        return "; the file does not start as a TFRecord file does" if len(head) >= 12 else ""
    if found == compression:
        return ""
    state = "looks compressed" if found else "is not compressed"
    return f"; the file {state}, so pass compression_type={found!r}"


def _full_batches(
    path: str | bytes, compression: str, splitter: RecordSplitter, batch_size: int
) -> Iterator[Tensor]:
    """The records after the last full batch stay in the splitter."""
    with file_errors("read", path), open(path, "rb") as file:
        head = file.peek()
        size = _COMPRESSED_PIECE_BYTES if compression else _PIECE_BYTES
        pieces = iter(functools.partial(file.read1, size), b"")
        try:
            for piece in _decompressed(pieces, compression) if compression else pieces:
                used = 0
                while used < len(piece):
                    used = splitter.feed(piece, used)
                    if len(splitter) == batch_size:
                        yield splitter.take()
            splitter.end_file()
        except errors.OpError as error:
            refuse_lfs_pointer(os.fsdecode(path), head)
            message = f"cannot read {os.fsdecode(path)!r}: {error.message}"
            raise errors.from_code(error.error_code, message + _advice(head, compression)) from None


def _batches(paths: list[str | bytes], compression: str, batch_size: int) -> Iterator[Tensor]:
    splitter = RecordSplitter(batch_size)
    try:
        for path in paths:
            yield from _full_batches(path, compression, splitter, batch_size)
    except errors.OpError:
        if len(splitter):
            yield splitter.take()
        raise
    if len(splitter):
        yield splitter.take()


def _listed(paths: Any) -> list[str | bytes]:
    def as_paths(value: Any) -> Any:
        is_text = isinstance(value, Tensor) and value.dtype is string
        return value.numpy() if is_text else value

    paths = as_paths(paths)
    try:
        several = [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
        return [os.fspath(as_paths(each)) for each in several]
    except TypeError as error:
        raise TypeError(f"read_tfrecords: `paths` must be a path or several: {error}") from None


def read_tfrecords(
    paths: Path | Iterable[Path] | Tensor, batch_size: int = 1024, compression_type: str | None = ""
) -> Iterator[Tensor]:
    """Yields the records of the files in order, as string vectors of `batch_size`.

    A batch may span files, and the last may be shorter. `compression_type` is "", "GZIP" or "ZLIB".
    Only one batch is in memory at a time. Every CRC is checked: a file that is cut short or damaged
    raises DataLossError, after the records before the damage have been yielded.

        for records in read_tfrecords(["day0.tfrecord", "day1.tfrecord"]):
            columns = parse_example(records, features)
    """
    batch_size = checked_integer("read_tfrecords", "batch_size", batch_size, 1, 2**63 - 1)
    compression = compression_name("read_tfrecords", compression_type)
    return _batches(_listed(paths), compression, batch_size)
