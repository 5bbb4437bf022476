"""Where the tables and variables that have a name live."""

import re
import threading

from tfops._base.errors import invalid_argument
from tfops._native.resources import resource_of
from tfops._native.scopes import Setting
from tfops._native.tensor import Tensor


def full_name(group: bytes, name: bytes) -> tuple[bytes, bytes]:
    """`group` is what the ops call `container`."""
    return group or b"localhost", name


class Container:
    """Keeps named resources alive. Two containers share nothing, even under equal names.

    Ops use the thread's current container, and a graph the one that was current when it was made.
    """

    def __init__(self) -> None:
        self.handles: dict[tuple[bytes, bytes], Tensor] = {}

    def as_current(self) -> Setting:
        return Setting(_thread, "container", self)

    def share(self, handle: Tensor, group: bytes, name: bytes) -> Tensor:
        """Returns the resource that has this name already, or else gives the name to `handle`."""
        if not re.fullmatch(rb"([A-Za-z0-9.][A-Za-z0-9./-]*)?", group):
            raise invalid_argument(
                "`container` takes letters, digits, '.' and, after the start, '-' and '/', "
                f"but is {group!r}"
            )
        if not name:
            return handle
        shared = self.handles.setdefault(full_name(group, name), handle)
        existing, wanted = repr(resource_of(shared)), repr(resource_of(handle))
        if existing != wanted:
            raise invalid_argument(f"`shared_name` {name!r} names a {existing}, not a {wanted}")
        return shared


class _Thread(threading.local):
    container = Container()  # The process's own.


_thread = _Thread()


def current_container() -> Container:
    return _thread.container
