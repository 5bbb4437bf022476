# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.unary import abs as abs
from tfops._tensors.arithmetic import add as add
from tfops._tensors.arithmetic import add_n as add_n
from tfops._tensors.reductions import argmax as argmax
from tfops._tensors.reductions import argmin as argmin
from tfops._tensors.segments import bincount as bincount
from tfops._tensors.unary import ceil as ceil
from tfops._tensors.segments import confusion_matrix as confusion_matrix
from tfops._tensors.unary import cos as cos
from tfops._tensors.reductions import count_nonzero as count_nonzero
from tfops._tensors.reductions import cumprod as cumprod
from tfops._tensors.reductions import cumsum as cumsum
from tfops._tensors.arithmetic import divide as divide
from tfops._tensors.arithmetic import divide_no_nan as divide_no_nan
from tfops._tensors.arithmetic import equal as equal
from tfops._tensors.unary import erf as erf
from tfops._tensors.unary import erfc as erfc
from tfops._tensors.unary import exp as exp
from tfops._tensors.unary import expm1 as expm1
from tfops._tensors.unary import floor as floor
from tfops._tensors.arithmetic import floordiv as floordiv
from tfops._tensors.arithmetic import floormod as floormod
from tfops._tensors.arithmetic import greater as greater
from tfops._tensors.arithmetic import greater_equal as greater_equal
from tfops._tensors.sorting import in_top_k as in_top_k
from tfops._tensors.unary import is_finite as is_finite
from tfops._tensors.unary import is_inf as is_inf
from tfops._tensors.unary import is_nan as is_nan
from tfops._tensors.norms import l2_normalize as l2_normalize
from tfops._tensors.arithmetic import less as less
from tfops._tensors.arithmetic import less_equal as less_equal
from tfops._tensors.unary import log as log
from tfops._tensors.unary import log1p as log1p
from tfops._tensors.activations import log_sigmoid as log_sigmoid
from tfops._tensors.activations import log_softmax as log_softmax
from tfops._tensors.arithmetic import logical_and as logical_and
from tfops._tensors.unary import logical_not as logical_not
from tfops._tensors.arithmetic import logical_or as logical_or
from tfops._tensors.arithmetic import logical_xor as logical_xor
from tfops._tensors.arithmetic import maximum as maximum
from tfops._tensors.arithmetic import minimum as minimum
from tfops._tensors.arithmetic import floormod as mod
from tfops._tensors.arithmetic import multiply as multiply
from tfops._tensors.arithmetic import multiply_no_nan as multiply_no_nan
from tfops._tensors.unary import negative as negative
from tfops._tensors.arithmetic import not_equal as not_equal
from tfops._tensors.arithmetic import pow as pow
from tfops._tensors.unary import reciprocal as reciprocal
from tfops._tensors.unary import reciprocal_no_nan as reciprocal_no_nan
from tfops._tensors.reductions import reduce_all as reduce_all
from tfops._tensors.reductions import reduce_any as reduce_any
from tfops._tensors.norms import reduce_euclidean_norm as reduce_euclidean_norm
from tfops._tensors.reductions import reduce_logsumexp as reduce_logsumexp
from tfops._tensors.reductions import reduce_max as reduce_max
from tfops._tensors.reductions import reduce_mean as reduce_mean
from tfops._tensors.reductions import reduce_min as reduce_min
from tfops._tensors.reductions import reduce_prod as reduce_prod
from tfops._tensors.norms import reduce_std as reduce_std
from tfops._tensors.reductions import reduce_sum as reduce_sum
from tfops._tensors.norms import reduce_variance as reduce_variance
from tfops._tensors.unary import rint as rint
from tfops._tensors.unary import round as round
from tfops._tensors.unary import rsqrt as rsqrt
from tfops._tensors.arithmetic import scalar_mul as scalar_mul
from tfops._tensors.segments import segment_max as segment_max
from tfops._tensors.segments import segment_mean as segment_mean
from tfops._tensors.segments import segment_min as segment_min
from tfops._tensors.segments import segment_sum as segment_sum
from tfops._tensors.activations import sigmoid as sigmoid
from tfops._tensors.unary import sign as sign
from tfops._tensors.unary import sin as sin
from tfops._tensors.activations import softmax as softmax
from tfops._tensors.activations import softplus as softplus
from tfops._tensors.activations import softsign as softsign
from tfops._tensors.unary import sqrt as sqrt
from tfops._tensors.unary import square as square
from tfops._tensors.arithmetic import squared_difference as squared_difference
from tfops._tensors.arithmetic import subtract as subtract
from tfops._tensors.unary import tanh as tanh
from tfops._tensors.sorting import top_k as top_k
from tfops._tensors.arithmetic import divide as truediv
from tfops._tensors.segments import unsorted_segment_max as unsorted_segment_max
from tfops._tensors.segments import unsorted_segment_mean as unsorted_segment_mean
from tfops._tensors.segments import unsorted_segment_min as unsorted_segment_min
from tfops._tensors.segments import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from tfops._tensors.segments import unsorted_segment_sum as unsorted_segment_sum
from tfops._tensors.arithmetic import xlog1py as xlog1py
from tfops._tensors.arithmetic import xlogy as xlogy

__all__ = [
    "abs",
    "add",
    "add_n",
    "argmax",
    "argmin",
    "bincount",
    "ceil",
    "confusion_matrix",
    "cos",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "divide",
    "divide_no_nan",
    "equal",
    "erf",
    "erfc",
    "exp",
    "expm1",
    "floor",
    "floordiv",
    "floormod",
    "greater",
    "greater_equal",
    "in_top_k",
    "is_finite",
    "is_inf",
    "is_nan",
    "l2_normalize",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log_sigmoid",
    "log_softmax",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "mod",
    "multiply",
    "multiply_no_nan",
    "negative",
    "not_equal",
    "pow",
    "reciprocal",
    "reciprocal_no_nan",
    "reduce_all",
    "reduce_any",
    "reduce_euclidean_norm",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_std",
    "reduce_sum",
    "reduce_variance",
    "rint",
    "round",
    "rsqrt",
    "scalar_mul",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
    "sigmoid",
    "sign",
    "sin",
    "softmax",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "squared_difference",
    "subtract",
    "tanh",
    "top_k",
    "truediv",
    "unsorted_segment_max",
    "unsorted_segment_mean",
    "unsorted_segment_min",
    "unsorted_segment_sqrt_n",
    "unsorted_segment_sum",
    "xlog1py",
    "xlogy",
]
