"""RaggedTensor."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._arrays import shape
from tfops._cast import cast
from tfops._composite import Composite, flat_values, same_structure
from tfops._dtype import DType, int64, string
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view
from tfops._runtime.conversion import TensorLike, constant, convert_to_tensor, naming, to_tensor
from tfops._shape import TensorShape
from tfops._sparse_tensor import SparseTensor
from tfops.errors import _invalid_argument


def _partition(name: str, value: TensorLike) -> Tensor:
    tensor = to_tensor(value, int64)
    if not tensor.dtype.is_integer or not tensor.shape.is_compatible_with([None]):
        raise ValueError(
            f"RaggedTensor: `{name}` must be a vector of integers, but is {tensor.dtype.name} "
            f"of shape {tensor.shape}"
        )
    return convert_to_tensor(cast(tensor, int64))


def _check_splits(splits: NDArray[Any], count: int) -> None:
    if not len(splits) or splits[0] != 0 or splits[-1] != count or (splits[1:] < splits[:-1]).any():
        raise _invalid_argument(
            f"RaggedTensor: the row splits must rise from 0 to the number of values, {count}, "
            f"but are {splits}"
        )


class RaggedTensor(Composite):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`."""

    __slots__ = ("_row_splits", "_values")
    _values: "Tensor | RaggedTensor"
    _row_splits: Tensor

    def __init__(self) -> None:
        raise ValueError("make a RaggedTensor with tfops.ragged.constant or a from_* method")

    @classmethod
    def from_row_splits(
        cls,
        values: TensorLike,
        row_splits: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """The splits are always checked, so `validate` has no effect."""
        ragged = object.__new__(cls)
        ragged._values = values if isinstance(values, RaggedTensor) else convert_to_tensor(values)
        ragged._row_splits = _partition("row_splits", row_splits)
        if ragged._values.shape.rank == 0:
            raise ValueError("RaggedTensor: `values` must not be a scalar")
        count = ragged._values.shape[0]
        if type(ragged._row_splits) is Tensor and count is not None:
            _check_splits(array_view(ragged._row_splits), count)
        return ragged

    @classmethod
    def from_row_lengths(
        cls,
        values: TensorLike,
        row_lengths: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        lengths = array_view(_partition("row_lengths", row_lengths))
        return cls.from_row_splits(values, np.concatenate([[0], lengths.cumsum()]))

    @property
    def values(self) -> "Tensor | RaggedTensor":
        return self._values

    @property
    def row_splits(self) -> Tensor:
        return self._row_splits

    @property
    def flat_values(self) -> Tensor:
        return self._components()[0]

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        return self._components()[1:]

    @property
    def ragged_rank(self) -> int:
        return len(self.nested_row_splits)

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        splits = self._row_splits.shape[0]
        return TensorShape([splits and splits - 1, None]) + self._values.shape[1:]

    def nrows(self) -> Tensor:
        return shape(self._row_splits[1:], int64)[0]

    def row_lengths(self) -> Tensor:
        lengths: Tensor = self._row_splits[1:] - self._row_splits[:-1]
        return lengths

    def value_rowids(self) -> Tensor:
        return adopt_array(np.repeat(np.arange(self.shape[0]), self.row_lengths()), int64)

    def with_values(self, new_values: TensorLike) -> "RaggedTensor":
        return self.from_row_splits(new_values, self._row_splits)

    def with_flat_values(self, new_values: TensorLike) -> "RaggedTensor":
        inner = self._values
        return self.with_values(
            inner.with_flat_values(new_values) if isinstance(inner, RaggedTensor) else new_values
        )

    def to_list(self) -> list[Any]:
        inner = self._values
        items = inner.to_list() if isinstance(inner, RaggedTensor) else array_view(inner).tolist()
        bounds = itertools.pairwise(array_view(self._row_splits).tolist())
        return [items[begin:end] for begin, end in bounds]

    def _coordinates(self) -> tuple[list[NDArray[Any]], list[int]]:
        """Where each of the flat values lies on each outer axis, and the length of those axes."""
        axes, lengths = [np.arange(self.shape[0])], [self.shape[0]]
        for splits in map(array_view, self.nested_row_splits):
            sizes = np.diff(splits)
            axes = [np.repeat(axis, sizes) for axis in axes]
            axes.append(np.arange(splits[-1]) - np.repeat(splits[:-1], sizes))
            lengths.append(int(sizes.max(initial=0)))
        return axes, lengths

    def to_tensor(self, default_value: TensorLike = None, name: str | None = None) -> Tensor:
        """Pads the rows with `default_value`, or with zeros or empty strings."""
        flat = array_view(self.flat_values)
        axes, lengths = self._coordinates()
        dense = np.zeros([*lengths, *flat.shape[1:]], flat.dtype)
        if default_value is not None or self.dtype is string:
            filler = "" if default_value is None else default_value
            dense[...] = array_view(convert_to_tensor(filler, self.dtype))
        dense[tuple(axes)] = flat
        return adopt_array(dense, self.dtype)

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        flat = array_view(self.flat_values)
        axes, lengths = self._coordinates()
        rows, *inner = np.indices(flat.shape).reshape(flat.ndim, -1)
        indices = np.stack([*(axis[rows] for axis in axes), *inner], axis=1)
        values = constant(self.flat_values, shape=[flat.size])
        return SparseTensor(indices, values, [*lengths, *flat.shape[1:]])

    def bounding_shape(self) -> Tensor:
        """The shape of `to_tensor()`."""
        longest = [np.diff(array_view(each)).max(initial=0) for each in self.nested_row_splits]
        return constant([self.shape[0], *longest, *self.flat_values.shape[1:]], int64)

    def numpy(self) -> NDArray[Any]:
        """An array of objects, the rows, or a plain array if the rows have one shape."""
        rows = [row.numpy() for row in self]
        if len({row.shape for row in rows}) == 1:
            return np.stack(rows)
        return np.fromiter(rows, object, len(rows))

    def __eq__(self, other: Any) -> Any:
        """By element, with a scalar or with rows of the same lengths."""
        if isinstance(other, Composite) and not same_structure(self, other):
            return False
        if not isinstance(other, Composite) and np.ndim(other) > 0:
            raise TypeError("compare a RaggedTensor with a scalar or another RaggedTensor")
        return other is not None and self._map_values(lambda flat: flat == flat_values(other))

    def __ne__(self, other: Any) -> Any:
        equal = self == other
        return equal._map_values(operator.invert) if isinstance(equal, Composite) else not equal

    def __bool__(self) -> bool:
        raise TypeError("a RaggedTensor has no truth value")

    def __getitem__(self, key: int | slice | tuple[Any, ...]) -> "Tensor | RaggedTensor":
        """A run of rows, one row, or with further indices a part of one row."""
        if isinstance(key, tuple) and key and not (isinstance(key[0], slice) and key[1:]):
            return self[key[0]][key[1:]] if key[1:] else self[key[0]]
        splits = array_view(self._row_splits)
        count = len(splits) - 1
        if not isinstance(key, slice):
            with naming("RaggedTensor", "key"):
                row = operator.index(key)  # type: ignore[arg-type]
            if not -count <= row < count:
                raise IndexError(f"there is no row {row} in a RaggedTensor of {count} rows")
            return self._values[splits[row % count] : splits[row % count + 1]]
        first, stop, step = key.indices(count)
        if step != 1:
            raise ValueError(f"a slice of a RaggedTensor must have step 1, not {step}")
        splits = splits[first : max(first, stop) + 1]
        return self.from_row_splits(self._values[splits[0] : splits[-1]], splits - splits[0])

    def __iter__(self) -> Iterator["Tensor | RaggedTensor"]:
        return map(self.__getitem__, range(self.shape[0]))

    def _map_values(self, function: Callable[[Tensor], Tensor]) -> "RaggedTensor":
        flat, *splits = self._components()
        return self._from_components([function(flat), *splits])

    def _structure(self) -> tuple[Tensor, ...]:
        return self.nested_row_splits

    def _components(self) -> tuple[Tensor, ...]:
        """The flat values, and then the splits from the outermost in."""
        inner = self._values
        flat, *splits = inner._components() if isinstance(inner, RaggedTensor) else [inner]
        return flat, self._row_splits, *splits

    @classmethod
    def _from_components(cls, components: Sequence[Tensor]) -> "RaggedTensor":
        ragged = object.__new__(cls)
        flat, ragged._row_splits, *inner = components
        ragged._values = cls._from_components([flat, *inner]) if inner else flat
        return ragged

    def __reduce__(self) -> tuple[Any, ...]:
        return RaggedTensor.from_row_splits, (self._values, self._row_splits)

    def __repr__(self) -> str:
        flat = self.flat_values
        if (
            type(flat) is Tensor
            and len(self._row_splits) + (flat.shape.num_elements() or 0) <= 1000
        ):
            return f"<tf.RaggedTensor {self.to_list()}>"
        return f"<tf.RaggedTensor values={self._values}, row_splits={self._row_splits}>"
