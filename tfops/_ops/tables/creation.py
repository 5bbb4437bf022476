"""The ops that make a table, or find the one that has a name."""

import functools
from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._dispatch.arguments import (
    AnyInput,
    Bool,
    Bytes,
    Float,
    InputLike,
    Int,
    KnownShape,
    Name,
    Type,
)
from tfops._dispatch.containers import current_container
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._native import tables
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._values.conversion import to_tensor
from tfops._values.spec import handle_spec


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


def new_table_spec(call: Call) -> TensorSpec:
    if hasattr(call, "empty_key"):
        key = TensorSpec.from_tensor(call.empty_key)
    else:
        key = TensorSpec((), call.key_dtype)
    return handle_spec(
        ResourceSpec(key, TensorSpec(getattr(call, "value_shape", ()), call.value_dtype))
    )


_table_op = functools.partial(
    op, outputs="table_handle", shape=new_table_spec, gradients=NO_GRADIENT, stateful=True
)
# In a graph, a table with no name belongs to its node.
_shared_table_op = _table_op(once_per_node=True, names_resources=True)


def name_to_share(shared_name: bytes, by_node: bool, node_name: str | None) -> bytes:
    if not shared_name and by_node and node_name:
        return node_name.encode("utf-8", "surrogatepass")
    return shared_name


def share(
    handle: Tensor, container: bytes, shared_name: bytes, by_node: bool, node_name: str | None
) -> Tensor:
    """Returns the table that has this name already, and otherwise gives the name to `handle`."""
    if shared_name.startswith(b"_"):
        raise invalid_argument(f"`shared_name` must not start with '_', but is {shared_name!r}")
    name = name_to_share(shared_name, by_node, node_name)
    return current_container().share(handle, container, name)


def _new_vector_table(key_dtype: DType, value_dtype: DType, value_shape: Sequence[int]) -> Tensor:
    if len(value_shape) != 1:
        raise invalid_argument(f"`value_shape` must have rank 1, but is {list(value_shape)}")
    return tables.new_mutable(key_dtype, value_dtype, value_shape)


@_table_op(kernel=tables.new_static)
def AnonymousHashTable(key_dtype: Type, value_dtype: Type) -> Tensor:
    """Makes a static table, to be initialized once. It is freed with its last handle."""


@_table_op(kernel=tables.new_mutable)
def AnonymousMutableHashTable(key_dtype: Type, value_dtype: Type) -> Tensor:
    """Makes a mutable table of scalars. It is freed with its last handle."""


@_table_op(kernel=_new_vector_table)
def AnonymousMutableHashTableOfTensors(
    key_dtype: Type, value_dtype: Type, value_shape: KnownShape = []
) -> Tensor:
    """Makes a mutable table of vectors. It is freed with its last handle."""


@_table_op(kernel=tables.new_dense)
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


@_shared_table_op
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
    return share(handle, container, shared_name, use_node_name_sharing, name)


@_shared_table_op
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
    return share(handle, container, shared_name, use_node_name_sharing, name)


@_shared_table_op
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
    return share(handle, container, shared_name, use_node_name_sharing, name)


@_shared_table_op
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
    return share(handle, container, shared_name, use_node_name_sharing, name)
