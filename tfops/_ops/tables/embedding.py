"""The ops on an embedding table, whether its rows are in this process or in shards."""

import enum
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from tfops._base.dtype import DType, bool_, float32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._dispatch.arguments import Bool, Input, Inputs, Int
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._graph.tracing import init_scope
from tfops._native import elements
from tfops._native.embedding import Bags, LocalEngine, NativeEngine, number_keys
from tfops._native.evictions import EvictionQueue
from tfops._native.readers import adopt_array
from tfops._native.resources import Resource, resource_of
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import dims, scalar_of
from tfops._ops.arrays.indexed_slices import IndexedSlices, join_slices
from tfops._ops.arrays.recipes import zeros_like
from tfops._ops.autodiff.backprop import active_tapes, dense
from tfops._ops.tables.bags import BagArguments, PoolingGradient
from tfops._values.spec import contents_of

Evicted: TypeAlias = tuple[Tensor, Tensor] | None
EvictionHandler: TypeAlias = Callable[[Tensor, Tensor], object]


class Access(enum.IntEnum):
    """What a pooled lookup does to a live table, as in csrc/embedding/pooling.h."""

    PEEK = 0  # Nothing.
    USE = 1  # In a bounded table, the keys become the most recently used.
    CREATE = 2  # That, and absent keys are kept, unless the table has `admit_after`.


class Engine(Protocol):
    """Holds the rows: LocalEngine in this process, and ShardedEngine in Ray's actors.

    A call that can push rows out returns their keys and values, oldest first, or None. A
    ShardedEngine keeps them instead, for its own Rows to fetch.
    """

    def lookup(self, keys: Tensor, creates: bool, /) -> tuple[Tensor, Evicted]:
        """The row of each key. An absent key gives its initial row, which is kept if `creates`."""

    def peek(self, keys: Tensor, /) -> Tensor:
        """As `lookup`, but it creates and reorders nothing."""

    def contains(self, keys: Tensor, /) -> Tensor:
        """Whether each key has a row."""

    def insert(self, keys: Tensor, values: Tensor, /) -> Evicted: ...

    def apply(self, keys: Tensor, gradients: Tensor, /) -> Evicted:
        """Takes one step of the optimizer."""

    def remove(self, keys: Tensor, /) -> None: ...

    def size(self) -> int: ...

    def steps(self) -> int: ...

    def export(self, with_state: bool, /) -> tuple[Tensor, Tensor, Tensor, int]:
        """The keys, their rows, their optimizer state and the number of steps."""


_EngineT = TypeVar("_EngineT", bound=Engine, covariant=True)


class Rows(Resource, Generic[_EngineT]):
    """What the handle of an embedding table refers to."""

    trainable = True
    on_evict: EvictionHandler | None = None

    def __init__(
        self,
        key_dtype: DType,
        dim: int,
        engine: _EngineT,
        *,
        is_bounded: bool,
        evicts: bool = False,
    ) -> None:
        self.spec = ResourceSpec(TensorSpec((), key_dtype), TensorSpec([dim], float32))
        self.key_dtype, self.dim = key_dtype, dim
        self.engine, self._is_bounded = engine, is_bounded
        self._evicts = evicts  # For a bound, or since rows expire.
        self._evictions = EvictionQueue()

    def take_over(self, other: "Rows[_EngineT]") -> None:
        """From now on the handle refers to the rows of `other`. `on_evict` stays."""
        self.engine, self._is_bounded, self._evicts = other.engine, other._is_bounded, other._evicts

    def snapshot(self) -> tuple[Tensor, Tensor]:
        self.catch_up()
        keys, values, _, _ = self.engine.export(False)
        return keys, values

    def _find(self, method: Callable[..., Any], keys: Any, how: int, creates: bool) -> Tensor:
        if creates and self._is_bounded and self.on_evict is not None:
            found = self._evictions.find_or_create(method, keys, how)
            if self._evictions:
                self._deliver()
            return found
        if self._evictions:
            self.catch_up()
        rows: Tensor = method(keys, how)[0]
        return rows

    def look_up(self, keys: Tensor, creates: bool) -> Tensor:
        return self._find(self.engine.lookup, keys, creates, creates)

    def pool(self, bags: Bags, access: Access) -> Tensor:
        if isinstance(self.engine, NativeEngine):
            return self._find(self.engine.pool, bags, access, access is Access.CREATE)
        if access is Access.PEEK:
            self.catch_up()
            keys = bags.used_keys()
            firsts, places = number_keys(keys)
            return bags.pool(self.engine.peek(elements.take(keys, array_view(firsts))), places)
        return self.pool_with_rows(bags, access is Access.CREATE)[0]

    def pool_with_rows(self, bags: Bags, creates: bool) -> tuple[Tensor, Tensor]:
        """Also returns the row of each distinct key, in the order of their first use."""
        keys = bags.used_keys()
        firsts, places = number_keys(keys)
        if self._is_bounded:  # It must see every use, in order.
            rows = elements.take(self.look_up(keys, creates), array_view(firsts))
        else:
            rows = self.look_up(elements.take(keys, array_view(firsts)), creates)
        return bags.pool(rows, places), rows

    def step(self, bags: tuple[Bags, ...], gradients: tuple[Tensor, ...]) -> None:
        """One step of the optimizer, from the gradients of the pooled rows of several batches."""
        if isinstance(self.engine, LocalEngine):
            return self.write(self.engine.step, bags, gradients)
        with init_scope():
            pairs = zip(bags, gradients, strict=True)
            total = join_slices([PoolingGradient(b, self.dim, g).of_table() for b, g in pairs])
        self.write(self.engine.apply, total.indices, total.values)

    def contains(self, keys: Tensor) -> Tensor:
        self.catch_up()
        return self.engine.contains(keys)

    def needs_own_call(self) -> bool:
        """Whether it cannot share a native call with other tables, which drops evicted rows."""
        if not isinstance(self.engine, NativeEngine):
            return True
        return self._evicts and self.on_evict is not None

    def write(self, method: Callable[..., Evicted], *arguments: Any) -> None:
        """Calls a method of the engine, and gives `on_evict` the rows that it pushed out."""
        if self._evicts and self.on_evict is not None:
            self._evictions.write(method, *arguments)
        else:
            method(*arguments)
        if self._evictions:
            self._deliver()

    def catch_up(self) -> None:
        """Offers `on_evict` the rows that it missed. If it fails, the table can still be read."""
        try:
            if self._evictions:
                self._deliver()
        except Exception as error:
            warnings.warn(f"evicted rows still wait, as `on_evict` raised {error!r}", stacklevel=1)

    def _deliver(self) -> None:
        handler = self.on_evict
        if handler is None:
            self._evictions.clear()
            return
        try:
            with init_scope():  # What the handler does is no part of the caller's gradient.
                self._evictions.deliver(handler)
        except MemoryError:
            pass  # It would say that the write has not applied. The rows wait for the next call.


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
        shape = (length and length - call.offsets_have_end, None)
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
