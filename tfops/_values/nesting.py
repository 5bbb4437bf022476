"""Finds the shape and the leaves of a nested sequence, without a list of all the leaves."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._values.columns import read_foreign
from tfops._values.foreign_elements import as_array
from tfops._values.kinds import Kind, is_array, kind_of

MAX_RANK = 64
# A list can hold another many times over, and so stand for more than any memory holds.
MAX_ELEMENTS = 2**31
_RUN_LENGTH = 2**15  # Leaves that are converted at a time, which bounds the scratch memory.

_chain = itertools.chain.from_iterable


def extent_of(lengths: Iterable[int]) -> int:
    """The most items on one level of a nested list of this shape, even if it has no elements."""
    return math.prod(itertools.takewhile(bool, lengths))


def _check_shape(lengths: Sequence[int]) -> None:
    if len(lengths) > MAX_RANK:
        raise ValueError(f"the value is nested more than {MAX_RANK} deep")
    if extent_of(lengths) > MAX_ELEMENTS:
        raise ValueError(f"the value has shape {list(lengths)}, over the limit of 2**31 elements")


def _check_extent(outer: list[int], value: Any) -> None:
    """Follows the first elements, which finds a list that holds itself before it is expanded."""
    lengths = outer.copy()
    while len(lengths) <= MAX_RANK and kind_of(type(value)) == "sequence" and len(value) > 0:
        lengths.append(len(value))
        value = value[0]
    _check_shape(lengths)


def _read_array(value: Any) -> NDArray[Any]:
    return as_array(read_foreign(value))


def _is_whole(row: Any) -> bool:
    return type(row) is np.ndarray


def _listed(row: Any, length: int) -> list[Any]:
    items = list(itertools.islice(row, length))
    if len(items) != length:
        raise ValueError(f"a {type(row).__name__} of length {length} has {len(items)} items")
    return items


def _runs_of_arrays(arrays: list[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    count = _RUN_LENGTH // max(array.size for array in arrays) or 1
    for first in range(0, len(arrays), count):
        some = arrays[first : first + count]
        flat = np.concatenate(some, axis=None) if count > 1 else some[0].reshape(-1)
        for start in range(0, flat.size, _RUN_LENGTH):
            yield flat[start : start + _RUN_LENGTH]


class Nesting:
    """A scalar, or sequences within sequences, any of which may be an array.

    It is kept as rows. A row is a sequence of scalars or a whole array of numbers.
    """

    def __init__(self, value: Any, read_array: Callable[[Any], NDArray[Any]] = _read_array) -> None:
        self.shape: list[int] = []
        self._read_array = read_array
        self._shape_by_arrays: list[int] | None = None
        self._rows: list[Any] = [[value]]
        _check_extent([], value)
        types = self._descend()
        if self._shape_by_arrays is not None:
            if not all(map(_is_whole, self._rows)) and self.shape != self._shape_by_arrays:
                raise self._uneven()
            self.shape = self._shape_by_arrays
            types |= {row.dtype.type for row in self._rows if _is_whole(row) and row.size}
        self.leaf_types = types

    def _uneven(self) -> ValueError:
        return ValueError(f"the nesting is uneven at depth {len(self.shape)}")

    def _items(self) -> Iterator[Any]:
        """Those of the rows that are sequences."""
        has_arrays = self._shape_by_arrays is not None
        return _chain(itertools.filterfalse(_is_whole, self._rows) if has_arrays else self._rows)

    def _descend(self) -> set[type]:
        """Goes down level by level until the rows hold scalars, and returns their types."""
        while True:
            types = set(map(type, self._items()))
            kinds: set[Kind] = set(map(kind_of, types))
            if "array" in kinds or "other" in kinds:
                self._rows = [
                    row if _is_whole(row) else list(map(self._open, row)) for row in self._rows
                ]
                _check_extent(self.shape, next(self._items()))
                types = set(map(type, self._items()))
                kinds = set(map(kind_of, types))
            if kinds.isdisjoint(("sequence", "array")):
                return types
            lengths = set(map(len, self._items())) if kinds <= {"sequence", "array"} else set()
            if len(lengths) != 1:
                raise self._uneven()
            self._enter(lengths.pop(), types)

    def _enter(self, length: int, types: set[type]) -> None:
        """Makes the items of the rows the new rows."""
        array_shapes = set()
        if np.ndarray in types:
            array_shapes = {item.shape for item in self._items() if _is_whole(item)}
        items = self._items()
        if self._shape_by_arrays is not None:
            if self._shape_by_arrays[len(self.shape) :][:1] != [length]:
                raise self._uneven()
            items = _chain([row] if _is_whole(row) else row for row in self._rows)
        self._rows = list(items)
        for array_shape in array_shapes:
            shape = [*self.shape, *array_shape]
            if self._shape_by_arrays not in (None, shape):
                raise self._uneven()
            _check_shape(shape)
            self._shape_by_arrays = shape
        if not types <= {list, tuple, range, np.ndarray}:  # Others may iterate past their length.
            self._rows = [row if _is_whole(row) else _listed(row, length) for row in self._rows]
        self.shape.append(length)
        _check_shape(self.shape)

    def _open(self, item: Any) -> Any:
        """An array becomes a scalar, a NumPy array of numbers, or else nested lists."""
        if not is_array(item):
            return item
        array = self._read_array(item)
        if array.ndim == 0:
            return self._open(array[()])
        if array.dtype.kind in "OSUT" and array.size:
            _check_shape([*self.shape, *array.shape])
            return array.tolist()
        return array

    def leaves(self) -> Iterator[Any]:
        """In row-major order."""
        if self._shape_by_arrays is None:
            return _chain(self._rows)
        return _chain(row.reshape(-1) if _is_whole(row) else row for row in self._rows)

    def runs(self) -> Iterator[list[Any] | NDArray[Any]]:
        """The leaves in short runs, each a list of scalars or a vector."""
        groups: Iterable[tuple[Any, Iterable[Any]]] = [(None, self._rows)]
        if self._shape_by_arrays is not None:
            if 0 in self.shape:
                return
            groups = itertools.groupby(
                self._rows, lambda row: row.dtype.type if _is_whole(row) else None
            )
        for element_type, rows in groups:
            if element_type is None:
                leaves = _chain(rows)
                while run := list(itertools.islice(leaves, _RUN_LENGTH)):
                    yield run
            else:
                yield from _runs_of_arrays(list(rows))
