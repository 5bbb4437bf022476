"""TensorFlow's rules for Cast. Unlike ONNX's, nothing saturates and integers wrap."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, bfloat16, float32, int8
from tfops._base.loading import load_module
from tfops._native import low_bit


@functools.cache
def _format(dtype: DType) -> low_bit.Format:
    return low_bit.Format(dtype._array_dtype)


def _convert(array: NDArray[Any], source: DType, target: DType) -> NDArray[Any]:
    conversion = low_bit.Conversion(array, _format(source), None, _format(target), False, False)
    return conversion.convert()


def _is_small_float(dtype: DType) -> bool:
    return dtype.is_floating and dtype._bits <= 16


def _is_small_integer(dtype: DType) -> bool:
    return dtype.is_integer and dtype._bits < 8


@functools.cache
def _mantissa_bits(dtype: DType) -> int:
    ml_dtypes = load_module("ml_dtypes")  # Only now, to keep `import tfops` quick.

    finfo: Any = ml_dtypes.finfo
    return int(finfo(dtype.real_dtype._array_dtype).nmant)


def _truncate(array: NDArray[Any], source: DType, target: DType) -> NDArray[Any]:
    """Clears the mantissa bits that the target lacks, so that the cast has nothing to round."""
    if not all(dtype.is_floating or dtype.is_complex for dtype in (source, target)):
        return array
    dropped = _mantissa_bits(source) - _mantissa_bits(target)
    # To bfloat16, TensorFlow truncates only float32.
    if dropped <= 0 or (target is bfloat16 and source is not float32):
        return array
    parts = array.reshape(-1).view(source.real_dtype._array_dtype)
    bits = parts.view(f"u{parts.itemsize}")
    truncated: NDArray[Any] = bits >> dropped << dropped
    np.copyto(truncated, bits, where=np.isnan(parts))
    return truncated.view(array.dtype).reshape(array.shape)


def cast_array(array: NDArray[Any], source: DType, target: DType, truncate: bool) -> NDArray[Any]:
    """Returns a new array. `array` is contiguous, and both dtypes are numbers or bool."""
    with np.errstate(all="ignore"):
        if truncate:
            array = _truncate(array, source, target)
        if source.is_complex and not target.is_complex:
            array, source = array.real, source.real_dtype

        if _is_small_float(target):
            # TensorFlow reaches the 16-bit floats through float32, and so rounds twice.
            twice = target._bits == 16 and source._bits >= 32 and source is not float32
            if twice or source.is_bool or source.is_quantized:
                array, source = array.astype(np.float32), float32
            return _convert(array, source, target)

        if _is_small_float(source) or _is_small_integer(source):
            exact = float32 if source.is_floating or target is float32 else int8
            array = _convert(array, source, exact)
            if target is exact:
                return array
        if _is_small_integer(target):
            wrapped = (array.astype(np.int64) if source.is_floating else array).astype(np.uint8)
            wrapped &= 2**target._bits - 1
            return wrapped.view(target._array_dtype)
        return array.astype(target._array_dtype)
