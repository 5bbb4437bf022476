"""The ops that make a table, or find the one that has a name."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

from tfops._dtype import DType
from tfops._native import tables
from tfops._native.dispatch import FastRule
from tfops._native.tensor import Tensor
from tfops._runtime.context import context
from tfops._runtime.conversion import to_tensor
from tfops._runtime.converters import (
    AnyInput,
    Bool,
    Bytes,
    Float,
    Input,
    InputLike,
    Int,
    KnownShape,
    Name,
    Type,
)
from tfops._runtime.registry import op
from tfops.errors import _invalid_argument


class _EmptyKey(AnyInput):
    """A literal takes the dtype of `deleted_key`, if it fits that."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        try:
            hint = to_tensor(arguments[1]).dtype
        except (TypeError, ValueError):
            hint = None  # `deleted_key` reports this itself.
        return to_tensor(value, hint)


EmptyKey = Annotated[Tensor, _EmptyKey(FastRule.NEVER)]
DeletedKey = Annotated[Tensor, InputLike(0)]


def _share(
    handle: Tensor, container: bytes, shared_name: bytes, by_node: bool, node_name: str | None
) -> Tensor:
    """Returns the table that has this name already, and otherwise gives the name to `handle`."""
    if not re.fullmatch(rb"([A-Za-z0-9.][A-Za-z0-9./-]*)?", container):
        raise _invalid_argument(
            "`container` takes letters, digits, '.' and, after the start, '-' and '/', "
            f"but is {container!r}"
        )
    if shared_name.startswith(b"_"):
        raise _invalid_argument(f"`shared_name` must not start with '_', but is {shared_name!r}")
    if not shared_name and by_node and node_name:
        shared_name = node_name.encode("utf-8", "surrogatepass")
    if not shared_name:
        return handle
    shared = context()._named_tables.setdefault((container or b"localhost", shared_name), handle)
    existing, wanted = repr(tables.table_of(shared)), repr(tables.table_of(handle))
    if existing != wanted:
        raise _invalid_argument(f"`shared_name` {shared_name!r} names a {existing}, not a {wanted}")
    return shared


def _new_vector_table(key_dtype: DType, value_dtype: DType, value_shape: Sequence[int]) -> Tensor:
    if len(value_shape) != 1:
        raise _invalid_argument(f"`value_shape` must have rank 1, but is {list(value_shape)}")
    return tables.new_mutable(key_dtype, value_dtype, value_shape)


@op(kernel=tables.new_static, stateful=True)
def AnonymousHashTable(key_dtype: Type, value_dtype: Type) -> Tensor:
    """Makes a static table, to be initialized once. It is freed with its last handle."""


@op(kernel=tables.new_mutable, stateful=True)
def AnonymousMutableHashTable(key_dtype: Type, value_dtype: Type) -> Tensor:
    """Makes a mutable table of scalars. It is freed with its last handle."""


@op(kernel=_new_vector_table, stateful=True)
def AnonymousMutableHashTableOfTensors(
    key_dtype: Type, value_dtype: Type, value_shape: KnownShape = []
) -> Tensor:
    """Makes a mutable table of vectors. It is freed with its last handle."""


@op(kernel=tables.new_dense, stateful=True)
def AnonymousMutableDenseHashTable(
    empty_key: EmptyKey,
    deleted_key: DeletedKey,
    value_dtype: Type,
    value_shape: KnownShape = [],
    initial_num_buckets: Int = 131072,
    max_load_factor: Float = 0.8,
) -> Tensor:
    """Makes a mutable table that exports TensorFlow's buckets. It is freed with its last handle.

    Keys have the dtype and shape of `empty_key`. Neither it nor `deleted_key` can be a key.
    """


@op(stateful=True, v1_name="HashTable")
def HashTableV2(
    key_dtype: Type,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    name: Name = None,
) -> Tensor:
    """As AnonymousHashTable, but one table per `shared_name` lasts as long as the process.

    With `use_node_name_sharing` and no `shared_name`, `name` is the shared name.
    """
    handle = tables.new_static(key_dtype, value_dtype)
    return _share(handle, container, shared_name, use_node_name_sharing, name)


@op(stateful=True, v1_name="MutableHashTable")
def MutableHashTableV2(
    key_dtype: Type,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    name: Name = None,
) -> Tensor:
    """As AnonymousMutableHashTable, shared by name as in HashTableV2."""
    handle = tables.new_mutable(key_dtype, value_dtype)
    return _share(handle, container, shared_name, use_node_name_sharing, name)


@op(stateful=True, v1_name="MutableHashTableOfTensors")
def MutableHashTableOfTensorsV2(
    key_dtype: Type,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    value_shape: KnownShape = [],
    name: Name = None,
) -> Tensor:
    """As AnonymousMutableHashTableOfTensors, shared by name as in HashTableV2."""
    handle = _new_vector_table(key_dtype, value_dtype, value_shape)
    return _share(handle, container, shared_name, use_node_name_sharing, name)


@op(stateful=True)
def MutableDenseHashTableV2(
    empty_key: EmptyKey,
    deleted_key: DeletedKey,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    value_shape: KnownShape = [],
    initial_num_buckets: Int = 131072,
    max_load_factor: Float = 0.8,
    name: Name = None,
) -> Tensor:
    """As AnonymousMutableDenseHashTable, shared by name as in HashTableV2."""
    handle = tables.new_dense(
        empty_key, deleted_key, value_dtype, value_shape, initial_num_buckets, max_load_factor
    )
    return _share(handle, container, shared_name, use_node_name_sharing, name)


@op(stateful=True, eager=False)
def MutableDenseHashTable(
    empty_key: Input,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    value_shape: KnownShape = [],
    initial_num_buckets: Int = 131072,
    max_load_factor: Float = 0.8,
) -> Tensor:
    """The form of MutableDenseHashTableV2 for graphs. Called eagerly, it raises RuntimeError."""
