"""Python scalars and nested sequences, which have no dtype of their own."""

import contextlib
import functools
import itertools
import math
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfops._base import dtype as dtypes
from tfops._base.dtype import DType
from tfops._base.shape import TensorShape
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array, read_texts
from tfops._native.tensor import Tensor, array_view
from tfops._values.columns import refuse_masked
from tfops._values.exact_casts import cast_numbers, keeps_values

MAX_RANK = 64
# A list can hold another many times over, and so stand for more than any memory holds.
MAX_ELEMENTS = 2**31

_Kind: TypeAlias = Literal["text", "bool", "int", "float", "complex", "sequence", "array", "other"]


def _classify(cls: type) -> _Kind:
    kinds: list[tuple[_Kind, Any]] = [
        ("text", str | bytes),
        ("bool", bool | np.bool_),
        ("other", np.timedelta64),
        ("int", int | np.integer),
        ("float", float | np.floating),
        ("complex", complex | np.complexfloating),
        ("sequence", Sequence | TensorShape),
    ]
    for kind, classes in kinds:
        if issubclass(cls, classes):
            return kind
    if issubclass(cls, np.generic):
        dtype = dtypes.of_array_dtype(np.dtype(cls))
        return "other" if dtype is None else "float" if dtype.is_floating else "int"
    return "array" if hasattr(cls, "__array__") or issubclass(cls, Operand) else "other"


kind_of: Callable[[type], _Kind] = functools.lru_cache(maxsize=256)(_classify)


def extent_of(lengths: Iterable[int]) -> int:
    """The most items on one level of a nested list of this shape, even if it has no elements."""
    return math.prod(itertools.takewhile(bool, lengths))


def _advice(stray: object) -> str:
    if hasattr(stray, "with_values"):
        return ". A sparse or ragged tensor is not taken here; pass its `values`, or make it dense"
    return ". Make a list of it first" if isinstance(stray, Iterable) else ""


def _check_extent(value: Any) -> None:
    """Follows the first elements, which finds a list that holds itself before it is expanded."""
    lengths: list[int] = []
    while kind_of(type(value)) == "sequence" and len(value) > 0:
        lengths.append(len(value))
        if len(lengths) > MAX_RANK:
            raise ValueError(f"the value is nested more than {MAX_RANK} deep")
        value = value[0]
    if isinstance(value, np.ndarray):
        lengths += value.shape
    if extent_of(lengths) > MAX_ELEMENTS:
        raise ValueError(f"the value has shape {lengths}, over the limit of 2**31 elements")


class NeedsStacking(Exception):
    """A sequence holds a tensor that is empty, or may be traced or have a gradient."""


class Literals:
    """The leaves and the shape of a scalar or a nested sequence, which may hold arrays."""

    def __init__(self, value: Any) -> None:
        _check_extent(value)
        self._tensor_dtype: DType | None = None
        self._shape: list[int] = []
        level = [value]
        while True:
            kinds = set(map(kind_of, set(map(type, level))))
            if "array" in kinds:
                level = list(map(self._open_array, level))
                kinds = set(map(kind_of, set(map(type, level))))
                if "array" in kinds:  # Those that have an axis.
                    kinds = kinds - {"array"} | {"sequence"}
            if "sequence" not in kinds:
                break
            if len(kinds) > 1 or len(set(map(len, level))) > 1:
                raise ValueError(f"the nesting is uneven at depth {len(self._shape)}")
            if len(self._shape) == MAX_RANK:
                raise ValueError(f"the value is nested more than {MAX_RANK} deep")
            self._shape.append(len(level[0]))
            if all(type(each) is np.ndarray and each.size == 0 for each in level):
                level = [each[:1] for each in level]  # Their rows are alike, and may be billions.
            level = list(itertools.chain.from_iterable(level))
        self._leaves = level
        self._kind = self._common_kind(kinds)

    def _open_array(self, item: Any) -> Any:
        if kind_of(type(item)) != "array":
            return item
        if isinstance(item, Operand):
            if type(item) is not Tensor or item.dtype.is_floating or item.dtype.is_complex:
                raise NeedsStacking
            if 0 in item.shape:  # Nested lists would lose the axes after the empty one.
                raise NeedsStacking
            self._tensor_dtype = self._tensor_dtype or item.dtype
            item = array_view(item)
        array = np.asanyarray(item)
        refuse_masked(array)
        array = np.asarray(array)
        return array if array.ndim else array[()]

    def _common_kind(self, kinds: set[_Kind]) -> _Kind | None:
        if not self._leaves:
            return None
        first = kind_of(type(self._leaves[0]))
        numbers: list[_Kind] = ["complex", "float", "int", "bool"]
        allowed = [first] if first in ("text", "bool") else numbers
        if first == "text" or kinds.issubset(allowed):  # The text reader finds its own strays.
            return next(kind for kind in allowed if kind in kinds)
        position, stray = next(
            item for item in enumerate(self._leaves) if kind_of(type(item[1])) not in allowed
        )
        where = f"element {position}" if self._shape else "the value"
        if stray is None:
            raise ValueError(f"{where} is null (None)")
        wanted = "a bool" if first == "bool" else "a number" if position else "a number or text"
        raise ValueError(
            f"{where} is {reprlib.repr(stray)}, where {wanted} is expected{_advice(stray)}"
        )

    def _numbers(self) -> NDArray[Any]:
        widest = {"bool": np.bool_, "int": np.int64, "complex": np.complex128}
        array: NDArray[Any]
        try:
            array = np.array(self._leaves, widest.get(self._kind or "int", np.float64))
        except OverflowError:
            if self._kind != "int":
                raise ValueError("an integer is too large for any float") from None
            array = np.array(list(map(int, self._leaves)), object)
        return array.reshape(self._shape)

    def _suits(self, dtype: DType) -> bool:
        if self._kind is None:
            return dtype.is_numpy_compatible
        if self._kind == "text" or dtype._kind == "O":
            return self._kind == "text" and dtype is dtypes.string
        accepted = {"bool": "biu", "int": "iuqfc", "float": "fc", "complex": "c"}
        return dtype._kind in accepted[self._kind]

    def as_dtype(self, dtype: DType) -> Tensor:
        if not self._suits(dtype):
            raise TypeError(f"{reprlib.repr(self._leaves[:3])[1:-1]} cannot become {dtype.name}")
        if dtype is dtypes.string:
            return read_texts(self._leaves, self._shape)
        return adopt_array(cast_numbers(self._numbers(), dtype), dtype)

    def _as_exact(self, dtype: DType) -> Tensor:
        """As as_dtype, but also refuses to round an integer or to overflow."""
        tensor = self.as_dtype(dtype)
        rounds = dtype.is_floating or dtype.is_complex
        if rounds and not keeps_values(self._numbers(), array_view(tensor)):
            raise ValueError(f"{reprlib.repr(self._leaves)} is out of range for {dtype.name}")
        return tensor

    def with_hint(self, hint: DType | None) -> Tensor:
        """Takes the hint if the values fit it, and otherwise the dtype that they suggest."""
        if self._tensor_dtype is not None:
            return self.as_dtype(self._tensor_dtype)
        if hint is not None and self._suits(hint) and (self._kind != "bool" or hint.is_bool):
            with contextlib.suppress(ValueError):
                return self._as_exact(hint)
        if self._kind == "int":
            with contextlib.suppress(ValueError):
                return self.as_dtype(dtypes.int32)
            return self.as_dtype(dtypes.int64)
        if self._kind == "float":
            first = next(leaf for leaf in self._leaves if kind_of(type(leaf)) == "float")
            keeps_own = type(first) in (np.float16, np.float64)
            return self._as_exact(dtypes.as_dtype(type(first)) if keeps_own else dtypes.float32)
        plain = {"text": dtypes.string, "bool": dtypes.bool_, "complex": dtypes.complex128}
        return self.as_dtype(plain.get(self._kind or "", dtypes.float32))
