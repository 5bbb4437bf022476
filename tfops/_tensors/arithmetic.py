"""Arithmetic, comparison and logic between operands, element by element. They broadcast."""

from collections.abc import Callable, Iterable
from typing import Any

from tfops._base.dtype import DType, float32, float64, string
from tfops._base.errors import invalid_argument
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._tensors.composite import as_rows
from tfops._values.conversion import (
    TensorLike,
    naming,
    own_argument,
    read_argument,
    rereadable,
    to_dtype,
    to_tensor,
)
from tfops._values.ragged_values import Ragged, UnevenLists

_TYPED = Operand, Ragged


def with_dtype(
    owner: str, x: TensorLike, y: TensorLike, x_name: str = "x", y_name: str = "y"
) -> tuple[TensorLike, TensorLike, DType]:
    """The operands, and the dtype that an op would give both."""
    if isinstance(x, Operand):
        return x, y, x.dtype
    if isinstance(y, Operand):
        return x, y, y.dtype
    if isinstance(x, Ragged) or isinstance(y, Ragged):
        return x, y, (x if isinstance(x, Ragged) else y).dtype  # type: ignore[union-attr]
    y, hint = _with_own_dtype(owner, y_name, y, None)
    x, dtype = _with_own_dtype(owner, x_name, x, hint)
    return x, y, hint if isinstance(y, Ragged) else dtype


def _with_own_dtype(owner: str, argument: str, value: Any, hint: DType | None) -> tuple[Any, DType]:
    with naming(owner, argument):
        try:
            value = rereadable(value)
            return value, to_tensor(value, hint).dtype
        except UnevenLists as error:
            value = as_rows(value, error)
            return value, value.dtype


def operand(owner: str, argument: str, value: TensorLike, dtype: DType) -> Tensor:
    """As an op reads one: a tensor keeps its dtype, and any other value gets its partner's."""
    if isinstance(value, Tensor) or isinstance(value, Ragged):  # noqa: SIM101 - a tuple is slower.
        return value  # type: ignore[return-value]
    return own_argument(owner, argument, value, None if isinstance(value, Operand) else dtype)


def operands(owner: str, **pair: TensorLike) -> tuple[Tensor, Tensor]:
    """Two arguments, by their names, as tensors that an op would take together."""
    (first, x), (second, y) = pair.items()
    x, y, dtype = with_dtype(owner, x, y, first, second)
    return operand(owner, first, x, dtype), operand(owner, second, y, dtype)


def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x + y`. Strings are joined."""
    x, y, dtype = with_dtype("add", x, y)
    return ops.Add(x, y, name) if dtype is string else ops.AddV2(x, y, name)


def add_n(inputs: Iterable[TensorLike], name: str | None = None) -> Tensor:
    """Adds up one or more tensors of one shape and dtype."""
    terms = list(inputs) if isinstance(inputs, Iterable) else []
    if not terms:
        raise ValueError(f"add_n: `inputs` must hold one or more tensors, but is {inputs!r}")
    return ops.AddN(terms, name)


def _as_float(owner: str, argument: str, value: TensorLike, dtype: DType) -> Tensor:
    if isinstance(value, _TYPED) and value.dtype is not dtype:
        raise invalid_argument(
            f"{owner}: `{argument}` is {value.dtype.name}, but the other operand is {dtype.name}; "
            "use tfops.cast"
        )
    with naming(owner, argument):
        integers = value if isinstance(value, Ragged) else to_dtype(value, dtype)
    return ops.Cast(integers, float32 if dtype.size <= 2 else float64)


def _divisible(owner: str, x: TensorLike, y: TensorLike) -> tuple[TensorLike, TensorLike]:
    x, y, dtype = with_dtype(owner, x, y)
    if dtype.is_integer and dtype.is_numeric:
        return _as_float(owner, "x", x, dtype), _as_float(owner, "y", y, dtype)
    return x, y


def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`. Integers of up to 16 bits give float32, and wider ones float64."""
    x, y = _divisible("divide", x, y)
    return ops.RealDiv(x, y, name)


def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """As `divide`, but 0 where `y` is 0."""
    x, y = _divisible("divide_no_nan", x, y)
    return ops.DivNoNan(x, y, name)


def realdiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`, for floats and complex numbers."""
    return ops.RealDiv(x, y, name)


def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x - y`."""
    return ops.Sub(x, y, name)


def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * y`."""
    return ops.Mul(x, y, name)


def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * y`, or 0 where `y` is 0, even if `x` is infinite or NaN."""
    return ops.MulNoNan(x, y, name)


def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Any:
    """Returns `scalar * x`. IndexedSlices stay IndexedSlices."""
    if rank := read_argument("scalar_mul", "scalar", scalar).ndim:
        raise ValueError(f"scalar_mul: `scalar` must have rank 0, but has rank {rank}")
    return on_values(lambda values: ops.Mul(scalar, values, name), x)


def on_values(function: Callable[[Any], Tensor], value: TensorLike) -> Any:
    """Applies `function` to a tensor, or to the rows that IndexedSlices have."""
    if isinstance(value, IndexedSlices):
        return IndexedSlices(function(value.values), value.indices, value.dense_shape)
    return function(value)


def _unless_zero(owner: str, x: TensorLike, y: TensorLike, harmless: int) -> tuple[Tensor, Tensor]:
    """`x` and `y`, which is `harmless` where 0 would multiply a logarithm that is not finite."""
    x, y = operands(owner, x=x, y=y)
    is_fine = ops.NotEqual(x, 0) | (ops.IsFinite(y) & (y > harmless - 1))
    return x, ops.SelectV2(is_fine, y, harmless)


def xlogy(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * log(y)`, or 0 where `x` is 0."""
    x, y = _unless_zero("xlogy", x, y, harmless=1)
    return ops.Mul(x, ops.Log(y), name)


def xlog1py(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * log(1 + y)`, or 0 where `x` is 0."""
    x, y = _unless_zero("xlog1py", x, y, harmless=0)
    return ops.Mul(x, ops.Log1p(y), name)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `(x - y) ** 2`."""
    return ops.SquaredDifference(x, y, name)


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
