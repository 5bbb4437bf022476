"""Recognises the patterns that csrc/text/replace.cc runs: literals and classes of characters.

Only their form is read here. RE2 has accepted the pattern, and RE2 says what is in the class.
"""

import functools
import re
from typing import NamedTuple

import numpy as np

from tfops._ops.strings.common import TextKernel
from tfops._ops.strings.re2_engine import Regex, Rewrite

_CHARACTER = r"(?: [^\\.+*?()|\[\]{}^$] | \\[!-/:-@\[-`{-~\ afnrtv] )"
_CLASS = rf"""
    {_CHARACTER} | \. | \\[dDsSwW] | \\[pP](?: [A-Z] | \{{\^?\w+\}} )
    | \[ \^? \]? (?: \[:\^?[a-z]+:\] | \\. | [^\]\\] )* \]
"""
_ONE_CLASS = re.compile(rf"({_CLASS})(\+?)", re.VERBOSE | re.DOTALL)
_STEP = re.compile(
    rf"({_CLASS})( [*+?] | \{{ (?:0|[1-9][0-9]?) (?:,(?:[1-9][0-9]?)?)? \}} )?",
    re.VERBOSE | re.DOTALL,
)
_COUNTS = {None: "{1}", "?": "{0,1}", "*": "{0,}", "+": "{1,}"}
_MOST_STEPS = 62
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


@functools.lru_cache(256)
def _members(one_class: str) -> tuple[int, ...]:
    """The code points at which each run of the class's members starts and stops."""
    if len(one_class) == 1 and one_class != ".":
        return ord(one_class), ord(one_class) + 1
    count = _END if _NAMES_WIDE_CHARACTERS.search(one_class) else 0x81
    every = np.arange(count, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    text = every.encode("utf-8", "surrogatepass")
    runs, bounds = Regex(f"{one_class}+".encode()), [0]
    while (span := runs.search(text, bounds[-1]))[0] >= 0:
        bounds += span
    return tuple(_END if each == len(text) else _point_at(each) for each in bounds[1:])


def _plain_text(regex: Regex) -> str | None:
    """The pattern without a group around the whole, or None if its form cannot be trusted."""
    try:
        pattern = regex.pattern.decode()
    except UnicodeDecodeError:  # RE2 lets surrogates pass.
        return None
    if regex.groups == 1 and pattern[0] == "(" and pattern[-1] == ")":
        pattern = pattern[1:-1]
    return None if _RANGE_TO_BRACKET in pattern else pattern


def _unescaped(literal: str) -> bytes:
    return re.sub(r"\\(.)", lambda found: _CONTROLS.get(found[1], found[1]), literal).encode()


class _Step(NamedTuple):
    one_class: str
    is_optional: bool
    repeats: bool


def _steps(pattern: str) -> list[_Step] | None:
    """For a full match, with counts written out: `a{2,3}` is `aaa?`."""
    steps: list[_Step] = []
    at = 1 if pattern.startswith("^") else 0
    while pattern[at:] not in ("", "$"):
        found = _STEP.match(pattern, at)
        if found is None:
            return None
        least, comma, most = _COUNTS.get(found[2], found[2])[1:-1].partition(",")
        steps += [_Step(found[1], is_optional=False, repeats=False)] * int(least)
        if most:
            steps += [_Step(found[1], is_optional=True, repeats=False)] * (int(most) - int(least))
        elif comma:
            steps.append(_Step(found[1], is_optional=True, repeats=True))
        if len(steps) > _MOST_STEPS:
            return None
        at = found.end()
    return steps


def matcher(regex: Regex) -> TextKernel | None:
    pattern = _plain_text(regex)
    if pattern is None:
        return None
    if _LITERAL.fullmatch(pattern):
        return TextKernel("_MatchLiteral", literal=_unescaped(pattern))
    steps = _steps(pattern)
    if steps is None:
        return None
    return TextKernel(
        "_MatchSequence",
        members=tuple(_members(each.one_class) for each in steps),
        optional=sum(each.is_optional << n for n, each in enumerate(steps)),
        repeated=sum(each.repeats << n for n, each in enumerate(steps)),
    )


def replacer(regex: Regex, rewrite: Rewrite) -> TextKernel | None:
    """None also if the rewrite has the match more than once."""
    pattern = _plain_text(regex)
    if pattern is None or len(rewrite.groups) > 1:
        return None
    attributes = {
        "before": rewrite.head,
        "keeps_match": bool(rewrite.groups),
        "after": b"".join(tail for _, tail in rewrite.groups),
        "everywhere": rewrite.everywhere,
    }
    one_class = _ONE_CLASS.fullmatch(pattern)
    if _LITERAL.fullmatch(pattern) and not (one_class and pattern.isascii()):
        return TextKernel("_ReplaceLiteral", literal=_unescaped(pattern), **attributes)
    if one_class is None:
        return None
    members, repeats = _members(one_class[1]), bool(one_class[2])
    return TextKernel("_ReplaceClass", members=members, repeats=repeats, **attributes)
