"""Every op under its snake_case name, taking positional arguments too."""

from tfops._base.public import publish
from tfops._dispatch import registry

# Every family is listed, since a graph from another process may use any op.
from tfops._ops.arrays import (
    batch_gather,  # noqa: F401
    dtype_change,  # noqa: F401
    elementwise,  # noqa: F401
    filling,  # noqa: F401
    gathering,  # noqa: F401
    reductions,  # noqa: F401
    shaping,  # noqa: F401
    slicing,  # noqa: F401
    variables,  # noqa: F401
)
from tfops._ops.autodiff import (
    overrides,  # noqa: F401
    pullback,  # noqa: F401
)
from tfops._ops.control import (
    functional,  # noqa: F401
    remote_call,  # noqa: F401
    send_recv,  # noqa: F401
)
from tfops._ops.features import (
    counting,  # noqa: F401
    pooling,  # noqa: F401
    ragged,  # noqa: F401
    sparse,  # noqa: F401
)
from tfops._ops.strings import hashing  # noqa: F401
from tfops._ops.tables import (
    creation,  # noqa: F401
    embedding,  # noqa: F401
    lookup,  # noqa: F401
    text_file,  # noqa: F401
    v1,  # noqa: F401
)
from tfops._values import export  # noqa: F401

_functions = registry.public_functions(raw=False)
globals().update(_functions)
__all__ = sorted(_functions)

publish(globals())
