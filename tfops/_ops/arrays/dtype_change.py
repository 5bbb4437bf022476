"""The ops that change a dtype, low-bit ones included."""

from typing import Any

from tfops._base.dtype import (
    BY_ENUM,
    DType,
    bfloat16,
    bool_,
    float16,
    float32,
    float64,
    resource,
    string,
    variant,
)
from tfops._base.errors import UnimplementedError, invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops.arrays.rounding import cast_array
from tfops._ops.shape_rules import Dims, dims, known_integers

_NOT_NUMBERS = frozenset([string, resource, variant])
_INTEGERS = [each for each in BY_ENUM.values() if each.is_integer and each.is_numeric]
_COMMON = [bool_, bfloat16, float16, float32, float64, *_INTEGERS]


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


def _bitcast_dims(input: Tensor, target: DType) -> Dims:
    source, shape = input.dtype, dims(input)
    for name, dtype in (("input", source), ("type", target)):
        # Not every byte is an element of these.
        if dtype in _NOT_NUMBERS or dtype.is_bool or dtype._bits < 8:
            raise invalid_argument(f"`{name}` must be numbers of whole bytes, but is {dtype.name}")
    if shape is None or source.size == target.size:
        return shape
    if source.size > target.size:
        return (*shape, source.size // target.size)
    if not shape or shape[-1] not in (None, target.size // source.size):
        raise invalid_argument(
            f"`input` needs a last length of {target.size // source.size} to become {target.name}, "
            f"but has the shape {input.shape}"
        )
    return shape[:-1]


@op(
    shape=lambda call: TensorSpec(_bitcast_dims(call.input, call.type), call.type),
    gradients=NO_GRADIENT,
)
def Bitcast(input: Input, type: Type) -> Tensor:
    """Reads the same bytes as another dtype. A narrower one adds an axis, a wider one takes one."""
    shape: Any = _bitcast_dims(input, type)
    elements = array_view(input).reshape(-1).view(type._array_dtype)
    return adopt_array(elements.reshape(shape).copy(), type)
