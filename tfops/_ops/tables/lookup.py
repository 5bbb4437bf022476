"""The ops on a table that exists. Each applies whole or, if it fails, not at all."""

from tfops._base.dtype import bool_, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import TableHandle, TableKeys, TableValues, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native import tables
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import scalar_of, unknown_shapes
from tfops._values.spec import contents_of


def _found_spec(call: Call) -> TensorSpec:
    entry, shape = contents_of(call.table_handle), None
    if entry is not None and entry.key is not None and entry.key.shape.rank is not None:
        # A dense table's key may be a vector.
        shape = call.keys.shape[:-1] if entry.key.shape.rank else call.keys.shape
        shape += entry.value.shape
    return TensorSpec(shape, call.default_value.dtype)


def _masked_specs(call: Call) -> list[TensorSpec]:
    entry, found = contents_of(call.table_handle), _found_spec(call)
    shape = None
    if entry is not None and found.shape.rank is not None:
        shape = found.shape[: len(found.shape) - len(entry.value.shape)]
    return [found, TensorSpec(shape, bool_)]


@op(kernel=Native(), outputs="values", shape=_found_spec, gradients=NO_GRADIENT, only_looks=True)
def LookupTableFindV2(
    table_handle: TableHandle, keys: TableKeys, default_value: TableValues
) -> Tensor:
    """Returns the value of each key, or the default for a key that is absent.

    The result has shape `keys.shape + value_shape`. `default_value` is one value, or one per key.
    """


@op(kernel=Native(), stateful=True)
def LookupTableInsertV2(table_handle: TableHandle, keys: TableKeys, values: TableValues) -> None:
    """Adds or replaces entries of a mutable table. Of several equal keys, the last wins."""


@op(
    kernel=Native("LookupTableFindV2"),
    outputs=("values", "found"),
    shape=_masked_specs,
    gradients=NO_GRADIENT,
    only_looks=True,
)
def _LookupTableFindWithMask(
    table_handle: TableHandle, keys: TableKeys, default_value: TableValues
) -> tuple[Tensor, Tensor]:
    """As LookupTableFindV2, and also whether each key is present."""


@op(kernel=Native(), stateful=True)
def _LookupTableAccumulate(table_handle: TableHandle, keys: TableKeys, deltas: TableValues) -> None:
    """Adds each delta to its key's value. An absent key starts from zero."""


@op(kernel=Native(), stateful=True)
def LookupTableRemoveV2(table_handle: TableHandle, keys: TableKeys) -> None:
    """Removes those of the keys that a mutable table holds."""


@op(
    kernel=Native(),
    outputs="size",
    shape=scalar_of(int64),
    gradients=NO_GRADIENT,
    only_looks=True,
)
def LookupTableSizeV2(table_handle: TableHandle) -> Tensor:
    """Returns the number of entries, as an int64 scalar."""


@op(kernel=tables.initialize, stateful=True)
def InitializeTableV2(table_handle: TableHandle, keys: TableKeys, values: TableValues) -> None:
    """Fills a static table from two vectors. Doing so again is an error unless they are equal."""


@op(kernel=Native(), stateful=True)
def LookupTableImportV2(table_handle: TableHandle, keys: TableKeys, values: TableValues) -> None:
    """Replaces a mutable table's entries, or initializes a static table, from an export."""


@op(
    outputs=("keys", "values"),
    shape=unknown_shapes("Tkeys", "Tvalues"),  # A dense table exports matrices.
    gradients=NO_GRADIENT,
    only_looks=True,
)
def LookupTableExportV2(
    table_handle: TableHandle, Tkeys: Type, Tvalues: Type
) -> tuple[Tensor, Tensor]:
    """Returns a copy of the entries, in no particular order. A dense table returns its buckets."""
    table = tables.table_of(table_handle)
    if Tkeys is not table.key_dtype or Tvalues is not table.value_dtype:
        raise invalid_argument(
            f"`Tkeys` and `Tvalues` are {Tkeys.name} and {Tvalues.name}, but the table maps "
            f"{table.key_dtype.name} to {table.value_dtype.name}"
        )
    return tables.export(table_handle)
