"""What SparseTensor and RaggedTensor share: values that an elementwise op can replace."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from tfops._base.dtype import DType, DTypeLike, as_dtype
from tfops._base.loading import load_module
from tfops._base.shape import ShapeLike, TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._native.tensor import Tensor
from tfops._values.conversion import naming, to_tensor
from tfops._values.ragged_values import Ragged, UnevenLists

_READY = Tensor, Ragged


class Composite:  # Not an ABC, whose isinstance would slow every small lookup.
    __slots__ = ()

    @property
    def values(self) -> Any:
        raise NotImplementedError

    def _map_values(self, function: Callable[[Tensor], Tensor]) -> Any:
        """The same structure around other values."""
        raise NotImplementedError

    def _structure(self) -> tuple[Tensor, ...]:
        """The components other than the values."""
        raise NotImplementedError

    def _components(self) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def _argument_specs(self) -> tuple[TensorSpec, ...]:
        """What a trace may assume of the components. The number of values changes by the batch."""
        raise NotImplementedError


class CompositeSpec:
    """Describes sparse or ragged tensors. A subclass has `_from_components` and `_fitted` too."""

    __slots__ = ("_dtype", "_shape")

    def __init__(self, shape: ShapeLike, dtype: DTypeLike) -> None:
        self._shape, self._dtype = TensorShape(shape), as_dtype(dtype)

    @property
    def shape(self) -> TensorShape:
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    def _component_specs(self) -> tuple[TensorSpec, ...]:
        raise NotImplementedError

    def _may_describe(self, other: Any) -> bool:
        return self._dtype is other.dtype and self._shape.is_compatible_with(other.shape)

    def _key(self) -> tuple[Any, ...]:
        """The arguments that make an equal spec."""
        return self._shape, self._dtype

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._key()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._key()))})"


def any_length(tensor: Tensor) -> TensorSpec:
    lengths = tensor.shape.dims
    return TensorSpec(lengths and [None, *lengths[1:]], tensor.dtype)


@functools.cache
def ragged_part(name: str) -> Any:
    """A module of functions on ragged tensors. They are built on the modules that ask for them."""
    return load_module(f"tfops._tensors.ragged_{name}")


def read_rows(owner: str, argument: str, value: Any, hint: DType | None = None) -> Any:
    """As `read_argument`, but a ragged tensor stays one, and a column of uneven lists gives one."""
    if isinstance(value, _READY):
        return value
    with naming(owner, argument):
        try:
            return to_tensor(value, hint)
        except UnevenLists as error:
            return as_rows(value, error)


def as_rows(value: Any, failure: UnevenLists, dtype: DType | None = None) -> Any:
    """The ragged tensor of a value that has failed to become a dense one."""
    if failure.source is not value:  # The column is only a part of it.
        raise failure
    return ragged_part("conversion").from_column(failure.column, dtype)


def elementwise(function: Callable[[Any], Tensor], value: Any) -> Any:
    """Applies `function` to a dense value, or to the values of a sparse or ragged one."""
    return value._map_values(function) if isinstance(value, Composite) else function(value)


def same_structure(first: Composite, second: Composite) -> bool:
    """As far as is known: the elements of traced tensors are not."""
    ours, theirs = first._structure(), second._structure()
    return (type(first), len(ours)) == (type(second), len(theirs)) and not any(
        type(a) is type(b) is Tensor and not np.array_equal(a, b)
        for a, b in zip(ours, theirs, strict=True)
    )


def flat_values(value: Any) -> Any:
    """The values of a sparse or ragged tensor, and anything else as it is."""
    while isinstance(value, Composite):
        value = value.values
    return value
