"""What conversion and dispatch know of ragged and sparse values, whose classes are built on ops."""

from typing import Any


class Ragged:
    """The base of RaggedTensor."""

    __slots__ = ()


class Sparse:
    """The base of SparseTensor."""

    __slots__ = ()


class UnevenLists(ValueError):
    """A column of lists cannot be a dense tensor. Whoever takes ragged ones reads `column` again.

    That is the `source`, as it came through Arrow. A stream would not give it a second time.
    """

    column: Any = None
    source: Any = None
