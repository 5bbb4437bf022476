"""Ragged tensors from nested lists."""

from tfops._base.public import publish
from tfops._tensors.ragged_constant import constant

__all__ = ["constant"]

publish(globals())
