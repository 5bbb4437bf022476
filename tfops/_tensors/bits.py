"""The functions on the bits of integers."""

from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._values.conversion import TensorLike


def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x & y`."""
    return ops.BitwiseAnd(x, y, name)


def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x | y`."""
    return ops.BitwiseOr(x, y, name)


def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x ^ y`."""
    return ops.BitwiseXor(x, y, name)


def invert(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `~x`, which has every bit flipped."""
    return ops.Invert(x, name)


def left_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Moves the bits of `x` up by `y` places."""
    return ops.LeftShift(x, y, name)


def right_shift(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Moves the bits of `x` down by `y` places. A signed `x` keeps its sign."""
    return ops.RightShift(x, y, name)
