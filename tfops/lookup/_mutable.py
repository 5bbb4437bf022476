"""The tables that change. Each call applies whole or not at all, also between threads."""

from typing import Any

from tfops import ops
from tfops._base.dtype import DTypeLike, as_dtype
from tfops._base.errors import invalid_argument
from tfops._graph.tracing import at_once
from tfops._native import table_images, tables
from tfops._native.tensor import Tensor
from tfops._ops.tables.lookup import _LookupTableAccumulate, _LookupTableFindWithMask
from tfops._storage.stored_table import StoredTable
from tfops._tensors.composite import Composite, elementwise, flat_values, same_structure
from tfops._tensors.table_arguments import convert, keep
from tfops._values.conversion import TensorLike
from tfops.lookup._base import Table


class _MutableTable(Table):
    __slots__ = ()

    def _keys(self, keys: TensorLike, mismatch: type[Exception] = ValueError) -> Tensor:
        return convert(self._kind, "keys", flat_values(keys), self._key_dtype, mismatch)

    def _values(self, argument: str, values: TensorLike, keys: TensorLike) -> Tensor:
        if isinstance(values, Composite) and not (
            isinstance(keys, Composite) and same_structure(keys, values)
        ):
            raise invalid_argument(f"{self._kind}: `{argument}` must lie where `keys` do")
        return convert(self._kind, argument, flat_values(values), self._value_dtype)

    def _pairs(self, keys: TensorLike, argument: str, values: TensorLike) -> tuple[Tensor, Tensor]:
        keys, values = self._keys(keys), self._values(argument, values, keys)
        if keys.shape == values.shape == [0]:  # `[]` cannot show the shape of its vectors.
            values = self._default_value[None][:0]
        return keys, values

    def _lookup(self, keys: TensorLike, default_value: Tensor, name: str | None) -> Any:
        if isinstance(keys, Composite):
            return keys._map_values(lambda values: self._lookup(values, default_value, name))
        keys = convert(self._kind, "keys", keys, self._key_dtype, may_be_ragged=True)
        return ops.lookup_table_find_v2(self._handle, keys, default_value, name)

    def find(self, keys: TensorLike, name: str | None = None) -> tuple[Any, Any]:
        """As `lookup`, and with it a bool for each key that says whether it is present."""
        result = _LookupTableFindWithMask(self._handle, self._keys(keys), self._default_value, name)
        return elementwise(lambda _: result[0], keys), elementwise(lambda _: result[1], keys)

    def insert(self, keys: TensorLike, values: TensorLike, name: str | None = None) -> None:
        """Adds or replaces entries. Of several equal keys, the last wins."""
        ops.lookup_table_insert_v2(self._handle, *self._pairs(keys, "values", values), name)

    def accumulate(self, keys: TensorLike, deltas: TensorLike, name: str | None = None) -> None:
        """Adds each delta to its key's value. An absent key starts from zero, and integers wrap."""
        _LookupTableAccumulate(self._handle, *self._pairs(keys, "deltas", deltas), name)

    def remove(self, keys: TensorLike, name: str | None = None) -> None:
        """Removes those of the keys that are present."""
        ops.lookup_table_remove_v2(self._handle, self._keys(keys, TypeError), name)


class MutableHashTable(_MutableTable, is_public=True):
    """A table of scalars or, with a vector as `default_value`, of such vectors."""

    __slots__ = ()

    @at_once
    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        name: str | None = "MutableHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        default = keep(self._kind, "default_value", default_value, as_dtype(value_dtype))
        if default.ndim == 0:
            handle = ops.anonymous_mutable_hash_table(key_dtype, value_dtype)
        else:
            handle = ops.anonymous_mutable_hash_table_of_tensors(
                key_dtype, value_dtype, default.shape
            )
        self._attach(handle, default, name or "MutableHashTable")

    def lookup(
        self,
        keys: TensorLike,
        dynamic_default_values: TensorLike | None = None,
        name: str | None = None,
    ) -> Any:
        """The value of each key, or a default: the table's, or that given for all or each key."""
        if dynamic_default_values is None:
            return self._lookup(keys, self._default_value, name)
        defaults = self._values("dynamic_default_values", dynamic_default_values, keys)
        return self._lookup(keys, defaults, name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys and the values, in no particular order."""
        return self._export(name)

    def _restore(self, contents: StoredTable) -> None:
        keys, values = contents.borrow("keys"), contents.borrow("values")
        default, name = contents.copy("default_value"), contents.settings["name"]
        MutableHashTable.__init__(self, keys.dtype, values.dtype, default, name)
        tables.insert(self._handle, keys, values)


class DenseHashTable(_MutableTable, is_public=True):
    """A mutable table whose keys may be vectors, and whose export is TensorFlow's buckets.

    Keys have the shape of `empty_key`. Neither it nor `deleted_key` can be a key.
    """

    __slots__ = ("_key_rank", "_sentinels")

    @at_once
    def __init__(
        self,
        key_dtype: DTypeLike,
        value_dtype: DTypeLike,
        default_value: TensorLike,
        empty_key: TensorLike,
        deleted_key: TensorLike,
        initial_num_buckets: int | None = None,
        name: str | None = "MutableDenseHashTable",
        checkpoint: bool = True,
        experimental_is_anonymous: bool = False,
    ) -> None:
        default = keep(self._kind, "default_value", default_value, as_dtype(value_dtype))
        empty = keep(self._kind, "empty_key", empty_key, as_dtype(key_dtype))
        deleted = keep(self._kind, "deleted_key", deleted_key, as_dtype(key_dtype))
        handle = ops.anonymous_mutable_dense_hash_table(
            empty, deleted, value_dtype, default.shape, initial_num_buckets
        )
        self._sentinels, self._key_rank = {"empty_key": empty, "deleted_key": deleted}, empty.ndim
        self._attach(handle, default, name or "MutableDenseHashTable")

    def lookup(self, keys: TensorLike, name: str | None = None) -> Any:
        """The value of each key, or the default."""
        return self._lookup(keys, self._default_value, name)

    def insert_or_assign(
        self, keys: TensorLike, values: TensorLike, name: str | None = None
    ) -> None:
        self.insert(keys, values, name)

    def erase(self, keys: TensorLike, name: str | None = None) -> None:
        self.remove(keys, name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """Every bucket, as two matrices. An unused one holds `empty_key` and zeros."""
        return self._export(name)

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        keys, values, buckets = table_images.dense_entries(self._handle)
        tensors = {"keys": keys, "values": values, "default_value": self._default_value}
        return {"name": self._name, "num_buckets": buckets}, tensors | self._sentinels

    def _restore(self, contents: StoredTable) -> None:
        keys, values = contents.borrow("keys"), contents.borrow("values")
        DenseHashTable.__init__(
            self,
            keys.dtype,
            values.dtype,
            contents.copy("default_value"),
            contents.copy("empty_key"),
            contents.copy("deleted_key"),
            contents.settings["num_buckets"],
            contents.settings["name"],
        )
        tables.insert(self._handle, keys, values)
