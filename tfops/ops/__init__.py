"""Every op under its snake_case name, taking positional arguments too."""

from tfops._runtime import registry as _registry
from tfops._runtime import tensor_methods as _tensor_methods  # noqa: F401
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

_functions = _registry.public_functions(raw=False)
globals().update(_functions)
__all__ = sorted(_functions)
