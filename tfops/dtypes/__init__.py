"""Every TensorFlow dtype, with its enum number."""

from typing import TYPE_CHECKING

import tfops as _tfops
from tfops._base.dtype import (
    DType,
    as_dtype,
    bfloat16,
    complex64,
    complex128,
    float4_e2m1fn,
    float8_e4m3b11fnuz,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    float16,
    float32,
    float64,
    int2,
    int4,
    int8,
    int16,
    int32,
    int64,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
    resource,
    string,
    uint2,
    uint4,
    uint8,
    uint16,
    uint32,
    uint64,
    variant,
)
from tfops._base.dtype import bool_ as bool
from tfops._base.public import publish
from tfops.dtypes import experimental

if TYPE_CHECKING:
    from tfops._tensors.casting import cast

__all__ = [
    "QUANTIZED_DTYPES",
    "DType",
    "as_dtype",
    "bfloat16",
    "bool",
    "cast",
    "complex64",
    "complex128",
    "double",
    "experimental",
    "float4_e2m1fn",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float16",
    "float32",
    "float64",
    "half",
    "int2",
    "int4",
    "int8",
    "int16",
    "int32",
    "int64",
    "qint8",
    "qint16",
    "qint32",
    "quint8",
    "quint16",
    "resource",
    "string",
    "uint2",
    "uint4",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "variant",
]

half = float16
double = float64
QUANTIZED_DTYPES = frozenset({qint8, quint8, qint16, quint16, qint32})

publish(globals(), lazy={"cast"}, load=lambda name: getattr(_tfops, name))
