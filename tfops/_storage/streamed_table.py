"""A table file that is read a piece at a time, so that loading holds no second copy of the rows."""

import io
import math
import os
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import as_dtype, string
from tfops._native import elements
from tfops._native.readers import from_array
from tfops._native.tensor import Tensor
from tfops._storage import safetensors_file
from tfops._storage.stored_table import StoredTable

# The classes whose `_restore` reads through `pieces`.
STREAMED_KINDS = ("EmbeddingTable",)
_PIECE_BYTES = 1 << 19


class StreamedTable(StoredTable):
    """`file` must stay open. It is not mapped, since a mapped file that is cut ends the process."""

    def __init__(
        self, file: io.BufferedReader, size: int, header: safetensors_file.Header, label: str
    ) -> None:
        self._file, self._size, self._version_of_file = file, size, self._stamp(file)
        no_bytes = np.empty(0, np.uint8)
        content = safetensors_file.Content(no_bytes, lambda: safetensors_file.is_sound(file, size))
        super().__init__(content, header, label, in_place=False, verify=True)

    @staticmethod
    def _stamp(file: io.BufferedReader) -> tuple[int, int]:
        status = os.fstat(file.fileno())
        return status.st_size, status.st_mtime_ns

    def _find_arrays(self, header: safetensors_file.Header) -> None:
        self._places = safetensors_file.locate_arrays(header, self._size)

    def shape(self, name: str) -> list[int]:
        """It has been checked against the arrays, so the file is large enough for it."""
        dtype_name, shape = self._tensors[name]
        dtype = as_dtype(dtype_name)
        safetensors_file.check_shape(name, shape)
        if dtype is string:
            offsets, data = self._places[f"{name}.offsets"], self._places[f"{name}.bytes"]
            fits = offsets.dtype == np.int64 and offsets.shape == [math.prod(shape) + 1]
            fits = fits and len(shape) == 1 and data.dtype == np.uint8 and len(data.shape) == 1
        else:
            place = self._places[name]
            fits = place.dtype == dtype._array_dtype and place.shape == shape
        if not fits or not shape:
            raise ValueError(f"{name!r} is not the {dtype.name} of shape {shape} that it should be")
        return list(shape)

    def _read(self, name: str, begin: int, end: int) -> NDArray[np.generic]:
        dtype, (length, *inner), start = self._places[name]
        if not 0 <= begin <= end <= length:
            raise ValueError("the offsets of the strings fall, or lie outside their bytes")
        array = np.empty((end - begin, *inner), dtype)
        self._file.seek(start + begin * math.prod(inner) * dtype.itemsize)
        count = self._file.readinto(array.reshape(-1).view(np.uint8).data)
        if count != array.nbytes or self._stamp(self._file) != self._version_of_file:
            raise ValueError("it changed while it was read")
        return array

    def _piece(self, name: str, index: int, count: int) -> Tensor:
        length, dtype = self.shape(name)[0], as_dtype(self._tensors[name][0])
        begin, end = length * index // count, length * (index + 1) // count
        if dtype is not string:
            return from_array(self._read(name, begin, end), dtype)
        offsets = self._read(f"{name}.offsets", begin, end + 1).view(np.int64)
        data = self._read(f"{name}.bytes", int(offsets[0]), int(offsets[-1]))
        return elements.join_strings(offsets - offsets[0], data, [end - begin])

    def borrow(self, name: str, *, check: bool = True) -> Tensor:
        return self._piece(name, 0, 1)

    @property
    def piece_count(self) -> int:
        return 1 + self._size // _PIECE_BYTES

    def pieces(self, names: Sequence[str], count: int = 0) -> Iterator[tuple[Tensor, ...]]:
        count = count or self.piece_count
        for index in range(count):
            yield tuple(self._piece(name, index, count) for name in names)
