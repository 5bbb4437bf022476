"""RaggedTensor."""

import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, int64
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.symbol import Symbol
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._ops.features.splits import check_splits, row_count
from tfops._tensors.arrays import concat, reshape, shape, stack
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite, any_length, flat_values, same_structure
from tfops._tensors.reductions import reduce_max, reduce_sum
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import (
    TensorLike,
    convert_to_tensor,
    naming,
    own_argument,
    to_dtype,
    to_tensor,
)
from tfops._values.nesting import MAX_RANK
from tfops._values.spec import spec_of


def _partition(name: str, value: TensorLike) -> Tensor:
    tensor = to_tensor(value, int64)
    if not tensor.dtype.is_integer or not tensor.shape.is_compatible_with([None]):
        raise ValueError(
            f"RaggedTensor: `{name}` must be a vector of integers, but is {tensor.dtype.name} "
            f"of shape {tensor.shape}"
        )
    return convert_to_tensor(cast(tensor, int64))


def _check_rank(rank_of_values: int | None, partitions: int) -> None:
    rank = (rank_of_values or 0) + partitions
    if rank > MAX_RANK:
        raise ValueError(f"RaggedTensor: the rank would be {rank}, over the limit of {MAX_RANK}")


class RaggedTensor(Composite):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`."""

    __module__ = "tfops"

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
        if not isinstance(values, RaggedTensor):
            values = own_argument("RaggedTensor", "values", values)
        ragged._values = values
        _check_rank(ragged._values.shape.rank, 1)
        ragged._row_splits = _partition("row_splits", row_splits)
        if ragged._values.shape.rank == 0:
            raise ValueError("RaggedTensor: `values` must not be a scalar")
        count = ragged._values.shape[0]
        if type(ragged._row_splits) is Tensor and count is not None:
            check_splits(array_view(ragged._row_splits), count)
        else:
            inner = ragged._values
            rows = inner.nrows() if isinstance(inner, RaggedTensor) else shape(inner, int64)[0]
            ragged._row_splits = ops._CheckedSplits(ragged._row_splits, rows)
        return ragged

    @classmethod
    def from_row_lengths(
        cls,
        values: TensorLike,
        row_lengths: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        return cls.from_row_splits(
            values, ops._SplitsOfLengths(_partition("row_lengths", row_lengths))
        )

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
        return TensorShape([row_count(self._row_splits), None]) + self._values.shape[1:]

    def nrows(self) -> Tensor:
        return shape(self._row_splits[1:], int64)[0]

    def row_lengths(self) -> Tensor:
        lengths: Tensor = self._row_splits[1:] - self._row_splits[:-1]
        return lengths

    def value_rowids(self) -> Tensor:
        rows: Tensor = ops._RowOfEachValue(self._row_splits)
        return rows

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

    def to_tensor(self, default_value: TensorLike | None = None, name: str | None = None) -> Tensor:
        """Pads the rows with `default_value`, or with zeros or empty strings."""
        flat, *splits = self._components()
        with naming("RaggedTensor.to_tensor", "default_value"):
            filler = zero(flat.dtype) if default_value is None else default_value
            filler = to_dtype(filler, flat.dtype)
        padded: Tensor = ops._PadRows(flat, filler, splits, name)
        return padded

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        flat, *splits = self._components()
        indices = ops._RaggedIndices(flat, splits, name)
        return SparseTensor(indices, reshape(flat, [-1]), self.bounding_shape())

    def bounding_shape(self) -> Tensor:
        """The shape of `to_tensor()`."""
        flat, *splits = self._components()
        longest = [ops.Maximum(reduce_max(each[1:] - each[:-1]), 0) for each in splits]
        return concat([stack([self.nrows(), *longest]), shape(flat, int64)[1:]], 0)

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
        if isinstance(key, tuple) and key:
            if isinstance(key[0], slice) and key[1:]:
                raise TypeError(
                    f"RaggedTensor: no index can follow a slice of rows, but `key` is {key}. "
                    "Index `to_tensor()` instead."
                )
            return self[key[0]][key[1:]] if key[1:] else self[key[0]]
        if isinstance(key, slice) and key.step not in (None, 1):
            raise ValueError(f"a slice of a RaggedTensor must have step 1, not {key.step}")
        bounds = (key.start, key.stop) if isinstance(key, slice) else (key,)
        if Symbol in map(type, (self._row_splits, *bounds)):
            return self._traced_rows(key)
        splits = array_view(self._row_splits)
        count = len(splits) - 1
        if not isinstance(key, slice):
            with naming("RaggedTensor", "key"):
                row = operator.index(key)  # type: ignore[arg-type]
            if not -count <= row < count:
                raise IndexError(f"there is no row {row} in a RaggedTensor of {count} rows")
            return self._values[splits[row % count] : splits[row % count + 1]]
        first, stop, _ = key.indices(count)
        splits = splits[first : max(first, stop) + 1]
        return self.from_row_splits(self._values[splits[0] : splits[-1]], splits - splits[0])

    def _traced_rows(self, key: Any) -> "Tensor | RaggedTensor":
        """As `self[key]`, with ops alone. Each call reads all the splits."""
        starts, limits = self._row_splits[:-1][key], self._row_splits[1:][key]
        if not isinstance(key, slice):
            return self._values[starts:limits]
        first, splits = reduce_sum(starts[:1]), ops._SplitsOfLengths(limits - starts)
        return self.from_row_splits(self._values[first : first + splits[-1]], splits)

    def __iter__(self) -> Iterator["Tensor | RaggedTensor"]:
        return map(self.__getitem__, range(self.shape[0]))

    def _map_values(self, function: Callable[[Tensor], Tensor]) -> "RaggedTensor":
        flat, *splits = self._components()
        flat = function(flat)
        _check_rank(flat.ndim, len(splits))
        return self._from_components([flat, *splits])

    def _structure(self) -> tuple[Tensor, ...]:
        return self.nested_row_splits

    def _components(self) -> tuple[Tensor, ...]:
        """The flat values, and then the splits from the outermost in."""
        inner = self._values
        flat, *splits = inner._components() if isinstance(inner, RaggedTensor) else [inner]
        return flat, self._row_splits, *splits

    def _argument_specs(self) -> tuple[TensorSpec, ...]:
        flat, outer, *inner = self._components()
        return any_length(flat), spec_of(outer), *map(any_length, inner)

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
