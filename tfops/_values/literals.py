"""Python scalars and nested sequences, which have no dtype of their own."""

import contextlib
import itertools
import reprlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base import dtype as dtypes
from tfops._base.dtype import DType
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array, read_texts
from tfops._native.tensor import Tensor, array_view
from tfops._values.columns import read_foreign
from tfops._values.exact_casts import cast_numbers, keeps_values
from tfops._values.foreign_elements import as_array, as_tensor
from tfops._values.kinds import Kind, kind_of
from tfops._values.nesting import Nesting

_WIDEST = {"bool": np.bool_, "int": np.int64, "complex": np.complex128}


def _advice(stray: object) -> str:
    if hasattr(stray, "with_values"):
        return ". A sparse or ragged tensor is not taken here; pass its `values`, or make it dense"
    return ". Make a list of it first" if isinstance(stray, Iterable) else ""


class NeedsStacking(Exception):
    """A sequence holds a tensor that is empty, or may be traced or have a gradient."""


def _read_array(item: Any, tensor_dtypes: list[DType]) -> NDArray[Any]:
    """Also notes the dtype of a tensor, since the first one decides that of the list."""
    if not isinstance(item, Operand):
        array = as_array(read_foreign(item))
        has_no_dtype = array.dtype.isbuiltin == 2 and dtypes.of_array_dtype(array.dtype) is None
        return array_view(as_tensor(array)) if has_no_dtype else array
    if type(item) is not Tensor or item.dtype.is_floating or item.dtype.is_complex:
        raise NeedsStacking
    if 0 in item.shape:
        raise NeedsStacking
    tensor_dtypes.append(item.dtype)
    return array_view(item)


class Literals:
    """A scalar or a nested sequence. Arrays in it count as lists of their elements."""

    def __init__(self, value: Any) -> None:
        tensor_dtypes: list[DType] = []
        self._nesting = Nesting(value, lambda item: _read_array(item, tensor_dtypes))
        self._tensor_dtype = tensor_dtypes[0] if tensor_dtypes else None
        self._kind = self._common_kind()

    def _common_kind(self) -> Kind | None:
        nesting = self._nesting
        kinds = set(map(kind_of, nesting.leaf_types))
        if not kinds:
            return None
        first = kind_of(type(next(nesting.leaves())))
        numbers: list[Kind] = ["complex", "float", "int", "bool"]
        allowed = [first] if first in ("text", "bool") else numbers
        if first == "text" or kinds.issubset(allowed):  # The text reader finds its own strays.
            return next(kind for kind in allowed if kind in kinds)
        position, stray = next(
            item for item in enumerate(nesting.leaves()) if kind_of(type(item[1])) not in allowed
        )
        where = f"element {position}" if nesting.shape else "the value"
        if stray is None:
            raise ValueError(f"{where} is null (None)")
        wanted = "a bool" if first == "bool" else "a number" if position else "a number or text"
        raise ValueError(
            f"{where} is {reprlib.repr(stray)}, where {wanted} is expected{_advice(stray)}"
        )

    def _widened(self, run: list[Any] | NDArray[Any]) -> NDArray[Any]:
        """The numbers in a type that holds all of their kind."""
        widest = _WIDEST.get(self._kind or "int", np.float64)
        if isinstance(run, np.ndarray):
            return run if run.dtype.kind == "u" and self._kind == "int" else run.astype(widest)
        try:
            return np.array(run, widest)
        except OverflowError:
            if self._kind != "int":
                raise ValueError("an integer is too large for any float") from None
            return np.array(list(map(int, run)), object)

    def _suits(self, dtype: DType) -> bool:
        if self._kind is None:
            return dtype.is_numpy_compatible
        if self._kind == "text" or dtype._kind == "O":
            return self._kind == "text" and dtype is dtypes.string
        accepted = {"bool": "biu", "int": "iuqfc", "float": "fc", "complex": "c"}
        return dtype._kind in accepted[self._kind]

    def as_dtype(self, dtype: DType, *, exactly: bool = False) -> Tensor:
        """With `exactly`, it also refuses to round an integer to a float, or to overflow."""
        nesting = self._nesting
        if not self._suits(dtype):
            some = reprlib.repr(list(itertools.islice(nesting.leaves(), 3)))[1:-1]
            raise TypeError(f"{some} cannot become {dtype.name}")
        if dtype is dtypes.string:
            return read_texts(list(nesting.leaves()), nesting.shape)
        result = np.empty(nesting.shape, dtype._array_dtype)
        flat, start = result.reshape(-1), 0
        may_change = exactly and (dtype.is_floating or dtype.is_complex)
        for run in nesting.runs():
            source = self._widened(run) if nesting.shape else self._widened(run).reshape(())
            flat[start : start + len(run)] = cast = cast_numbers(source, dtype, start)
            if may_change and not keeps_values(source, cast):
                raise ValueError(f"{reprlib.repr(list(run))} is out of range for {dtype.name}")
            start += len(run)
        if start != result.size:
            raise ValueError("a sequence changed its length while it was read")
        return adopt_array(result, dtype)

    def with_hint(self, hint: DType | None) -> Tensor:
        """Takes the hint if the values fit it, and otherwise the dtype that they suggest."""
        if self._tensor_dtype is not None:
            return self.as_dtype(self._tensor_dtype)
        if hint is not None and self._suits(hint) and (self._kind != "bool" or hint.is_bool):
            with contextlib.suppress(ValueError):
                return self.as_dtype(hint, exactly=True)
        if self._kind == "int":
            with contextlib.suppress(ValueError):
                return self.as_dtype(dtypes.int32)
            return self.as_dtype(dtypes.int64)
        if self._kind == "float":
            first = next(
                cls for cls in map(type, self._nesting.leaves()) if kind_of(cls) == "float"
            )
            dtype = dtypes.as_dtype(first) if first in (np.float16, np.float64) else dtypes.float32
            return self.as_dtype(dtype, exactly=True)
        plain = {"text": dtypes.string, "bool": dtypes.bool_, "complex": dtypes.complex128}
        return self.as_dtype(plain.get(self._kind or "", dtypes.float32))
