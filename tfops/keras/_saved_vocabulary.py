"""Reads the vocabulary.txt of a .keras file.

Keras joins the token of each id with the line end of its system, and escapes nothing. So a line
break within a token looks like the end of one, and only the number of ids tells them apart.
"""

import itertools
import re
from collections.abc import Iterator

from tfops.lookup._lookup_settings import LookupSettings

# What `split="character"` gives: one character, or an n-gram of them.
_CHARACTERS = re.compile(r"(.(?: .){0,1023})\n?", re.DOTALL)


def _with_plain_line_ends(text: str, has_specials: bool) -> str:
    """Elsewhere than on Windows, a carriage return belongs to a token."""
    all_have_one = text.count("\r\n") == text.count("\n")
    is_from_windows = all_have_one and (has_specials or not text.endswith("\r"))
    return text.replace("\r\n", "\n") if is_from_windows else text


def _readings(text: str, count: int, mask_token: object) -> Iterator[list[str]]:
    """The ways in which `text` may be `count` tokens, the likeliest first."""
    line_count = text.count("\n") + 1
    if line_count == count:
        yield text.split("\n")
    if line_count <= count or count < 1:
        return
    characters = [match[1] for match in itertools.islice(_CHARACTERS.finditer(text), count)]
    if "\n".join(characters) == text:
        yield characters
    if line_count == count + 1 and mask_token == "":
        # No token is empty, so two empty lines are the token "\n".
        before, gap, after = f"\n{text}\n".partition("\n\n\n")
        if gap:
            yield [*before.split("\n")[1:], "\n", *after.split("\n")[:-1]]
    yield text.rstrip("\n").split("\n", count)  # An editor may have added empty lines.


def read_tokens(text: str, settings: LookupSettings, size: int | None) -> list[str]:
    """Those after the special tokens. `size` is the number of ids, if the config has it."""
    special_count = settings.first_token_id
    text = _with_plain_line_ends(text.removeprefix("\ufeff"), special_count > 0)
    if special_count > len(text) + 1:
        raise ValueError(f"it is too short for {special_count:,} special tokens")
    specials = [settings.mask_token] * settings.first_oov_id
    specials += [settings.oov_token] * settings.num_oov_indices
    start = "".join(f"{token}\n" for token in specials)
    if not f"{text}\n".startswith(start):
        raise ValueError(f"it does not start with the special tokens {specials[:3]}")
    text = text[len(start) :]
    if size is None or (size == special_count and not text.strip("\n")):
        return text.rstrip("\n").split("\n") if text.strip("\n") else []
    count = size - special_count
    for tokens in _readings(text, count, settings.mask_token):
        if len(tokens) == count:
            return tokens
    lines = special_count + text.count("\n") + 1
    reason = "; a token with a line break cannot be told from two" if lines > size else ""
    raise ValueError(f"it has {lines:,} lines, but the layer has {size:,} ids{reason}")
