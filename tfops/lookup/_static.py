"""The tables that are filled once."""

import contextlib
import operator
from typing import Any

from tfops import ops
from tfops._base.dtype import DType, DTypeLike, as_dtype, int64, string
from tfops._graph.tracing import init_scope
from tfops._native import tables
from tfops._native.tensor import Tensor
from tfops._ops.strings.hashing import _LookupTableFindOrBucket
from tfops._storage.stored_table import StoredTable
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite
from tfops._tensors.picking import where
from tfops._tensors.table_arguments import convert, keep
from tfops._values.conversion import TensorLike, constant, naming
from tfops.lookup._base import Table
from tfops.lookup._buckets import Buckets
from tfops.lookup._initializers import (
    Initializer,
    KeyValueTensorInitializer,
    check_initializer,
    needs_run_time,
)


class _StaticTable(Table):
    __slots__ = ()
    _can_be_mapped = True

    def _static_handle(self) -> Tensor:
        return self._handle


class StaticHashTable(_StaticTable, is_public=True):
    """A table that never changes. Any number of threads read it without a lock."""

    __slots__ = ()

    def __init__(
        self,
        initializer: Initializer,
        default_value: TensorLike,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        check_initializer(self._kind, initializer)
        # A table that cannot be made now is made anew in each run of the traced function.
        is_traced = needs_run_time(initializer, default_value)
        with contextlib.nullcontext() if is_traced else init_scope():
            handle = ops.anonymous_hash_table(initializer.key_dtype, initializer.value_dtype)
            take = convert if is_traced and isinstance(default_value, Tensor) else keep
            default = take(self._kind, "default_value", default_value, initializer.value_dtype)
            self._attach(handle, default, name or "hash_table")
            initializer.initialize(self)

    def _attach(self, handle: Tensor, default_value: Tensor, name: str) -> None:
        if default_value.ndim != 0:
            raise ValueError(
                "StaticHashTable: `default_value` must be a scalar, but has shape "
                f"{default_value.shape}"
            )
        super()._attach(handle, default_value, name)

    @property
    def default_value(self) -> Tensor:
        return self._default_value

    def lookup(self, keys: TensorLike, name: str | None = None) -> Any:
        """The value of each key, or the default. Sparse and ragged keys keep their structure."""
        if isinstance(keys, Composite):
            return keys._map_values(lambda values: self.lookup(values, name))
        keys = convert(self._kind, "keys", keys, self._key_dtype, TypeError, may_be_ragged=True)
        return ops.lookup_table_find_v2(self._handle, keys, self._default_value, name)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """The keys and the values, in no particular order."""
        return self._export(name)

    def _restore(self, contents: StoredTable) -> None:
        default = contents.copy("default_value")
        self._attach(contents.static_table(), default, contents.settings["name"])


class StaticVocabularyTable(_StaticTable, is_public=True):
    """Maps keys to int64 ids, and an unknown key to one of `num_oov_buckets` further ids.

    That id is the vocabulary's size plus Fingerprint64(key) % num_oov_buckets, where an integer is
    hashed as its decimal text. With no `initializer`, the keys are strings and all are hashed.
    """

    __slots__ = ("_buckets", "_has_vocabulary", "_lookup_dtype")

    def __init__(
        self,
        initializer: Initializer | None,
        num_oov_buckets: int,
        lookup_key_dtype: "DTypeLike | None" = None,
        name: str | None = None,
        experimental_is_anonymous: bool = False,
    ) -> None:
        has_vocabulary = initializer is not None
        if initializer is None:
            initializer, lookup_key_dtype = KeyValueTensorInitializer([], [], string, int64), string
        check_initializer(self._kind, initializer)
        dtype = as_dtype(lookup_key_dtype or initializer.key_dtype)
        self._check(initializer, num_oov_buckets, dtype)
        name = name.rstrip("/").rpartition("/")[2] if name else None
        self._set_up(
            StaticHashTable(initializer, -1).resource_handle,
            name or ("hash_table" if has_vocabulary else "hash_bucket"),
            num_oov_buckets,
            dtype,
            has_vocabulary,
        )

    @staticmethod
    def _check(entries: Initializer | tables.Table, buckets: int, lookup_dtype: DType) -> None:
        with naming("StaticVocabularyTable", "num_oov_buckets"):
            operator.index(buckets)
        if not 0 < buckets < 2**62:
            raise ValueError(
                f"StaticVocabularyTable: `num_oov_buckets` must be from 1 to 2**62, not {buckets}"
            )
        keys, values = entries.key_dtype, entries.value_dtype
        if keys not in (int64, string) or values is not int64:
            raise TypeError(
                "StaticVocabularyTable: `initializer` must map int64 or string to int64, but maps "
                f"{keys.name} to {values.name}; give it `key_dtype` and `value_dtype`"
            )
        if not (lookup_dtype is keys or (lookup_dtype.is_integer and keys is int64)):
            raise TypeError(
                f"StaticVocabularyTable: `lookup_key_dtype` {lookup_dtype.name} does not suit "
                f"{keys.name} keys"
            )

    def _set_up(
        self, handle: Tensor, name: str, buckets: int, dtype: DType, has_vocabulary: bool
    ) -> None:
        self._attach(handle, constant(-1, int64), name)
        size = int(tables.size(handle)) if type(handle) is Tensor else 0  # See `_find_traced`.
        self._buckets = Buckets(first_bucket=size, num_buckets=int(buckets))
        self._lookup_dtype, self._has_vocabulary = dtype, has_vocabulary

    @property
    def key_dtype(self) -> DType:
        return self._lookup_dtype

    @property
    def resource_handle(self) -> Any:
        """The handle of the vocabulary alone, or None if there is none."""
        return self._handle if self._has_vocabulary else None

    def size(self, name: str | None = None) -> Tensor:
        """The number of ids: the vocabulary and the buckets."""
        if type(self._handle) is not Tensor:
            ids: Tensor = super().size(name) + self._buckets.num_buckets
            return ids
        return constant(self._buckets.first_bucket + self._buckets.num_buckets, int64)

    def lookup(self, keys: TensorLike, name: str | None = None) -> Any:
        """The id of each key. Sparse and ragged keys keep their structure."""
        if isinstance(keys, Composite):
            return keys._map_values(lambda values: self.lookup(values, name))
        keys = convert(self._kind, "keys", keys, self._lookup_dtype, TypeError, may_be_ragged=True)
        if self._lookup_dtype is not self._key_dtype:
            keys = cast(keys, int64)
        if type(self._handle) is not Tensor:
            return self._find_traced(keys, name)
        return _LookupTableFindOrBucket(self._handle, keys, *self._buckets, name)

    def _find_traced(self, keys: Tensor, name: str | None) -> Tensor:
        """The size is known only in a run, so buckets are numbered from 0 and then moved."""
        ids = _LookupTableFindOrBucket(self._handle, keys, *self._buckets)
        is_unknown = ops.lookup_table_find_v2(self._handle, keys, self._default_value) == -1
        return where(is_unknown, ids + super().size(), ids, name=name)

    def _details(self) -> str:
        return f"{self._buckets.num_buckets:,} buckets for unknown keys"

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        keys, values = tables.export(self._handle)
        settings = {
            "name": self._name,
            "num_oov_buckets": self._buckets.num_buckets,
            "lookup_key_dtype": self._lookup_dtype.name,
            "has_vocabulary": self._has_vocabulary,
        }
        return settings, {"keys": keys, "values": values}

    def _restore(self, contents: StoredTable) -> None:
        handle, settings = contents.static_table(), contents.settings
        buckets, dtype = settings["num_oov_buckets"], as_dtype(settings["lookup_key_dtype"])
        self._check(tables.table_of(handle), buckets, dtype)
        self._set_up(handle, settings["name"], buckets, dtype, bool(settings["has_vocabulary"]))
