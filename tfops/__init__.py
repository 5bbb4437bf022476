"""TensorFlow's lookup tables and sparse counting, small and fast, without TensorFlow."""

from tfops import cluster, config, context, dtypes, errors, math, ops, raw_ops
from tfops._arrays import identity, stop_gradient, shape, size, fill, zeros, ones, zeros_like, ones_like, range, reshape, expand_dims, squeeze, broadcast_to, transpose, concat, stack, unstack, gather, unique, where
from tfops.math import add, subtract, multiply, divide, pow, maximum, minimum, equal, not_equal, less, less_equal, greater, greater_equal, logical_and, logical_or, logical_not, negative, sign, abs, square, sqrt, exp, log, tanh, sigmoid, softplus, reduce_sum, reduce_mean, reduce_max, reduce_min, reduce_any, reduce_all, matmul, unsorted_segment_sum
from tfops._control_flow import cond, switch_case, while_loop
from tfops._custom_gradient import custom_gradient
from tfops._function import function
from tfops._gradient_tape import GradientTape, UnconnectedGradients
from tfops._variable import Variable
from tfops._runtime.spec import TensorSpec
from tfops._runtime.tracing import init_scope
from tfops.ops._gathering import IndexedSlices
import importlib as _importlib
import typing as _typing

from tfops import cluster, config, context, dtypes, errors, ops, raw_ops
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
    "math",
    "identity",
    "stop_gradient",
    "shape",
    "size",
    "fill",
    "zeros",
    "ones",
    "zeros_like",
    "ones_like",
    "range",
    "reshape",
    "expand_dims",
    "squeeze",
    "broadcast_to",
    "transpose",
    "concat",
    "stack",
    "unstack",
    "gather",
    "unique",
    "where",
    "add",
    "subtract",
    "multiply",
    "divide",
    "pow",
    "maximum",
    "minimum",
    "equal",
    "not_equal",
    "less",
    "less_equal",
    "greater",
    "greater_equal",
    "logical_and",
    "logical_or",
    "logical_not",
    "negative",
    "sign",
    "abs",
    "square",
    "sqrt",
    "exp",
    "log",
    "tanh",
    "sigmoid",
    "softplus",
    "reduce_sum",
    "reduce_mean",
    "reduce_max",
    "reduce_min",
    "reduce_any",
    "reduce_all",
    "matmul",
    "unsorted_segment_sum",
    "cond",
    "switch_case",
    "while_loop",
    "custom_gradient",
    "function",
    "GradientTape",
    "UnconnectedGradients",
    "Variable",
    "TensorSpec",
    "init_scope",
    "IndexedSlices",
    "Tensor",
    "TensorShape",
    "as_dtype",
    "bfloat16",
    "bool",
    "cast",
    "cluster",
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
