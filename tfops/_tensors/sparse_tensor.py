"""SparseTensor."""

from collections.abc import Callable, Sequence
from typing import Any

from tfops._base.dtype import DType, int64
from tfops._base.loading import load_module
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.shape_rules import known_integers
from tfops._tensors.composite import Composite, any_length
from tfops._values.conversion import TensorLike, convert_to_tensor, naming
from tfops._values.ragged_values import Sparse
from tfops._values.spec import spec_of


class SparseTensor(Composite, Sparse):
    """`values[i]` lies at `indices[i]` in a tensor of `dense_shape`; the rest is zero."""

    __module__ = "tfops"

    __slots__ = ("_dense_shape", "_indices", "_values")

    __array_ufunc__ = None  # NumPy then leaves `array * sparse` to us.

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with naming("SparseTensor", "indices"):
            self._indices = convert_to_tensor(indices, int64)
        with naming("SparseTensor", "values"):
            self._values = convert_to_tensor(values)
        with naming("SparseTensor", "dense_shape"):
            self._dense_shape = convert_to_tensor(dense_shape, int64)
        count, rank = self._values.shape, self._dense_shape.shape
        if not (
            count.is_compatible_with([None])
            and rank.is_compatible_with([None])
            and self._indices.shape.is_compatible_with(count + rank)
        ):
            raise ValueError(
                "SparseTensor: `indices`, `values` and `dense_shape` must have the shapes "
                f"(n, rank), (n,) and (rank,), but have {self._indices.shape}, {count} and {rank}"
            )

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        return self._dense_shape

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def shape(self) -> TensorShape:
        is_traced = type(self._dense_shape) is not Tensor
        lengths = known_integers(self._dense_shape) if is_traced else self._dense_shape.numpy()
        return TensorShape(None if lengths is None else [None if n == -1 else n for n in lengths])

    def get_shape(self) -> TensorShape:
        return self.shape

    def with_values(self, new_values: TensorLike) -> "SparseTensor":
        return SparseTensor(self._indices, new_values, self._dense_shape)

    def to_scipy(self) -> Any:
        """Returns a copy as a `scipy.sparse.coo_array`. SciPy must be installed."""
        entries = self._values.numpy(), tuple(self._indices.numpy().T)
        return load_module("scipy.sparse").coo_array(entries, tuple(self.shape))

    def __mul__(self, other: TensorLike) -> Any:
        return ops.Mul(self, other)

    __rmul__ = __mul__

    def __truediv__(self, other: TensorLike) -> Any:
        return load_module("tfops._tensors.sparse_rules").divided(self, other)

    def _map_values(self, function: Callable[[Tensor], Tensor]) -> "SparseTensor":
        return self.with_values(function(self._values))

    def _structure(self) -> tuple[Tensor, ...]:
        return self._indices, self._dense_shape

    def _components(self) -> tuple[Tensor, ...]:
        return self._indices, self._values, self._dense_shape

    def _argument_specs(self) -> tuple[TensorSpec, ...]:
        return any_length(self._indices), any_length(self._values), spec_of(self._dense_shape)

    @classmethod
    def _from_components(cls, components: Sequence[Tensor]) -> "SparseTensor":
        sparse = object.__new__(cls)
        sparse._indices, sparse._values, sparse._dense_shape = components
        return sparse

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseTensor, self._components()

    def __repr__(self) -> str:
        return "SparseTensor(indices={}, values={}, dense_shape={})".format(*self._components())


def parts_of(owner: str, argument: str, sparse: Any) -> tuple[Tensor, ...]:
    """The indices, values and shape of an argument that must be sparse."""
    if not isinstance(sparse, SparseTensor):
        raise TypeError(
            f"{owner}: `{argument}` must be a SparseTensor, but is {type(sparse).__name__}"
        )
    return sparse._components()
