"""The functions of one operand that work element by element."""

from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.composite import read_rows
from tfops._values.conversion import TensorLike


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


def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / sqrt(x)`."""
    return ops.Rsqrt(x, name)


def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / x`."""
    return ops.Reciprocal(x, name)


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / x`, or 0 where `x` is 0."""
    return ops.DivNoNan(1, read_rows("reciprocal_no_nan", "x", x), name)


def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `e ** x`."""
    return ops.Exp(x, name)


def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `exp(x) - 1`, accurately for small `x`."""
    return ops.Expm1(x, name)


def log(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the natural logarithm."""
    return ops.Log(x, name)


def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(1 + x)`, accurately for small `x`."""
    return ops.Log1p(x, name)


def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the sine of an angle in radians."""
    return ops.Sin(x, name)


def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the cosine of an angle in radians."""
    return ops.Cos(x, name)


def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the hyperbolic tangent."""
    return ops.Tanh(x, name)


def erf(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns Gauss's error function."""
    return ops.Erf(x, name)


def erfc(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 - erf(x)`, accurately for large `x`."""
    return ops.Erfc(x, name)


def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds floats down."""
    return ops.Floor(x, name)


def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds floats up."""
    return ops.Ceil(x, name)


def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds to the nearest whole number, and a half to the even one. Integers stay."""
    return ops.Round(x, name)


def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """As `round`, for floats only."""
    return ops.Rint(x, name)


def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each float is NaN."""
    return ops.IsNan(x, name)


def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each float is infinite."""
    return ops.IsInf(x, name)


def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each float is neither infinite nor NaN."""
    return ops.IsFinite(x, name)
