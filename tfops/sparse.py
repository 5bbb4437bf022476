"""Counting into sparse tensors, and the way from those to dense ones."""

from tfops._base.public import publish
from tfops._tensors.sparse_functions import bincount, to_dense
from tfops._tensors.sparse_tensor import SparseTensor

__all__ = ["SparseTensor", "bincount", "to_dense"]

publish(globals())
