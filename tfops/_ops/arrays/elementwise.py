"""Arithmetic, comparison and logic on several operands, element by element."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import bool_
from tfops._base.errors import InvalidArgumentError
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, InputIn
from tfops._dispatch.declaration import NO_GRADIENT, GradientRule, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import OpFunction
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Alike, Numbers, one, operand, zero
from tfops._ops.arrays.recipes import sum_like
from tfops._ops.shape_rules import broadcast, common_shape, dims, like_first

_REAL, _NUMBER, _INEXACT = "iuf", "iufc", "fc"


def _summed_back(argument: str, rule: GradientRule) -> GradientRule:
    return lambda call, upstream: sum_like(rule(call, upstream), getattr(call, argument))


def _result_spec(call: Call) -> TensorSpec:
    return TensorSpec(broadcast(dims(call.x), dims(call.y)), call.x.dtype)


def _verdict_spec(call: Call) -> TensorSpec:
    return TensorSpec(_result_spec(call).shape, bool_)


def _binary(
    name: str,
    formula: str,
    kinds: str,
    kernel: np.ufunc | Native,
    rules: Mapping[str, GradientRule] = NO_GRADIENT,
    **options: Any,
) -> OpFunction:
    """The rules need not undo the broadcasting."""

    def declaration(x: Tensor, y: Tensor) -> Tensor: ...

    declaration.__name__, declaration.__doc__ = name, f"Returns {formula}."
    declaration.__annotations__.update(x=operand(kinds, 1), y=operand(kinds, 0))
    return op(
        kernel=kernel if isinstance(kernel, Native) else Native("binary", kernel),
        outputs="z",
        gradients={argument: _summed_back(argument, rule) for argument, rule in rules.items()},
        **{"shape": _result_spec, **options},
    )(declaration)


def _predicate(name: str, formula: str, kinds: str, ufunc: np.ufunc) -> None:
    _binary(name, f"`{formula}`", kinds, Native("binary test", ufunc), shape=_verdict_spec)


def _power_by_base(call: Call, upstream: Tensor) -> Any:
    x, y = call.x, call.y
    # The slope of x**0 is 0 at x = 0 too, and not 0 * inf.
    return upstream * y * x ** ops.SelectV2((y == 0) & (x == 0), y, y - 1)


def _power_by_exponent(call: Call, upstream: Tensor) -> Any:
    positive_base = ops.SelectV2(call.x > 0, call.x, one(call.x.dtype))
    return upstream * call.result * ops.Log(positive_base)


def _choice_rules(comparison: str) -> dict[str, GradientRule]:
    """`x` gets the gradient where that op is true of `x` and `y`, and `y` gets the rest."""

    def takes_x(call: Call) -> Any:
        return getattr(ops, comparison)(call.x, call.y)

    return {
        "x": lambda call, g: ops.SelectV2(takes_x(call), g, zero(g.dtype)),
        "y": lambda call, g: ops.SelectV2(takes_x(call), zero(g.dtype), g),
    }


_SUM_RULES: Mapping[str, GradientRule] = {"x": lambda call, g: g, "y": lambda call, g: g}
_QUOTIENT_RULES: Mapping[str, GradientRule] = {
    "x": lambda call, g: g / call.y,
    "y": lambda call, g: g * (-call.result / call.y),
}

_binary("Add", "`x + y`. Strings are joined", _NUMBER + "S", Native(ufunc=np.add), _SUM_RULES)
AddV2 = _binary("AddV2", "`x + y`", _NUMBER, np.add, _SUM_RULES)
Sub = _binary(
    "Sub", "`x - y`", _NUMBER, np.subtract, {"x": lambda call, g: g, "y": lambda call, g: -g}
)
_binary(
    "Mul",
    "`x * y`",
    _NUMBER,
    np.multiply,
    {"x": lambda call, g: g * call.y, "y": lambda call, g: g * call.x},
)
_binary(
    "MulNoNan",
    "`x * y`, or 0 where `y` is 0, even if `x` is infinite or NaN",
    _INEXACT,
    Native(),
    {
        "x": lambda call, g: ops.MulNoNan(g, call.y),
        "y": lambda call, g: ops.MulNoNan(call.x, g),
    },
)
_binary("RealDiv", "`x / y`", _INEXACT, np.true_divide, _QUOTIENT_RULES)
_binary(
    "Div",
    "`x / y`. Integers round towards zero",
    _NUMBER,
    Native(ufunc=np.true_divide),
    _QUOTIENT_RULES,
)
_binary(
    "SquaredDifference",
    "`abs(x - y) ** 2`",
    _NUMBER,
    Native(),
    {
        "x": lambda call, g: g * (call.x - call.y) * 2,
        "y": lambda call, g: g * (call.y - call.x) * 2,
    },
)
_binary(
    "DivNoNan",
    "`x / y`, or 0 where `y` is 0",
    _INEXACT,
    Native(),
    {
        "x": lambda call, g: ops.DivNoNan(g, call.y),
        "y": lambda call, g: g * ops.DivNoNan(-call.result, call.y),
    },
)
_binary("FloorDiv", "`x / y`, rounded down", _REAL, Native(ufunc=np.floor_divide))
_binary(
    "FloorMod",
    "`x % y`, which has the sign of `y`",
    _REAL,
    Native(ufunc=np.remainder),
    {"x": lambda call, g: g, "y": lambda call, g: g * -(call.x // call.y)},
)
_binary(
    "Pow",
    "`x ** y`",
    _NUMBER,
    Native(ufunc=np.power),
    {"x": _power_by_base, "y": _power_by_exponent},
    snake_case="_pow",
)
_binary(
    "Maximum",
    "the larger of `x` and `y`. In a tie, `x` gets the gradient",
    _REAL,
    np.maximum,
    _choice_rules("GreaterEqual"),
)
_binary(
    "Minimum",
    "the smaller of `x` and `y`. In a tie, `x` gets the gradient",
    _REAL,
    np.minimum,
    _choice_rules("LessEqual"),
)

_predicate("Less", "x < y", _REAL, np.less)
_predicate("LessEqual", "x <= y", _REAL, np.less_equal)
_predicate("Greater", "x > y", _REAL, np.greater)
_predicate("GreaterEqual", "x >= y", _REAL, np.greater_equal)
_predicate("LogicalAnd", "x & y", "b", np.logical_and)
_predicate("LogicalOr", "x | y", "b", np.logical_or)
_predicate("_LogicalXor", "x ^ y", "b", np.logical_xor)
_binary("BitwiseAnd", "`x & y`", "iu", np.bitwise_and)
_binary("BitwiseOr", "`x | y`", "iu", np.bitwise_or)
_binary("BitwiseXor", "`x ^ y`", "iu", np.bitwise_xor)
_binary("LeftShift", "`x << y`, with `y` clamped to the bits of the dtype", "iu", Native())
_binary("RightShift", "`x >> y`, with `y` clamped to the bits of the dtype", "iu", Native())


def _equality_spec(call: Call) -> TensorSpec:
    if call.incompatible_shape_error or 0 in (call.x.ndim, call.y.ndim):
        return _verdict_spec(call)
    try:
        spec = _verdict_spec(call)
    except InvalidArgumentError:
        return TensorSpec((), bool_)
    is_certain = call.x.shape.is_fully_defined() and call.y.shape.is_fully_defined()
    return spec if is_certain else TensorSpec(None, bool_)


_Left = Annotated[Tensor, InputIn("*", partner=1)]
_Right = Annotated[Tensor, InputIn("*", partner=0)]


@op(kernel=Native(ufunc=np.equal), outputs="z", shape=_equality_spec, gradients=NO_GRADIENT)
def Equal(x: _Left, y: _Right, incompatible_shape_error: Bool = True) -> Tensor:
    """Returns `x == y`. Shapes that do not broadcast are an error, or else give one False."""


@op(kernel=Native(ufunc=np.not_equal), outputs="z", shape=_equality_spec, gradients=NO_GRADIENT)
def NotEqual(x: _Left, y: _Right, incompatible_shape_error: Bool = True) -> Tensor:
    """Returns `x != y`. Shapes that do not broadcast are an error, or else give one True."""


def _total_spec(call: Call) -> TensorSpec:
    shape = common_shape("inputs", list(map(dims, call.inputs)), call.inputs)
    return TensorSpec(shape, call.inputs[0].dtype)


@op(
    kernel=Native(ufunc=np.add),
    outputs="sum",
    shape=_total_spec,
    gradients={"inputs": lambda call, g: [g] * len(call.inputs)},
)
def AddN(inputs: Alike) -> Tensor:
    """Adds up tensors of one shape."""


def _is_raised(call: Call) -> Any:
    return ops.Minimum(call.t, call.clip_value_max) < call.clip_value_min


def _is_lowered(call: Call) -> Any:
    return (call.t > call.clip_value_max) & ~_is_raised(call)


def _where(condition: Tensor, upstream: Tensor) -> Any:
    return ops.SelectV2(condition, upstream, zero(upstream.dtype))


_Bound = Annotated[Tensor, InputIn(_NUMBER, partner=0)]


@op(
    kernel=Native(),
    shape=like_first,
    gradients={
        "t": lambda call, g: _where(~(_is_raised(call) | _is_lowered(call)), g),
        "clip_value_min": _summed_back(
            "clip_value_min", lambda call, g: _where(_is_raised(call), g)
        ),
        "clip_value_max": _summed_back(
            "clip_value_max", lambda call, g: _where(_is_lowered(call), g)
        ),
    },
    snake_case="_clip_by_value",
)
def ClipByValue(t: Numbers, clip_value_min: _Bound, clip_value_max: _Bound) -> Tensor:
    """Keeps `t` within the bounds, which are scalars or have its shape."""
