"""Checks of plain arguments, outside ops."""

import operator
from typing import Any


def checked_integer(owner: str, argument: str, value: Any, lowest: int, highest: int) -> int:
    try:
        number = operator.index(None if isinstance(value, bool) else value)  # type: ignore[arg-type]
    except TypeError:
        raise TypeError(f"{owner}: `{argument}` must be an integer, but is {value!r}") from None
    if not lowest <= number <= highest:
        raise ValueError(
            f"{owner}: `{argument}` must be from {lowest} to {highest}, but is {number}"
        )
    return number
