"""The object that runs every op: `context()`."""

from contextlib import AbstractContextManager

from tfops._runtime.context import Context, OpCall, context

__all__ = ["Context", "OpCall", "context", "device", "executing_eagerly"]


def device(device_name: str | None) -> AbstractContextManager[None]:
    """A scope for this thread's device. Any local name, `/gpu:0` too, is placed on the CPU."""
    return context().device(device_name)


def executing_eagerly() -> bool:
    """Whether ops run as they are called."""
    return context().executing_eagerly()
