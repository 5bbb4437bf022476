"""Writes outputs as one JSON object a row. Bytes and NaN are as in TF Serving's REST API."""

import base64
import itertools
import json
from collections.abc import Mapping, Sequence
from json.encoder import encode_basestring
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import float32, float64, string
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops

# JSON allows these in a string, but some programs take them for the end of a line.
_LINE_BREAKS = {each.encode(): b"\\u%04x" % ord(each) for each in "\x85\u2028\u2029"}


def _string(value: bytes) -> bytes:
    try:
        return encode_basestring(value.decode()).encode()
    except UnicodeDecodeError:
        return b'{"b64": "%s"}' % base64.b64encode(value)


def _as_python_writes(numbers: NDArray[Any]) -> list[bytes]:
    return json.dumps(numbers.tolist())[1:-1].encode().split(b", ") if len(numbers) else []


def _floats(numbers: NDArray[Any]) -> NDArray[Any]:
    """Six digits if they read back as the same float32, and else nine, which always do."""
    short = ops.AsString(numbers, precision=6, shortest=True)
    texts: NDArray[Any] = ops.AsString(numbers, precision=9, shortest=True).numpy()
    is_short = array_view(ops.StringToNumber(short, float32)) == numbers
    texts[is_short] = ops.GatherV2(short, np.flatnonzero(is_short), 0).numpy()
    # Whole numbers get their point, so that they are read as floats.
    is_special = ~np.isfinite(numbers) | ((numbers == np.trunc(numbers)) & (abs(numbers) < 1e9))
    texts[is_special] = _as_python_writes(numbers[is_special])
    return texts


def _elements(tensor: Tensor) -> NDArray[Any]:
    """The JSON of each element, in an array of the same shape."""
    array, dtype = array_view(tensor), tensor.dtype
    flat, texts = array.reshape(-1), np.empty(array.size, object)
    if dtype is string:
        texts[:] = list(map(_string, flat.tolist()))
    elif dtype.is_floating and dtype is not float64:
        with np.errstate(invalid="ignore"):
            texts[:] = _floats(flat.astype(np.float32, copy=False))
    else:
        texts[:] = _as_python_writes(flat)
    return texts.reshape(array.shape)


def _list(items: Sequence[bytes] | NDArray[Any]) -> bytes:
    return b"[%s]" % b", ".join(items)


def _grouped(items: list[bytes], splits: Sequence[int]) -> list[bytes]:
    return [_list(items[start:end]) for start, end in itertools.pairwise(splits)]


def _rows(output: Any) -> list[bytes]:
    if hasattr(output, "row_splits"):
        return _grouped(_rows(output.values), output.row_splits.numpy().tolist())
    if hasattr(output, "dense_shape"):
        indices = output.indices.numpy()
        order = np.argsort(indices[:, 0], kind="stable")
        splits = np.searchsorted(indices[order, 0], np.arange(row_count(output) + 1)).tolist()
        parts = {
            "indices": ops.Identity(indices[order, 1:]),
            "values": ops.GatherV2(output.values, order, 0),
        }
        return _objects({name: _grouped(_rows(each), splits) for name, each in parts.items()})
    texts = _elements(output)
    items: list[bytes] = texts.reshape(-1).tolist()
    for axis in range(texts.ndim - 1, 0, -1):
        count, length = int(np.prod(texts.shape[:axis])), texts.shape[axis]
        items = _grouped(items, [n * length for n in range(count + 1)])
    return items


def _objects(columns: Mapping[str, list[bytes]]) -> list[bytes]:
    keys = [_string(name.encode()).replace(b"%", b"%%") for name in columns]
    template = b"{%s}" % b", ".join(key + b": %s" for key in keys)
    return [template % row for row in zip(*columns.values(), strict=True)]


def row_count(output: Any) -> int:
    """The length of the first axis of a dense, ragged or sparse tensor, or -1 if it has none."""
    if hasattr(output, "row_splits"):
        return len(output.row_splits) - 1
    shape = output.dense_shape.numpy() if hasattr(output, "dense_shape") else output.shape
    return int(shape[0]) if len(shape) else -1


def json_rows(outputs: Mapping[str, Any], count: int) -> bytes:
    """The lines for the first `count` rows."""
    rows = _objects({name: _rows(each) for name, each in outputs.items()})
    text = b"\n".join(rows[:count]) + b"\n"
    if not text.isascii():
        for line_break, escape in _LINE_BREAKS.items():
            text = text.replace(line_break, escape)
    return text
