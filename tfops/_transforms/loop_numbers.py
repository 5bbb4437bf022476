"""The Python numbers in the state of an eager `while_loop`.

As in TensorFlow they keep Python's arithmetic, so they do not overflow. They also have a tensor's
attributes, since a body may be written for tensors.
"""

import math
from collections.abc import Callable
from typing import Any

from tfops._base.dtype import float32, float64
from tfops._values.conversion import constant

_ARITHMETIC = "add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or", "xor"
_OPERATORS = [
    *_ARITHMETIC,
    *(f"r{each}" for each in _ARITHMETIC),
    *("neg", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge"),
]


class LoopNumber:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Conversion must still see a literal.
            raise AttributeError(name)
        return getattr(as_result(self), name)

    def __getitem__(self, key: Any) -> Any:
        return as_result(self)[key]


def _wrapping(method: Callable[..., Any]) -> Callable[..., Any]:
    def wrapped(*operands: Any) -> Any:
        result = method(*operands)
        if type(result) is bool:
            return constant(result)
        return loop_number(result) if type(result) in (int, float) else result

    return wrapped


def _subclass_of(base: type) -> type:
    names = [f"__{each}__" for each in _OPERATORS if hasattr(base, f"__{each}__")]
    methods = {name: _wrapping(getattr(base, name)) for name in names}
    plain = {"__hash__": base.__hash__, "__reduce__": lambda self: (base, (base(self),))}
    return type(base.__name__, (LoopNumber, base), methods | plain | {"__module__": "tfops"})


_Int, _Float = _subclass_of(int), _subclass_of(float)


def loop_number(value: float) -> Any:
    return _Int(value) if isinstance(value, int) else _Float(value)


def as_result(value: Any) -> Any:
    """A tensor, of a wider dtype if the usual one is too narrow. A huge integer stays one."""
    if isinstance(value, float):
        overflows = float(float32.max) < math.fabs(value) < math.inf
        return constant(float(value), float64 if overflows else float32)
    if isinstance(value, int):
        return constant(int(value)) if -(2**63) <= int(value) < 2**63 else int(value)
    return value
