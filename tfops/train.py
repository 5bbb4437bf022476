"""The classes that build a tf.Example."""

from tfops._base.public import publish

__all__: list[str] = []

publish(globals())
