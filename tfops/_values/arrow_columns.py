"""Tensors as Arrow columns. The first axis gives the rows, and each further one a list type."""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tfops._base.dtype import int32, uint8
from tfops._native.arrow_export import export_column, formats_of
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view
from tfops._values.exact_casts import cast_numbers

Level: TypeAlias = tuple[bytes, int, Tensor | None]  # Arrow's format, the length, the elements.

# Strings are bytes, which need not be UTF-8, so by default they go out as `large_binary`.
_FORMATS = {
    **{"bool": b"b", "string": b"Z", "float16": b"e", "float32": b"f", "float64": b"g"},
    **{"int8": b"c", "int16": b"s", "int32": b"i", "int64": b"l"},
    **{"uint8": b"C", "uint16": b"S", "uint32": b"I", "uint64": b"L"},
}


def fixed_lists(count: int, size: int) -> Level:
    if size >= 2**31:
        raise ValueError(f"Arrow's lists of a fixed size hold under 2**31 items, not {size}")
    return b"+w:%d" % size, count, None


def _as_requested(level: Level, wanted: bytes) -> Level:
    """Gives lists and strings the 32-bit offsets that a consumer asks for, and calls text text."""
    format, length, tensor = level
    if format == b"+L" and wanted == b"+l":
        splits = cast_numbers(array_view(tensor), int32)  # type: ignore[arg-type]
        return wanted, length, adopt_array(splits, int32)
    return (wanted, length, tensor) if format == b"Z" and wanted in (b"z", b"u", b"U") else level


def to_arrow(
    tensor: Tensor, requested_schema: object = None, outer: Sequence[Level] = ()
) -> tuple[object, object]:
    """`outer` has the lists around the rows. Other numbers than ours are left to the consumer."""
    if type(tensor) is not Tensor:
        tensor.numpy()  # A traced tensor says why it has no elements.
    if tensor.dtype.name not in _FORMATS or tensor.ndim == 0:
        raise TypeError(f"Arrow has no column for {tensor.dtype.name} of shape {tensor.shape}")
    shape = tensor.shape.as_list()
    lists = [fixed_lists(math.prod(shape[:axis]), shape[axis]) for axis in range(1, len(shape))]
    elements = tensor
    if tensor.dtype.is_bool:
        elements = adopt_array(np.packbits(array_view(tensor), bitorder="little"), uint8)
    levels = [*outer, *lists, (_FORMATS[tensor.dtype.name], math.prod(shape), elements)]
    if requested_schema is not None and len(wanted := formats_of(requested_schema)) == len(levels):
        levels = list(map(_as_requested, levels, wanted))
    return export_column(levels)
