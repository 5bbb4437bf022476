"""Every op under its TensorFlow name, taking keyword arguments only."""

from tfops._base.public import publish
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find as _find

__all__ = [name for name in INDEX if not name.startswith("_")]
# Pickles look for the class of an op's result here.
_OP_OF_RESULT = {f"_{name.removeprefix('_')}": name for name in INDEX}


def _load(name: str) -> object:
    if name not in _OP_OF_RESULT:
        return _find(name).raw
    result_type = _find(_OP_OF_RESULT[name]).op.result_type
    if result_type is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return result_type


publish(globals(), lazy={*__all__, *_OP_OF_RESULT}, load=_load)
