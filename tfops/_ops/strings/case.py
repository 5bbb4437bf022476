"""The ops that change the case of letters."""

import functools
import itertools
from collections.abc import Iterable

from tfops._base.dtype import string
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import Bytes
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._ops.strings.common import Strings, TextKernel, form_of, one_per_element

# Only these planes have letters with a case, or marks that a letter's case sees through.
_POINTS = (range(1, 0x20000), range(0xE0000, 0xE0200))

# TensorFlow has Unicode 16, and Python 3.10 has Unicode 13. These runs of (capital, small, count)
# came in between, and make every Python give the same letters.
_NEWER_PAIRS = (
    (0x1C89, 0x1C8A, 1),
    (0x2C2F, 0x2C5F, 1),
    *((capital, capital + 1, 1) for capital in (0xA7C0, 0xA7CC, 0xA7D0, 0xA7D6, 0xA7D8, 0xA7DA)),
    (0xA7CB, 0x264, 1),
    (0xA7DC, 0x19B, 1),
    (0x10570, 0x10597, 11),
    (0x1057C, 0x105A3, 15),
    (0x1058C, 0x105B3, 7),
    (0x10594, 0x105BB, 2),
    (0x10D50, 0x10D70, 22),
)


def _changes(upper: bool) -> dict[int, str]:
    """What each character becomes, if it changes."""
    convert = str.upper if upper else str.lower
    changes = {ord(e): convert(e) for e in map(chr, _POINTS[0]) if convert(e) != e}
    for capital, small, count in _NEWER_PAIRS:
        old, new = (small, capital) if upper else (capital, small)
        changes.update({old + n: chr(new + n) for n in range(count)})
    return changes


def _bounds(points: Iterable[int]) -> tuple[int, ...]:
    """Where each run of the points starts, and where it stops."""
    members = set(points)
    return tuple(sorted(members ^ {point + 1 for point in members}))


def _sigma_context() -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The cased and the case-ignorable characters, which Python reveals only by its final sigma."""
    seen = [e for e in map(chr, itertools.chain(*_POINTS)) if f"A{e}Σ".lower()[-1] == "ς"]
    cased = {ord(each) for each in seen if f"{each}Σ".lower()[-1] == "ς"}
    ignorable = set(map(ord, seen)) - cased
    cased.update(first + n for *pair, count in _NEWER_PAIRS for first in pair for n in range(count))
    return _bounds(cased), _bounds(ignorable)


@functools.cache
def _kernel(upper: bool, encoding: bytes) -> TextKernel:
    if not encoding:
        return TextKernel("_AsciiCase", upper=upper)
    if encoding != b"utf-8":
        raise invalid_argument(f"`encoding` must be '' or 'utf-8', but is {encoding[:80]!r}")
    rows = [(old, *map(ord, new.ljust(3, "\0"))) for old, new in _changes(upper).items()]
    cased, ignorable = ((), ()) if upper else _sigma_context()
    changes = tuple(itertools.chain(*rows))
    return TextKernel(
        "_UnicodeCase", upper=upper, changes=changes, cased=cased, ignorable=ignorable
    )


@op(
    **one_per_element("input", string, native=False),
    native_form=lambda node: form_of(_kernel(False, node.encoding), node.input),
)
def StringLower(input: Strings, encoding: Bytes = "") -> Tensor:
    """Lowers the letters of ASCII, or with `encoding="utf-8"` those of all Unicode."""
    return _kernel(False, encoding)(input)


@op(
    **one_per_element("input", string, native=False),
    native_form=lambda node: form_of(_kernel(True, node.encoding), node.input),
)
def StringUpper(input: Strings, encoding: Bytes = "") -> Tensor:
    """Capitalises the letters of ASCII, or with `encoding="utf-8"` those of all Unicode."""
    return _kernel(True, encoding)(input)
