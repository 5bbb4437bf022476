"""Keras's preprocessing layers."""

from tfops._base.public import publish

__all__: list[str] = []

publish(globals())
