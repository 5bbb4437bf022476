"""RaggedTensorSpec and SparseTensorSpec. In a signature, each is the maker that `nest` asks for."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import DType, DTypeLike, as_dtype, float32, int64
from tfops._base.shape import ShapeLike
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.symbol import Symbol
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.features.splits import splits_spec
from tfops._tensors.composite import CompositeSpec
from tfops._tensors.ragged_conversion import from_column
from tfops._tensors.ragged_tensor import RaggedTensor, Widths
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.columns import take_lists
from tfops._values.kinds import is_array


class RaggedTensorSpec(CompositeSpec):
    """Describes ragged tensors, for an `input_signature` or a `fn_output_signature`.

    Args:
        shape: With None for each ragged or unknown length. A number on one of the `ragged_rank`
            axes says that all its rows have that length.
        dtype: That of the values.
        ragged_rank: By default every axis but the first is ragged. 0 describes a dense tensor.
        row_splits_dtype: Only reported back. Row splits are always int64.
    """

    __module__ = "tfops"
    __slots__ = ("_ragged_rank", "_row_splits_dtype")

    def __init__(
        self,
        shape: ShapeLike = None,
        dtype: DTypeLike = float32,
        ragged_rank: int | None = None,
        row_splits_dtype: DTypeLike = int64,
    ) -> None:
        super().__init__(shape, dtype)
        rank = self._shape.rank
        if ragged_rank is None:
            if rank is None:
                raise ValueError("RaggedTensorSpec: a `shape` of unknown rank needs `ragged_rank`")
            ragged_rank = rank - 1
        if not isinstance(ragged_rank, int):
            raise TypeError(f"RaggedTensorSpec: `ragged_rank` must be an int, not {ragged_rank!r}")
        if rank is not None and ragged_rank >= rank:
            raise ValueError(
                f"RaggedTensorSpec: `ragged_rank` is {ragged_rank} for the rank {rank}"
            )
        self._ragged_rank, self._row_splits_dtype = max(ragged_rank, 0), as_dtype(row_splits_dtype)

    @classmethod
    def from_value(cls, value: Any) -> "RaggedTensorSpec":
        return cls(value.shape, value.dtype, getattr(value, "ragged_rank", 0))

    @property
    def ragged_rank(self) -> int:
        return self._ragged_rank

    @property
    def row_splits_dtype(self) -> DType:
        return self._row_splits_dtype

    @property
    def value_type(self) -> type:
        return RaggedTensor if self._ragged_rank else Tensor

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value could fit both."""
        other = spec_or_value
        if not isinstance(other, RaggedTensor | RaggedTensorSpec | Tensor | TensorSpec):
            return False
        return getattr(other, "ragged_rank", 0) == self._ragged_rank and self._may_describe(other)

    def _key(self) -> tuple[Any, ...]:
        return self._shape, self._dtype, self._ragged_rank, self._row_splits_dtype

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        if self._ragged_rank == 0:
            return (TensorSpec(self._shape, self._dtype),)
        flat = TensorSpec([None] + self._shape[self._ragged_rank + 1 :], self._dtype)  # noqa: RUF005
        return flat, splits_spec(self._shape[0]), *[splits_spec(None)] * (self._ragged_rank - 1)

    def _widths(self) -> Widths:
        return Widths(tuple(self._shape[axis + 1] for axis in range(self._ragged_rank)))

    def _from_components(self, components: Sequence[Tensor]) -> RaggedTensor:
        return self._widths()._from_components(components)

    def _fitted(self, value: Any) -> RaggedTensor | None:
        column = take_lists(value) if is_array(value) else None
        if column is not None:
            value = from_column(column, self._dtype)
        return self._widths()._fitted(value) if self.is_compatible_with(value) else None


class SparseTensorSpec(CompositeSpec):
    """Describes sparse tensors, for an `input_signature`. `shape` is the dense shape."""

    __module__ = "tfops"
    __slots__ = ()

    def __init__(self, shape: ShapeLike = None, dtype: DTypeLike = float32) -> None:
        super().__init__(shape, dtype)

    @classmethod
    def from_value(cls, value: SparseTensor) -> "SparseTensorSpec":
        if not isinstance(value, SparseTensor):
            raise TypeError(f"SparseTensorSpec: `value` must be a SparseTensor, but is {value!r}")
        return cls(value.shape, value.dtype)

    @property
    def value_type(self) -> type:
        return SparseTensor

    def is_compatible_with(self, spec_or_value: Any) -> bool:
        """Whether some value could fit both."""
        other = spec_or_value
        return isinstance(other, SparseTensor | SparseTensorSpec) and self._may_describe(other)

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        rank = self._shape.rank
        values = TensorSpec([None], self._dtype)
        return TensorSpec([None, rank], int64), values, TensorSpec([rank], int64)

    def _from_components(self, components: Sequence[Tensor]) -> SparseTensor:
        if isinstance(components[2], Symbol):
            components[2]._known = self._shape._dims
        return SparseTensor._from_components(components)

    def _fitted(self, value: Any) -> SparseTensor | None:
        if not isinstance(value, SparseTensor) or not self.is_compatible_with(value):
            return None
        for axis, length in enumerate(self._shape._dims or ()):
            if length is not None and value.shape[axis] is None:  # Known only when the graph runs.
                message = f"expected {self!r}, but `dense_shape` is"
                ops.Assert(ops.Equal(value.dense_shape[axis], length), [message, value.dense_shape])
        return value
