# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.arithmetic import abs as abs
from tfops._tensors.arithmetic import add as add
from tfops._tensors.arithmetic import divide as divide
from tfops._tensors.arithmetic import equal as equal
from tfops._tensors.arithmetic import exp as exp
from tfops._tensors.arithmetic import floordiv as floordiv
from tfops._tensors.arithmetic import floormod as floormod
from tfops._tensors.arithmetic import greater as greater
from tfops._tensors.arithmetic import greater_equal as greater_equal
from tfops._tensors.arithmetic import less as less
from tfops._tensors.arithmetic import less_equal as less_equal
from tfops._tensors.arithmetic import log as log
from tfops._tensors.arithmetic import logical_and as logical_and
from tfops._tensors.arithmetic import logical_not as logical_not
from tfops._tensors.arithmetic import logical_or as logical_or
from tfops._tensors.arithmetic import logical_xor as logical_xor
from tfops._tensors.arithmetic import maximum as maximum
from tfops._tensors.arithmetic import minimum as minimum
from tfops._tensors.arithmetic import multiply as multiply
from tfops._tensors.arithmetic import negative as negative
from tfops._tensors.arithmetic import not_equal as not_equal
from tfops._tensors.arithmetic import pow as pow
from tfops._tensors.reductions import reduce_all as reduce_all
from tfops._tensors.reductions import reduce_any as reduce_any
from tfops._tensors.reductions import reduce_max as reduce_max
from tfops._tensors.reductions import reduce_mean as reduce_mean
from tfops._tensors.reductions import reduce_min as reduce_min
from tfops._tensors.reductions import reduce_sum as reduce_sum
from tfops._tensors.arithmetic import sigmoid as sigmoid
from tfops._tensors.arithmetic import sign as sign
from tfops._tensors.arithmetic import softplus as softplus
from tfops._tensors.arithmetic import sqrt as sqrt
from tfops._tensors.arithmetic import square as square
from tfops._tensors.arithmetic import subtract as subtract
from tfops._tensors.arithmetic import tanh as tanh
from tfops._tensors.reductions import unsorted_segment_sum as unsorted_segment_sum

__all__ = [
    "abs",
    "add",
    "divide",
    "equal",
    "exp",
    "floordiv",
    "floormod",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "not_equal",
    "pow",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "sigmoid",
    "sign",
    "softplus",
    "sqrt",
    "square",
    "subtract",
    "tanh",
    "unsorted_segment_sum",
]
