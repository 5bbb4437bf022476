"""Fills a repeated numeric field from an array.

`extend` makes a Python object of every element. Parsing the field's wire format does not.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

_SHORTEST_WORTH_PARSING = 256
_CHUNK = 1 << 16  # Entries encoded at a time, so that the temporaries stay in the cache.
_LENGTH_DELIMITED = 2


def _varints(integers: NDArray[Any]) -> bytes:
    """Varints may have leading zeros, so all are given the length of the longest."""
    if integers.dtype.kind == "i":
        unsigned = f"u{integers.itemsize}" if integers.min() >= 0 else "u8"
        integers = integers.astype(unsigned)
    length = max(1, -(-int(integers.max()).bit_length() // 7))
    groups = np.empty((integers.size, length), np.uint8)
    for index in range(length):
        groups[:, index] = integers >> 7 * index | (0x80 if index < length - 1 else 0)
    return groups.tobytes()


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def extend_field(tensor: TensorProto, field: str, entries: NDArray[Any]) -> None:
    """`entries` is a vector of integers in the field's range, or of the field's own float type."""
    if entries.size < _SHORTEST_WORTH_PARSING:
        getattr(tensor, field).extend(entries.tolist())
        return
    tag = _varint(tensor.DESCRIPTOR.fields_by_name[field].number << 3 | _LENGTH_DELIMITED)
    for start in range(0, entries.size, _CHUNK):
        chunk = entries[start : start + _CHUNK]
        payload = chunk.tobytes() if chunk.dtype.kind == "f" else _varints(chunk)
        tensor.MergeFromString(tag + _varint(len(payload)) + payload)
