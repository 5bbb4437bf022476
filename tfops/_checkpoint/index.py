"""The `.index` file of a checkpoint: what each tensor is, and where in the data files it lies.

It is a sorted table of protobuf messages. The empty key has the header. A partitioned tensor's
entry lists its parts, and each part has an entry of its own, under a key that starts with NUL.
"""

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from tfops._base import errors
from tfops._base.dtype import BY_ENUM, DType
from tfops._base.files import open_stored_file
from tfops._base.messages import Field, message_classes
from tfops._base.shape import known_shape
from tfops._base.tensor_spec import TensorSpec
from tfops._checkpoint.boxes import WHOLE_AXIS, Box, box_within, shape_of
from tfops._native.checkpoints import read_sorted_table

COPY_AGAIN = "Copy or download the checkpoint again"

_VERSION = 1
_LITTLE_ENDIAN = 0
_LONGEST_INDEX = 2**30
_MOST_GROWTH = 512  # Snappy saves a factor of 22 at best, and shared starts of keys one of 16.
_MOST_AXES = 64
_MOST_ELEMENTS = 2**56  # Also for the other axes of an empty tensor.

_MESSAGES = message_classes(
    "tensorflow",
    {
        "BundleHeaderProto": [
            Field("num_shards", 1, "int32"),
            Field("endianness", 2, "int32"),
            Field("version", 3, "VersionDef"),
        ],
        "VersionDef": [
            Field("min_consumer", 2, "int32"),
            Field("bad_consumers", 3, "int32", repeated=True),
        ],
        "BundleEntryProto": [
            Field("dtype", 1, "int32"),
            Field("shape", 2, "TensorShapeProto"),
            Field("shard_id", 3, "int32"),
            Field("offset", 4, "int64"),
            Field("size", 5, "int64"),
            Field("crc32c", 6, "fixed32"),
            Field("slices", 7, "TensorSliceProto", repeated=True),
        ],
        "TensorShapeProto": [
            Field("dim", 2, "Dim", repeated=True),
            Field("unknown_rank", 3, "bool"),
        ],
        "Dim": [Field("size", 1, "int64")],
        "TensorSliceProto": [Field("extent", 1, "Extent", repeated=True)],
        "Extent": [Field("start", 1, "int64"), Field("length", 2, "int64", oneof="has_length")],
    },
    __name__,
)


class Entry(NamedTuple):
    key: str
    dtype: DType
    shape: tuple[int, ...]
    shard: int  # The number of the data file.
    offset: int
    size: int
    masked_crc: int
    # Each part's starts and lengths as stored. With parts, the entry has no bytes of its own.
    parts: dict[Box, list[tuple[int, int]]]


def _ordered_integer(number: int) -> bytes:
    """Big-endian, after as many 1 bits as it has bytes; those are flipped if it is negative."""
    size = max(number, ~number).bit_length() // 7 + 1
    marked = number ^ ((1 << size) - 1) << 7 * size
    return marked.to_bytes(size + 1, "big", signed=True)[1:]


def _part_key(key: str, extents: Sequence[tuple[int, int]]) -> str:
    """In TensorFlow's ordered code: zero, the key, the rank, and each start and length."""
    name = key.encode(errors="surrogateescape")
    escaped = re.sub(b"[\0\xff]", lambda found: found[0] + bytes([found[0][0] ^ 0xFF]), name)
    rank = bytes([1, len(extents)]) if extents else b"\0"
    numbers = b"".join(_ordered_integer(number) for extent in extents for number in extent)
    return (b"\0" + escaped + b"\0\1" + rank + numbers).decode(errors="surrogateescape")


class Index(Mapping[str, TensorSpec]):
    """The spec of each tensor, in the order of the keys. An entry is parsed at its first use."""

    def __init__(self, path: str, if_missing: str) -> None:
        self.path = path
        with open_stored_file(path, if_missing) as (file, size):
            if size > _LONGEST_INDEX:
                raise self.damaged(f"it has {size} bytes, and the limit is {_LONGEST_INDEX}")
            content = file.read(size)
        try:
            self._values = read_sorted_table(content, min(_MOST_GROWTH * size, _LONGEST_INDEX))
        except errors.DataLossError as error:
            raise self.damaged(error.message) from None
        self._entries: dict[str, Entry] = {}
        self.shard_count = self._read_header()

    def damaged(self, cause: str) -> errors.DataLossError:
        return errors.DataLossError(None, None, f"cannot read {self.path!r}: {cause}. {COPY_AGAIN}")

    def _unsupported(self, cause: str) -> errors.UnimplementedError:
        return errors.UnimplementedError(None, None, f"cannot read {self.path!r}: {cause}")

    def _parse(self, message_name: str, key: str) -> Any:
        try:
            return _MESSAGES[message_name].FromString(self._values[key])
        except (KeyError, DecodeError):
            subject = f"the entry of {key!r}" if key else "its header"
            raise self.damaged(f"{subject} is missing or malformed") from None

    def _read_header(self) -> int:
        header = self._parse("BundleHeaderProto", "")
        if header.version.min_consumer > _VERSION or _VERSION in header.version.bad_consumers:
            raise self._unsupported("it has a newer format than tfops knows. Upgrade tfops")
        if header.endianness != _LITTLE_ENDIAN:
            raise self._unsupported(
                "it was written on a big-endian machine. Load it with TensorFlow on a "
                "little-endian one, and save it again"
            )
        return int(header.num_shards)

    def _read_entry(self, key: str) -> Entry:
        message = self._parse("BundleEntryProto", key)
        if message.dtype not in BY_ENUM:
            raise self._unsupported(
                f"{key!r} has a dtype that tfops lacks, number {message.dtype}. Upgrade tfops, or "
                "save it in another dtype"
            )
        shape = tuple(dim.size for dim in message.shape.dim)
        if (
            message.shape.unknown_rank
            or len(shape) > _MOST_AXES
            or min(shape, default=0) < 0
            or math.prod(filter(None, shape)) > _MOST_ELEMENTS
        ):
            raise self.damaged(f"{key!r} has an impossible shape")
        parts = {}
        for part in message.slices:
            extents = [
                (each.start, each.length if each.HasField("length") else WHOLE_AXIS)
                for each in part.extent
            ]
            box = box_within(shape, extents)
            if box is None:
                raise self.damaged(f"a part of {key!r} does not fit its shape")
            parts[box] = extents
        is_placed = 0 <= message.shard_id < self.shard_count and message.offset >= 0
        if not parts and not (is_placed and message.size >= 0):
            raise self.damaged(f"{key!r} has an impossible place")
        return Entry(
            key=key,
            dtype=BY_ENUM[message.dtype],
            shape=shape,
            shard=message.shard_id,
            offset=message.offset,
            size=message.size,
            masked_crc=message.crc32c,
            parts=parts,
        )

    def entry(self, key: str) -> Entry:
        if key not in self._entries:
            self._entries[key] = self._read_entry(key)
        return self._entries[key]

    def part(self, whole: Entry, box: Box) -> Entry:
        """The entry that has the bytes of one of `whole.parts`."""
        part = self._read_entry(_part_key(whole.key, whole.parts[box]))
        if part.parts or part.dtype is not whole.dtype or part.shape != shape_of(box):
            raise self.damaged(f"a part of {whole.key!r} has the wrong dtype or shape")
        return part

    @functools.cached_property
    def _keys(self) -> list[str]:
        return list(filter(self.__contains__, self._values))

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and key[:1] not in ("", "\0") and key in self._values

    def __getitem__(self, key: str) -> TensorSpec:
        if key not in self:
            raise KeyError(key)
        entry = self.entry(key)
        return TensorSpec(known_shape(entry.shape), entry.dtype)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)
