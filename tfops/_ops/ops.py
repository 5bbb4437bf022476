"""Every op by its own name, taking positional arguments. A family loads at its first use."""

from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find
from tfops._native.dispatch import OpFunction


def __getattr__(name: str) -> OpFunction:
    if name not in INDEX:
        raise AttributeError(f"there is no op {name!r}")
    function = globals()[name] = find(name).positional
    return function
