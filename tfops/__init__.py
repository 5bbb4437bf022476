"""TensorFlow's lookup tables and sparse counting, small and fast, without TensorFlow."""

import importlib as _importlib
import typing as _typing

from tfops import config, context, dtypes, errors, ops, raw_ops
from tfops._cast import cast
from tfops._native.tensor import Tensor
from tfops._runtime.conversion import constant, convert_to_tensor
from tfops._shape import TensorShape
from tfops.context import device, executing_eagerly
from tfops.dtypes import (
    DType,
    as_dtype,
    bfloat16,
    bool,
    complex64,
    complex128,
    double,
    float4_e2m1fn,
    float8_e4m3b11fnuz,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    float16,
    float32,
    float64,
    half,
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

__all__ = [
    "DType",
    "Tensor",
    "TensorShape",
    "as_dtype",
    "bfloat16",
    "bool",
    "cast",
    "complex64",
    "complex128",
    "config",
    "constant",
    "context",
    "convert_to_tensor",
    "device",
    "double",
    "dtypes",
    "errors",
    "executing_eagerly",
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
    "ops",
    "qint8",
    "qint16",
    "qint32",
    "quint8",
    "quint16",
    "raw_ops",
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

__version__ = "0.1.0"

if _typing.TYPE_CHECKING:
    from tfops import onnx as onnx
    from tfops import subbyte as subbyte
else:

    def __getattr__(name: str) -> object:
        # These import ml_dtypes and onnx, so they load when first used.
        if name in ("onnx", "subbyte"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
