"""RaggedTensor."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, DTypeLike, as_dtype, int64
from tfops._base.errors import InvalidArgumentError
from tfops._base.shape import ShapeLike, TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._native.operand import Operand
from tfops._native.readers import read_common
from tfops._native.tensor import Tensor, array_view, kept, owned
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._ops.arrays.recipes import shape_of
from tfops._ops.features.splits import row_count
from tfops._ops.shape_rules import index_dtype, known_integer
from tfops._tensors.axes import axis_from_front, count_to
from tfops._tensors.composite import Composite, any_length, ragged_part
from tfops._tensors.operators import SPECIAL_METHODS
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.arrow_columns import Level, fixed_lists, to_arrow
from tfops._values.conversion import TensorLike, naming, own_argument, to_dtype, to_tensor
from tfops._values.nesting import MAX_RANK
from tfops._values.ragged_values import Ragged
from tfops._values.spec import spec_of

Rows: TypeAlias = "Tensor | RaggedTensor"
Count: TypeAlias = Any  # An int where it is known, and otherwise an int64 scalar.

_OPEN_SHAPE = kept(to_dtype(-1, int64))


def in_name_of(owner: str, function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls the function. An error that names a private op, or nothing, then names `owner`."""
    try:
        return function(*arguments)
    except InvalidArgumentError as error:
        is_unnamed = error.op is None and not re.match(r"[\w.]+: ", error.message)
        if not is_unnamed and not str(error.op).startswith("_"):
            raise
        reason = error.message.removeprefix(f"{error.op}: ")
    raise InvalidArgumentError(None, owner, f"{owner}: {reason}")


def _integers(argument: str, value: TensorLike, rank: int = 1) -> Tensor:
    tensor = value if type(value) is Tensor else read_common(value, int64._enum)
    if tensor is not None and tensor.dtype is int64 and tensor.ndim == rank:
        return owned(tensor)
    with naming("RaggedTensor", argument):
        tensor = to_tensor(value, int64)
    if not tensor.dtype.is_integer or tensor.ndim not in (rank, None):
        raise ValueError(
            f"RaggedTensor: `{argument}` must be {'a vector of integers' if rank else 'an integer'}"
            f", but is {tensor.dtype.name} of shape {tensor.shape}"
        )
    return owned(tensor if tensor.dtype is int64 else ops.Cast(tensor, int64))


def _checked_values(values: Any) -> Rows:
    if isinstance(values, RaggedTensor):
        rank = rank_of(values)
    else:
        is_ready = type(values) is Tensor
        values = owned(values) if is_ready else own_argument("RaggedTensor", "values", values)
        rank = values.ndim
    if rank == 0:
        raise ValueError("RaggedTensor: `values` must not be a scalar")
    if rank == MAX_RANK:
        raise ValueError(
            f"RaggedTensor: the rank would be {rank + 1}, over the limit of {MAX_RANK}"
        )
    return values  # type: ignore[no-any-return]


def _listed(argument: str, partitions: Any) -> list[Any]:
    if isinstance(partitions, Operand):
        raise TypeError(f"RaggedTensor: `{argument}` must be a list of tensors, not one tensor")
    return list(partitions)


def known(count: Count) -> Count:
    """An int, if the count is certain."""
    found = known_integer(count) if isinstance(count, Tensor) else count
    return count if found is None else found


def as_count(count: Count) -> Tensor:
    return _integers("count", count, 0)


def rank_of(value: Rows) -> int | None:
    """Quicker than by way of the shape."""
    if not isinstance(value, RaggedTensor):
        return value.ndim
    inner = rank_of(value._values)
    return None if inner is None else inner + 1


def count_rows(value: Rows) -> Count:
    if isinstance(value, RaggedTensor):
        return count_rows(value._row_splits) - 1
    if type(value) is Tensor:
        return len(value)
    count = value.shape[0] if value.ndim else None
    return shape_of(value)[0] if count is None else count


def partitioned(values: Rows, row_splits: Tensor, width: Count | None = None) -> "RaggedTensor":
    """Checks nothing. `width` is the length of every row, if the axis is uniform."""
    ragged = object.__new__(RaggedTensor)
    ragged._values, ragged._row_splits, ragged._width = values, row_splits, width
    return ragged


def in_rows_of(values: Rows, width: Count, rows: Count) -> "RaggedTensor":
    """With a uniform axis."""
    splits = ops._UniformSplits(width, count_rows(values), [as_count(rows)])
    return partitioned(values, splits, known(width))


class Widths(NamedTuple):
    """The maker, as `nest` has it, of a ragged tensor that has a uniform axis of a known length."""

    widths: tuple[int | None, ...]

    @property
    def loosest(self) -> type:
        return RaggedTensor

    def joined(self, other: Any) -> Any:
        return self if self == other else RaggedTensor

    def _from_components(self, components: Sequence[Tensor]) -> "RaggedTensor":
        result: Any = components[0]
        for splits, width in zip(components[:0:-1], self.widths[::-1], strict=True):
            result = partitioned(result, splits, width)
        return result  # type: ignore[no-any-return]

    def _fitted(self, value: Any) -> "RaggedTensor | None":
        """The value, if it has these widths. Where it does not say so, its rows are measured."""
        if not isinstance(value, RaggedTensor) or value.ragged_rank != len(self.widths):
            return None
        for level, width in zip(value._levels(), self.widths, strict=True):
            if width is None or (type(level._width) is int and level._width == width):
                continue
            try:
                uniform = in_rows_of(level._values, width, count_rows(level))
                ops._SameSplits(
                    level._row_splits, uniform._row_splits, b"the argument and its spec"
                )
            except InvalidArgumentError:
                return None
        return value

    def __str__(self) -> str:
        return f"RaggedTensor[{', '.join('*' * (len(self.widths) + 1))}]"


def _operator(name: str, is_reflected: bool = False) -> Callable[..., Any]:
    """A tensor's operators serve, since their ops take ragged tensors too."""
    method = SPECIAL_METHODS[name]
    if is_reflected:
        return lambda self, other: method(other, self)
    return lambda *operands: method(*operands)  # An op itself would not be bound to `self`.


def _both_ways(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(name), _operator(name, is_reflected=True)


class RaggedTensor(Composite, Ragged):
    """Rows of different lengths: row i is `values[row_splits[i]:row_splits[i + 1]]`.

    Row splits are always int64. `validate=False` spares `from_row_splits` its check. Ops check the
    splits that they use all the same.
    """

    __module__ = "tfops"
    __array_ufunc__ = None  # NumPy then leaves `array + ragged` to us.

    __slots__ = ("_row_splits", "_values", "_width")
    _values: Rows
    _row_splits: Tensor
    _width: Count | None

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
        """`row_splits` rises from 0 to the number of values."""
        inner, splits = _checked_values(values), _integers("row_splits", row_splits)
        if validate:
            splits = in_name_of("RaggedTensor", ops._CheckedSplits, splits, count_rows(inner))
        return partitioned(inner, splits)

    @classmethod
    def from_row_lengths(
        cls,
        values: TensorLike,
        row_lengths: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Each row takes the next `row_lengths[i]` values."""
        lengths = _integers("row_lengths", row_lengths)
        splits = in_name_of("RaggedTensor", ops._SplitsOfLengths, lengths)
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_row_starts(
        cls,
        values: TensorLike,
        row_starts: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Each row ends where the next starts, and the last where the values do."""
        inner, starts = _checked_values(values), _integers("row_starts", row_starts)
        splits = ops.ConcatV2([starts, [count_rows(inner)]], 0)
        return cls.from_row_splits(inner, splits, name, validate)

    @classmethod
    def from_row_limits(
        cls,
        values: TensorLike,
        row_limits: TensorLike,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Each row starts where the one before it ends, and the first at 0."""
        splits = ops.ConcatV2([[0], _integers("row_limits", row_limits)], 0)
        return cls.from_row_splits(values, splits, name, validate)

    @classmethod
    def from_value_rowids(
        cls,
        values: TensorLike,
        value_rowids: TensorLike,
        nrows: TensorLike | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> "RaggedTensor":
        """Value i lies in the row `value_rowids[i]`, and these ascend. `nrows` adds empty rows."""
        inner, ids = _checked_values(values), _integers("value_rowids", value_rowids)
        counts = count_rows(inner), count_rows(ids)
        if type(counts[0]) is type(counts[1]) is int and counts[0] != counts[1]:
            raise ValueError(
                f"RaggedTensor: `value_rowids` has {counts[1]} ids for {counts[0]} values"
            )
        rows = [] if nrows is None else [_integers("nrows", nrows, 0)]
        if rows and type(rows[0]) is type(ids) is Tensor:
            needed = int(array_view(ids)[-1]) + 1 if counts[1] else 0
            if int(rows[0]) < needed:
                raise ValueError(f"RaggedTensor: `nrows` must be at least {needed}, but is {nrows}")
        splits = in_name_of("RaggedTensor", ops._SplitsOfRowIds, ids, rows)
        return cls.from_row_splits(inner, splits, name, validate)

    @classmethod
    def from_uniform_row_length(
        cls,
        values: TensorLike,
        uniform_row_length: TensorLike,
        nrows: TensorLike | None = None,
        validate: bool = True,
        name: str | None = None,
    ) -> "RaggedTensor":
        """Adds an axis that is not ragged. Only rows of length 0 need `nrows`."""
        inner = _checked_values(values)
        width = _integers("uniform_row_length", uniform_row_length, 0)
        rows = [] if nrows is None else [_integers("nrows", nrows, 0)]
        splits = in_name_of("RaggedTensor", ops._UniformSplits, width, count_rows(inner), rows)
        return partitioned(inner, splits, known(width))

    @classmethod
    def from_nested_row_splits(
        cls,
        flat_values: TensorLike,
        nested_row_splits: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """Applies `from_row_splits` for each item, the last first."""
        for splits in reversed(_listed("nested_row_splits", nested_row_splits)):
            flat_values = cls.from_row_splits(flat_values, splits, name, validate)
        return flat_values

    @classmethod
    def from_nested_row_lengths(
        cls,
        flat_values: TensorLike,
        nested_row_lengths: Sequence[TensorLike],
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """Applies `from_row_lengths` for each item, the last first."""
        for lengths in reversed(_listed("nested_row_lengths", nested_row_lengths)):
            flat_values = cls.from_row_lengths(flat_values, lengths, name, validate)
        return flat_values

    @classmethod
    def from_nested_value_rowids(
        cls,
        flat_values: TensorLike,
        nested_value_rowids: Sequence[TensorLike],
        nested_nrows: Sequence[TensorLike | None] | None = None,
        name: str | None = None,
        validate: bool = True,
    ) -> Any:
        """Applies `from_value_rowids` for each item, the last first."""
        ids = _listed("nested_value_rowids", nested_value_rowids)
        counts = (
            [None] * len(ids) if nested_nrows is None else _listed("nested_nrows", nested_nrows)
        )
        if len(counts) != len(ids):
            raise ValueError(
                f"RaggedTensor: `nested_nrows` has {len(counts)} items, not {len(ids)}"
            )
        for each, count in zip(ids[::-1], counts[::-1], strict=True):
            flat_values = cls.from_value_rowids(flat_values, each, count, name, validate)
        return flat_values

    @classmethod
    def from_tensor(
        cls,
        tensor: TensorLike,
        lengths: Any = None,
        padding: TensorLike | None = None,
        ragged_rank: int = 1,
        name: str | None = None,
        row_splits_dtype: DTypeLike = int64,
    ) -> "RaggedTensor":
        """Takes the rows of a dense tensor whole, or cut to `lengths`, or without final `padding`.

        Only the last of the `ragged_rank` axes is cut, unless `lengths` has a vector for each.
        """
        return ragged_part("conversion").from_tensor(tensor, lengths, padding, ragged_rank)  # type: ignore[no-any-return]

    @classmethod
    def from_sparse(
        cls, st_input: SparseTensor, name: str | None = None, row_splits_dtype: DTypeLike = int64
    ) -> "RaggedTensor":
        """Takes a sparse matrix whose rows are filled from the left, with no gaps."""
        return ragged_part("conversion").from_sparse(st_input)  # type: ignore[no-any-return]

    @property
    def values(self) -> Rows:
        return self._values

    @property
    def row_splits(self) -> Tensor:
        return self._row_splits

    @property
    def uniform_row_length(self) -> Tensor | None:
        """The length of every row, or None if the axis is ragged."""
        return None if self._width is None else as_count(self._width)

    @property
    def flat_values(self) -> Tensor:
        inner = self._values
        return inner.flat_values if isinstance(inner, RaggedTensor) else inner

    @property
    def nested_row_splits(self) -> tuple[Tensor, ...]:
        return self._components()[1:]

    @property
    def ragged_rank(self) -> int:
        return len(self._levels())

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        width = self._width if type(self._width) is int else None
        inner = self._values.shape._dims
        return TensorShape(inner and (row_count(self._row_splits), width, *inner[1:]))

    def get_shape(self) -> TensorShape:
        return self.shape

    def nrows(self, out_type: "DTypeLike | None" = None, name: str | None = None) -> Tensor:
        return ops.Size(self._row_splits, out_type or int64) - 1

    def row_starts(self, name: str | None = None) -> Tensor:
        return self._row_splits[:-1]

    def row_limits(self, name: str | None = None) -> Tensor:
        return self._row_splits[1:]

    def row_lengths(self, axis: int = 1, name: str | None = None) -> Any:
        """The length of each row on that axis, shaped as the axes before it."""
        if axis != 1:
            axis = axis_from_front("RaggedTensor.row_lengths", axis, self.shape.rank)
        if axis <= 1:
            return ops._RowLengths(self._row_splits) if axis else self.nrows()
        if isinstance(self._values, RaggedTensor):
            return self._around(self._values.row_lengths(axis - 1))
        lengths = shape_of(self._values)
        return self._around(ops.Fill(lengths[: axis - 1], lengths[axis - 1]))

    def nested_row_lengths(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(map(ops._RowLengths, self.nested_row_splits))

    def value_rowids(self, name: str | None = None) -> Tensor:
        return ops._RowOfEachValue(self._row_splits)

    def nested_value_rowids(self, name: str | None = None) -> tuple[Tensor, ...]:
        return tuple(map(ops._RowOfEachValue, self.nested_row_splits))

    def bounding_shape(
        self,
        axis: TensorLike | None = None,
        name: str | None = None,
        out_type: "DTypeLike | None" = None,
    ) -> Tensor:
        """The least shape that holds every row, or its lengths at `axis`."""
        longest = [ops.Maximum(ops.Max(each, 0), 0) for each in self.nested_row_lengths()]
        outer = ops.Pack([self.nrows(), *longest])
        lengths = ops.ConcatV2([outer, shape_of(self.flat_values)[1:]], 0)
        return ops.Cast(lengths if axis is None else ops.Gather(lengths, axis), out_type or int64)

    def with_values(self, new_values: TensorLike) -> "RaggedTensor":
        """The same rows, of as many other values."""
        inner = _checked_values(new_values)
        ours, theirs = self._values.shape[0], inner.shape[0]
        if ours is None or theirs is None:
            splits = ops._CheckedSplits(self._row_splits, count_rows(inner))
            return partitioned(inner, splits, self._width)
        if ours != theirs:
            raise ValueError(f"RaggedTensor: `new_values` has {theirs} values, not {ours}")
        return self._around(inner)

    def with_flat_values(self, new_values: TensorLike) -> "RaggedTensor":
        """The same rows on every ragged axis, of as many other values."""
        inner = self._values
        if isinstance(inner, RaggedTensor):
            return self._around(_checked_values(inner.with_flat_values(new_values)))
        return self.with_values(new_values)

    def with_row_splits_dtype(self, dtype: DTypeLike) -> "RaggedTensor":
        """Returns the tensor itself, whose splits stay int64."""
        try:
            index_dtype("dtype", as_dtype(dtype))
        except InvalidArgumentError as error:
            raise ValueError(f"RaggedTensor.with_row_splits_dtype: {error.message}") from None
        return self

    def merge_dims(self, outer_axis: int, inner_axis: int) -> Any:
        """Makes one axis of those from `outer_axis` to `inner_axis`. No element moves."""
        owner, rank = "RaggedTensor.merge_dims", self.shape.rank
        outer, inner = (axis_from_front(owner, each, rank) for each in (outer_axis, inner_axis))
        if outer > inner:
            raise ValueError(f"{owner}: `outer_axis`, {outer}, comes after `inner_axis`, {inner}")
        return merged(self, outer, inner)

    def to_list(self) -> list[Any]:
        inner = self._values
        items = inner.to_list() if isinstance(inner, RaggedTensor) else array_view(inner).tolist()
        bounds = itertools.pairwise(array_view(self._row_splits).tolist())
        return [items[begin:end] for begin, end in bounds]

    def to_tensor(
        self,
        default_value: TensorLike | None = None,
        name: str | None = None,
        shape: "ShapeLike | TensorLike" = None,
    ) -> Tensor:
        """Pads the rows with `default_value`, or with zeros or empty strings.

        With `shape`, ragged axes are padded or cut to its lengths. None there fits the longest row.
        """
        flat, splits, types = self._values, [self._row_splits], b"ROW_SPLITS"
        is_ragged = self._width is None
        while isinstance(flat, RaggedTensor):
            splits.append(flat._row_splits)
            is_ragged &= flat._width is None
            flat, types = flat._values, types + b" ROW_SPLITS"
        if default_value is None:
            default_value = zero(flat.dtype)
        elif isinstance(default_value, Operand):
            default_value = own_argument("to_tensor", "default_value", default_value, flat.dtype)
        wanted = _OPEN_SHAPE if shape is None and is_ragged else self._padded_shape(shape)
        return ops.RaggedTensorToTensor(wanted, flat, default_value, splits, types, name)

    def _padded_shape(self, shape: Any) -> Any:
        """As the op takes it. That cannot measure a uniform axis which has no rows."""
        widths = [None, *(level._width for level in self._levels())]
        if shape is None or (isinstance(shape, TensorShape) and not shape):
            rank = rank_of(self)
            if rank is None:
                return _OPEN_SHAPE
            shape = [None] * rank
        if not isinstance(shape, list | tuple | TensorShape):
            return shape
        lengths = []
        for axis, length in enumerate(shape):
            if length is None and axis < len(widths):
                length = widths[axis]
            is_tensor = isinstance(length, Operand)
            lengths.append(
                -1 if length is None else ops.Cast(length, int64) if is_tensor else length
            )
        return lengths

    def to_sparse(self, name: str | None = None) -> SparseTensor:
        flat, *splits = self._components()
        return SparseTensor._from_components(ops.RaggedTensorToSparse(splits, flat, name))

    def numpy(self) -> NDArray[Any]:
        """An array of objects, the rows, or a plain array if the rows have one shape."""
        rows = [row.numpy() for row in self]
        if len({row.shape for row in rows}) == 1:
            return np.stack(rows)
        return np.fromiter(rows, object, len(rows))

    __add__, __radd__ = _both_ways("__add__")
    __sub__, __rsub__ = _both_ways("__sub__")
    __mul__, __rmul__ = _both_ways("__mul__")
    __truediv__, __rtruediv__ = _both_ways("__truediv__")
    __floordiv__, __rfloordiv__ = _both_ways("__floordiv__")
    __mod__, __rmod__ = _both_ways("__mod__")
    __pow__, __rpow__ = _both_ways("__pow__")
    __and__, __rand__ = _both_ways("__and__")
    __or__, __ror__ = _both_ways("__or__")
    __xor__, __rxor__ = _both_ways("__xor__")
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("__lt__", "__le__", "__gt__", "__ge__"))
    __neg__, __abs__, __invert__ = map(_operator, ("__neg__", "__abs__", "__invert__"))

    def __eq__(self, other: Any) -> Any:
        """By element, or False for what does not broadcast."""
        is_foreign = other is None or isinstance(other, SparseTensor)
        return not is_foreign and SPECIAL_METHODS["__eq__"](self, other)

    def __ne__(self, other: Any) -> Any:
        is_foreign = other is None or isinstance(other, SparseTensor)
        return is_foreign or SPECIAL_METHODS["__ne__"](self, other)

    def __bool__(self) -> bool:
        raise TypeError("a RaggedTensor has no truth value")

    def __getitem__(self, key: Any) -> Any:
        """As for a tensor, except that a ragged axis takes one index only within one row."""
        return ragged_part("indexing").get_item(self, key)

    def __len__(self) -> int:
        count = row_count(self._row_splits)
        if count is None:
            raise TypeError("the number of rows is not known while tracing; use `nrows` or map_fn")
        return count

    def __iter__(self) -> Iterator[Rows]:
        return map(self.__getitem__, range(len(self)))

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Offers the rows to Arrow as large lists, which share the values and the splits."""
        lists: list[Level] = []
        for level in self._levels():
            count = len(array_view(level._row_splits)) - 1
            # A consumer trusts the splits.
            splits = RaggedTensor.from_row_splits(level._values, level._row_splits)._row_splits
            width = level._width
            lists.append((b"+L", count, splits) if width is None else fixed_lists(count, width))
        return to_arrow(self.flat_values, requested_schema, lists)

    def _levels(self) -> list["RaggedTensor"]:
        """Itself, and its values while they are ragged."""
        inner = self._values
        return [self, *inner._levels()] if isinstance(inner, RaggedTensor) else [self]

    def _around(self, values: Rows) -> "RaggedTensor":
        """`with_values`, for values that are certain to fit."""
        return partitioned(values, self._row_splits, self._width)

    def _around_flat(self, flat: Rows) -> "RaggedTensor":
        inner = self._values
        values = inner._around_flat(flat) if isinstance(inner, RaggedTensor) else flat
        return partitioned(values, self._row_splits, self._width)

    def _map_values(self, function: Callable[[Tensor], Any]) -> "RaggedTensor":
        inner = self._values
        values = inner._map_values(function) if isinstance(inner, RaggedTensor) else function(inner)
        return partitioned(_checked_values(values), self._row_splits, self._width)

    def _structure(self) -> tuple[Tensor, ...]:
        return self.nested_row_splits

    def _components(self) -> tuple[Tensor, ...]:
        """The flat values, and then the splits from the outermost in."""
        inner = self._values
        if not isinstance(inner, RaggedTensor):
            return inner, self._row_splits
        flat, *splits = inner._components()
        return flat, self._row_splits, *splits

    @property
    def _layout(self) -> Widths | None:
        widths = [each._width if type(each._width) is int else None for each in self._levels()]
        return None if widths.count(None) == len(widths) else Widths(tuple(widths))

    def _argument_specs(self) -> tuple[TensorSpec, ...]:
        flat, outer, *inner = self._components()
        return any_length(flat), spec_of(outer), *map(any_length, inner)

    @classmethod
    def _from_components(cls, components: Sequence[Tensor]) -> "RaggedTensor":
        flat, outer, *inner = components
        return partitioned(cls._from_components([flat, *inner]) if inner else flat, outer)

    def __reduce__(self) -> tuple[Any, ...]:
        if self._width is None:
            return RaggedTensor.from_row_splits, (self._values, self._row_splits)
        return RaggedTensor.from_uniform_row_length, (self._values, self._width, count_rows(self))

    def __repr__(self) -> str:
        flat, *splits = self._components()
        is_eager = all(type(each) is Tensor for each in (flat, *splits))
        if is_eager and len(self._row_splits) + (flat.shape.num_elements() or 0) <= 1000:
            return f"<tf.RaggedTensor {self.to_list()}>"
        return f"<tf.RaggedTensor values={self._values}, row_splits={self._row_splits}>"


def merged(value: Rows, outer: int, inner: int) -> Any:
    """`merge_dims`, also of a dense tensor. The axes count from the front."""
    if outer == inner:
        return value
    if type(value) is Tensor:
        lengths: Any = value.shape.as_list()
        lengths[outer : inner + 1] = [math.prod(lengths[outer : inner + 1])]
        return ops.Reshape(value, lengths)
    if not isinstance(value, RaggedTensor):
        lengths = shape_of(value)
        product = ops.Prod(lengths[outer : inner + 1], 0, True)
        return ops.Reshape(value, ops.ConcatV2([lengths[:outer], product, lengths[inner + 1 :]], 0))
    values, splits = value._values, value._row_splits
    if outer == 0:
        return merged(values, 0, inner - 1)
    if outer > 1:
        return value._around(merged(values, outer - 1, inner - 1))
    if isinstance(values, RaggedTensor):
        return merged(
            partitioned(values._values, ops.Gather(values._row_splits, splits)), 1, inner - 1
        )
    return partitioned(
        merged(values, 0, inner - 1), splits * ops.Prod(shape_of(values)[1:inner], 0)
    )


def as_ragged(value: Rows) -> RaggedTensor:
    """A dense tensor, whose rank must be 2 or more, gets a uniform axis."""
    if isinstance(value, RaggedTensor):
        return value
    return in_rows_of(merged(value, 0, 1), shape_of(value)[1], count_rows(value))


def numbers_to(count: Count) -> Tensor:
    """0, 1, 2 and so on, as int64."""
    return count_to(as_count(count))


def same_rows(subject: str, first: RaggedTensor, *others: RaggedTensor) -> Tensor:
    """The splits that all have on their outermost ragged axis."""
    splits = first._row_splits
    for other in others:
        if other._row_splits is not first._row_splits:
            splits = ops._SameSplits(splits, other._row_splits, subject.encode())
    return splits
