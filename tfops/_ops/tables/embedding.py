"""The ops on an embedding table, whether its rows are in this process or in shards."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import bool_, float32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, Inputs, Int
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._native.embedding import Bags
from tfops._native.readers import adopt_array
from tfops._native.resources import resource_of
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import zeros_like
from tfops._ops.autodiff.backprop import active_tapes, dense
from tfops._ops.shape_rules import dims, scalar_of
from tfops._ops.tables.bags import BagArguments, PoolingGradient
from tfops._ops.tables.embedding_rows import Access, Engine, Rows
from tfops._values.spec import contents_of


def _rows_of(handle: Tensor) -> Rows[Engine]:
    rows = resource_of(handle)
    if not isinstance(rows, Rows):
        raise invalid_argument(f"`handle` must be that of an embedding table, but is {handle!r}")
    return rows


def _entry_specs(handle: Tensor) -> tuple[TensorSpec, TensorSpec]:
    contents = contents_of(handle)
    if contents is None or contents.key is None:
        raise invalid_argument(f"`handle` must be that of an embedding table, but is {handle!r}")
    return contents.key, contents.value


def _heed_tapes_now(call: Call) -> Call:
    """A tape inside a traced function is gone by the time that the node runs."""
    return call.replace(creates=call.creates or bool(active_tapes()))


def _lookup_spec(call: Call) -> TensorSpec:
    return TensorSpec(call.keys.shape + _entry_specs(call.handle)[1].shape, float32)


def _lookup_gradient(call: Call, upstream: Tensor) -> IndexedSlices:
    if call.keys.ndim == 1:
        return IndexedSlices(upstream, call.keys)
    dim = _entry_specs(call.handle)[1].shape[0]
    return IndexedSlices(ops.Reshape(upstream, [-1, dim]), ops.Reshape(call.keys, [-1]))


@op(
    prepare=_heed_tapes_now,
    shape=_lookup_spec,
    gradients={"handle": _lookup_gradient},
    stateful=True,
)
def _EmbeddingLookup(handle: Input, keys: Input, creates: Bool = False) -> Tensor:
    """Keeps the rows of absent keys if `creates`, or if a tape is recording."""
    return _rows_of(handle).look_up(keys, creates or bool(active_tapes()))


def _only(optional: Sequence[Tensor]) -> Tensor | None:
    return optional[0] if optional else None


def _is_watched(weights: Sequence[Tensor]) -> bool:
    return any(tape.knows(each) for each in weights for tape in active_tapes())


def _prepare_pooling(call: Call) -> Call:
    return _heed_tapes_now(call).replace(keeps_rows=call.keeps_rows or _is_watched(call.weights))


def _pooled_specs(call: Call) -> list[TensorSpec]:
    dim, shape = _entry_specs(call.handle)[1].shape[0], dims(call.keys)
    if call.offsets:
        length = call.offsets[0].shape.num_elements()
        bag_count = length - 1 if length and call.offsets_have_end else length
        shape = (bag_count, None)
    pooled = None if shape is None else [*shape[:-1], dim]
    return [TensorSpec(pooled, float32), TensorSpec([None, dim], float32)]


def _pooling_gradients(call: Call, upstreams: list[Any], wanted: list[int]) -> list[Any]:
    """Only the handle, which is input 0, and the weights can be wanted."""
    (pooled, rows), (upstream, of_rows) = call.result, map(dense, upstreams)
    optional = _only(call.offsets), _only(call.weights), _only(call.padding_key)
    gradient = PoolingGradient(
        BagArguments(call.keys, call.combiner, *optional, call.offsets_have_end),
        _entry_specs(call.handle)[1].shape[0],
        zeros_like(pooled) if upstream is None else upstream,
    )

    def of_table() -> IndexedSlices:
        slices = gradient.of_table()
        return slices if of_rows is None else IndexedSlices(slices.values + of_rows, slices.indices)

    return [of_table() if index == 0 else gradient.of_weights(pooled, rows) for index in wanted]


@op(
    outputs=("pooled", "rows"),
    prepare=_prepare_pooling,
    shape=_pooled_specs,
    gradients=_pooling_gradients,
    stateful=True,
)
def _EmbeddingPool(
    handle: Input,
    keys: Input,
    offsets: Inputs,
    weights: Inputs,
    padding_key: Inputs,
    combiner: Int,
    offsets_have_end: Bool,
    creates: Bool = False,
    keeps_rows: Bool = False,
) -> tuple[Tensor, Tensor]:
    """A pooled lookup, in which each list is empty or has one tensor. It creates as a lookup does.

    The gradient of the weights needs the rows as they were, and the table may change before it is
    taken. So if `keeps_rows`, or if a tape watches the weights, `rows` has those of the distinct
    keys. Otherwise it is empty.
    """
    table, creates = _rows_of(handle), creates or bool(active_tapes())
    optional = _only(offsets), _only(weights), _only(padding_key)
    bags = Bags(keys, combiner, *optional, offsets_have_end)
    if keeps_rows or _is_watched(weights):
        return table.pool_with_rows(bags, creates)
    no_rows = adopt_array(np.empty((0, table.dim), np.float32), float32)
    return table.pool(bags, Access.CREATE if creates else Access.USE), no_rows


@op(shape=lambda call: TensorSpec(call.keys.shape, bool_), gradients=NO_GRADIENT, stateful=True)
def _EmbeddingContains(handle: Input, keys: Input) -> Tensor:
    return _rows_of(handle).contains(keys)


@op(stateful=True)
def _EmbeddingInsert(handle: Input, keys: Input, values: Input) -> None:
    rows = _rows_of(handle)
    rows.write(rows.engine.insert, keys, values)


@op(stateful=True)
def _EmbeddingApplyGradients(handle: Input, keys: Input, gradients: Input) -> None:
    rows = _rows_of(handle)
    rows.write(rows.engine.apply, keys, gradients)


@op(stateful=True)
def _EmbeddingRemove(handle: Input, keys: Input) -> None:
    rows = _rows_of(handle)
    rows.write(rows.engine.remove, keys)


@op(shape=scalar_of(int64), gradients=NO_GRADIENT, stateful=True)
def _EmbeddingSize(handle: Input) -> Tensor:
    rows = _rows_of(handle)
    rows.catch_up()
    return adopt_array(np.array(rows.engine.size(), np.int64), int64)


def _export_specs(call: Call) -> list[TensorSpec]:
    return [TensorSpec([None, *each.shape], each.dtype) for each in _entry_specs(call.handle)]


@op(outputs=("keys", "values"), shape=_export_specs, gradients=NO_GRADIENT, stateful=True)
def _EmbeddingExport(handle: Input) -> tuple[Tensor, Tensor]:
    return _rows_of(handle).snapshot()
