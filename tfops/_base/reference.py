"""Reference: what `Tensor.ref` and `Variable.ref` return."""

import operator
from typing import Generic, TypeVar

_Target = TypeVar("_Target", covariant=True)


class Reference(Generic[_Target]):
    """Equal to another reference to the same object. It keeps that object alive."""

    __module__ = "tfops"
    __slots__ = ("_target",)

    def __init__(self, target: _Target) -> None:
        self._target = target

    def deref(self) -> _Target:
        """Returns the tensor or the variable."""
        return self._target

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and self._target is other._target

    def __hash__(self) -> int:
        return id(self._target)

    def __repr__(self) -> str:
        return f"<Reference to {self._target!r}>"

    def __reduce__(self) -> tuple[object, ...]:
        return operator.methodcaller("ref"), (self._target,)
