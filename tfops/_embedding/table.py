"""EmbeddingTable."""

from typing import Any

from tfops._base.dtype import DTypeLike
from tfops._embedding.methods import Embeddings
from tfops._embedding.optimizers import Optimizer
from tfops._embedding.settings import EmbeddingSettings, InitializerLike, native_optimizer
from tfops._native.embedding import LocalEngine
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding import EvictionHandler, Rows
from tfops._storage.storable import Storable
from tfops._storage.stored_table import StoredTable


class EmbeddingTable(Embeddings, Storable, is_public=True):
    """One trainable row of `dim` floats for each raw key, with no vocabulary and no collisions.

    Args:
        key_dtype: int32, int64 or string.
        dim: The length of a row.
        initializer: "uniform" (within 0.05 of 0), "normal" (standard deviation 0.05), "zeros",
            a constant, ("uniform", bound) or ("normal", stddev).
        optimizer: The rule that `apply_gradients` follows, from `tfops.optimizers`.
        max_size: Beyond this many rows, the least recently looked up or inserted leave.
        seed: With the key, it decides a first row, in any process and in any order of arrival.
        on_evict: Called with the keys and the rows that left, after the call that pushed them out.
            If it raises or is interrupted, the next call offers it the same rows again.
    """

    __slots__ = ("_gradient_handle", "_rows", "_settings")
    _rows: Rows[LocalEngine]

    def __init__(
        self,
        key_dtype: DTypeLike,
        dim: int,
        *,
        initializer: InitializerLike = "uniform",
        optimizer: Optimizer | None = None,
        max_size: int | None = None,
        seed: int = 0,
        on_evict: EvictionHandler | None = None,
    ) -> None:
        settings = EmbeddingSettings.checked(key_dtype, dim, initializer, optimizer, max_size, seed)
        self._attach(settings, settings.new_engine())
        self.on_evict = on_evict

    @classmethod
    def _empty(cls, settings: EmbeddingSettings, steps: int) -> "EmbeddingTable":
        table = object.__new__(cls)
        table._attach(settings, settings.new_engine(steps))
        return table

    def _set_optimizer(self, optimizer: Optimizer | None) -> None:
        self._rows.engine.set_optimizer(native_optimizer(optimizer))

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        self._rows.catch_up()
        keys, values, state, steps = self._rows.engine.export(True)
        tensors = {"keys": keys, "values": values, "state": state}
        return {**self._settings.to_json(), "steps": steps}, tensors

    def _restore(self, contents: StoredTable) -> None:
        settings = EmbeddingSettings.from_json(contents.settings)
        engine = settings.new_engine(contents.settings["steps"])
        keys = contents.borrow("keys")
        engine.insert(keys, contents.borrow("values"), contents.borrow("state"))
        if keys.shape != [engine.size()]:
            raise ValueError("its keys repeat, or are more than its `max_size`")
        self._attach(settings, engine)

    def _take_over(self, other: "EmbeddingTable") -> None:
        """Restores in place, from a table of the same key dtype, width and class of optimizer."""
        self._rows.take_over(other._rows)
        self._settings = other._settings

    def __repr__(self) -> str:
        return self._describe(f"{self._rows.engine.size():,} rows")
