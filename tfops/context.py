"""The object that runs every op: `context()`."""

from tfops._public import publish
from tfops._runtime.context import Context, OpCall, context

__all__ = ["Context", "OpCall", "context"]


publish(globals())
