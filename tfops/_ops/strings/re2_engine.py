"""Matches and replaces with RE2, as its C++ functions FullMatch, Replace and GlobalReplace do.

The `re2` package's own `sub` follows Python's rules for empty matches and rewrites, and builds an
object for each match. So this calls its binding of `RE2::Match` directly.
"""

import re
from typing import NamedTuple

import numpy as np

from tfops._base.dtype import bool_, string
from tfops._base.errors import invalid_argument
from tfops._base.loading import load_module
from tfops._native.readers import adopt_array, read_texts
from tfops._native.tensor import Tensor, array_view

_ESCAPE = re.compile(rb"\\(.?)", re.DOTALL)
# One character as RE2 steps over it: surrogates count, and anything malformed is one byte.
_CHARACTER = re.compile(
    rb"[\xc2-\xdf][\x80-\xbf] | (?:\xe0[\xa0-\xbf] | [\xe1-\xef][\x80-\xbf])[\x80-\xbf]"
    rb"| (?:\xf0[\x90-\xbf] | [\xf1-\xf3][\x80-\xbf] | \xf4[\x80-\x8f])[\x80-\xbf]{2} | .",
    re.DOTALL | re.VERBOSE,
)


class Rewrite(NamedTuple):
    """What replaces a match: `head`, and then some groups, each with the text that follows it."""

    head: bytes
    groups: tuple[tuple[int, bytes], ...]
    everywhere: bool

    @classmethod
    def parse(cls, rewrite: bytes, group_count: int, everywhere: bool) -> "Rewrite":
        """RE2 reports no fault in a rewrite. It changes nothing, or stops at the faulty escape."""
        unchanged = cls(b"", ((0, b""),), False)
        head, *rest = _ESCAPE.split(rewrite)
        if any(escape.isdigit() and int(escape) > group_count for escape in rest[::2]):
            return unchanged
        numbers, texts = [], [[head]]
        for escape, text in zip(rest[::2], rest[1::2], strict=True):
            if escape.isdigit():
                numbers.append(int(escape))
                texts.append([text])
            elif escape == b"\\":
                texts[-1] += escape, text
            elif everywhere:
                break
            else:
                return unchanged
        head, *tails = map(b"".join, texts)
        return cls(head, tuple(zip(numbers, tails, strict=True)), everywhere)


def _texts_of(input: Tensor) -> list[bytes]:
    if input.dtype is not string:
        raise invalid_argument(f"`input` must be string, but is {input.dtype.name}")
    texts: list[bytes] = array_view(input).ravel().tolist()
    return texts


class Regex:
    """A compiled pattern. Any number of threads may use it."""

    def __init__(self, pattern: bytes) -> None:
        binding = load_module("re2")._re2.RE2
        options = binding.Options()
        options.log_errors = False
        compiled = binding(pattern, options)
        if not compiled.ok():
            reason = compiled.error().decode(errors="backslashreplace")
            raise invalid_argument(f"`pattern` {pattern[:200]!r} is not valid RE2: {reason[:200]}")
        self.pattern = pattern
        self.groups: int = compiled.NumberOfCapturingGroups()
        # Takes (anchor, text, start, stop), and gives each group's span, or (-1, -1).
        self._match = compiled.Match
        self._anywhere, self._whole = binding.Anchor.UNANCHORED, binding.Anchor.ANCHOR_BOTH

    def matches(self, text: bytes) -> bool:
        return bool(self._match(self._whole, text, 0, len(text))[0][0] == 0)

    def search(self, text: bytes, start: int) -> tuple[int, int]:
        span: tuple[int, int] = self._match(self._anywhere, text, start, len(text))[0]
        return span

    def replace(self, rewrite: Rewrite, text: bytes) -> bytes:
        match, anywhere, size = self._match, self._anywhere, len(text)
        head, groups, everywhere = rewrite
        parts, copied, start, last_end = [], 0, 0, -1
        while True:
            spans = match(anywhere, text, start, size)
            begin, end = spans[0]
            if begin < 0:
                break
            if end == last_end:  # An empty match right after another does not count.
                step = _CHARACTER.match(text, start)
                if step is None:
                    break
                start = step.end()
                continue
            parts.append(text[copied:begin])
            parts.append(head)
            for number, tail in groups:
                first, stop = spans[number]
                parts.append(text[first:stop])
                parts.append(tail)
            copied = start = last_end = end
            if not everywhere:
                break
        parts.append(text[copied:])
        return b"".join(parts)

    def replace_each(self, rewrite: Rewrite, input: Tensor) -> Tensor:
        replaced = [self.replace(rewrite, text) for text in _texts_of(input)]
        return read_texts(replaced, tuple(input.shape))

    def match_each(self, input: Tensor) -> Tensor:
        match, whole = self._match, self._whole
        found = [match(whole, text, 0, len(text))[0][0] == 0 for text in _texts_of(input)]
        return adopt_array(np.array(found, bool).reshape(tuple(input.shape)), bool_)
