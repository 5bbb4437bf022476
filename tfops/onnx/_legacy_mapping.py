"""Stands in for onnx 1.17's `onnx.mapping`."""

from typing import Any, NamedTuple

import numpy as np
from onnx import OptionalProto, SequenceProto

from tfops.onnx._element_types import ELEMENT_TYPES as _TYPES


class TensorDtypeMap(NamedTuple):
    np_dtype: np.dtype[Any]
    storage_dtype: int
    name: str


TENSOR_TYPE_MAP = {
    number: TensorDtypeMap(element.legacy_dtype, element.storage, f"TensorProto.{element.name}")
    for number, element in _TYPES.items()
}
TENSOR_TYPE_TO_NP_TYPE = {number: element.legacy_dtype for number, element in _TYPES.items()}
TENSOR_TYPE_TO_STORAGE_TENSOR_TYPE = {number: element.storage for number, element in _TYPES.items()}

_NUMPY_TYPES = {number: row for number, row in _TYPES.items() if row.dtype == row.legacy_dtype}
NP_TYPE_TO_TENSOR_TYPE = {element.dtype: number for number, element in _NUMPY_TYPES.items()}
STORAGE_TENSOR_TYPE_TO_FIELD = {
    number: element.field
    for number, element in _NUMPY_TYPES.items()
    if element.name not in ("INT8", "INT16", "FLOAT16")
}

_KINDS = ("TENSOR", "SPARSE_TENSOR", "SEQUENCE", "MAP", "OPTIONAL")
OPTIONAL_ELEMENT_TYPE_TO_FIELD = {
    getattr(OptionalProto, kind): f"{kind.lower()}_value" for kind in _KINDS
}
STORAGE_ELEMENT_TYPE_TO_FIELD = {
    getattr(SequenceProto, kind): f"{kind.lower()}_values" for kind in _KINDS
} | {SequenceProto.OPTIONAL: "optional_value"}
