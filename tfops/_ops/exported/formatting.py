"""StringFormat, with which exported graphs word the messages of their assertions."""

import re
from typing import Any

import numpy as np

from tfops._base.dtype import string
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import Bytes, Inputs, Int
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor, array_view
from tfops._ops.shape_rules import scalar_of
from tfops._values.conversion import constant

_SPECIAL = re.compile(rb"[\x00-\x1f\x7f\"'\\]")
_ESCAPES = {b"\n": rb"\n", b"\r": rb"\r", b"\t": rb"\t", b'"': rb"\"", b"'": rb"\'", b"\\": rb"\\"}


def _element(value: Any) -> bytes:
    if isinstance(value, bytes):
        return b'"%s"' % _SPECIAL.sub(lambda e: _ESCAPES.get(e[0], b"\\%03o" % e[0][0]), value)
    if isinstance(value, np.integer | np.bool_):
        return b"%d" % int(value)
    wide = value if isinstance(value, np.float64) else np.float32(value)
    short, long = (15, 17) if isinstance(wide, np.float64) else (6, 9)
    text = b"%.*g" % (short, wide)
    return text if type(wide)(text) == wide else b"%.*g" % (long, wide)


def _nested(array: Any, ends: int, depth: int = 1) -> bytes:
    if not isinstance(array, np.ndarray):
        return _element(array)
    is_cut = 2 * ends < len(array)
    shown = [*array[:ends], *array[len(array) - ends :]] if is_cut else array
    words = [_nested(each, ends, depth + 1) for each in shown]
    if is_cut:
        words[ends:ends] = [b"..."] if ends else [b"", b"..."]
    gap = b"\n" * (array.ndim - 1) + b" " * depth if array.ndim > 1 else b" "
    return b"[%s]" % gap.join(words)


def _written(tensor: Tensor, summarize: int) -> bytes:
    array = array_view(tensor)
    ends = array.size if summarize < 0 else min(summarize, array.size)
    return _nested(array[()], ends) if ends or array.ndim else b"..."


@op(shape=scalar_of(string))
def StringFormat(
    inputs: Inputs, template: Bytes = "%s", placeholder: Bytes = "%s", summarize: Int = 3
) -> Tensor:
    """Writes a tensor for each `placeholder`, with `summarize` items at each end of an axis."""
    first, *rest = template.split(placeholder) if placeholder else [template]
    if len(rest) != len(inputs):
        raise invalid_argument(f"`template` has {len(rest)} placeholders for {len(inputs)} inputs")
    for each in inputs:
        if not each.dtype.is_numpy_compatible or each.dtype.is_complex:
            raise invalid_argument(f"`inputs` must be text or real, but one is {each.dtype.name}")
    words = [_written(each, summarize) for each in inputs]
    return constant(first + b"".join(word + after for word, after in zip(words, rest, strict=True)))
