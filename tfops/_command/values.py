"""Makes tensors of the values in a column. The rules are the same for every kind of file."""

import base64
import contextlib
import decimal
import itertools
import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, float64, string
from tfops._base.errors import InvalidArgumentError
from tfops._command.batches import Column, Values, as_list
from tfops._command.failures import BadValue, shown
from tfops._native import elements
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._values.conversion import reason_of, to_dtype
from tfops._values.exact_casts import cast_numbers
from tfops._values.nesting import MAX_RANK

_TRUTHS = {"true": True, "false": False}
# pandas writes 3 as 3.0. An exponent is refused, since spreadsheets write 1.23E+11 for long ids.
_INTEGER = re.compile(r"([+-]?[0-9]{1,30})(\.0*)?")
_EXACT_INTEGERS = 2**53
_SURROGATE = re.compile("[\ud800-\udfff]")


def _text(value: Any) -> str | bytes:
    if isinstance(value, str) and _SURROGATE.search(value):
        raise BadValue(
            f"{shown(value)} is not valid text. If the file is not in UTF-8, give its "
            "--encoding, such as cp1252"
        )
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, dict) and value.keys() == {"b64"}:
        with contextlib.suppress(TypeError, ValueError):
            return base64.b64decode(value["b64"], validate=True)
        raise BadValue(f"{shown(value)} is not valid base64")
    raise BadValue(f"{shown(value)} is not a string")


def _strings(items: list[Any], kinds: set[type]) -> Tensor:
    if kinds <= {str, bytes}:
        with contextlib.suppress(ValueError):
            return to_dtype(items, string)
    return to_dtype(list(map(_text, items)), string)


def _spelled_number(text: str, dtype: DType) -> int | float:
    word = text.strip().lower()
    if not word:
        raise BadValue(f"it is empty, and the model needs a value of {dtype.name}")
    if word in _TRUTHS:
        return _TRUTHS[word]
    if dtype.is_floating:
        with contextlib.suppress(ValueError):
            number = float(word)
            if math.isinf(number) and "inf" not in word:
                raise BadValue(f"{shown(text)} is out of range for {dtype.name}")
            if "_" not in word:
                return number
        raise BadValue(f"{shown(text)} is not a number, such as -1234.5")
    if found := _INTEGER.fullmatch(word):
        return int(found[1])
    raise BadValue(f"{shown(text)} is not {'true or false' if dtype.is_bool else 'an integer'}")


def _number(value: Any, dtype: DType) -> int | float:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    elif isinstance(value, decimal.Decimal):
        value = f"{value:f}"
    if isinstance(value, str):
        return _spelled_number(value, dtype)
    if not isinstance(value, int | float):
        raise BadValue(f"{shown(value)} is not a number")
    if isinstance(value, int) or dtype.is_floating:
        return value
    if not value.is_integer() or abs(value) >= _EXACT_INTEGERS:
        raise BadValue(f"{shown(value)} is not an exact integer")
    return int(value)


def _plain_numbers(texts: list[str], dtype: DType) -> NDArray[Any] | None:
    """The quick way, for texts that need no thought."""
    joined = "".join(texts)
    if "x" in joined or "X" in joined or "(" in joined:  # C also reads 0x1F and nan(1).
        return None
    try:
        found = array_view(ops.StringToNumber(texts, float64 if dtype.is_floating else "int64"))
    except (InvalidArgumentError, ValueError):
        return None
    return None if np.isinf(found).any() else found


def _cast(numbers: NDArray[Any], dtype: DType) -> Tensor:
    try:
        result = cast_numbers(numbers, dtype)
    except (TypeError, ValueError) as error:
        raise BadValue(re.sub(r"^element \d+, (.*?),", r"\1", reason_of(error))) from None
    if dtype.is_floating and not np.isfinite(result).all():
        wide = numbers.astype(np.float64)
        for number in wide[np.isfinite(wide) & ~np.isfinite(result)][:1]:
            raise BadValue(f"{number} is out of range for {dtype.name}")
    return to_dtype(result, dtype)


def _numbers(items: list[Any], kinds: set[type], dtype: DType) -> Tensor:
    found = _plain_numbers(items, dtype) if kinds == {str} else None
    if found is None:
        if not kinds <= ({int, float} if dtype.is_floating else {int}):
            items = [_number(each, dtype) for each in items]
        try:
            found = np.array(items, np.float64 if dtype.is_floating else np.int64)
        except OverflowError:
            found = np.array(items, object)
    return _cast(found, dtype)


def _from_nested(items: list[Any], dtype: DType) -> Tensor:
    shape, kinds = [len(items)], set(map(type, items))
    while list in kinds:
        if kinds != {list} or len(set(map(len, items))) > 1:
            raise BadValue("its lists are uneven")
        if len(shape) == MAX_RANK - 1:
            raise BadValue("its lists nest too deep")
        shape.append(len(items[0]))
        items = list(itertools.chain.from_iterable(items))
        kinds = set(map(type, items))
    if BadValue in kinds:
        raise next(each for each in items if type(each) is BadValue)
    if type(None) in kinds:
        raise BadValue("it is missing or null" if len(shape) == 1 else "its list holds a null")
    flat = _strings(items, kinds) if dtype is string else _numbers(items, kinds, dtype)
    return elements.reshape(flat, shape)


def _converted(values: Values, dtype: DType) -> Tensor:
    if isinstance(values, Tensor) and values.dtype is dtype:
        return values
    if isinstance(values, Tensor) and values.dtype is not string and dtype is not string:
        return _cast(array_view(values), dtype)
    return _from_nested(as_list(values), dtype)


def _fitted(given: list[Any], wanted: tuple[int | None, ...]) -> list[int]:
    """A single value or a flat list takes any shape that it fills."""
    if len(given) == len(wanted):
        if all(length in (None, actual) for length, actual in zip(wanted, given, strict=True)):
            return given
    elif len(given) <= 1:
        count, step = math.prod(given), math.prod(each for each in wanted if each is not None)
        if count == step or (wanted.count(None) == 1 and step and count % step == 0):
            return [count // max(step, 1) if each is None else each for each in wanted]
    takes = ", ".join("?" if each is None else str(each) for each in wanted)
    has = f"the shape {given}" if given else "a single value"
    raise BadValue(f"it has {has}, and the model takes {f'[{takes}]' if takes else 'one value'}")


def tensor_of(values: Values, column: Column) -> Tensor:
    """The values of all rows, which must have one shape."""
    if isinstance(values, list) and list in (kinds := set(map(type, values))) and len(kinds) > 1:
        values = [each if type(each) is list else [each] for each in values]
    tensor = _converted(values, column.dtype)
    if column.shape is None:
        return tensor
    given = tensor.shape.as_list()[1:]
    return elements.reshape(tensor, [len(tensor), *_fitted(given, column.shape)])


def _items_of(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if type(value) is list else [value]


def lists_of(values: Values, column: Column) -> tuple[Tensor, list[int]]:
    """The values of all rows end to end, and how many each row has."""
    rows = list(map(_items_of, as_list(values)))
    joined = _from_nested(list(itertools.chain.from_iterable(rows)), column.dtype)
    width = math.prod(each or 0 for each in joined.shape.as_list()[1:])
    return elements.reshape(joined, [len(joined) * width]), [len(each) * width for each in rows]


def shape_of_row(value: Any) -> tuple[int, ...]:
    """Goes by the first item of each list."""
    lengths = []
    while type(value) is list:
        lengths.append(len(value))
        value = value[0] if value else None
    return tuple(lengths)
