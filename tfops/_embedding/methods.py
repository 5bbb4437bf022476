"""The methods that EmbeddingTable and ShardedTable share."""

import reprlib
from typing import Any

from tfops._base import errors
from tfops._base.dtype import DType, float32
from tfops._embedding.frozen import Form, FrozenEmbeddingTable, checked_form
from tfops._embedding.optimizers import Optimizer
from tfops._embedding.reading import ReadableEmbeddings
from tfops._embedding.settings import EmbeddingSettings
from tfops._graph.tracing import at_once
from tfops._native import elements
from tfops._native.resources import new_handle
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.indexed_slices import IndexedSlices, sum_by_key
from tfops._ops.tables.embedding import _EmbeddingApplyGradients, _EmbeddingInsert, _EmbeddingRemove
from tfops._ops.tables.embedding_rows import Engine, EvictionHandler, Rows
from tfops._tensors.composite import flat_values
from tfops._tensors.table_arguments import convert
from tfops._values.conversion import TensorLike


class Embeddings(ReadableEmbeddings):
    __slots__ = ()  # Each subclass has slots for the next three.
    _gradient_handle: Tensor
    _rows: Rows[Engine]
    _settings: EmbeddingSettings

    _finish_gradient = staticmethod(sum_by_key)

    def _attach(self: Any, settings: EmbeddingSettings, engine: Engine) -> None:
        self._settings, is_bounded = settings, settings.max_size is not None
        self._rows = Rows(
            settings.key_dtype, settings.dim, engine, is_bounded=is_bounded, evicts=settings.evicts
        )
        self._gradient_handle = new_handle(self._rows)

    @property
    def _handle(self) -> Tensor:
        return self._gradient_handle

    @property
    def max_size(self) -> int | None:
        return self._settings.max_size

    @property
    def admit_after(self) -> int | None:
        return self._settings.admit_after

    @property
    def steps_to_live(self) -> int | None:
        return self._settings.steps_to_live

    @property
    def steps(self) -> int:
        """How many times gradients have been applied."""
        return self._rows.engine.steps()

    @property
    def optimizer(self) -> Optimizer | None:
        """Assign another of the same class to change the learning rate. The state stays."""
        return self._get_optimizer()

    @optimizer.setter
    def optimizer(self: Any, optimizer: Optimizer | None) -> None:
        known = self._settings.optimizer
        if type(optimizer) is not type(known):
            made_for = "no optimizer" if known is None else type(known).__name__
            raise TypeError(
                f"{type(self).__name__}: the rows are laid out for {made_for}, so `optimizer` "
                f"cannot become {optimizer!r}. Insert the rows into a new table instead."
            )
        self._set_optimizer(optimizer)
        self._settings = self._settings._replace(optimizer=optimizer)

    def _get_optimizer(self) -> Optimizer | None:
        return self._settings.optimizer

    def _set_optimizer(self, optimizer: Optimizer | None) -> None:
        raise NotImplementedError

    @property
    def on_evict(self) -> EvictionHandler | None:
        """Gets the keys and rows that `max_size` or `steps_to_live` drops. It is not stored."""
        return self._rows.on_evict

    @on_evict.setter
    def on_evict(self, handler: EvictionHandler | None) -> None:
        if handler is not None and not callable(handler):
            raise TypeError(
                f"{type(self).__name__}: `on_evict` must be a function or None, but is {handler!r}"
            )
        self._rows.on_evict = handler

    def _rows_for(self, keys: Tensor, argument: str, rows: TensorLike) -> Tensor:
        tensor = convert(type(self).__name__, argument, rows, float32)
        if type(tensor) is Tensor and tensor.ndim == 1 and tensor.shape == keys.shape == [0]:
            return elements.reshape(tensor, (0, self.dim))  # `[]` cannot show its width.
        return tensor

    def insert(self, keys: TensorLike, values: TensorLike) -> None:
        """Adds or replaces rows. The last of equal keys wins. A replaced row keeps its state."""
        keys = self._keys(flat_values(keys))
        values = self._rows_for(keys, "values", flat_values(values))
        _EmbeddingInsert(self._gradient_handle, keys, values)

    def remove(self, keys: TensorLike) -> None:
        """Removes those of the keys that are present, with their optimizer state.

        A key that waits for `admit_after` starts its count anew.
        """
        _EmbeddingRemove(self._gradient_handle, self._keys(flat_values(keys)))

    def apply_gradients(self, gradient: IndexedSlices) -> None:
        """Takes one step of the optimizer. Equal keys are summed.

        An absent key gets a row, with `admit_after` only once it has come in enough steps.
        """
        owner = type(self).__name__
        if not isinstance(gradient, IndexedSlices):
            hint = "; the loss used no lookup under the tape" if gradient is None else ""
            raise TypeError(
                f"{owner}: `gradient` must be IndexedSlices, but is {reprlib.repr(gradient)}{hint}"
            )
        if self._settings.optimizer is None:
            raise errors.FailedPreconditionError(
                None, None, f"{owner}: `apply_gradients` needs a table made with an `optimizer`"
            )
        keys = self._keys(_castable(gradient.indices, self.key_dtype), "gradient.indices")
        rows = self._rows_for(keys, "gradient.values", _castable(gradient.values, float32))
        _EmbeddingApplyGradients(self._gradient_handle, keys, rows)

    @at_once
    def freeze(self, form: Form = "float32") -> FrozenEmbeddingTable:
        """A read-only copy of the rows for serving, in this process. The table stays as it is.

        Args:
            form: "float32", "float16", "bfloat16", "int8" or "int4".
        """
        checked_form(form)
        return FrozenEmbeddingTable(*self._rows.snapshot(), form)

    def _describe(self, extent: str) -> str:
        bound = "" if self.max_size is None else f", at most {self.max_size:,} rows"
        if self.admit_after is not None:
            bound += f", admit_after={self.admit_after}"
        if self.steps_to_live is not None:
            bound += f", steps_to_live={self.steps_to_live}"
        return (
            f"<{type(self).__name__}: {self.key_dtype.name} to float32[{self.dim}], "
            f"{extent}{bound}, optimizer {self._settings.optimizer}>"
        )


def _castable(tensor: Tensor, dtype: DType) -> TensorLike:
    """IndexedSlices chose the dtype of a literal without knowing the table. Arrays can be cast."""
    return array_view(tensor) if type(tensor) is Tensor and tensor.dtype is not dtype else tensor
