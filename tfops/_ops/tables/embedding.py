"""The ops on an embedding table, whether its rows are in this process or in shards."""

import warnings
from collections.abc import Callable
from typing import Generic, Protocol, TypeAlias, TypeVar

import numpy as np

from tfops._base.dtype import DType, float32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._dispatch.arguments import Bool, Input
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._dispatch.registry import op
from tfops._graph.tracing import init_scope
from tfops._native.evictions import EvictionQueue
from tfops._native.readers import adopt_array
from tfops._native.resources import Resource, resource_of
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import scalar_of
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.autodiff.backprop import active_tapes
from tfops._values.spec import contents_of

Evicted: TypeAlias = tuple[Tensor, Tensor] | None
EvictionHandler: TypeAlias = Callable[[Tensor, Tensor], object]


class Engine(Protocol):
    """Holds the rows: LocalEngine in this process, and ShardedEngine in Ray's actors.

    A call that can push rows out returns their keys and values, oldest first, or None. A
    ShardedEngine keeps them instead, for its own Rows to fetch.
    """

    def lookup(self, keys: Tensor, creates: bool, /) -> tuple[Tensor, Evicted]:
        """The row of each key. An absent key gives its initial row, which is kept if `creates`."""

    def contains(self, key: Tensor, /) -> Tensor:
        """Whether one key has a row, as a bool scalar."""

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

    def __init__(self, key_dtype: DType, dim: int, engine: _EngineT, *, is_bounded: bool) -> None:
        self.spec = ResourceSpec(TensorSpec((), key_dtype), TensorSpec([dim], float32))
        self.engine, self._is_bounded = engine, is_bounded
        self._evictions = EvictionQueue()

    def snapshot(self) -> tuple[Tensor, Tensor]:
        self.catch_up()
        keys, values, _, _ = self.engine.export(False)
        return keys, values

    def look_up(self, keys: Tensor, creates: bool) -> Tensor:
        if creates and self._is_bounded and self.on_evict is not None:
            found = self._evictions.find_or_create(self.engine, keys)
            if self._evictions:
                self._deliver()
            return found
        if self._evictions:
            self.catch_up()
        found, _ = self.engine.lookup(keys, creates)
        return found

    def write(self, method: Callable[..., Evicted], *arguments: Tensor) -> None:
        """Calls a method of the engine, and gives `on_evict` the rows that it pushed out."""
        if self._is_bounded and self.on_evict is not None:
            self._evictions.write(method, *arguments)
        else:
            method(*arguments)
        if self._evictions:
            self._deliver()

    def report(self, evicted: Evicted) -> None:
        """For rows that left by another way than the engine's methods."""
        self.write(lambda: evicted)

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
