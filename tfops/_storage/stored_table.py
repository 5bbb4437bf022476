"""What a table stores, and how that becomes a container's arrays. See docs/file-format.md."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops._base import errors
from tfops._base.dtype import as_dtype, string, uint8
from tfops._native import elements, table_images, tables
from tfops._native.readers import from_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops import ops
from tfops._storage import safetensors_file

FORMAT = "tfops.table"
# The newest that is read. A table is written in the oldest version that can hold it.
VERSION = 2
# Names the index's layout and hash. A file with another is opened by rebuilding the index.
INDEX_VERSION = 1
INDEX_PARTS = ("index.buckets", "index.long_keys", "index.values")


def _to_arrays(name: str, tensor: Tensor) -> dict[str, NDArray[Any]]:
    if tensor.dtype is string:
        offsets, data = elements.split_strings(tensor)
        return {f"{name}.offsets": offsets, f"{name}.bytes": data}
    array = array_view(tensor)
    if array.dtype.name not in safetensors_file.CODES:
        array = array.reshape(-1).view(np.uint8).reshape(*array.shape, array.itemsize)
    return {name: array}


def metadata_of(
    kind: str, settings: dict[str, Any], tensors: Mapping[str, tuple[str, list[Any]]], version: int
) -> dict[str, str]:
    """`tensors` has the dtype name and the shape of each."""
    return {
        "format": FORMAT,
        "version": str(version),
        "class": kind,
        "settings": json.dumps(settings),
        "tensors": json.dumps(tensors),
    }


def encode(
    kind: str,
    settings: dict[str, Any],
    tensors: dict[str, Tensor],
    indexed: Tensor | None,
    version: int = 1,
) -> Iterator[Any]:
    """Yields a table file in pieces. `indexed` is a static table whose index is to be stored."""
    specs = {name: (each.dtype.name, each.shape.as_list()) for name, each in tensors.items()}
    metadata = metadata_of(kind, settings, specs, version)
    arrays: dict[str, NDArray[Any]] = {}
    if indexed is not None:
        secret, parts = table_images.static_image(indexed)
        metadata["index"] = json.dumps({"version": INDEX_VERSION, "secret": secret})
        arrays.update(zip(INDEX_PARTS, map(array_view, parts), strict=True))
    for name, tensor in tensors.items():
        arrays.update(_to_arrays(name, tensor))
    return safetensors_file.encode(metadata, arrays)


def read_header(file: IO[bytes], file_size: int) -> safetensors_file.Header:
    header = safetensors_file.read_header(file, file_size)
    if not isinstance(header.metadata, dict) or header.metadata.get("format") != FORMAT:
        raise ValueError("it is not a tfops table")
    return header


class StoredTable:
    """A table file's settings and tensors. With `in_place`, `content` outlives the table."""

    def __init__(
        self,
        content: safetensors_file.Content,
        header: safetensors_file.Header,
        label: str,
        *,
        in_place: bool,
        verify: bool,
    ) -> None:
        self._content, self._label, self.in_place = content, label, in_place
        self._metadata: dict[str, str] = header.metadata
        self._check_version(int(self._metadata["version"]))
        self._find_arrays(header)
        if verify:
            self.verify()
        self._header_size = header.size
        self.kind = self._metadata["class"]
        self.settings, self._tensors = self._object("settings"), self._object("tensors")

    def _find_arrays(self, header: safetensors_file.Header) -> None:
        self._arrays = safetensors_file.read_arrays(self._content, header)

    def _object(self, field: str) -> dict[str, Any]:
        parsed = json.loads(self._metadata[field])
        if not isinstance(parsed, dict):
            raise ValueError(f"its {field!r} is not a JSON object")
        return parsed

    @classmethod
    def from_bytes(cls, content: bytes, label: str) -> "StoredTable":
        header = read_header(io.BytesIO(content), len(content))
        return cls(
            safetensors_file.whole_content(content), header, label, in_place=False, verify=True
        )

    def _check_version(self, version: int) -> None:
        if version > VERSION:
            newer = f"has format version {version}, newer than the {VERSION} that this tfops reads"
            if not self._content.has_right_checksum():
                raise ValueError(f"its checksum is wrong, or it {newer}")
            raise errors.UnimplementedError(None, None, f"{self._label} {newer}; upgrade tfops")
        if version < 1:
            raise ValueError(f"there is no format version {version}")

    def verify(self) -> None:
        if not self._content.has_right_checksum():
            raise errors.DataLossError(None, None, f"{self._label} is damaged: wrong checksum")

    def has(self, name: str) -> bool:
        return name in self._tensors

    def borrow(self, name: str, *, check: bool = True) -> Tensor:
        dtype_name, shape = self._tensors[name]
        dtype = as_dtype(dtype_name)
        if dtype is string:
            offsets, data = self._arrays[f"{name}.offsets"], self._arrays[f"{name}.bytes"]
            safetensors_file.check_shape(name, shape)
            return elements.join_strings(offsets, data, shape, check=check)
        array = self._arrays[name]
        if dtype._array_dtype.name not in safetensors_file.CODES:
            array = array.view(dtype._array_dtype).squeeze(-1)
        if array.dtype != dtype._array_dtype or list(array.shape) != shape:
            raise ValueError(f"{name!r} is not the {dtype.name} of shape {shape} that it should be")
        return from_array(array, dtype)

    def shape(self, name: str) -> list[Any]:
        return self.borrow(name).shape.as_list()

    def pieces(self, names: Sequence[str]) -> Iterator[tuple[Tensor, ...]]:
        """Cuts tensors of one length along their first axis. In memory, one piece will do."""
        yield tuple(map(self.borrow, names))

    def copy(self, name: str) -> Tensor:
        return owned(self.borrow(name))

    def static_table(self) -> Tensor:
        """The handle of a static table of `keys` and `values`."""
        index = self._object("index") if self.in_place and "index" in self._metadata else {}
        if index.get("version") != INDEX_VERSION:
            keys, values = self.borrow("keys"), self.borrow("values")
            handle = ops.AnonymousHashTable(keys.dtype, values.dtype)
            ops.InitializeTableV2(handle, keys, values)
            return handle
        keys, values = self.borrow("keys", check=False), self.borrow("values", check=False)
        parts = [from_array(self._arrays[name], uint8) for name in INDEX_PARTS]
        secret = index["secret"]
        stamp = b"%d" % secret[0]  # It is random, so the file of no other table has it there.
        stamp_place = self.in_header(stamp)
        source = _Source(self, [keys, values, *parts, stamp_place])
        return table_images.use_in_place(keys, values, secret, parts, stamp_place, stamp, source)

    def in_header(self, text: bytes) -> Tensor:
        """A view of the place where the header holds `text`."""
        header = self._content.data[: self._header_size]
        begin = header.tobytes().index(text)
        return from_array(header[begin : begin + len(text)], uint8)


class _Source(NamedTuple):
    """What a table that is used in place depends on."""

    contents: StoredTable
    views: list[Tensor]


def verify_source(handle: Tensor) -> None:
    """Keeps the unnoticed damage of a mapped file from being stored under a new checksum."""
    source = tables.table_of(handle).source
    if source is not None:
        source.contents.verify()
