"""The mutable tables, where TensorFlow keeps them."""

from tfops.lookup._mutable import DenseHashTable, MutableHashTable

__all__ = ["DenseHashTable", "MutableHashTable"]
