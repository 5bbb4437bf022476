"""How a feature of a tf.Example is to be parsed. Each class is a named tuple, as in TensorFlow."""

import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfops._base.dtype import DTypeLike, as_dtype, float32, int32, int64, string
from tfops._base.shape import ShapeLike, TensorShape


class FixedLenFeature(NamedTuple):
    """A dense tensor with `shape` in each record. Without a default, no record may lack it."""

    shape: ShapeLike
    dtype: DTypeLike
    default_value: Any = None


class VarLenFeature(NamedTuple):
    """Any number of values in each record, as a SparseTensor."""

    dtype: DTypeLike


class SparseFeature(NamedTuple):
    """A SparseTensor of `size` for each record, whose indices and values are other features.

    `index_key` and `size` may be lists, with an item for each axis.
    """

    index_key: str | Sequence[str]
    value_key: str
    dtype: DTypeLike
    size: int | Sequence[int]
    already_sorted: bool = False


class FixedLenSequenceFeature(
    collections.namedtuple("FixedLenSequenceFeature", "shape dtype allow_missing default_value")
):
    """Any number of items of `shape` in each record, padded with the scalar `default_value`.

    `allow_missing` must be True to parse Examples.
    """

    __slots__ = ()

    def __new__(
        cls,
        shape: ShapeLike,
        dtype: DTypeLike,
        allow_missing: bool = False,
        default_value: Any = None,
    ) -> "FixedLenSequenceFeature":
        if 0 in (TensorShape(shape).dims or ()):
            raise ValueError(f"FixedLenSequenceFeature: `shape` has a length of 0: {shape}")
        return super().__new__(cls, shape, dtype, allow_missing, default_value)


def _partition_class(name: str, field: str, doc: str) -> Any:
    cls = collections.namedtuple(name, field, module="tfops.io")  # type: ignore[misc]
    cls.__qualname__, cls.__doc__ = f"RaggedFeature.{name}", doc
    return cls


class RaggedFeature(
    collections.namedtuple("RaggedFeature", "dtype value_key partitions row_splits_dtype validate")
):
    """Any number of values in each record, as a RaggedTensor.

    The values are those of `value_key`, which defaults to the feature's own key. `partitions`
    divide them into further axes, from the outermost in; all but UniformRowLength name an int64
    feature. Partitions are always checked and splits are always int64, so `validate` and
    `row_splits_dtype` have no effect.
    """

    __slots__ = ()

    RowSplits = _partition_class("RowSplits", "key", "Where each row starts, and the last ends.")
    RowLengths = _partition_class("RowLengths", "key", "The length of each row.")
    RowStarts = _partition_class("RowStarts", "key", "Where each row starts.")
    RowLimits = _partition_class("RowLimits", "key", "Where each row ends.")
    ValueRowIds = _partition_class("ValueRowIds", "key", "The row of each value.")
    UniformRowLength = _partition_class("UniformRowLength", "length", "Rows of one length.")
    _PARTITIONS = (RowSplits, RowLengths, RowStarts, RowLimits, ValueRowIds, UniformRowLength)

    def __new__(
        cls,
        dtype: DTypeLike,
        value_key: str | None = None,
        partitions: Sequence[Any] = (),
        row_splits_dtype: DTypeLike = int32,
        validate: bool = False,
    ) -> "RaggedFeature":
        def refusal(argument: str, wanted: str, value: Any) -> str:
            return f"RaggedFeature: `{argument}` must be {wanted}, but is {value!r}"

        dtype, row_splits_dtype = as_dtype(dtype), as_dtype(row_splits_dtype)
        if value_key is not None and not (isinstance(value_key, str) and value_key):
            raise ValueError(refusal("value_key", "a string that is not empty", value_key))
        if dtype not in (float32, int64, string):
            raise ValueError(refusal("dtype", "float32, int64 or string", dtype))
        if row_splits_dtype not in (int32, int64):
            raise ValueError(refusal("row_splits_dtype", "int32 or int64", row_splits_dtype))
        is_list = isinstance(partitions, list | tuple)
        if not is_list or not all(isinstance(each, cls._PARTITIONS) for each in partitions):
            wanted = "a list of partitions, such as RaggedFeature.RowLengths(key)"
            raise TypeError(refusal("partitions", wanted, partitions))
        if not isinstance(validate, bool):
            raise TypeError(refusal("validate", "a bool", validate))
        return super().__new__(cls, dtype, value_key, tuple(partitions), row_splits_dtype, validate)
