"""Every op under its snake_case name, taking positional arguments too."""

from tfops._public import publish
from tfops._runtime import (
    registry,
    tensor_methods,  # noqa: F401
)

# Every family is listed, since a graph from another process may use any op.
from tfops.ops import (  # noqa: F401
    _batch_gather,
    _cast,
    _count,
    _custom_gradient,
    _elementwise,
    _embedding,
    _filling,
    _functional,
    _gathering,
    _hashing,
    _lookup,
    _pooling,
    _pullback,
    _ragged,
    _reductions,
    _remote_call,
    _send_recv,
    _shaping,
    _slicing,
    _sparse,
    _table_creation,
    _text_file,
    _v1_tables,
    _variables,
)

_functions = registry.public_functions(raw=False)
globals().update(_functions)
__all__ = sorted(_functions)

publish(globals())
