"""EmbeddingTable."""

import math
from typing import Any

from tfops._base.dtype import DTypeLike
from tfops._embedding.methods import Embeddings
from tfops._embedding.optimizers import Optimizer
from tfops._embedding.settings import EmbeddingSettings, InitializerLike, native_optimizer
from tfops._embedding.storage import Contents, fill, row_parts, write_file
from tfops._native.embedding import LocalEngine
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding_rows import EvictionHandler, Rows
from tfops._storage.atomic_files import Path, replacing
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
        admit_after: A key gets a row only in the step that is its `admit_after`th with a gradient.
            Until then it gives its first row, and its gradients are dropped.
        steps_to_live: A row leaves once it has had no gradient, and no insert, in this many steps.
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
        admit_after: int | None = None,
        steps_to_live: int | None = None,
    ) -> None:
        settings = EmbeddingSettings.checked(
            key_dtype, dim, initializer, optimizer, max_size, seed, admit_after, steps_to_live
        )
        self._attach(settings, settings.new_engine())
        self.on_evict = on_evict

    @classmethod
    def _empty(cls, settings: EmbeddingSettings, steps: int) -> "EmbeddingTable":
        table = object.__new__(cls)
        table._attach(settings, settings.new_engine(steps))
        return table

    def _set_optimizer(self, optimizer: Optimizer | None) -> None:
        self._rows.engine.set_optimizer(native_optimizer(optimizer))

    def _contents(self) -> Contents:
        return Contents.of(self._rows.engine, self._settings)

    def _format_version(self) -> int:
        return self._settings.format_version

    def save(self, path: Path) -> None:
        """Writes the table for `lookup.load`. A failure or a kill leaves an older file whole.

        The rows go straight to the file. Calls that change the table wait until they are written.
        """
        self._rows.catch_up()
        with replacing(path) as file:
            write_file(file, self._rows.engine, self._settings)

    def _store(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        self._rows.catch_up()
        steps, rows, waiting = self._contents()
        tensors = dict(zip(row_parts(self._settings), rows, strict=True))
        if waiting is not None:
            tensors["waiting"] = waiting
        return {**self._settings.to_json(), "steps": steps}, tensors

    def _restore(self, contents: StoredTable) -> None:
        settings = EmbeddingSettings.from_json(contents.settings)
        engine, shape = settings.new_engine(contents.settings["steps"]), contents.shape("keys")
        engine.expect(math.prod(shape))
        waiting = [] if settings.admit_after is None else contents.pieces(["waiting"])
        fill(engine, contents.pieces(row_parts(settings)), (part for (part,) in waiting))
        if shape != [engine.size()]:
            raise ValueError("its keys repeat, or are more than its `max_size`")
        self._attach(settings, engine)

    def _take_over(self, other: "EmbeddingTable") -> None:
        """Restores in place, from a table of the same key dtype, width and class of optimizer."""
        self._rows.take_over(other._rows)
        self._settings = other._settings

    def __repr__(self) -> str:
        return self._describe(f"{self._rows.engine.size():,} rows")
