"""ONNX's element types, and the NumPy types and protobuf fields that hold them."""

from collections.abc import KeysView
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import DTypeLike
from onnx import TensorProto

from tfops._values import number_formats


class ElementType(NamedTuple):
    name: str
    dtype: np.dtype[Any]  # Holds the values exactly.
    legacy_dtype: np.dtype[Any]  # What onnx 1.17 says, which knew only NumPy's own types.
    storage: int  # The element type of an entry of `field`.
    field: str
    bits: int

    @property
    def holds_codes(self) -> bool:
        """Whether `field` holds bit patterns and not values."""
        return self.dtype != self.legacy_dtype or self.name == "FLOAT16"

    def raw_size(self, count: int) -> int:
        return (count * self.bits + 7) // 8


# Name, dtype, legacy dtype where it differs, and storage type.
_ROWS = (
    ("FLOAT", "float32", None, "FLOAT"),
    ("UINT8", "uint8", None, "INT32"),
    ("INT8", "int8", None, "INT32"),
    ("UINT16", "uint16", None, "INT32"),
    ("INT16", "int16", None, "INT32"),
    ("INT32", "int32", None, "INT32"),
    ("INT64", "int64", None, "INT64"),
    ("BOOL", "bool", None, "INT32"),
    ("FLOAT16", "float16", None, "UINT16"),
    ("BFLOAT16", "bfloat16", "float32", "UINT16"),
    ("DOUBLE", "float64", None, "DOUBLE"),
    ("COMPLEX64", "complex64", None, "FLOAT"),
    ("COMPLEX128", "complex128", None, "DOUBLE"),
    ("UINT32", "uint32", None, "UINT32"),
    ("UINT64", "uint64", None, "UINT64"),
    ("STRING", "object", None, "STRING"),
    ("FLOAT8E4M3FN", "float8_e4m3fn", "float32", "UINT8"),
    ("FLOAT8E4M3FNUZ", "float8_e4m3fnuz", "float32", "UINT8"),
    ("FLOAT8E5M2", "float8_e5m2", "float32", "UINT8"),
    ("FLOAT8E5M2FNUZ", "float8_e5m2fnuz", "float32", "UINT8"),
    ("UINT4", "uint4", "uint8", "INT32"),
    ("INT4", "int4", "int8", "INT32"),
    ("FLOAT4E2M1", "float4_e2m1fn", "float32", "INT32"),
    ("FLOAT8E8M0", "float8_e8m0fnu", "float32", "UINT8"),
    ("UINT2", "uint2", "uint8", "INT32"),
    ("INT2", "int2", "int8", "INT32"),
    ("FLOAT6E2M3", "float6_e2m3fn", "float32", "UINT8"),
    ("FLOAT6E3M2", "float6_e3m2fn", "float32", "UINT8"),
)

_FIELDS = {
    "FLOAT": "float_data",
    "DOUBLE": "double_data",
    "INT64": "int64_data",
    "UINT32": "uint64_data",
    "UINT64": "uint64_data",
    "STRING": "string_data",
}


def _describe(name: str, dtype_name: str, legacy_name: str | None, storage: str) -> ElementType:
    dtype = np.dtype(getattr(ml_dtypes, dtype_name, dtype_name))
    bits = number_formats.BY_NAME[dtype_name].bits if legacy_name else 8 * dtype.itemsize
    field = _FIELDS.get(storage, "int32_data")
    legacy_dtype = np.dtype(legacy_name or dtype)
    return ElementType(name, dtype, legacy_dtype, getattr(TensorProto, storage), field, bits)


# Those that the installed onnx has.
ELEMENT_TYPES: dict[int, ElementType] = {
    getattr(TensorProto, row[0]): _describe(*row) for row in _ROWS if hasattr(TensorProto, row[0])
}
_BY_DTYPE = {element.dtype: number for number, element in ELEMENT_TYPES.items()}
# onnx 1.17 marks an integer dtype that holds low-bit codes with one field, named as here.
_BY_MARK = {
    element.name.lower().removeprefix("float8"): number
    for number, element in ELEMENT_TYPES.items()
    if element.holds_codes
}


def find_element_type(function: str, argument: str, number: int) -> ElementType:
    try:
        return ELEMENT_TYPES[number]
    except (KeyError, TypeError):
        raise KeyError(
            f"{function}: `{argument}` must be an element type of the installed onnx, such as "
            f"TensorProto.FLOAT, but it is {number!r}"
        ) from None


def find_number(dtype: np.dtype[Any]) -> int | None:
    if dtype.kind in "SUT":
        return TensorProto.STRING
    if dtype.names is not None:
        return _BY_MARK.get(dtype.names[0]) if dtype.kind in "iu" else None
    return _BY_DTYPE.get(dtype if dtype.isnative else dtype.newbyteorder())


def tensor_dtype_to_np_dtype(tensor_dtype: int) -> np.dtype[Any]:
    """Returns a NumPy dtype that holds the type's values: float32, int8 or uint8 if low-bit."""
    return find_element_type("tensor_dtype_to_np_dtype", "tensor_dtype", tensor_dtype).legacy_dtype


def tensor_dtype_to_storage_tensor_dtype(tensor_dtype: int) -> int:
    """Returns the element type in which the type's values are stored."""
    function = "tensor_dtype_to_storage_tensor_dtype"
    return find_element_type(function, "tensor_dtype", tensor_dtype).storage


def np_dtype_to_tensor_dtype(np_dtype: DTypeLike) -> int:
    """Returns the element type for a NumPy or `ml_dtypes` dtype or scalar type."""
    number = None if np_dtype is None else find_number(np.dtype(np_dtype))
    if number is None:
        raise ValueError(
            f"np_dtype_to_tensor_dtype: the installed onnx has no element type for {np_dtype!r}"
        )
    return number


def get_all_tensor_dtypes() -> KeysView[int]:
    """Returns every element type that `make_tensor` takes."""
    return ELEMENT_TYPES.keys()
