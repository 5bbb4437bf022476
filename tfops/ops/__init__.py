"""Every op under its snake_case name, taking positional arguments too."""

from tfops._public import publish
from tfops._runtime import (
    registry,
    tensor_methods,  # noqa: F401
)
from tfops.ops import (  # noqa: F401
    _cast,
    _count,
    _functional,
    _hashing,
    _lookup,
    _remote_call,
    _send_recv,
    _slicing,
    _table_creation,
    _text_file,
    _v1_tables,
)

_functions = registry.public_functions(raw=False)
globals().update(_functions)
__all__ = sorted(_functions)

publish(globals())
