"""DecodeBase64, with which exported graphs take bytes from JSON."""

import base64
import re
import reprlib
from typing import Annotated

from tfops._base.dtype import string
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import InputOf
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor, array_view
from tfops._ops.shape_rules import like_first
from tfops._values.conversion import constant

_ENCODED = re.compile(rb"[\w-]*={0,2}")


def _decoded(text: bytes) -> bytes:
    if not _ENCODED.fullmatch(text) or len(text) % 4 not in ((0,) if b"=" in text else (0, 2, 3)):
        raise invalid_argument(f"`input` must be web-safe base64, but holds {reprlib.repr(text)}")
    return base64.urlsafe_b64decode(text + b"==")


@op(shape=like_first)
def DecodeBase64(input: Annotated[Tensor, InputOf(string)]) -> Tensor:
    """Decodes base64 that has - and _ for + and /. The padding may be left out."""
    texts = array_view(input)
    return constant(list(map(_decoded, texts.ravel())), string, texts.shape)
