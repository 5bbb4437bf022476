"""The kinds of argument that a declaration can name, each with its fast rule and its fallback.

A fallback gets the value and the call's arguments, of which those before it are converted. It must
accept what it returns, since the fast path may have got there first.
"""

import functools
import numbers
import operator
import os
import reprlib
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import BY_ENUM, DType, as_dtype, int64, resource, variant
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._native import tables
from tfops._native.dispatch import Converter, FastRule
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor, owned
from tfops._values.conversion import rereadable, to_dtype, to_tensor
from tfops._values.spec import contents_of

_MOST_OUTPUTS = 2**24


def wrong_type(wanted: str, value: Any) -> TypeError:
    return TypeError(f"expected {wanted}, but got {reprlib.repr(value)}")


class Argument(Converter):
    is_input = False  # Inputs are tensors; the rest are attributes.
    annotation = "Any"  # What callers may pass, for the type stubs.

    def convert(self, value: Any, arguments: Sequence[Any]) -> Any:
        raise NotImplementedError


class AnyInput(Argument):
    is_input = True
    annotation = "TensorLike"

    def __init__(self, rule: FastRule = FastRule.ANY_TENSOR, number: int = 0) -> None:
        super().__init__(rule, number)

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return to_tensor(value)


class InputOf(AnyInput):
    """An input of one dtype, to which literals and arrays are cast."""

    def __init__(self, dtype: DType) -> None:
        super().__init__(FastRule.FIXED_TENSOR, dtype.as_datatype_enum)
        self.dtype = dtype

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return to_dtype(value, self.dtype)


class InputLike(AnyInput):
    """An input whose literals take the dtype of the input at `position`."""

    def __init__(self, position: int) -> None:
        super().__init__(FastRule.LIKE_ARGUMENT, position)
        self.position = position

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return to_tensor(value, to_tensor(arguments[self.position]).dtype)


class InputIn(AnyInput):
    """An input of certain kinds of dtype, and of the same dtype as the input at `partner`.

    The kinds are NumPy's letters, with "S" for string, "V" for variant and "*" for any dtype that
    has elements. A value that is not a tensor is cast to the dtype of its partner.
    """

    def __init__(self, kinds: str, partner: int = -1) -> None:
        Argument.__init__(self, FastRule.OPERAND, partner, dtypes=_bits_of(kinds))
        self.kinds, self.partner = kinds, partner

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        other = _reread(arguments, self.partner) if self.partner >= 0 else None
        if isinstance(value, Operand) or other is None:
            tensor = to_tensor(value)
        elif isinstance(other, Operand):
            tensor = to_dtype(value, other.dtype)
        else:
            tensor = to_tensor(value, _dtype_if_readable(other))
        if isinstance(other, Operand) and tensor.dtype is not other.dtype:
            raise invalid_argument(
                f"is {tensor.dtype.name}, but the other operand is {other.dtype.name}; "
                "use tfops.cast"
            )
        if not _is_of_kind(tensor.dtype, self.kinds):
            wanted = " or ".join(_KIND_NAMES[kind] for kind in self.kinds.replace("iu", "I"))
            raise invalid_argument(f"expected {wanted}, but got {tensor.dtype.name}")
        return tensor


def _reread(arguments: Any, position: int) -> Any:
    """Looks ahead to an argument, and leaves it fit for its own converter."""
    arguments[position] = rereadable(arguments[position])
    return arguments[position]


def _dtype_if_readable(value: Any) -> DType | None:
    try:
        return to_tensor(value).dtype
    except (TypeError, ValueError):  # Its own converter raises this again, under the right name.
        return None


_KIND_NAMES = {
    "b": "bools",
    "i": "signed integers",
    "I": "integers",
    "u": "unsigned integers",
    "f": "floats",
    "c": "complex numbers",
    "S": "strings",
    "*": "a tensor with elements",
    "V": "variants",
}


def _is_of_kind(dtype: DType, kinds: str) -> bool:
    if dtype is variant:
        return "V" in kinds
    if "*" in kinds or dtype._kind == "O":
        return dtype.is_numpy_compatible and ("*" in kinds or "S" in kinds)
    return dtype._kind in kinds and (dtype.is_numeric or dtype.is_bool)


@functools.cache
def _bits_of(kinds: str) -> int:
    return sum(1 << number for number, dtype in BY_ENUM.items() if _is_of_kind(dtype, kinds))


class ListOf(Argument):
    """A list of values of one kind, which the kernel gets as a tuple."""

    def __init__(
        self, item: Argument, rule: FastRule = FastRule.IN_PYTHON, number: int = 0
    ) -> None:
        super().__init__(rule, number)
        self.item, self.is_input = item, item.is_input
        self.annotation = f"Sequence[{item.annotation}]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple):
            raise wrong_type("a list", value)
        items = [self.item.convert(each, arguments) for each in value]
        return tuple(map(owned, items) if self.is_input else items)


class _TableHandle(AnyInput):
    annotation = "Tensor"

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        if not isinstance(value, Tensor):
            raise wrong_type(f"a tensor of dtype {resource.name}", value)
        if type(value) is Tensor:
            tables.table_of(value)
        elif value.dtype is not resource:
            raise wrong_type(f"a tensor of dtype {resource.name}", value)
        return value


class _TableColumn(AnyInput):
    def __init__(self, rule: FastRule) -> None:
        super().__init__(rule)
        self.is_key = rule == FastRule.TABLE_KEYS

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        entry = contents_of(arguments[0])
        column = None if entry is None else entry.key if self.is_key else entry.value
        return to_tensor(value, None if column is None else column.dtype)


class _Filename(AnyInput):
    annotation = "TensorLike | PathLike[Any]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        return to_tensor(os.fsencode(value) if isinstance(value, str | os.PathLike) else value)


class _DType(Argument):
    annotation = "DTypeLike"

    def convert(self, value: Any, arguments: Sequence[Any]) -> DType:
        return as_dtype(value)


class _Bool(Argument):
    annotation = "bool"

    def convert(self, value: Any, arguments: Sequence[Any]) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise wrong_type("a bool", value)
        return bool(value)


class AtLeast(Argument):
    """An int64 attribute with a minimum."""

    annotation = "int"

    def __init__(self, minimum: int) -> None:
        super().__init__(FastRule.INTEGER, minimum)
        self.minimum = minimum

    def convert(self, value: Any, arguments: Sequence[Any]) -> int:
        if isinstance(value, float | np.floating) and value.is_integer():
            value = int(value)
        try:
            number = int(operator.index(value))
        except TypeError:
            raise wrong_type("an integer", value) from None
        if not -(2**63) <= number < 2**63:
            raise ValueError(f"{reprlib.repr(number)} is out of range for int64")
        if number < self.minimum:
            raise invalid_argument(f"expected at least {self.minimum}, but got {number}")
        return number


class OutputCount(AtLeast):
    """An attribute that says how many tensors a list output has."""

    def __init__(self, minimum: int) -> None:
        Argument.__init__(self, FastRule.IN_PYTHON)
        self.minimum = minimum

    def convert(self, value: Any, arguments: Sequence[Any]) -> int:
        count = super().convert(value, arguments)
        if count > _MOST_OUTPUTS:
            raise invalid_argument(f"an op has at most {_MOST_OUTPUTS:,} outputs, not {count:,}")
        return count


class _Float(Argument):
    annotation = "float"

    def convert(self, value: Any, arguments: Sequence[Any]) -> float:
        if not isinstance(value, numbers.Real):
            raise wrong_type("a number", value)
        return float(value)


class _Bytes(Argument):
    annotation = "str | bytes"

    def convert(self, value: Any, arguments: Sequence[Any]) -> bytes:
        if not isinstance(value, str | bytes):
            raise wrong_type("a string", value)
        return value.encode() if isinstance(value, str) else bytes(value)


class OneOf(_Bytes):
    """A string attribute with a few allowed values."""

    def __init__(self, *choices: str) -> None:
        super().__init__(FastRule.IN_PYTHON)
        self.choices = {each: each.encode() for each in choices}

    def convert(self, value: Any, arguments: Sequence[Any]) -> bytes:
        text = super().convert(value, arguments)
        if text not in self.choices.values():
            listed = " or ".join(map(repr, self.choices))
            raise invalid_argument(f"expected {listed}, but got {reprlib.repr(value)}")
        return text


class _Shape(Argument):
    annotation = "ShapeLike"

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[int | None, ...] | None:
        if isinstance(value, list | tuple):
            value = [None if type(length) is int and length == -1 else length for length in value]
        return TensorShape(value)._dims


class _KnownShape(_Shape):
    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[int, ...]:
        shape = TensorShape(super().convert(value, arguments))
        if not shape.is_fully_defined():
            raise invalid_argument(f"expected a fully known shape, but got {shape}")
        return tuple(shape)


class _Name(Argument):
    annotation = "str | None"

    def convert(self, value: Any, arguments: Sequence[Any]) -> str | None:
        if not isinstance(value, str | None):
            raise wrong_type("a string", value)
        return value


def _exactly(cls: type) -> dict[str, Any]:
    return {"rule": FastRule.EXACT_TYPE, "exact_type": cls}


Input = Annotated[Tensor, AnyInput()]
Indices = Annotated[Tensor, InputOf(int64)]
Inputs = Annotated[Sequence[Tensor], ListOf(AnyInput(), FastRule.TENSOR_LIST)]
TableHandle = Annotated[Tensor, _TableHandle(FastRule.TABLE_HANDLE)]
TableKeys = Annotated[Tensor, _TableColumn(FastRule.TABLE_KEYS)]
TableValues = Annotated[Tensor, _TableColumn(FastRule.TABLE_VALUES)]
Filename = Annotated[Tensor, _Filename(FastRule.NEVER)]

Type = Annotated[DType, _DType(**_exactly(DType))]
Bool = Annotated[bool, _Bool(**_exactly(bool))]
Int = Annotated[int, AtLeast(-(2**63))]
Float = Annotated[float, _Float(**_exactly(float))]
Bytes = Annotated[Any, _Bytes(**_exactly(bytes))]
KnownShape = Annotated[Sequence[int], _KnownShape()]
Shape = Annotated[Any, _Shape()]
Types = Annotated[Sequence[DType], ListOf(_DType())]
Ints = Annotated[Sequence[int], ListOf(AtLeast(-(2**63)))]
BytesList = Annotated[Sequence[bytes], ListOf(_Bytes())]
Shapes = Annotated[Sequence[Any], ListOf(_Shape())]
Name = Annotated[str | None, _Name(**_exactly(str))]
