"""The ops that match and replace RE2's regular expressions."""

import functools
from collections.abc import Callable
from typing import Any

from tfops._base.dtype import bool_, string
from tfops._dispatch.arguments import Bool, Bytes
from tfops._dispatch.declaration import NativeForm
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import one_string
from tfops._ops.strings import simple_patterns
from tfops._ops.strings.common import Strings, form_of, one_per_element
from tfops._ops.strings.re2_engine import Regex, Rewrite

_MOST_KEPT = 256  # Compiled patterns of each kind.


@functools.lru_cache(_MOST_KEPT)
def _replacer(pattern: bytes, rewrite: bytes, everywhere: bool) -> Callable[[Tensor], Tensor]:
    regex = Regex(pattern)
    parsed = Rewrite.parse(rewrite, regex.groups, everywhere)
    own = simple_patterns.replacer(regex, parsed)
    return own or functools.partial(regex.replace_each, parsed)


@functools.lru_cache(_MOST_KEPT)
def _matcher(pattern: bytes) -> Callable[[Tensor], Tensor]:
    regex = Regex(pattern)
    return simple_patterns.matcher(regex) or regex.match_each


def _fixed_text(argument: Any) -> bytes | None:
    """An attribute, or an input that is one constant string."""
    text = getattr(argument, "known", argument)
    return text if type(text) is bytes else None


def _replacing_form(node: Any) -> NativeForm | None:
    pattern, rewrite = _fixed_text(node.pattern), _fixed_text(node.rewrite)
    if pattern is None or rewrite is None:
        return None
    return form_of(_replacer(pattern, rewrite, node.replace_global), node.input)


def _matching_form(node: Any) -> NativeForm | None:
    pattern = _fixed_text(node.pattern)
    return None if pattern is None else form_of(_matcher(pattern), node.input)


@op(**one_per_element("input", string, native=False), native_form=_replacing_form)
def StaticRegexReplace(
    input: Strings, pattern: Bytes, rewrite: Bytes, replace_global: Bool = True
) -> Tensor:
    r"""Replaces every match of `pattern`, or the first, in each string.

    In `rewrite`, `\0` is the match, `\1` to `\9` are its groups and `\\` is a backslash.
    """
    return _replacer(pattern, rewrite, replace_global)(input)


@op(**one_per_element("input", string, native=False), native_form=_replacing_form)
def RegexReplace(
    input: Strings, pattern: Strings, rewrite: Strings, replace_global: Bool = True
) -> Tensor:
    """As StaticRegexReplace, with scalar tensors for `pattern` and `rewrite`."""
    texts = one_string("pattern", pattern), one_string("rewrite", rewrite)
    return _replacer(*texts, replace_global)(input)


@op(**one_per_element("input", bool_, native=False), native_form=_matching_form)
def StaticRegexFullMatch(input: Strings, pattern: Bytes) -> Tensor:
    """Says whether `pattern` matches the whole of each string."""
    return _matcher(pattern)(input)


@op(**one_per_element("input", bool_, native=False), native_form=_matching_form)
def RegexFullMatch(input: Strings, pattern: Strings) -> Tensor:
    """As StaticRegexFullMatch, with a scalar tensor for `pattern`."""
    return _matcher(one_string("pattern", pattern))(input)
