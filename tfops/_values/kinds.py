"""What a Python object is to conversion. Every entry asks here, so that they all agree."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from tfops._base.dtype import of_array_dtype
from tfops._base.shape import TensorShape
from tfops._native.operand import Operand
from tfops._values.ragged_values import Ragged

Kind: TypeAlias = Literal["text", "bool", "int", "float", "complex", "sequence", "array", "other"]

_PROTOCOLS = (
    "__array__",
    "__array_interface__",
    "__dlpack__",
    "__arrow_c_array__",
    "__arrow_c_stream__",
)
_KINDS: list[tuple[Kind, Any]] = [
    ("text", str | bytes),
    ("bool", bool | np.bool_),
    ("other", np.timedelta64 | np.dtype | Ragged),
    ("int", int | np.integer),
    ("float", float | np.floating),
    ("complex", complex | np.complexfloating),
    ("sequence", list | tuple | TensorShape),
    ("array", Operand | memoryview),
]


def _classify(cls: type) -> Kind:
    for kind, classes in _KINDS:
        if issubclass(cls, classes):
            return kind
    if issubclass(cls, np.generic):
        dtype = of_array_dtype(np.dtype(cls))
        return "other" if dtype is None else "float" if dtype.is_floating else "int"
    if any(hasattr(cls, name) for name in _PROTOCOLS):
        return "array"
    is_indexed = hasattr(cls, "__len__") and hasattr(cls, "__getitem__")
    if issubclass(cls, Sequence) or (is_indexed and not hasattr(cls, "keys")):
        return "sequence"
    return "other"


kind_of: Callable[[type], Kind] = functools.lru_cache(maxsize=256)(_classify)


def is_array(value: object) -> bool:
    """Whether it has a dtype and a shape of its own: a tensor, or an array, column or table."""
    kind = kind_of(type(value))
    if kind != "other" or isinstance(value, type | np.generic | Ragged):
        return kind == "array"
    try:  # A proxy has its protocol from `__getattr__`, and other objects as an attribute.
        for name in _PROTOCOLS:
            if getattr(value, name, None) is not None:
                return True
    except LookupError:  # From a `__getattr__` that looks in a dict.
        pass
    return False


def is_packed_sequence(value: Any) -> bool:
    """Whether it is a sequence of numbers in one block of memory, as an `array.array` is."""
    if kind_of(type(value)) != "sequence":
        return False
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True
