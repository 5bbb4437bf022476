"""Every op under its snake_case name, taking positional arguments too."""

from tfops._base.public import publish
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find as _find

_OP_NAMES = {snake_case: name for name, (_, snake_case) in INDEX.items() if snake_case}
__all__ = sorted(_OP_NAMES)

publish(globals(), lazy=_OP_NAMES, load=lambda name: _find(_OP_NAMES[name]).positional)
