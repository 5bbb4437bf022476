"""Arithmetic, comparison and logic, element by element. Operands broadcast."""

import functools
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
from tfops._ops.arrays.common import Numbers, broadcast, dims, like_first, numpy_op, one, zero
from tfops._ops.arrays.recipes import sum_like, zeros_like

_REAL, _NUMBER, _INEXACT = "iuf", "iufc", "fc"


@functools.cache
def _operand(kinds: str, partner: int = -1) -> Any:
    return Annotated[Tensor, InputIn(kinds, partner)]


def _unary(
    name: str,
    formula: str,
    kinds: str,
    kernel: np.ufunc | Native,
    rule: GradientRule | None = None,
    snake_case: str | None = None,
) -> None:
    def declaration(x: Tensor) -> Tensor: ...

    declaration.__name__, declaration.__doc__ = name, f"Returns {formula}."
    declaration.__annotations__["x"] = _operand(kinds)
    op(
        kernel=kernel if isinstance(kernel, Native) else Native("unary", kernel),
        outputs="y",
        shape=like_first,
        gradients=NO_GRADIENT if rule is None else {"x": rule},
        snake_case=snake_case,
    )(declaration)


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
    declaration.__annotations__.update(x=_operand(kinds, 1), y=_operand(kinds, 0))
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
    "f",
    Native(),
    {
        "x": lambda call, g: ops.MulNoNan(g, call.y),
        "y": lambda call, g: ops.MulNoNan(call.x, g),
    },
)
_binary(
    "RealDiv",
    "`x / y`",
    _INEXACT,
    np.true_divide,
    {"x": lambda call, g: g / call.y, "y": lambda call, g: g * (-call.result / call.y)},
)
_binary(
    "DivNoNan",
    "`x / y`, or 0 where `y` is 0",
    "f",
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
_unary("LogicalNot", "`~x`", "b", np.logical_not)
_binary("BitwiseAnd", "`x & y`", "iu", np.bitwise_and)
_binary("BitwiseOr", "`x | y`", "iu", np.bitwise_or)
_binary("BitwiseXor", "`x ^ y`", "iu", np.bitwise_xor)
_unary("Invert", "`~x`", "iu", np.invert)

_unary("Neg", "`-x`", "ifc", np.negative, lambda call, g: -g)
_unary("Sign", "-1, 0 or 1", _REAL, np.sign, lambda call, g: zeros_like(g))
_unary("Abs", "`abs(x)`", _REAL, np.absolute, lambda call, g: g * ops.Sign(call.x), "_abs")
_unary("Square", "`x * x`", _NUMBER, np.square, lambda call, g: g * (call.x * 2))
# A gradient of 0 stays 0, so that `where` can keep a root of 0 or less out.
_unary(
    "Sqrt", "the square root", _INEXACT, np.sqrt, lambda call, g: ops.MulNoNan(0.5 / call.result, g)
)
_unary("Exp", "`e ** x`", _INEXACT, np.exp, lambda call, g: g * call.result)
_unary("Log", "the natural logarithm", _INEXACT, np.log, lambda call, g: g / call.x)
_unary(
    "Tanh",
    "the hyperbolic tangent",
    _INEXACT,
    np.tanh,
    lambda call, g: g * (1 - ops.Square(call.result)),
)
_unary(
    "Sigmoid",
    "`1 / (1 + exp(-x))`",
    "f",
    Native(ufunc=np.exp),
    lambda call, g: g * call.result * (1 - call.result),
)


@op(
    kernel=Native(ufunc=np.exp),
    outputs="activations",
    shape=like_first,
    gradients={"features": lambda call, g: g * ops.Sigmoid(call.features)},
)
def Softplus(features: Annotated[Tensor, InputIn("f")]) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow."""


@numpy_op(shape=like_first, gradients={"input": lambda call, g: ops._Conj(g)})
def _Conj(input: Numbers) -> Any:
    """Returns the complex conjugate."""
    return np.conj(input)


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
