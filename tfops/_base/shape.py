"""TensorShape: a shape whose rank or lengths may be unknown."""

import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias, overload

ShapeLike: TypeAlias = "TensorShape | Iterable[int | None] | int | None"


def _as_length(value: Any) -> int | None:
    if value is None:
        return None
    try:
        length = operator.index(value)
    except TypeError:
        raise TypeError(f"a dimension must be an integer or None, but is {value!r}") from None
    if length < 0:
        raise ValueError(f"a dimension must not be negative, but is {length}")
    return length


class TensorShape:
    """The lengths of a tensor's axes. `None` stands for an unknown length or an unknown rank."""

    __slots__ = ("_dims",)
    _dims: tuple[int | None, ...] | None

    def __init__(self, dims: ShapeLike) -> None:
        if dims is None or isinstance(dims, TensorShape):
            self._dims = None if dims is None else dims._dims
        elif isinstance(dims, Iterable) and getattr(dims, "ndim", 1) != 0:
            self._dims = tuple(map(_as_length, dims))
        else:
            self._dims = (_as_length(dims),)

    def _known_dims(self) -> tuple[int | None, ...]:
        if self._dims is None:
            raise ValueError("the rank of this TensorShape is unknown")
        return self._dims

    @property
    def rank(self) -> int | None:
        return None if self._dims is None else len(self._dims)

    ndims = rank

    @property
    def dims(self) -> list[int | None] | None:
        return None if self._dims is None else list(self._dims)

    def as_list(self) -> list[Any]:
        return list(self._known_dims())

    def is_fully_defined(self) -> bool:
        return self._dims is not None and None not in self._dims

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: ShapeLike) -> bool:
        """Whether some tensor could have both shapes."""
        ours, theirs = self._dims, TensorShape(other)._dims
        if ours is None or theirs is None:
            return True
        return len(ours) == len(theirs) and all(
            a is None or b is None or a == b for a, b in zip(ours, theirs, strict=True)
        )

    def assert_is_compatible_with(self, other: ShapeLike) -> None:
        if not self.is_compatible_with(other):
            raise ValueError(f"the shapes {self} and {TensorShape(other)} are incompatible")

    def merge_with(self, other: ShapeLike) -> "TensorShape":
        """What the two shapes say together."""
        self.assert_is_compatible_with(other)
        theirs = TensorShape(other)
        if self._dims is None or theirs._dims is None:
            return theirs if self._dims is None else self
        return TensorShape(b if a is None else a for a, b in zip(self, theirs, strict=True))

    def concatenate(self, other: ShapeLike) -> "TensorShape":
        theirs = TensorShape(other)._dims
        return TensorShape(None if self._dims is None or theirs is None else self._dims + theirs)

    __add__ = concatenate

    def __radd__(self, other: ShapeLike) -> "TensorShape":
        return TensorShape(other).concatenate(self)

    @overload
    def __getitem__(self, key: slice) -> "TensorShape": ...
    @overload
    def __getitem__(self, key: int) -> Any: ...
    def __getitem__(self, key: int | slice) -> Any:
        lengths = None if self._dims is None else self._dims[key]
        return TensorShape(lengths) if isinstance(key, slice) else lengths

    def __len__(self) -> int:
        return len(self._known_dims())

    def __iter__(self) -> Iterator[Any]:
        return iter(self._known_dims())

    def __bool__(self) -> bool:
        return self._dims is not None

    def __eq__(self, other: Any) -> bool:
        try:
            return self._dims == TensorShape(other)._dims
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self._dims)

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"

    def __str__(self) -> str:
        return "<unknown>" if self._dims is None else str(self._dims)

    def __reduce__(self) -> tuple[Any, ...]:
        return TensorShape, (self._dims,)


def known_shape(lengths: tuple[int, ...]) -> TensorShape:
    """A TensorShape of lengths that need no check."""
    shape = object.__new__(TensorShape)
    shape._dims = lengths
    return shape


def narrowed(owner: str, known: TensorShape, shape: ShapeLike) -> TensorShape:
    """What is known of a shape, together with the argument `shape` of `owner`."""
    if not known.is_compatible_with(shape):
        raise ValueError(f"{owner}: `shape` is {TensorShape(shape)}, but the shape is {known}")
    return known.merge_with(shape)
