"""Functions of one operand, element by element."""

import math
from typing import Any

import numpy as np

from tfops._base.dtype import bool_
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.declaration import NO_GRADIENT, GradientRule, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Numbers, numpy_op, operand
from tfops._ops.arrays.recipes import zeros_like
from tfops._ops.shape_rules import like_first

_REAL, _NUMBER, _INEXACT = "iuf", "iufc", "fc"


def _unary(
    name: str,
    formula: str,
    kinds: str,
    kernel: np.ufunc | Native,
    rule: GradientRule | None = None,
    **options: Any,
) -> None:
    def declaration(x: Tensor) -> Tensor: ...

    declaration.__name__, declaration.__doc__ = name, f"Returns {formula}."
    declaration.__annotations__["x"] = operand(kinds)
    op(
        kernel=kernel if isinstance(kernel, Native) else Native("unary", kernel),
        outputs="y",
        gradients=NO_GRADIENT if rule is None else {"x": rule},
        **{"shape": like_first, **options},
    )(declaration)


def _test(name: str, what: str, ufunc: np.ufunc) -> None:
    def verdict_spec(call: Call) -> TensorSpec:
        return TensorSpec(call.x.shape, bool_)

    _unary(name, f"whether `x` is {what}", "f", Native("unary test", ufunc), shape=verdict_spec)


def _flat(call: Call, upstream: Tensor) -> Any:
    return zeros_like(upstream)


def _erf_slope(call: Call) -> Any:
    return ops.Exp(-ops.Square(call.x)) * (2 / math.sqrt(math.pi))


_unary("Neg", "`-x`", "ifc", np.negative, lambda call, g: -g)
_unary("Sign", "`x / abs(x)`, or 0 for 0", _NUMBER, np.sign, _flat)
_unary(
    "Abs", "`abs(x)`", _REAL, np.absolute, lambda call, g: g * ops.Sign(call.x), snake_case="_abs"
)
_unary("Square", "`x * x`", _NUMBER, np.square, lambda call, g: g * (call.x * 2))
# A gradient of 0 stays 0, so that `where` can keep a root of 0 or less out.
_unary(
    "Sqrt", "the square root", _INEXACT, np.sqrt, lambda call, g: ops.MulNoNan(0.5 / call.result, g)
)
_unary("Exp", "`e ** x`", _INEXACT, Native(ufunc=np.exp), lambda call, g: g * call.result)
_unary("Log", "the natural logarithm", _INEXACT, Native(ufunc=np.log), lambda call, g: g / call.x)
_unary(
    "Tanh",
    "the hyperbolic tangent",
    _INEXACT,
    Native(ufunc=np.tanh),
    lambda call, g: g * (1 - ops.Square(call.result)),
)
_unary(
    "Sigmoid",
    "`1 / (1 + exp(-x))`",
    _INEXACT,
    Native(ufunc=np.exp),
    lambda call, g: g * call.result * (1 - call.result),
)
_unary(
    "Rsqrt",
    "`1 / sqrt(x)`",
    _INEXACT,
    Native(ufunc=np.sqrt),
    lambda call, g: ops.MulNoNan(call.result * ops.Square(call.result) * -0.5, g),
)
_unary(
    "Reciprocal", "`1 / x`", _INEXACT, np.reciprocal, lambda call, g: -g * ops.Square(call.result)
)
_unary(
    "Expm1",
    "`exp(x) - 1`, accurately for small `x`",
    _INEXACT,
    np.expm1,
    lambda call, g: g * ops.Exp(call.x),
)
_unary(
    "Log1p",
    "`log(1 + x)`, accurately for small `x`",
    _INEXACT,
    Native(ufunc=np.log1p),
    lambda call, g: g / (call.x + 1),
)
_unary("Sin", "the sine", _INEXACT, np.sin, lambda call, g: g * ops.Cos(call.x))
_unary("Cos", "the cosine", _INEXACT, np.cos, lambda call, g: -g * ops.Sin(call.x))
_unary("Erf", "the error function", "f", Native(), lambda call, g: g * _erf_slope(call))
_unary(
    "Erfc",
    "`1 - erf(x)`, accurately for large `x`",
    "f",
    Native(),
    lambda call, g: -g * _erf_slope(call),
)

_unary("Floor", "`x` rounded down", "f", np.floor)
_unary("Ceil", "`x` rounded up", "f", np.ceil)
_unary("Rint", "the nearest whole number, and in a tie the even one", "f", np.rint)
_unary("Round", "what Rint does, and integers as they are", _REAL, Native(ufunc=np.rint))

_test("IsNan", "NaN", np.isnan)
_test("IsInf", "infinite", np.isinf)
_test("IsFinite", "neither infinite nor NaN", np.isfinite)
_unary("LogicalNot", "`~x`", "b", np.logical_not)
_unary("Invert", "`~x`", "iu", np.invert)


@numpy_op(shape=like_first, gradients={"input": lambda call, g: ops._Conj(g)})
def _Conj(input: Numbers) -> Any:
    """Returns the complex conjugate."""
    return np.conj(input)
