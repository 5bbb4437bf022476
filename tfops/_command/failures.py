"""The failures that the command reports in its own words."""

import json
from collections.abc import Iterable
from typing import Any

_LONGEST_VALUE = 60
_MOST_NAMES = 30


class Refusal(Exception):
    """The message is all that the user is shown."""


class BadValue(Exception):
    """Says what is wrong with a value. Those that catch it know the column and find the row."""

    column = ""


def shown(value: Any) -> str:
    """A value as JSON writes it, cut short."""
    if isinstance(value, bytes):
        value = value[: 4 * _LONGEST_VALUE].decode(errors="backslashreplace")
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def listed(names: Iterable[str]) -> str:
    names = list(names)
    text = ", ".join(repr(each[:_LONGEST_VALUE]) for each in names[:_MOST_NAMES]) or "none"
    return text if len(names) <= _MOST_NAMES else f"{text} and {len(names) - _MOST_NAMES:,} more"
