"""Every op under its TensorFlow name, taking keyword arguments only."""

import tfops.ops  # noqa: F401  Declares the ops.
from tfops._base.public import publish
from tfops._dispatch import registry

_functions = registry.public_functions(raw=True)
globals().update(_functions, **registry.result_types())
__all__ = sorted(_functions)

publish(globals())
