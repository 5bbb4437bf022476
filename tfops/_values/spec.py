"""The specs of tensors and handles, and how specs combine."""

from typing import Any

from tfops._base.dtype import resource
from tfops._base.shape import ShapeLike
from tfops._base.tensor_spec import Described, ResourceSpec, TensorSpec
from tfops._native.resources import resource_of
from tfops._native.tensor import Tensor


def handle_spec(contents: ResourceSpec | None) -> TensorSpec:
    spec = TensorSpec((), resource)
    spec._contents = contents
    return spec


def contents_of(handle: Any) -> ResourceSpec | None:
    if type(handle) is not Tensor:
        return spec_of(handle)._contents
    found = resource_of(handle)
    return None if found is None else found.spec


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
    is_unchanged = both.shape == wide.shape and both._contents == wide._contents
    return wide.dtype is narrow.dtype and is_unchanged


def describe(value: Described) -> str:
    """Such as `float32[2, ?]`."""
    dims = value.shape._dims
    lengths = "..." if dims is None else ", ".join("?" if n is None else str(n) for n in dims)
    return f"{value.dtype.name}[{lengths}]"
