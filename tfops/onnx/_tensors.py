"""Arrays to TensorProto and back."""

import math
import numbers
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx.external_data_helper
from numpy.typing import NDArray
from onnx import TensorProto

from tfops import subbyte
from tfops._values import number_formats
from tfops.onnx._element_types import ELEMENT_TYPES, ElementType, find_element_type, find_number
from tfops.onnx._wire import extend_field

# Widths at which an entry of `int32_data` is a packed byte. Other codes have an entry each.
_PACKED_IN_FIELD = (2, 4)
_OWN_FIELD = ("FLOAT", "DOUBLE", "INT32", "INT64", "UINT64")


def make_tensor(
    name: str, data_type: int, dims: Sequence[int], vals: Any, raw: bool = False
) -> TensorProto:
    """Returns a tensor with the values `vals`, which may be nested, in the field for its type.

    Low-bit floats are rounded once and float8 saturates. Integers under 8 bits are rounded and
    clipped, and wider ones must be in range. With `raw`, `vals` goes into `raw_data`: either the
    bytes themselves, or an array of the type's values or of their bit patterns.
    """
    element = find_element_type("make_tensor", "data_type", data_type)
    shape = number_formats.read_shape("make_tensor", "dims", dims)
    count = math.prod(shape)
    tensor = TensorProto(name=name, data_type=data_type, dims=shape)
    if raw:
        if data_type == TensorProto.STRING:
            raise TypeError("make_tensor: a STRING tensor cannot be `raw`")
        data = _read_raw(element, count, vals)
        if len(data) != element.raw_size(count):
            raise ValueError(
                f"make_tensor: {element.name} of shape {list(shape)} takes "
                f"{element.raw_size(count)} bytes, but `vals` has {len(data)}"
            )
        tensor.raw_data = data
        return tensor

    if _extend_from_flat_list(tensor, element, count, vals):
        return tensor
    values = _read_values(element, vals)
    if values.size != count:
        raise ValueError(
            f"make_tensor: the shape {list(shape)} takes {count} values, "
            f"but `vals` has {values.size}"
        )
    if data_type == TensorProto.STRING:
        tensor.string_data.extend(_encode_strings("make_tensor", "vals", values))
    else:
        extend_field(tensor, element.field, _field_entries(element, values))
    return tensor


def from_array(tensor: NDArray[Any], name: str | None = None) -> TensorProto:
    """Returns a tensor with the array's elements in `raw_data`, or its strings as UTF-8."""
    if not hasattr(tensor, "__array__"):
        raise TypeError(f"from_array: `tensor` must be an array, not a {type(tensor).__name__}")
    array = _without_mark(np.asarray(tensor))
    number = find_number(array.dtype)
    if number is None:
        raise ValueError(f"from_array: the installed onnx has no element type for {array.dtype}")
    result = TensorProto(name=name or None, data_type=number, dims=array.shape)
    if number == TensorProto.STRING:
        result.string_data.extend(_encode_strings("from_array", "tensor", array))
    else:
        result.raw_data = _to_bytes(ELEMENT_TYPES[number], array)
    return result


def to_array(tensor: TensorProto, base_dir: str = "") -> NDArray[Any]:
    """Returns the tensor's values, with an `ml_dtypes` dtype for a low-bit type.

    External data is read from `base_dir`. An array over `raw_data` may be read-only.
    """
    if not isinstance(tensor, TensorProto):
        raise TypeError(f"to_array: `tensor` must be a TensorProto, not a {type(tensor).__name__}")
    where = f"to_array: tensor {tensor.name!r}"
    if tensor.HasField("segment"):
        raise ValueError(f"{where} is a segment of another, which cannot be read")
    if tensor.data_type == TensorProto.UNDEFINED:
        raise TypeError(f"{where} has no element type")
    element = find_element_type(where, "data_type", tensor.data_type)
    shape = number_formats.read_shape(where, "dims", tensor.dims)
    count = math.prod(shape)

    if onnx.external_data_helper.uses_external_data(tensor):
        # Loading fills in `raw_data`, and the caller's tensor is not ours to change.
        original, tensor = tensor, TensorProto()
        tensor.CopyFrom(original)
        onnx.external_data_helper.load_external_data_for_tensor(tensor, os.fspath(base_dir))
    if tensor.HasField("raw_data") and tensor.data_type != TensorProto.STRING:
        data = tensor.raw_data
        _require_length(where, shape, "raw_data", len(data), element.raw_size(count))
        if element.bits < 8:
            return subbyte.unpack(data, element.dtype, shape)
        return np.frombuffer(data, element.dtype).reshape(shape)

    entries = getattr(tensor, element.field)
    if element.bits in _PACKED_IN_FIELD:
        _require_length(where, shape, element.field, len(entries), element.raw_size(count))
        return subbyte.unpack(np.array(entries, np.int32).astype(np.uint8), element.dtype, shape)
    parts = 2 if element.dtype.kind == "c" else 1
    _require_length(where, shape, element.field, len(entries), count * parts)
    if tensor.data_type == TensorProto.STRING:
        return np.array([_decode_string(text) for text in entries], object).reshape(shape)
    stored = np.array(entries, element.field.removesuffix("_data").replace("float", "float32"))
    if element.holds_codes:
        return stored.astype(f"u{element.dtype.itemsize}").view(element.dtype).reshape(shape)
    values = stored.view(element.dtype) if parts == 2 else stored.astype(element.dtype, copy=False)
    return values.reshape(shape)


def convert_endian(tensor: TensorProto) -> None:
    """Reverses the bytes of each element in `raw_data`."""
    element = find_element_type("convert_endian", "data_type", tensor.data_type)
    # ml_dtypes 0.5 does not swap its types.
    dtype = np.dtype(f"u{element.dtype.itemsize}") if element.holds_codes else element.dtype
    tensor.raw_data = np.frombuffer(tensor.raw_data, dtype).byteswap().tobytes()


def _require_length(where: str, shape: tuple[int, ...], field: str, has: int, needs: int) -> None:
    if has != needs:
        raise ValueError(
            f"{where} of shape {list(shape)} needs a `{field}` of length {needs}, but it has {has}"
        )


def _without_mark(array: NDArray[Any]) -> NDArray[Any]:
    """Views an array that onnx 1.17 marked as low-bit as the `ml_dtypes` type."""
    number = find_number(array.dtype) if array.dtype.names else None
    return array if number is None else array.view(ELEMENT_TYPES[number].dtype)


def _to_bytes(element: ElementType, array: NDArray[Any]) -> bytes:
    if element.holds_codes and (element.bits < 8 or not array.dtype.isnative):
        return subbyte.pack(array, element.dtype).tobytes()
    return array.astype(element.dtype, copy=False).tobytes()


def _encode_strings(function: str, argument: str, strings: NDArray[Any]) -> list[bytes]:
    encoded = []
    for text in strings.ravel().tolist():
        if not isinstance(text, str | bytes):
            raise TypeError(f"{function}: `{argument}` must hold str or bytes, but holds {text!r}")
        encoded.append(text.encode() if isinstance(text, str) else bytes(text))
    return encoded


def _decode_string(text: bytes) -> str | bytes:
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text


def _extend_from_flat_list(
    tensor: TensorProto, element: ElementType, count: int, vals: Any
) -> bool:
    """Where the field has the element's own type, protobuf checks a list faster than NumPy."""
    if element.name not in _OWN_FIELD or type(vals) not in (list, tuple) or len(vals) != count:
        return False
    try:
        getattr(tensor, element.field).extend(vals)
    except (TypeError, ValueError, OverflowError):
        tensor.ClearField(element.field)
        return False
    return True


def _read_raw(element: ElementType, count: int, vals: Any) -> bytes:
    if isinstance(vals, bytes | bytearray | memoryview):
        return bytes(vals)
    if not hasattr(vals, "__array__"):
        raise TypeError(
            f"make_tensor: raw `vals` must be bytes or an array, not a {type(vals).__name__}"
        )
    array = _without_mark(np.asarray(vals))
    if _is_raw_data(element, count, array):
        return array.tobytes()
    if array.size != count:
        raise ValueError(f"make_tensor: `dims` take {count} values, but `vals` has {array.size}")
    if (
        array.dtype.kind in "iu"
        and element.holds_codes
        and array.itemsize == element.dtype.itemsize
    ):
        return _to_bytes(element, array.astype(f"u{array.itemsize}").view(element.dtype))
    return _to_bytes(element, _convert(element, _read_values(element, array)))


def _is_raw_data(element: ElementType, count: int, array: NDArray[Any]) -> bool:
    """Whether the array holds the tensor's bytes, and not a number for each element."""
    if array.dtype.kind not in "iu" or array.itemsize != 1 or array.size != element.raw_size(count):
        return False
    if array.size != count:
        return True
    # Either would fit. What `subbyte.pack` could have returned is taken for that.
    if array.dtype != np.uint8 or array.ndim != 1 or element.name == "BOOL":
        return False
    bits_in_last_byte = count * element.bits % 8
    return bits_in_last_byte == 0 or int(array[-1]) >> bits_in_last_byte == 0


def _read_values(element: ElementType, vals: Any) -> NDArray[Any]:
    if element.dtype == object:
        return np.array(vals, object)
    if isinstance(vals, bytes):
        vals = bytearray(vals)  # A sequence of small integers, which NumPy would take for text.
    try:
        values = _without_mark(np.asarray(vals))
    except ValueError as error:
        raise ValueError(f"make_tensor: `vals` is not an array: {error}") from None
    wants_integers = element.dtype.kind in "iu"
    if wants_integers and values.dtype == np.float64 and not hasattr(vals, "dtype"):
        values = np.array(vals, object)  # NumPy makes inexact floats of [1, 2**63].
    if values.dtype == object:
        for value in values.flat:
            if not isinstance(value, numbers.Number | np.bool_):
                raise TypeError(f"make_tensor: `vals` must hold numbers, but holds {value!r}")
        if not wants_integers:
            try:
                values = values.astype(complex if element.dtype.kind == "c" else float)
            except OverflowError:
                raise ValueError(
                    f"make_tensor: `vals` holds an integer out of range for {element.name}"
                ) from None
    elif values.dtype.kind in ("SUTMm" if element.dtype.kind == "c" else "SUTMmc"):
        raise TypeError(f"make_tensor: `vals` of dtype {values.dtype} cannot be {element.name}")
    return values


def _convert(element: ElementType, values: NDArray[Any]) -> NDArray[Any]:
    if element.holds_codes:
        return subbyte.cast(values, element.dtype)
    if values.dtype.isbuiltin == 2:  # NumPy cannot compare the types of ml_dtypes.
        values = subbyte.cast(values, np.float32)
    if element.dtype.kind in "iu" and values.size and not np.can_cast(values.dtype, element.dtype):
        _require_integers(element, values)
    with np.errstate(over="ignore"):
        return values.astype(element.dtype, copy=False)


def _require_integers(element: ElementType, values: NDArray[Any]) -> None:
    if values.dtype.kind in "fO":
        with np.errstate(invalid="ignore"):
            fractions = values % 1 != 0
        if np.any(fractions):
            culprit = values[fractions].flat[0]
            raise TypeError(f"make_tensor: `vals` holds {culprit}, but {element.name} is integer")
    limits = np.iinfo(element.dtype)
    for extreme in (int(values.min()), int(values.max())):
        if not limits.min <= extreme <= limits.max:
            raise ValueError(
                f"make_tensor: `vals` holds {extreme}, out of range for {element.name}"
            )


def _field_entries(element: ElementType, values: NDArray[Any]) -> NDArray[Any]:
    if element.bits in _PACKED_IN_FIELD:
        return subbyte.pack(values, element.dtype)
    if values.dtype == element.dtype and element.name == "FLOAT8E5M2":
        values = subbyte.cast(values, np.float16)  # So that its infinities saturate too.
    converted = _convert(element, values).ravel()
    if element.holds_codes:
        return converted.view(f"u{converted.itemsize}")
    if converted.dtype.kind == "c":
        return converted.view(converted.real.dtype)
    return converted.astype(np.uint8) if converted.dtype == bool else converted
