"""Parsing and writing records, with TensorFlow's names."""

from tfops._base.public import publish

__all__: list[str] = []

publish(globals())
