"""Arithmetic, comparison and logic, element by element, and Python's operators for them."""

import functools
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import DType, bool_, float32, float64, int64, resource
from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._dispatch.arguments import InputIn
from tfops._dispatch.registry import NO_GRADIENT, GradientRule, op
from tfops._native.dispatch import OpFunction
from tfops._native.numpy_kernels import Elementwise
from tfops._native.operand import Operand, methods
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import Elements, broadcast, dims, like_first, numpy_op, one, zero
from tfops._ops.arrays.filling import sum_like, zeros_like
from tfops._values.conversion import constant, to_dtype, to_tensor
from tfops._values.spec import TensorSpec

_REAL, _NUMBER, _INEXACT = "iuf", "iufc", "fc"


@functools.cache
def _operand(kinds: str, partner: int) -> Any:
    return Annotated[Tensor, InputIn(kinds, partner)]


def _unary(name: str, doc: str, kinds: str, ufunc: np.ufunc, rule: Any = None) -> OpFunction:
    def declaration(x: Tensor) -> Tensor: ...

    declaration.__name__, declaration.__doc__ = f"_{name}", doc
    declaration.__annotations__["x"] = _operand(kinds, -1)
    gradients = NO_GRADIENT if rule is None else {"x": rule}
    return op(kernel=Elementwise(ufunc).unary, shape=like_first, gradients=gradients)(declaration)


def _summed_back(argument: str, rule: GradientRule) -> GradientRule:
    return lambda call, upstream: sum_like(rule(call, upstream), getattr(call, argument))


def _binary(
    name: str,
    doc: str,
    kinds: str,
    kernel: np.ufunc | Callable[[Tensor, Tensor], Tensor],
    rules: Mapping[str, GradientRule] = NO_GRADIENT,
    result_dtype: Callable[[DType], DType] = lambda dtype: dtype,
) -> OpFunction:
    """The rules need not undo the broadcasting."""

    def declaration(x: Tensor, y: Tensor) -> Tensor: ...

    def shape(call: Call) -> TensorSpec:
        return TensorSpec(broadcast(dims(call.x), dims(call.y)), result_dtype(call.x.dtype))

    declaration.__name__, declaration.__doc__ = f"_{name}", doc
    declaration.__annotations__.update(
        x=_operand(kinds, 1),
        y=_operand(kinds, 0),
    )
    return op(
        kernel=Elementwise(kernel).binary if isinstance(kernel, np.ufunc) else kernel,
        shape=shape,
        gradients={argument: _summed_back(argument, rule) for argument, rule in rules.items()},
    )(declaration)


def _predicate(name: str, formula: str, kinds: str, ufunc: np.ufunc) -> OpFunction:
    kernel = Elementwise(ufunc, gives_bool=True).binary
    return _binary(name, f"Returns `{formula}`.", kinds, kernel, result_dtype=lambda _: bool_)


def _quotient_dtype(dtype: DType) -> DType:
    return dtype if not dtype.is_integer else float32 if dtype.size < 4 else float64


_true_divide = Elementwise(np.true_divide).binary


def _divide(x: Tensor, y: Tensor) -> Tensor:
    if x.dtype._kind in "iu":
        x, y = (to_dtype(array_view(each), _quotient_dtype(x.dtype)) for each in (x, y))
    return _true_divide(x, y)


def _guarded(ufunc: np.ufunc, is_bad: Callable[[Any], Any], complaint: str) -> Any:
    """Refuses the integer values of `y` for which there is no result."""
    run = Elementwise(ufunc).binary

    def kernel(x: Tensor, y: Tensor) -> Tensor:
        if y.dtype._kind in "iu" and is_bad(array_view(y)):
            raise invalid_argument(f"`y` {complaint}")
        return run(x, y)

    return kernel


def _has_zero(array: Any) -> bool:
    return bool(np.count_nonzero(array) < array.size)


def _power_by_base(call: Call, upstream: Tensor) -> Any:
    x, y = call.x, call.y
    # The slope of x**0 is 0 at x = 0 too, and not 0 * inf.
    return upstream * y * x ** select((y == 0) & (x == 0), y, y - 1)


def _power_by_exponent(call: Call, upstream: Tensor) -> Any:
    return upstream * call.result * log(select(call.x > 0, call.x, one(call.x.dtype)))


def _choice_rules(takes_x: Callable[[Call], Tensor]) -> dict[str, GradientRule]:
    return {
        "x": lambda call, upstream: select(takes_x(call), upstream, zero(upstream.dtype)),
        "y": lambda call, upstream: select(takes_x(call), zero(upstream.dtype), upstream),
    }


add = _binary(
    "Add",
    "Returns `x + y`. Strings are joined.",
    _NUMBER + "S",
    np.add,
    {"x": lambda call, g: g, "y": lambda call, g: g},
)
subtract = _binary(
    "Subtract",
    "Returns `x - y`.",
    _NUMBER,
    np.subtract,
    {"x": lambda call, g: g, "y": lambda call, g: -g},
)
multiply = _binary(
    "Multiply",
    "Returns `x * y`.",
    _NUMBER,
    np.multiply,
    {"x": lambda call, g: g * call.y, "y": lambda call, g: g * call.x},
)
divide = _binary(
    "Divide",
    "Returns `x / y`. Integers give float64, or float32 if they have 16 bits or fewer.",
    _NUMBER,
    _divide,
    {"x": lambda call, g: g / call.y, "y": lambda call, g: -g * call.result / call.y},
    _quotient_dtype,
)
floordiv = _binary(
    "Floordiv",
    "Returns `x // y`.",
    _REAL,
    _guarded(np.floor_divide, _has_zero, "holds 0: integer division by zero"),
)
floormod = _binary(
    "Floormod",
    "Returns `x % y`, which has the sign of `y`.",
    _REAL,
    _guarded(np.remainder, _has_zero, "holds 0: integer division by zero"),
    {"x": lambda call, g: g, "y": lambda call, g: -g * (call.x // call.y)},
)
power = _binary(
    "Pow",
    "Returns `x ** y`.",
    _NUMBER,
    _guarded(np.power, lambda y: (y < 0).any(), "is negative, which integer powers cannot be"),
    {"x": _power_by_base, "y": _power_by_exponent},
)
maximum = _binary(
    "Maximum",
    "Returns the larger of `x` and `y`. In a tie, `x` gets the gradient.",
    _REAL,
    np.maximum,
    _choice_rules(lambda call: call.x >= call.y),
)
minimum = _binary(
    "Minimum",
    "Returns the smaller of `x` and `y`. In a tie, `x` gets the gradient.",
    _REAL,
    np.minimum,
    _choice_rules(lambda call: call.x <= call.y),
)

equal = _predicate("Equal", "x == y", "*", np.equal)
not_equal = _predicate("NotEqual", "x != y", "*", np.not_equal)
less = _predicate("Less", "x < y", _REAL, np.less)
less_equal = _predicate("LessEqual", "x <= y", _REAL, np.less_equal)
greater = _predicate("Greater", "x > y", _REAL, np.greater)
greater_equal = _predicate("GreaterEqual", "x >= y", _REAL, np.greater_equal)
logical_and = _predicate("LogicalAnd", "x & y", "b", np.logical_and)
logical_or = _predicate("LogicalOr", "x | y", "b", np.logical_or)
logical_xor = _predicate("LogicalXor", "x ^ y", "b", np.logical_xor)
logical_not = _unary("LogicalNot", "Returns `~x`.", "b", np.logical_not)
# The operators, unlike the functions, also take integers.
bitwise_and = _binary("BitwiseAnd", "Returns `x & y`.", "biu", np.bitwise_and)
bitwise_or = _binary("BitwiseOr", "Returns `x | y`.", "biu", np.bitwise_or)
bitwise_xor = _binary("BitwiseXor", "Returns `x ^ y`.", "biu", np.bitwise_xor)
invert = _unary("Invert", "Returns `~x`.", "biu", np.invert)

negative = _unary("Negative", "Returns `-x`.", "ifc", np.negative, lambda call, g: -g)
sign = _unary("Sign", "Returns -1, 0 or 1.", _REAL, np.sign, lambda call, g: zeros_like(g))
absolute = _unary("Abs", "Returns `abs(x)`.", _REAL, np.absolute, lambda call, g: g * sign(call.x))
square = _unary("Square", "Returns `x * x`.", _NUMBER, np.square, lambda call, g: g * (call.x * 2))
sqrt = _unary(
    "Sqrt", "Returns the square root.", _INEXACT, np.sqrt, lambda call, g: g * 0.5 / call.result
)
exp = _unary("Exp", "Returns `e ** x`.", _INEXACT, np.exp, lambda call, g: g * call.result)
log = _unary("Log", "Returns the natural logarithm.", _INEXACT, np.log, lambda call, g: g / call.x)
tanh = _unary(
    "Tanh",
    "Returns the hyperbolic tangent.",
    _INEXACT,
    np.tanh,
    lambda call, g: g * (1 - square(call.result)),
)

Floats = Annotated[Any, InputIn("f")]


@numpy_op(shape=like_first, gradients={"x": lambda call, g: g * call.result * (1 - call.result)})
def _Sigmoid(x: Floats) -> Any:
    """Returns `1 / (1 + exp(-x))`."""
    return np.reciprocal(np.exp(-(x.astype(np.float32) if x.itemsize < 4 else x)) + 1)


@numpy_op(shape=like_first, gradients={"features": lambda call, g: g * _Sigmoid(call.features)})
def _Softplus(features: Floats) -> Any:
    """Returns `log(1 + exp(features))`, without overflow."""
    return np.log1p(np.exp(-np.abs(features))) + np.maximum(features, 0)


def _select_spec(call: Call) -> TensorSpec:
    return TensorSpec(broadcast(*map(dims, call.arguments[:3])), call.x.dtype)


@numpy_op(
    shape=_select_spec,
    gradients={
        argument: _summed_back(argument, rule)
        for argument, rule in _choice_rules(lambda call: call.condition).items()
    },
    like=1,
)
def _Select(
    condition: Annotated[Any, InputIn("b")],
    x: Annotated[Any, InputIn("*", partner=2)],
    y: Annotated[Any, InputIn("*", partner=1)],
) -> Any:
    return np.where(condition, x, y)


select = _Select


@numpy_op(
    shape=lambda call: TensorSpec([None, call.condition.ndim], int64),
    gradients=NO_GRADIENT,
    like=None,
)
def _Where(condition: Elements) -> Any:
    return np.argwhere(condition)


def _comparison(compare: OpFunction, if_unlike: bool) -> Callable[[Operand, Any], Any]:
    """As an operator, a comparison also takes what has no dtype, or does not broadcast."""

    def method(tensor: Operand, other: Any) -> Any:
        if tensor.dtype is resource:
            return (tensor is not other) == if_unlike
        try:
            return compare(tensor, other)
        except ValueError:
            return NotImplemented
        except InvalidArgumentError:
            if to_tensor(other, tensor.dtype).dtype is not tensor.dtype:
                raise
            return constant(if_unlike)

    return method


methods.update(
    {
        each.__name__: each
        for each in (
            *(add, subtract, multiply, divide, floordiv, floormod, power, negative, absolute),
            *(less, less_equal, greater, greater_equal),
        )
    },
    logical_and=bitwise_and,
    logical_or=bitwise_or,
    logical_xor=bitwise_xor,
    logical_not=invert,
    equal=_comparison(equal, if_unlike=False),
    not_equal=_comparison(not_equal, if_unlike=True),
)
