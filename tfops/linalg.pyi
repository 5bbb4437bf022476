# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.arrays import band_part as band_part
from tfops import einsum as einsum
from tfops import eye as eye
from tfops._tensors.norms import global_norm as global_norm
from tfops.math import l2_normalize as l2_normalize
from tfops import matmul as matmul
from tfops._tensors.arrays import matrix_transpose as matrix_transpose
from tfops._tensors.products import matvec as matvec
from tfops import norm as norm
from tfops._tensors.norms import normalize as normalize
from tfops import tensordot as tensordot

__all__ = [
    "band_part",
    "einsum",
    "eye",
    "global_norm",
    "l2_normalize",
    "matmul",
    "matrix_transpose",
    "matvec",
    "norm",
    "normalize",
    "tensordot",
]
