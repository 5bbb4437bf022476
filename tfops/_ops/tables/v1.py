"""The V1 table ops, for graphs. Their handle is the strings [container, name]."""

import itertools
import weakref
from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import string
from tfops._base.errors import NotFoundError, invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import (
    AnyInput,
    Bool,
    Bytes,
    Float,
    Input,
    Int,
    KnownShape,
    Name,
    Type,
    wrong_type,
)
from tfops._dispatch.containers import current_container, full_name
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import declaration_of, op, twin
from tfops._native import tables
from tfops._native.dispatch import FastRule, OpFunction
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.tables import creation, lookup, text_file
from tfops._values.conversion import constant
from tfops._values.spec import describe

_private_numbers = itertools.count()


class _Handle(AnyInput):
    annotation = "Tensor"

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        if not isinstance(value, Tensor) or value.dtype is not string:
            raise wrong_type("a V1 handle, of dtype string", value)
        return value


def _declare_v1(name: str, original: OpFunction, **changes: Any) -> None:
    doc = f"The form of {original._op.name} for graphs. Called eagerly, it raises RuntimeError."
    twin(original, name, doc=doc, module=__name__, eager=False, names_resources=True, **changes)


def _name_handle(table: Tensor, container: bytes, name: bytes) -> Tensor:
    """A table with no name gets one that users cannot give, for as long as its handle lasts."""
    if name:
        return constant(list(full_name(container, name)))
    named, key = current_container().handles, full_name(container, b"_%d" % next(_private_numbers))
    named[key], handle = table, constant(list(key))
    weakref.finalize(handle, named.pop, key, None)
    return handle


def _table_named(handle: Tensor) -> Tensor:
    if handle.shape != [2]:
        raise invalid_argument(f"`table_handle` must be two strings, but is {describe(handle)}")
    container, name = handle.numpy()
    table = current_container().handles.get(full_name(container, name))
    if table is None:
        raise NotFoundError(None, None, f"there is no table {name!r} in {container!r}")
    return table


def _handle_spec(call: Call) -> TensorSpec:
    spec = TensorSpec([2], string)
    spec._contents = creation.new_table_spec(call)._contents
    return spec


def _declare_creation(name: str, original: OpFunction) -> None:
    def kernel(*arguments: Any) -> Tensor:
        call = Call(original._op, arguments)
        shared = creation.name_to_share(call.shared_name, call.use_node_name_sharing, call.name)
        return _name_handle(original._op.kernel(*arguments), call.container, shared)

    _declare_v1(name, original, kernel=kernel, shape=_handle_spec)


def _declare_use(name: str, original: OpFunction) -> None:
    def kernel(handle: Tensor, *arguments: Any) -> Any:
        return original._op.kernel(_table_named(handle), *arguments)

    handle, *rest = declaration_of(original).parameters
    parameters = handle._replace(converter=_Handle(FastRule.NEVER)), *rest
    _declare_v1(name, original, kernel=kernel, parameters=parameters)


_declare_creation("HashTable", creation.HashTableV2)
_declare_creation("MutableHashTable", creation.MutableHashTableV2)
_declare_creation("MutableHashTableOfTensors", creation.MutableHashTableOfTensorsV2)
_declare_use("InitializeTable", lookup.InitializeTableV2)
_declare_use("InitializeTableFromTextFile", text_file.InitializeTableFromTextFileV2)
_declare_use("LookupTableInsert", lookup.LookupTableInsertV2)
_declare_use("LookupTableImport", lookup.LookupTableImportV2)
_declare_use("LookupTableFind", lookup.LookupTableFindV2)
_declare_use("LookupTableSize", lookup.LookupTableSizeV2)
_declare_use("LookupTableExport", lookup.LookupTableExportV2)


@op(
    outputs="table_handle",
    shape=_handle_spec,
    gradients=NO_GRADIENT,
    stateful=True,
    eager=False,
    once_per_node=True,
    names_resources=True,
)
def MutableDenseHashTable(
    empty_key: Input,
    value_dtype: Type,
    container: Bytes = "",
    shared_name: Bytes = "",
    use_node_name_sharing: Bool = False,
    value_shape: KnownShape = [],
    initial_num_buckets: Int = 131072,
    max_load_factor: Float = 0.8,
    name: Name = None,
) -> Tensor:
    """The form of MutableDenseHashTableV2 for graphs, with no deleted key and so no removal."""
    table = tables.new_dense(
        empty_key, None, value_dtype, value_shape, initial_num_buckets, max_load_factor
    )
    table = creation.share(table, container, shared_name, use_node_name_sharing, name)
    shared = creation.name_to_share(shared_name, use_node_name_sharing, name)
    return _name_handle(table, container, shared)
