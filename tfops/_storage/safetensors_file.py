"""The safetensors container, with a checksum as its last array. See docs/file-format.md.

Layout problems are ValueError here; the caller knows which file they are about.
"""

import functools
import io
import json
import math
import mmap
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import as_dtype
from tfops._values.nesting import MAX_RANK

# The container's names for the dtypes that it has.
CODES = {
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    "bool": "BOOL",
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
}
_NAMES = {code: name for name, code in CODES.items()}
_ALIGNMENT = 64
_CHECKSUM_BYTES = 4
_LENGTH_BYTES = 8
_PIECE_BYTES = 1 << 18
_LONGEST_HEADER = 100_000_000  # The container's own limit.
_MOST_ELEMENTS = 2**50  # Also for the other axes of an empty array.


class Header(NamedTuple):
    metadata: Any
    entries: dict[str, Any]  # Of the arrays.
    size: int  # Where the arrays begin.


class Content(NamedTuple):
    """The bytes of a file."""

    data: NDArray[np.uint8]
    has_right_checksum: Callable[[], bool]


class Place(NamedTuple):
    """Where in a file an array lies."""

    dtype: np.dtype[Any]
    shape: list[int]
    begin: int


def encode_header(
    metadata: Mapping[str, str],
    arrays: Mapping[str, tuple[str, Sequence[int]]],
    least_size: int = 0,
) -> bytes:
    """All that comes before the arrays, which are given in order by dtype name and shape."""
    header: dict[str, Any] = {"__metadata__": metadata}
    end = 0
    for name, (dtype, shape) in {**arrays, "checksum": ("uint8", [_CHECKSUM_BYTES])}.items():
        size = math.prod(shape) * as_dtype(dtype)._array_dtype.itemsize
        offsets = [end, end := end + size]
        header[name] = {"dtype": CODES[dtype], "shape": shape, "data_offsets": offsets}
    text = json.dumps(header, separators=(",", ":")).encode().ljust(least_size - _LENGTH_BYTES)
    text += b" " * (-(_LENGTH_BYTES + len(text)) % _ALIGNMENT)
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def encode(metadata: Mapping[str, str], arrays: Mapping[str, NDArray[Any]]) -> Iterator[Any]:
    """Yields the file in pieces, with every array aligned.

    There can be no gaps, so the arrays whose sizes are multiples of more come first. Each then
    starts at a multiple of its elements' size, and one made of cache lines on a cache line.
    """
    order = sorted(arrays, key=lambda name: -math.gcd(arrays[name].nbytes, _ALIGNMENT))
    layout = {name: (arrays[name].dtype.name, arrays[name].shape) for name in order}
    pieces: list[Any] = [encode_header(metadata, layout)]
    pieces += [arrays[name].reshape(-1).view(np.uint8).data for name in order]
    checksum = 0
    for piece in pieces:
        checksum = zlib.crc32(piece, checksum)
        yield piece
    yield checksum.to_bytes(_CHECKSUM_BYTES, "little")


def read_header(file: IO[bytes], file_size: int) -> Header:
    length = int.from_bytes(file.read(_LENGTH_BYTES), "little")
    if length > min(_LONGEST_HEADER, file_size - _LENGTH_BYTES):
        raise ValueError("it is cut short, or is not a safetensors file")
    entries = json.loads(file.read(length))
    if not isinstance(entries, dict):
        raise ValueError("it is not a safetensors file")
    return Header(entries.pop("__metadata__", None), entries, _LENGTH_BYTES + length)


def _ends_in_checksum(data: NDArray[np.uint8]) -> bool:
    stored = int.from_bytes(data[-_CHECKSUM_BYTES:].data, "little")
    return zlib.crc32(data[:-_CHECKSUM_BYTES].data) == stored


def checksum_of(file: IO[bytes], size: int) -> bytes:
    """Reads the first `size` bytes of a file, and leaves it just after them."""
    checksum = 0
    file.seek(0)
    for begin in range(0, size, _PIECE_BYTES):
        checksum = zlib.crc32(file.read(min(_PIECE_BYTES, size - begin)), checksum)
    return checksum.to_bytes(_CHECKSUM_BYTES, "little")


def is_sound(file: IO[bytes], file_size: int) -> bool:
    return checksum_of(file, file_size - _CHECKSUM_BYTES) == file.read(_CHECKSUM_BYTES)


def whole_content(buffer: bytes | mmap.mmap) -> Content:
    data = np.frombuffer(buffer, np.uint8)
    return Content(data, functools.partial(_ends_in_checksum, data))


def read_content(
    file: io.BufferedReader, file_size: int, header: Header, unused: Iterable[str]
) -> Content:
    """The arrays in `unused` only pass through the checksum, so that their pages cost nothing."""
    places = [header.entries[name]["data_offsets"] for name in unused if name in header.entries]
    spans = [range(header.size + begin, header.size + end) for begin, end in places]
    data, scratch = np.zeros(file_size, np.uint8), np.empty(_PIECE_BYTES, np.uint8)
    checksum, checked_size = 0, file_size - _CHECKSUM_BYTES
    file.seek(0)
    for begin in range(0, checked_size, _PIECE_BYTES):
        end = min(begin + _PIECE_BYTES, checked_size)
        is_unused = any(begin in span and end in span for span in spans)
        piece = scratch[: end - begin] if is_unused else data[begin:end]
        file.readinto(piece.data)
        checksum = zlib.crc32(piece.data, checksum)
    is_right = file.read(_CHECKSUM_BYTES) == checksum.to_bytes(_CHECKSUM_BYTES, "little")
    return Content(data, lambda: is_right)


def check_shape(name: str, shape: Any) -> None:
    plain = len(shape) <= MAX_RANK and all(type(each) is int and each >= 0 for each in shape)
    if not plain or math.prod(filter(None, shape)) > _MOST_ELEMENTS:
        raise ValueError(f"{name!r} has an impossible shape")


def locate_arrays(header: Header, file_size: int) -> dict[str, Place]:
    """The arrays must cover the rest of the file exactly."""
    places, end, size = {}, 0, file_size - header.size
    for name, entry in sorted(header.entries.items(), key=lambda item: item[1]["data_offsets"]):
        dtype, shape = as_dtype(_NAMES[entry["dtype"]])._array_dtype, entry["shape"]
        check_shape(name, shape)
        begin, end = end, end + math.prod(shape) * dtype.itemsize
        if entry["data_offsets"] != [begin, end] or end > size:
            raise ValueError(f"the array {name!r} is cut short or out of place")
        places[name] = Place(dtype, shape, header.size + begin)
    if end != size:
        raise ValueError(f"it has {size - end} bytes after its last array")
    return places


def read_arrays(content: Content, header: Header) -> dict[str, NDArray[Any]]:
    """Views of `content`. No element is read."""
    arrays = {}
    for name, (dtype, shape, begin) in locate_arrays(header, len(content.data)).items():
        end = begin + math.prod(shape) * dtype.itemsize
        arrays[name] = content.data[begin:end].view(dtype).reshape(shape)
    return arrays
