"""The object that runs every op: `context()`."""

from tfops._base.public import publish
from tfops._dispatch.context import Context, OpCall, context

__all__ = ["Context", "OpCall", "context"]


publish(globals())
