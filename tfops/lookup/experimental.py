"""The mutable tables, where TensorFlow keeps them."""

from tfops._base.public import publish
from tfops.lookup._mutable import DenseHashTable, MutableHashTable

__all__ = ["DenseHashTable", "MutableHashTable"]

publish(globals())
