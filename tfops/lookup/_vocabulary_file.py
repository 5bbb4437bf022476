"""Reads the tokens of a StringLookup or an IntegerLookup from a file of one per line."""

import codecs
import contextlib
import itertools
import os
import warnings
from collections.abc import Generator
from typing import NamedTuple

from tfops._base.dtype import DType, int64
from tfops._base.errors import invalid_argument
from tfops._native import tables
from tfops._native.tensor import Tensor
from tfops._ops.tables import text_lines
from tfops.lookup._lookup_settings import LookupSettings


class FileTokens(NamedTuple):
    tokens: Tensor
    specials: int  # The number of lines before `tokens`, which held the special tokens.


def _pieces_in_utf8(path: bytes, encoding: str) -> Generator[bytes, None, None]:
    if codecs.lookup(encoding).name == "utf-8":
        yield from text_lines.read_pieces(path, "vocabulary")
        return
    try:
        content = b"".join(text_lines.read_pieces(path, "vocabulary")).decode(encoding).encode()
    except UnicodeError as error:
        message = f"{os.fsdecode(path)!r} is not in the `encoding` {encoding!r}: {error}"
        raise invalid_argument(message) from None
    yield content


def _count_special_lines(start: bytes, name: str, settings: LookupSettings) -> int:
    """Keras saves a vocabulary with the special tokens in front, but reads a path as having none.

    Models were trained on the ids that follow from that. So the lines stand for the special tokens
    only where Keras refuses them: if one is empty, or two are equal.
    """
    count = settings.first_token_id
    if count > len(start):
        return 0
    lines = start.removeprefix(codecs.BOM_UTF8).split(b"\n", count)[:count]
    lines = [line.removesuffix(b"\r") for line in lines]
    specials = [settings.mask_token] * settings.first_oov_id
    specials += [settings.oov_token] * settings.num_oov_indices
    written = [token if isinstance(token, bytes) else str(token).encode() for token in specials]
    if not count or lines != written:
        return 0
    if b"" in lines or len(set(lines)) < count:
        return count
    warnings.warn(
        f"{name!r} starts with the special tokens {specials}, which get further ids as ordinary "
        "tokens, as in Keras. If a layer saved this file, pass its lines as a list to get that "
        "layer's ids",
        stacklevel=1,
    )
    return 0


def read_tokens(path: bytes, dtype: DType, settings: LookupSettings) -> FileTokens:
    """Strings come as UTF-8. Lines may repeat only with `invert`, where no token is a key."""
    with contextlib.closing(_pieces_in_utf8(path, settings.encoding)) as pieces:
        start = next(pieces, b"")
        specials = _count_special_lines(start, os.fsdecode(path), settings)
        layout = text_lines.TextLayout(skip_lines=specials)
        tokens, lines = text_lines.parse(
            itertools.chain([start], pieces), path, dtype, int64, layout
        )
    if not settings.invert:  # Only for its error, which names both lines of a repeat.
        tables.initialize_from_lines(tables.new_static(dtype, int64), tokens, lines, path, specials)
    return FileTokens(tokens, specials)
