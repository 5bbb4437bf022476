# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.sparse_tensor import SparseTensor as SparseTensor
from tfops._tensors.sparse_functions import bincount as bincount
from tfops._tensors.sparse_layout import concat as concat
from tfops._tensors.crosses import cross as cross
from tfops._tensors.crosses import cross_hashed as cross_hashed
from tfops._tensors.sparse_layout import expand_dims as expand_dims
from tfops._tensors.sparse_layout import fill_empty_rows as fill_empty_rows
from tfops._tensors.sparse_layout import from_dense as from_dense
from tfops._tensors.sparse_layout import map_values as map_values
from tfops._tensors.sparse_sums import reduce_sum as reduce_sum
from tfops._tensors.sparse_layout import reorder as reorder
from tfops._tensors.sparse_layout import reshape as reshape
from tfops._tensors.sparse_layout import retain as retain
from tfops._tensors.sparse_sums import segment_mean as segment_mean
from tfops._tensors.sparse_sums import segment_sqrt_n as segment_sqrt_n
from tfops._tensors.sparse_sums import segment_sum as segment_sum
from tfops._tensors.sparse_layout import slice as slice
from tfops._tensors.sparse_sums import sparse_dense_matmul as sparse_dense_matmul
from tfops._tensors.sparse_functions import to_dense as to_dense
from tfops._tensors.sparse_layout import transpose as transpose

__all__ = [
    "SparseTensor",
    "bincount",
    "concat",
    "cross",
    "cross_hashed",
    "expand_dims",
    "fill_empty_rows",
    "from_dense",
    "map_values",
    "reduce_sum",
    "reorder",
    "reshape",
    "retain",
    "segment_mean",
    "segment_sqrt_n",
    "segment_sum",
    "slice",
    "sparse_dense_matmul",
    "to_dense",
    "transpose",
]
