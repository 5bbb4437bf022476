"""onnx 1.17's conversions to and from low-bit codes. They need no onnx."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfops import subbyte
from tfops._native.low_bit import Format
from tfops._values import number_formats
from tfops._values.number_formats import BY_NAME, ShapeLike

_BFLOAT16 = BY_NAME["bfloat16"]


def _e4m3(function: str, fn: bool, uz: bool) -> Format:
    if not fn:
        raise NotImplementedError(f"{function}: there is no format with `fn={fn!r}`")
    return BY_NAME["float8_e4m3fnuz" if uz else "float8_e4m3fn"]


def _e5m2(function: str, fn: bool, uz: bool) -> Format:
    if bool(fn) != bool(uz):
        raise NotImplementedError(
            f"{function}: there is no format with `fn={fn!r}` and `uz={uz!r}`"
        )
    return BY_NAME["float8_e5m2fnuz" if uz else "float8_e5m2"]


def _encode(function: str, format: Format, fval: float, scale: float, saturate: bool) -> int:
    try:
        return format.encode(fval / scale, saturate)
    except TypeError:
        culprit = f"`fval` is {fval!r}" + ("" if scale == 1 else f" and `scale` is {scale!r}")
        raise TypeError(
            f"{function}: takes one real number, but {culprit}; tfops.subbyte.cast takes arrays"
        ) from None


def float32_to_bfloat16(fval: float, truncate: bool = False) -> int:
    """Returns the bfloat16 code of a number, which is first rounded to float32."""
    code = _encode("float32_to_bfloat16", _BFLOAT16, fval, 1.0, False)
    if not truncate:
        return code
    try:
        return int.from_bytes(struct.pack("<f", fval)[2:], "little")
    except OverflowError:
        return code  # It is infinite as a float32 already.


def float32_to_float8e4m3(
    fval: float, scale: float = 1.0, fn: bool = True, uz: bool = False, saturate: bool = True
) -> int:
    """Returns the E4M3FN code, or with `uz` the E4M3FNUZ code, of `fval / scale` as a float32."""
    function = "float32_to_float8e4m3"
    return _encode(function, _e4m3(function, fn, uz), fval, scale, saturate)


def float32_to_float8e5m2(
    fval: float, scale: float = 1.0, fn: bool = False, uz: bool = False, saturate: bool = True
) -> int:
    """Returns the E5M2 code, or with `fn` and `uz` the FNUZ one, of `fval / scale` as a float32."""
    function = "float32_to_float8e5m2"
    return _encode(function, _e5m2(function, fn, uz), fval, scale, saturate)


def pack_float32_to_4bit(array: ArrayLike, signed: bool) -> NDArray[np.uint8]:
    """Rounds and clips to int4 or uint4, and packs two to a byte, the first in the low half."""
    values, _ = number_formats.read_numbers("pack_float32_to_4bit", "array", array)
    return subbyte.pack(values, "int4" if signed else "uint4")


def split_complex_to_pairs(ca: Sequence[Any]) -> list[Any]:
    """Returns the real and the imaginary part of each number in turn."""
    return [part for number in ca for part in (number.real, number.imag)]


def combine_pairs_to_complex(fa: Sequence[Any]) -> list[complex]:
    """Undoes `split_complex_to_pairs`."""
    return list(map(complex, fa[0::2], fa[1::2]))


def read_codes(function: str, data: ArrayLike, bits: int) -> NDArray[Any]:
    """Returns bit patterns, given as signed or unsigned integers, as unsigned ones of `bits`."""
    codes = np.asarray(data)
    if codes.dtype.kind not in "iu" and codes.size:
        raise TypeError(f"{function}: `data` must hold integers, but its dtype is {codes.dtype}")
    if codes.itemsize * 8 > bits and codes.size:
        for extreme in (int(codes.min()), int(codes.max())):
            if not -(2 ** (bits - 1)) <= extreme < 2**bits:
                raise ValueError(f"{function}: `data` holds {extreme}, which is not {bits} bits")
    return codes.astype(f"uint{bits}", copy=False)


def _decode(
    function: str, format: Format, data: ArrayLike, dims: ShapeLike | None
) -> NDArray[np.float32]:
    codes = np.asarray(data)
    if codes.dtype != format.dtype:
        codes = read_codes(function, codes, format.bits).view(format.dtype)
    values = subbyte.cast(codes, np.float32)
    return values if dims is None else values.reshape(dims)  # type: ignore[arg-type]


def bfloat16_to_float32(data: ArrayLike, dims: ShapeLike | None = None) -> NDArray[np.float32]:
    """Returns the values of bfloat16 codes, reshaped to `dims` if given."""
    values = _decode("bfloat16_to_float32", _BFLOAT16, data, dims)
    return values[()] if dims is None else values


def float8e4m3_to_float32(
    data: ArrayLike, dims: ShapeLike | None = None, fn: bool = True, uz: bool = False
) -> NDArray[np.float32]:
    """Returns the values of E4M3FN codes, or with `uz` of E4M3FNUZ codes."""
    function = "float8e4m3_to_float32"
    return _decode(function, _e4m3(function, fn, uz), data, dims)


def float8e5m2_to_float32(
    data: ArrayLike, dims: ShapeLike | None = None, fn: bool = False, uz: bool = False
) -> NDArray[np.float32]:
    """Returns the values of E5M2 codes, or with `fn` and `uz` of E5M2FNUZ codes."""
    function = "float8e5m2_to_float32"
    return _decode(function, _e5m2(function, fn, uz), data, dims)


def unpack_int4(data: ArrayLike, dims: ShapeLike, signed: bool) -> NDArray[np.float32]:
    """Returns packed int4 or uint4 values as float32. One length in `dims` may be -1."""
    packed = read_codes("unpack_int4", data, 8)
    size = math.prod(np.ravel(np.asarray(dims, np.int64)).tolist())
    count = 2 * packed.size if size < 0 else size
    if (count + 1) // 2 != packed.size:
        raise ValueError(f"unpack_int4: `data` has {packed.size} bytes, but `dims` is {dims}")
    values = subbyte.unpack(packed, "int4" if signed else "uint4", count, out_dtype=np.float32)
    return values.reshape(dims)  # type: ignore[arg-type]
