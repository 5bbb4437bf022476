# Written by tools/write_stubs.py from the module's table of names.

from tfops.debugging import Assert as Assert
from tfops.dtypes import DType as DType
from tfops._transforms.gradient_tape import GradientTape as GradientTape
from tfops._ops.arrays.indexed_slices import IndexedSlices as IndexedSlices
from tfops._transforms.module import Module as Module
from tfops._tensors.ragged_tensor import RaggedTensor as RaggedTensor
from tfops._tensors.composite_specs import RaggedTensorSpec as RaggedTensorSpec
from tfops._tensors.sparse_tensor import SparseTensor as SparseTensor
from tfops._tensors.composite_specs import SparseTensorSpec as SparseTensorSpec
from tfops._native.tensor import Tensor as Tensor
from tfops._tensors.tensor_array import TensorArray as TensorArray
from tfops._base.shape import TensorShape as TensorShape
from tfops._base.tensor_spec import TensorSpec as TensorSpec
from tfops._transforms.gradient_tape import UnconnectedGradients as UnconnectedGradients
from tfops._tensors.variable import Variable as Variable
from tfops.math import abs as abs
from tfops.math import add as add
from tfops.math import add_n as add_n
from tfops.math import argmax as argmax
from tfops.math import argmin as argmin
from tfops._tensors.sorting import argsort as argsort
from tfops.dtypes import as_dtype as as_dtype
from tfops.strings import as_string as as_string
from tfops.debugging import assert_equal as assert_equal
from tfops.debugging import assert_greater as assert_greater
from tfops.debugging import assert_less as assert_less
from tfops.debugging import assert_rank as assert_rank
from tfops.dtypes import bfloat16 as bfloat16
from tfops._tensors.casting import bitcast as bitcast
from tfops import bitwise as bitwise
from tfops.dtypes import bool as bool
from tfops._tensors.picking import boolean_mask as boolean_mask
from tfops._tensors.inspecting import broadcast_dynamic_shape as broadcast_dynamic_shape
from tfops._tensors.inspecting import broadcast_static_shape as broadcast_static_shape
from tfops._tensors.arrays import broadcast_to as broadcast_to
from tfops._tensors.casting import cast as cast
from tfops._tensors.norms import clip_by_global_norm as clip_by_global_norm
from tfops._tensors.norms import clip_by_norm as clip_by_norm
from tfops._tensors.norms import clip_by_value as clip_by_value
from tfops import cluster as cluster
from tfops.dtypes import complex128 as complex128
from tfops.dtypes import complex64 as complex64
from tfops._tensors.arrays import concat as concat
from tfops._transforms.control_flow import cond as cond
from tfops import config as config
from tfops._values.conversion import constant as constant
from tfops import context as context
from tfops._tensors.assertions import control_dependencies as control_dependencies
from tfops._values.conversion import convert_to_tensor as convert_to_tensor
from tfops.math import cos as cos
from tfops.math import cumsum as cumsum
from tfops._transforms.custom_gradient import custom_gradient as custom_gradient
from tfops import debugging as debugging
from tfops._dispatch.context import device as device
from tfops import distributed as distributed
from tfops.math import divide as divide
from tfops.dtypes import double as double
from tfops import dtypes as dtypes
from tfops._tensors.picking import dynamic_partition as dynamic_partition
from tfops._tensors.picking import dynamic_stitch as dynamic_stitch
from tfops._tensors.einstein import einsum as einsum
from tfops._tensors.assertions import ensure_shape as ensure_shape
from tfops.math import equal as equal
from tfops import errors as errors
from tfops._dispatch.context import executing_eagerly as executing_eagerly
from tfops.math import exp as exp
from tfops._tensors.arrays import expand_dims as expand_dims
from tfops._tensors.filling import eye as eye
from tfops._tensors.filling import fill as fill
from tfops.dtypes import float16 as float16
from tfops.dtypes import float32 as float32
from tfops.dtypes import float4_e2m1fn as float4_e2m1fn
from tfops.dtypes import float64 as float64
from tfops.dtypes import float8_e4m3b11fnuz as float8_e4m3b11fnuz
from tfops.dtypes import float8_e4m3fn as float8_e4m3fn
from tfops.dtypes import float8_e4m3fnuz as float8_e4m3fnuz
from tfops.dtypes import float8_e5m2 as float8_e5m2
from tfops.dtypes import float8_e5m2fnuz as float8_e5m2fnuz
from tfops.math import floor as floor
from tfops._transforms.function import function as function
from tfops._tensors.picking import gather as gather
from tfops._tensors.picking import gather_nd as gather_nd
from tfops._tensors.inspecting import get_static_value as get_static_value
from tfops.math import greater as greater
from tfops.math import greater_equal as greater_equal
from tfops.dtypes import half as half
from tfops._tensors.arrays import identity as identity
from tfops._tensors.arrays import identity_n as identity_n
from tfops._graph.tracing import init_scope as init_scope
from tfops.dtypes import int16 as int16
from tfops.dtypes import int2 as int2
from tfops.dtypes import int32 as int32
from tfops.dtypes import int4 as int4
from tfops.dtypes import int64 as int64
from tfops.dtypes import int8 as int8
from tfops import io as io
from tfops._tensors.inspecting import is_tensor as is_tensor
from tfops import keras as keras
from tfops.math import less as less
from tfops.math import less_equal as less_equal
from tfops import linalg as linalg
from tfops._tensors.filling import linspace as linspace
from tfops.math import log as log
from tfops.math import logical_and as logical_and
from tfops.math import logical_not as logical_not
from tfops.math import logical_or as logical_or
from tfops import lookup as lookup
from tfops._transforms.mapping import map_fn as map_fn
from tfops import math as math
from tfops._tensors.products import matmul as matmul
from tfops.math import maximum as maximum
from tfops._tensors.filling import meshgrid as meshgrid
from tfops.math import minimum as minimum
from tfops.math import multiply as multiply
from tfops._base.name_scope import name_scope as name_scope
from tfops.math import negative as negative
from tfops import nest as nest
from tfops._tensors.indexing import newaxis as newaxis
from tfops import nn as nn
from tfops._tensors.assertions import no_op as no_op
from tfops._tensors.norms import norm as norm
from tfops.math import not_equal as not_equal
from tfops._tensors.filling import one_hot as one_hot
from tfops._tensors.filling import ones as ones
from tfops._tensors.filling import ones_like as ones_like
from tfops import onnx as onnx
from tfops import ops as ops
from tfops import optimizers as optimizers
from tfops._tensors.repeating import pad as pad
from tfops.math import pow as pow
from tfops import profiler as profiler
from tfops.dtypes import qint16 as qint16
from tfops.dtypes import qint32 as qint32
from tfops.dtypes import qint8 as qint8
from tfops.dtypes import quint16 as quint16
from tfops.dtypes import quint8 as quint8
from tfops import ragged as ragged
from tfops._tensors.filling import range as range
from tfops._tensors.arrays import rank as rank
from tfops import raw_ops as raw_ops
from tfops._tensors.arithmetic import realdiv as realdiv
from tfops.math import reduce_all as reduce_all
from tfops.math import reduce_any as reduce_any
from tfops.math import reduce_logsumexp as reduce_logsumexp
from tfops.math import reduce_max as reduce_max
from tfops.math import reduce_mean as reduce_mean
from tfops.math import reduce_min as reduce_min
from tfops.math import reduce_prod as reduce_prod
from tfops.math import reduce_sum as reduce_sum
from tfops._tensors.repeating import repeat as repeat
from tfops._tensors.arrays import reshape as reshape
from tfops.dtypes import resource as resource
from tfops._tensors.arrays import reverse as reverse
from tfops._tensors.repeating import roll as roll
from tfops.math import round as round
from tfops import saved_model as saved_model
from tfops.math import scalar_mul as scalar_mul
from tfops._tensors.picking import scatter_nd as scatter_nd
from tfops._tensors.sorting import searchsorted as searchsorted
from tfops._tensors.filling import sequence_mask as sequence_mask
from tfops._tensors.arrays import shape as shape
from tfops._tensors.arrays import shape_n as shape_n
from tfops.math import sigmoid as sigmoid
from tfops.math import sign as sign
from tfops.math import sin as sin
from tfops._tensors.arrays import size as size
from tfops._tensors.arrays import slice as slice
from tfops.math import softplus as softplus
from tfops._tensors.sorting import sort as sort
from tfops import sparse as sparse
from tfops._tensors.arrays import split as split
from tfops.math import sqrt as sqrt
from tfops.math import square as square
from tfops._tensors.arrays import squeeze as squeeze
from tfops._tensors.arrays import stack as stack
from tfops._tensors.arrays import stop_gradient as stop_gradient
from tfops._tensors.arrays import strided_slice as strided_slice
from tfops.dtypes import string as string
from tfops import strings as strings
from tfops import subbyte as subbyte
from tfops.math import subtract as subtract
from tfops._transforms.control_flow import switch_case as switch_case
from tfops.math import tanh as tanh
from tfops._tensors.picking import tensor_scatter_nd_add as tensor_scatter_nd_add
from tfops._tensors.picking import tensor_scatter_nd_sub as tensor_scatter_nd_sub
from tfops._tensors.picking import tensor_scatter_nd_update as tensor_scatter_nd_update
from tfops._tensors.products import tensordot as tensordot
from tfops._tensors.repeating import tile as tile
from tfops import torch as torch
from tfops import train as train
from tfops._tensors.arrays import transpose as transpose
from tfops.math import truediv as truediv
from tfops.dtypes import uint16 as uint16
from tfops.dtypes import uint2 as uint2
from tfops.dtypes import uint32 as uint32
from tfops.dtypes import uint4 as uint4
from tfops.dtypes import uint64 as uint64
from tfops.dtypes import uint8 as uint8
from tfops._tensors.picking import unique as unique
from tfops._tensors.picking import unique_with_counts as unique_with_counts
from tfops.math import unsorted_segment_sum as unsorted_segment_sum
from tfops._tensors.arrays import unstack as unstack
from tfops.dtypes import variant as variant
from tfops._tensors.picking import where as where
from tfops._transforms.control_flow import while_loop as while_loop
from tfops._tensors.filling import zeros as zeros
from tfops._tensors.filling import zeros_like as zeros_like

__all__ = [
    "Assert",
    "DType",
    "GradientTape",
    "IndexedSlices",
    "Module",
    "RaggedTensor",
    "RaggedTensorSpec",
    "SparseTensor",
    "SparseTensorSpec",
    "Tensor",
    "TensorArray",
    "TensorShape",
    "TensorSpec",
    "UnconnectedGradients",
    "Variable",
    "abs",
    "add",
    "add_n",
    "argmax",
    "argmin",
    "argsort",
    "as_dtype",
    "as_string",
    "assert_equal",
    "assert_greater",
    "assert_less",
    "assert_rank",
    "bfloat16",
    "bitcast",
    "bitwise",
    "bool",
    "boolean_mask",
    "broadcast_dynamic_shape",
    "broadcast_static_shape",
    "broadcast_to",
    "cast",
    "clip_by_global_norm",
    "clip_by_norm",
    "clip_by_value",
    "cluster",
    "complex128",
    "complex64",
    "concat",
    "cond",
    "config",
    "constant",
    "context",
    "control_dependencies",
    "convert_to_tensor",
    "cos",
    "cumsum",
    "custom_gradient",
    "debugging",
    "device",
    "divide",
    "double",
    "dtypes",
    "dynamic_partition",
    "dynamic_stitch",
    "einsum",
    "ensure_shape",
    "equal",
    "errors",
    "executing_eagerly",
    "exp",
    "expand_dims",
    "eye",
    "fill",
    "float16",
    "float32",
    "float4_e2m1fn",
    "float64",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "floor",
    "function",
    "gather",
    "gather_nd",
    "get_static_value",
    "greater",
    "greater_equal",
    "half",
    "identity",
    "identity_n",
    "init_scope",
    "int16",
    "int2",
    "int32",
    "int4",
    "int64",
    "int8",
    "io",
    "is_tensor",
    "keras",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "lookup",
    "map_fn",
    "math",
    "matmul",
    "maximum",
    "meshgrid",
    "minimum",
    "multiply",
    "name_scope",
    "negative",
    "nest",
    "newaxis",
    "nn",
    "no_op",
    "norm",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "ops",
    "optimizers",
    "pad",
    "pow",
    "profiler",
    "qint16",
    "qint32",
    "qint8",
    "quint16",
    "quint8",
    "ragged",
    "range",
    "rank",
    "raw_ops",
    "realdiv",
    "reduce_all",
    "reduce_any",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "repeat",
    "reshape",
    "resource",
    "reverse",
    "roll",
    "round",
    "saved_model",
    "scalar_mul",
    "scatter_nd",
    "searchsorted",
    "sequence_mask",
    "shape",
    "shape_n",
    "sigmoid",
    "sign",
    "sin",
    "size",
    "slice",
    "softplus",
    "sort",
    "sparse",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "stop_gradient",
    "strided_slice",
    "string",
    "strings",
    "subbyte",
    "subtract",
    "switch_case",
    "tanh",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_sub",
    "tensor_scatter_nd_update",
    "tensordot",
    "tile",
    "train",
    "transpose",
    "truediv",
    "uint16",
    "uint2",
    "uint32",
    "uint4",
    "uint64",
    "uint8",
    "unique",
    "unique_with_counts",
    "unsorted_segment_sum",
    "unstack",
    "variant",
    "where",
    "while_loop",
    "zeros",
    "zeros_like",
]
__version__: str
