"""What is known of a tensor before it has elements."""

from typing import Any, NamedTuple, Protocol

from tfops._base.dtype import DType, DTypeLike, as_dtype, float32
from tfops._base.shape import ShapeLike, TensorShape


class Described(Protocol):
    """A tensor, a variable or a spec."""

    @property
    def shape(self) -> TensorShape: ...
    @property
    def dtype(self) -> DType: ...


class TensorSpec:
    """A dtype and a shape, in which `None` is an unknown length or an unknown rank."""

    __slots__ = ("_contents", "_dtype", "_name", "_shape")

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = float32, name: str | None = None
    ) -> None:
        self._shape, self._dtype, self._name = TensorShape(shape), as_dtype(dtype), name
        self._contents: ResourceSpec | None = None

    @classmethod
    def from_tensor(cls, tensor: Described, name: str | None = None) -> "TensorSpec":
        return cls(tensor.shape, tensor.dtype, name)

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def name(self) -> str | None:
        return self._name

    def is_compatible_with(self, spec_or_tensor: Described) -> bool:
        """Whether some tensor could fit both."""
        other = spec_or_tensor
        return self._dtype is other.dtype and self._shape.is_compatible_with(other.shape)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def _key(self) -> tuple[Any, ...]:
        return self._dtype._enum, self._shape._dims, self._name, self._contents

    def __repr__(self) -> str:
        return f"TensorSpec(shape={self._shape}, dtype={self._dtype!r}, name={self._name!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorSpec, (self._shape, self._dtype, self._name)


class ResourceSpec(NamedTuple):
    """One entry of the table behind a handle. A variable has a value and no key."""

    key: TensorSpec | None
    value: TensorSpec
