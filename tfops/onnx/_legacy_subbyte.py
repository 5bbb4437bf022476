"""Stands in for onnx 1.17's `onnx.subbyte`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfops import subbyte
from tfops.onnx._converters import read_codes

INT4_MIN, INT4_MAX = -8, 7
UINT4_MIN, UINT4_MAX = 0, 15


def _widen(codes: NDArray[Any], signed: bool) -> Any:
    values = subbyte.cast(codes.view("int4" if signed else "uint4"), "int8" if signed else "uint8")
    return values[()]


def float32_to_4bit_unpacked(x: ArrayLike, signed: bool) -> Any:
    """Rounds and clips to four bits, as int8 or uint8."""
    return _widen(subbyte.cast(x, "int4" if signed else "uint4"), signed)


def float32x2_to_4bitx2(val_low: ArrayLike, val_high: ArrayLike, signed: bool) -> Any:
    """Packs two values, or two arrays pair by pair, into int8 or uint8."""
    low, high = (float32_to_4bit_unpacked(value, signed) for value in (val_low, val_high))
    return (low & 0xF) | np.left_shift(high, 4)


def unpack_single_4bitx2(x: ArrayLike, signed: bool) -> tuple[Any, Any]:
    """Returns the values in the low and the high halves of bytes, as int8 or uint8."""
    packed = read_codes("unpack_single_4bitx2", x, 8)
    return _widen(packed, signed), _widen(np.asarray(packed >> 4), signed)
