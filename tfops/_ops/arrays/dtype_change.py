"""The op that changes a dtype, low-bit ones included."""

from typing import Any

from tfops._base.dtype import BY_ENUM, bool_, float32, float64, resource, string, variant
from tfops._base.errors import UnimplementedError
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, Type
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops.arrays.common import known_integers
from tfops._ops.arrays.rounding import cast_array

_NOT_NUMBERS = frozenset([string, resource, variant])
_INTEGERS = [each for each in BY_ENUM.values() if each.is_integer and each.is_numeric]
_COMMON = [bool_, float32, float64, *_INTEGERS]


def _cast_back(call: Call, upstream: Tensor) -> Any:
    return Cast(upstream, call.x.dtype)


@op(
    kernel=Native(limits={"x": _COMMON, "DstT": _COMMON}),
    outputs="y",
    shape=lambda call: TensorSpec(call.x.shape, call.DstT),
    fold=lambda call: known_integers(call.x) if call.x.dtype in _INTEGERS else None,
    gradients={"x": _cast_back},
)
def Cast(x: Input, DstT: Type, Truncate: Bool = False) -> Tensor:
    """Casts `x` to the dtype `DstT`.

    Floats round to nearest even, or with `Truncate` lose their extra mantissa bits, and overflow
    to infinity or NaN. Integer dtypes drop the fraction and wrap. A real dtype takes the real part.
    """
    source = x.dtype
    if source is DstT:
        return owned(x)
    if source in _NOT_NUMBERS or DstT in _NOT_NUMBERS:
        raise UnimplementedError(None, None, f"`x` of {source.name} cannot be cast to {DstT.name}")
    return adopt_array(cast_array(array_view(x), source, DstT, Truncate), DstT)
