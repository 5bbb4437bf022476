"""Recognises the patterns that csrc/text/replace.cc runs: a literal, or one class of characters.

Only their form is read here. RE2 has accepted the pattern, and RE2 says what is in the class.
"""

import re
from typing import Any

import numpy as np

from tfops._ops.strings.common import TextKernel, text_kernel
from tfops._ops.strings.re2_engine import Regex, Rewrite

_CHARACTER = r"(?: [^\\.+*?()|\[\]{}^$] | \\[!-/:-@\[-`{-~\ afnrtv] )"
_CLASS = rf"""
    {_CHARACTER} | \. | \\[dDsSwW] | \\[pP](?: [A-Z] | \{{\^?\w+\}} )
    | \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\]\\] )* \]
"""
_ONE_CLASS = re.compile(rf"({_CLASS})(\+?)", re.VERBOSE | re.DOTALL)
_LITERAL = re.compile(f"{_CHARACTER}+", re.VERBOSE)
# In "[!-[:digit:]]" the "[" ends a range, so the class ends at the first "]".
_RANGE_TO_BRACKET = "-[:"
# Without any of these, a class has either every character outside ASCII or none.
_NAMES_WIDE_CHARACTERS = re.compile(r"[^\0-\x7f]|\\[pP2-7]|\\x[^0-7]")
_CONTROLS = dict(zip("afnrtv", "\a\f\n\r\t\v", strict=True))
_END = 0x110000


def _point_at(position: int) -> int:
    """The code point that starts at this byte, in the UTF-8 of all code points in order."""
    for first, size in ((0x10000, 4), (0x800, 3), (0x80, 2)):
        before = sum(max(first - wider, 0) for wider in (0, 0x80, 0x800))
        if position >= before:
            return first + (position - before) // size
    return position


def _members(one_class: str) -> tuple[int, ...]:
    """The code points at which each run of the class's members starts and stops."""
    count = _END if _NAMES_WIDE_CHARACTERS.search(one_class) else 0x81
    every = np.arange(count, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    text = every.encode("utf-8", "surrogatepass")
    runs, bounds = Regex(f"{one_class}+".encode()), [0]
    while (span := runs.search(text, bounds[-1]))[0] >= 0:
        bounds += span
    return tuple(_END if each == len(text) else _point_at(each) for each in bounds[1:])


def _kernel(verb: str, regex: Regex, **attributes: Any) -> TextKernel | None:
    try:
        pattern = regex.pattern.decode()
    except UnicodeDecodeError:  # RE2 lets surrogates pass.
        return None
    if regex.groups == 1 and pattern[0] == "(" and pattern[-1] == ")":
        pattern = pattern[1:-1]  # The group is the whole match.
    is_literal, one_class = _LITERAL.fullmatch(pattern), _ONE_CLASS.fullmatch(pattern)
    if is_literal and not (one_class and pattern.isascii()):
        literal = re.sub(r"\\(.)", lambda found: _CONTROLS.get(found[1], found[1]), pattern)
        return text_kernel(f"{verb}Literal", literal=literal.encode(), **attributes)
    if one_class and _RANGE_TO_BRACKET not in pattern:
        members, repeats = _members(one_class[1]), bool(one_class[2])
        return text_kernel(f"{verb}Class", members=members, repeats=repeats, **attributes)
    return None


def matcher(regex: Regex) -> TextKernel | None:
    return _kernel("Match", regex)


def replacer(regex: Regex, rewrite: Rewrite) -> TextKernel | None:
    """None also if the rewrite has the match more than once."""
    if len(rewrite.groups) > 1:
        return None
    return _kernel(
        "Replace",
        regex,
        before=rewrite.head,
        keeps_match=bool(rewrite.groups),
        after=b"".join(tail for _, tail in rewrite.groups),
        everywhere=rewrite.everywhere,
    )
