"""The functions of `tfops.subbyte`: they check their arguments, and call the low-bit kernels."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfops._native import low_bit
from tfops._native.low_bit import Format
from tfops._values import number_formats
from tfops._values.columns import read_foreign
from tfops._values.foreign_elements import as_array
from tfops._values.kinds import is_array
from tfops._values.number_formats import FormatLike, ShapeLike

_RoundMode = Literal["up", "down", "nearest"]
_Bytes = bytes | bytearray | memoryview | NDArray[Any]


def cast(
    x: ArrayLike, dtype: FormatLike, *, saturate: bool = True, round_mode: _RoundMode = "up"
) -> NDArray[Any]:
    """Returns a new array of `dtype`, with every value rounded once, to nearest even.

    On overflow, a float8 format gives its largest value if `saturate`, and else its infinity or
    NaN. float16 and bfloat16 give infinity. Integers and narrower floats are clipped.
    `round_mode` is for float8_e8m0fnu alone.
    """
    return _convert("cast", x, dtype, False, saturate, round_mode)


def pack(
    x: ArrayLike, dtype: FormatLike, *, saturate: bool = True, round_mode: _RoundMode = "up"
) -> NDArray[np.uint8]:
    """Converts as `cast` does, into the bytes of an ONNX tensor: a flat uint8 array.

    Values follow in row-major order, the first in the lowest bits of the first byte.
    """
    return _convert("pack", x, dtype, True, saturate, round_mode)


def unpack(
    data: _Bytes, dtype: FormatLike, shape: ShapeLike, *, out_dtype: "FormatLike | None" = None
) -> NDArray[Any]:
    """Reads packed values of `dtype` into a new array, cast to `out_dtype` if that is given."""
    source = number_formats.find_format("unpack", "dtype", dtype)
    target = (
        source
        if out_dtype is None
        else number_formats.find_format("unpack", "out_dtype", out_dtype)
    )
    _require_convertible("unpack", source, target)
    lengths = number_formats.read_shape("unpack", "shape", shape)
    packed = _read_packed("unpack", data, source, lengths)
    return low_bit.Conversion(packed, source, lengths, target, False).convert()


def quantize(
    x: ArrayLike,
    dtype: FormatLike,
    scale: ArrayLike,
    zero_point: ArrayLike | None = None,
    *,
    axis: int | None = None,
    block_size: int = 0,
    saturate: bool = True,
) -> NDArray[np.uint8]:
    """Returns `round(x / scale) + zero_point` as packed `dtype`, as ONNX's QuantizeLinear does.

    `scale` is one number, or a vector with one for each index along `axis`. With a `block_size`,
    it has the shape of `x` but for one entry per block along `axis`. `zero_point` has the shape
    of `scale`. `axis` defaults to ONNX's 1, or to the only axis of a vector.
    """
    array, source = number_formats.read_numbers("quantize", "x", x)
    target = _find_quantized_format("quantize", dtype)
    parameters, _ = _read_parameters(
        "quantize", array.shape, target, scale, zero_point, axis, block_size
    )
    return low_bit.Conversion(array, source, None, target, True, saturate).quantize(parameters)


def dequantize(
    data: _Bytes,
    dtype: FormatLike,
    shape: ShapeLike,
    scale: ArrayLike,
    zero_point: ArrayLike | None = None,
    *,
    axis: int | None = None,
    block_size: int = 0,
    out_dtype: "FormatLike | None" = None,
) -> NDArray[Any]:
    """Returns `(values - zero_point) * scale` of packed values, as ONNX's DequantizeLinear does.

    The arguments are those of `unpack` and `quantize`. Unless `out_dtype` is given, the result is
    float16 or bfloat16 if `scale` is, and else float32.
    """
    source = _find_quantized_format("dequantize", dtype)
    lengths = number_formats.read_shape("dequantize", "shape", shape)
    packed = _read_packed("dequantize", data, source, lengths)
    parameters, scale_format = _read_parameters(
        "dequantize", lengths, source, scale, zero_point, axis, block_size
    )
    if out_dtype is not None:
        target = number_formats.find_format("dequantize", "out_dtype", out_dtype)
    elif scale_format.name in ("float16", "bfloat16"):
        target = scale_format
    else:
        target = number_formats.FLOAT32
    return low_bit.Conversion(packed, source, lengths, target, False).dequantize(parameters)


def _convert(
    function: str, x: ArrayLike, dtype: FormatLike, pack: bool, saturate: bool, round_mode: str
) -> NDArray[Any]:
    array, source = number_formats.read_numbers(function, "x", x)
    target = number_formats.find_format(function, "dtype", dtype)
    _require_convertible(function, source, target)
    direction = low_bit.ROUND_MODES.get(round_mode) if isinstance(round_mode, str) else None
    if direction is None:
        raise ValueError(
            f"{function}: `round_mode` must be 'up', 'down' or 'nearest', but it is {round_mode!r}"
        )
    if round_mode != "up" and target.name != "float8_e8m0fnu":
        raise ValueError(
            f"{function}: `round_mode` is for float8_e8m0fnu alone, but it is {round_mode!r} for "
            f"{target.name}, which always rounds to nearest even"
        )
    return low_bit.Conversion(array, source, None, target, pack, saturate, direction).convert()


def _require_convertible(function: str, source: Format, target: Format) -> None:
    if source.is_wide and target.is_wide and source is not target:
        raise TypeError(
            f"{function}: neither {source.name} nor {target.name} is a low-bit format; "
            "use NumPy's `astype`"
        )


def _find_quantized_format(function: str, dtype: FormatLike) -> Format:
    found = number_formats.find_format(function, "dtype", dtype)
    if found.bits > 16:
        raise TypeError(f"{function}: `dtype` must have at most 16 bits, but it is {found.name}")
    return found


def _read_packed(function: str, data: Any, source: Format, shape: tuple[int, ...]) -> NDArray[Any]:
    try:
        packed = as_array(read_foreign(data if is_array(data) else memoryview(data)))
    except ValueError as error:
        raise ValueError(f"{function}: `data` is not an array: {error}") from None
    except TypeError:
        raise TypeError(
            f"{function}: `data` must be bytes or a uint8 array, but it is a {type(data).__name__}"
        ) from None
    if packed.dtype not in (np.uint8, np.int8):
        raise TypeError(f"{function}: `data` must hold bytes, but its dtype is {packed.dtype}")
    expected = source.packed_size(math.prod(shape))
    if packed.size != expected:
        raise ValueError(
            f"{function}: `data` must have {expected} bytes for {source.name} of shape "
            f"{list(shape)}, but it has {packed.size}"
        )
    return np.ascontiguousarray(packed)


def _read_parameters(
    function: str,
    shape: tuple[int, ...],
    quantized: Format,
    scale: ArrayLike,
    zero_point: ArrayLike | None,
    axis: int | None,
    block_size: int,
) -> tuple[low_bit.Parameters, Format]:
    """Returns the parameters for the kernel, and the format of the scales."""
    scales, scale_format = number_formats.read_numbers(function, "scale", scale)
    layout = _find_layout(function, shape, scales.shape, axis, block_size)
    zero_points = zero_point_format = None
    if zero_point is not None:
        given, given_format = number_formats.read_numbers(function, "zero_point", zero_point)
        if given.shape != scales.shape and not given.size == scales.size == 1:
            raise ValueError(
                f"{function}: `zero_point` must have the shape of `scale`, {list(scales.shape)}, "
                f"but it has {list(given.shape)}"
            )
        _check_zero_points(function, given, given_format, quantized)
        if quantized.is_integer:
            zero_points, zero_point_format = _for_kernel(given, given_format)
    scales, scale_format = _for_kernel(scales, scale_format)
    parameters = low_bit.Parameters(scales, scale_format, zero_points, zero_point_format, *layout)
    return parameters, scale_format


def _for_kernel(parameters: NDArray[Any], format: Format) -> tuple[NDArray[Any], Format]:
    """Contiguous, in native byte order, and no wider than float32."""
    target = number_formats.FLOAT32 if format.is_wide else format
    if target is not format or not (parameters.flags.c_contiguous and parameters.dtype.isnative):
        parameters = low_bit.Conversion(parameters, format, None, target, False).convert()
    return parameters, target


def _check_zero_points(
    function: str, zero_points: NDArray[Any], format: Format, quantized: Format
) -> None:
    if quantized.is_integer and format is quantized:
        return
    values = zero_points if format.is_wide else cast(zero_points, np.float32)
    if quantized.is_integer:
        faults = cast(cast(values, quantized.dtype), np.float32) != values
        wanted = f"values of {quantized.name}"
    else:
        faults = values != 0
        wanted = f"only zeros for {quantized.name}"
    if faults.any():
        raise ValueError(
            f"{function}: `zero_point` must hold {wanted}, but it holds {values[faults][0]}"
        )


def _find_layout(
    function: str,
    shape: tuple[int, ...],
    scale_shape: tuple[int, ...],
    axis: int | None,
    block_size: int,
) -> tuple[int, int, int, int]:
    """Returns the sizes before, of and after the quantised axis, and the block size."""
    block_size = number_formats.read_integer(function, "block_size", block_size)
    if block_size < 0:
        raise ValueError(f"{function}: `block_size` must not be negative, but it is {block_size}")
    if axis is None:
        axis = 0 if len(shape) == 1 else 1
    axis = number_formats.read_integer(function, "axis", axis)
    if scale_shape in ((), (1,)) or (block_size == 0 and math.prod(scale_shape) == 1):
        return 1, 1, math.prod(shape), 0
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"{function}: `axis` is {axis}, but the shape is {list(shape)}")
    axis %= len(shape)
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    expected = (*before, -(-length // block_size), *after) if block_size else (length,)
    if scale_shape != expected:
        unit = f"blocks of {block_size}" if block_size else "each index"
        raise ValueError(
            f"{function}: `scale` must have the shape {list(expected)} for {unit} along axis "
            f"{axis} of {list(shape)}, but it has {list(scale_shape)}"
        )
    return math.prod(before), length, math.prod(after), block_size
