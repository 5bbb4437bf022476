"""What the handle of an embedding table refers to. This declares no op."""

import enum
import warnings
from collections.abc import Callable
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from tfops._base.dtype import DType, float32
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._graph.tracing import init_scope
from tfops._native import elements
from tfops._native.embedding import Bags, LocalEngine, NativeEngine, number_keys
from tfops._native.evictions import EvictionQueue
from tfops._native.resources import Resource
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.indexed_slices import join_slices
from tfops._ops.tables.bags import PoolingGradient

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
    """An engine, and the evicted rows that wait for `on_evict`."""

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
