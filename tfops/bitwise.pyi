# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.bits import bitwise_and as bitwise_and
from tfops._tensors.bits import bitwise_or as bitwise_or
from tfops._tensors.bits import bitwise_xor as bitwise_xor
from tfops._tensors.bits import invert as invert
from tfops._tensors.bits import left_shift as left_shift
from tfops._tensors.bits import right_shift as right_shift

__all__ = [
    "bitwise_and",
    "bitwise_or",
    "bitwise_xor",
    "invert",
    "left_shift",
    "right_shift",
]
