"""The functions that work element by element, with TensorFlow's names and dtype rules."""

from tfops._base.dtype import DType, float32, float64, string
from tfops._base.errors import invalid_argument
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._values.conversion import TensorLike, naming, rereadable, to_dtype, to_tensor


def with_dtype(owner: str, x: TensorLike, y: TensorLike) -> tuple[TensorLike, TensorLike, DType]:
    """The operands, and the dtype that an op would give both."""
    if isinstance(x, Operand):
        return x, y, x.dtype
    if isinstance(y, Operand):
        return x, y, y.dtype
    with naming(owner, "y"):
        y = rereadable(y)
        hint = to_tensor(y).dtype
    with naming(owner, "x"):
        x = rereadable(x)
        return x, y, to_tensor(x, hint).dtype


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x + y`. Strings are joined."""
    x, y, dtype = with_dtype("add", x, y)
    return ops.Add(x, y, name) if dtype is string else ops.AddV2(x, y, name)


def _as_float(argument: str, value: TensorLike, dtype: DType) -> Tensor:
    if isinstance(value, Operand) and value.dtype is not dtype:
        raise invalid_argument(
            f"divide: `{argument}` is {value.dtype.name}, but the other operand is {dtype.name}; "
            "use tfops.cast"
        )
    with naming("divide", argument):
        integers = to_dtype(value, dtype)
    return ops.Cast(integers, float32 if dtype.size <= 2 else float64)


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`. Integers of up to 16 bits give float32, and wider ones float64."""
    x, y, dtype = with_dtype("divide", x, y)
    if dtype.is_integer and dtype.is_numeric:
        x, y = _as_float("x", x, dtype), _as_float("y", y, dtype)
    return ops.RealDiv(x, y, name)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x - y`."""
    return ops.Sub(x, y, name)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * y`."""
    return ops.Mul(x, y, name)


def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`, rounded down."""
    return ops.FloorDiv(x, y, name)


def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x % y`, which has the sign of `y`."""
    return ops.FloorMod(x, y, name)


def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x ** y`."""
    return ops.Pow(x, y, name)


def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the larger of `x` and `y`. In a tie, `x` gets the gradient."""
    return ops.Maximum(x, y, name)


def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the smaller of `x` and `y`. In a tie, `x` gets the gradient."""
    return ops.Minimum(x, y, name)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x == y`."""
    return ops.Equal(x, y, True, name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x != y`."""
    return ops.NotEqual(x, y, True, name)


def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x < y`."""
    return ops.Less(x, y, name)


def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x <= y`."""
    return ops.LessEqual(x, y, name)


def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x > y`."""
    return ops.Greater(x, y, name)


def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x >= y`."""
    return ops.GreaterEqual(x, y, name)


def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x & y`, for bools."""
    return ops.LogicalAnd(x, y, name)


def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x | y`, for bools."""
    return ops.LogicalOr(x, y, name)


def logical_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x ^ y`, for bools."""
    return ops._LogicalXor(x, y, name)


def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `~x`, for bools."""
    return ops.LogicalNot(x, name)


def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `-x`."""
    return ops.Neg(x, name)


def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns -1, 0 or 1."""
    return ops.Sign(x, name)


def abs(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `abs(x)`."""
    return ops.Abs(x, name)


def square(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * x`."""
    return ops.Square(x, name)


def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the square root."""
    return ops.Sqrt(x, name)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `e ** x`."""
    return ops.Exp(x, name)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the natural logarithm."""
    return ops.Log(x, name)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the hyperbolic tangent."""
    return ops.Tanh(x, name)


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / (1 + exp(-x))`."""
    return ops.Sigmoid(x, name)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow."""
    return ops.Softplus(features, name)
