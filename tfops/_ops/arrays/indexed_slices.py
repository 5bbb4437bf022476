"""IndexedSlices: the gradient of an op that picks rows."""

from tfops._base.dtype import DType, int64
from tfops._base.shape import TensorShape
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.shape_rules import known_integers
from tfops._values.conversion import TensorLike, convert_to_tensor, read_argument


def _part(name: str, value: TensorLike) -> Tensor:
    return convert_to_tensor(read_argument("IndexedSlices", name, value))


class IndexedSlices(Operand):
    """Some rows of a tensor: `values[i]` is added to row `indices[i]`, and the rest is zero.

    Ops convert it to that tensor. In the gradient of a table, the indices are keys, and there is
    no `dense_shape`.
    """

    __module__ = "tfops"

    def __init__(
        self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None
    ) -> None:
        self.values, self.indices = _part("values", values), _part("indices", indices)
        self.dense_shape = None if dense_shape is None else _part("dense_shape", dense_shape)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(None if self.dense_shape is None else known_integers(self.dense_shape))

    def _as_tensor(self) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a `dense_shape` cannot become a tensor")
        return ops.UnsortedSegmentSum(self.values, self.indices, self.dense_shape[0])

    def _components(self) -> tuple[Tensor, ...]:
        shape = () if self.dense_shape is None else (self.dense_shape,)
        return self.values, self.indices, *shape

    @classmethod
    def _from_components(cls, components: tuple[Tensor, ...]) -> "IndexedSlices":
        return cls(*components)

    def __repr__(self) -> str:
        return (
            f"IndexedSlices(indices={self.indices}, values={self.values}, "
            f"dense_shape={self.dense_shape})"
        )


def join_slices(parts: list[IndexedSlices]) -> IndexedSlices:
    if len(parts) == 1:
        return parts[0]
    indices = [each.indices for each in parts]
    if len({each.dtype for each in indices}) > 1:
        indices = [ops.Cast(each, int64) for each in indices]
    values = ops.ConcatV2([each.values for each in parts], 0)
    return IndexedSlices(values, ops.ConcatV2(indices, 0), parts[0].dense_shape)


def sum_by_key(slices: IndexedSlices) -> IndexedSlices:
    """One row for each distinct index, in the order of their first use."""
    keys, places = ops.Unique(slices.indices, int64)
    return IndexedSlices(ops.UnsortedSegmentSum(slices.values, places, ops.Size(keys, int64)), keys)
