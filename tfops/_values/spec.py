"""What is known of a tensor before it has elements."""

from typing import Any, NamedTuple

from tfops._base.dtype import DType, DTypeLike, as_dtype, float32, resource
from tfops._base.shape import ShapeLike, TensorShape
from tfops._native.tables import Table
from tfops._native.tensor import Tensor, resource_of


class TensorSpec:
    """A dtype and a shape, in which `None` is an unknown length or an unknown rank."""

    __slots__ = ("_contents", "_dtype", "_name", "_shape")

    def __init__(
        self, shape: ShapeLike, dtype: DTypeLike = float32, name: str | None = None
    ) -> None:
        self._shape, self._dtype, self._name = TensorShape(shape), as_dtype(dtype), name
        self._contents: ResourceSpec | None = None

    @classmethod
    def from_tensor(cls, tensor: Tensor, name: str | None = None) -> "TensorSpec":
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

    def is_compatible_with(self, spec_or_tensor: "TensorSpec | Tensor") -> bool:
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


class Resource:
    """What a handle may refer to, besides a native table: see `new_handle` and `resource_of`.

    A tape watches the handle of a `trainable` resource from the first op that has a gradient rule
    for it. If `contents` has a key, such a rule returns IndexedSlices with a vector of keys. An
    object whose `_gradient_handle` is the handle can be watched, and be a source of a gradient.
    """

    contents: ResourceSpec
    trainable = False


def handle_spec(contents: ResourceSpec | None) -> TensorSpec:
    spec = TensorSpec((), resource)
    spec._contents = contents
    return spec


def contents_of(handle: Any) -> ResourceSpec | None:
    if type(handle) is not Tensor:
        return spec_of(handle)._contents
    found = resource_of(handle)
    if isinstance(found, Table):
        key = TensorSpec(found.key_shape, found.key_dtype)
        return ResourceSpec(key, TensorSpec(found.value_shape, found.value_dtype))
    return found.contents if isinstance(found, Resource) else None


def spec_of(tensor: Any) -> TensorSpec:
    """For a tensor, traced or not."""
    if type(tensor) is not Tensor:
        spec: TensorSpec = tensor._spec
        return spec
    if tensor.dtype is resource:
        return handle_spec(contents_of(tensor))
    return TensorSpec(tensor.shape, tensor.dtype)


def with_shape(spec: TensorSpec, shape: ShapeLike) -> TensorSpec:
    changed = TensorSpec(shape, spec.dtype)
    changed._contents = spec._contents
    return changed


def widen(first: TensorSpec, second: TensorSpec) -> TensorSpec:
    """The narrowest spec with the dtype of `first` that covers both."""
    ours, theirs = first.shape._dims, second.shape._dims
    lengths = None
    if ours is not None and theirs is not None and len(ours) == len(theirs):
        lengths = [a if a == b else None for a, b in zip(ours, theirs, strict=True)]
    wide = TensorSpec(lengths, first.dtype)
    wide._contents = first._contents if first._contents == second._contents else None
    return wide


def covers(wide: TensorSpec, narrow: TensorSpec) -> bool:
    """Whether every tensor that fits `narrow` fits `wide`."""
    both = widen(wide, narrow)
    return wide.dtype is narrow.dtype and (both.shape, both._contents) == (
        wide.shape,
        wide._contents,
    )


def describe(value: TensorSpec | Tensor) -> str:
    """Such as `float32[2, ?]`."""
    dims = value.shape._dims
    lengths = "..." if dims is None else ", ".join("?" if n is None else str(n) for n in dims)
    return f"{value.dtype.name}[{lengths}]"
