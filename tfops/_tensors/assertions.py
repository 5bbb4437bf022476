"""The functions that check values, and fail with InvalidArgumentError.

In a traced function a check runs with every call, whether or not anything uses its result.
"""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from tfops._base.dtype import int32
from tfops._base.errors import invalid_argument
from tfops._base.loading import load_module
from tfops._base.shape import ShapeLike
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._tensors.arithmetic import operands
from tfops._tensors.reductions import reduce_all
from tfops._values.conversion import TensorLike, read_argument


def Assert(
    condition: TensorLike,
    data: TensorLike,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Fails unless the one `condition` holds, showing `summarize` elements of each of `data`."""
    shown = data if isinstance(data, list | tuple) else [data]
    ops.Assert(ops.Reshape(condition, []), shown, 3 if summarize is None else summarize, name)


def _start_of(owner: str, message: str | None) -> str:
    return f"{owner}: {message}: " if message else f"{owner}: "


def _failures(holds: Tensor, shown: dict[str, Tensor], summarize: int | None) -> str:
    places = np.argwhere(~array_view(holds))
    arrays = {
        name: np.broadcast_to(each.numpy(), tuple(holds.shape)) for name, each in shown.items()
    }
    limit = 3 if summarize is None else summarize
    found = []
    for place in places if limit < 0 else places[:limit]:
        values = " and ".join(f"`{name}` is {each[tuple(place)]}" for name, each in arrays.items())
        found.append(f"at {place.tolist()}, {values}" if holds.ndim else values)
    return "; ".join([f"{len(places)} of {holds.shape.num_elements()} elements fail", *found])


def _require(
    owner: str,
    claim: str,
    holds: Tensor,
    shown: dict[str, Tensor],
    message: str | None,
    summarize: int | None,
    name: str | None,
) -> None:
    """Fails at once if the elements are known, and otherwise when the graph runs."""
    text = f"{_start_of(owner, message)}expected {claim}"
    if type(holds) is not Tensor:
        data = [part for label, each in shown.items() for part in (f"`{label}` is", each)]
        Assert(reduce_all(holds), [text, *data], summarize, name)
    elif not array_view(holds).all():
        raise invalid_argument(f"{text}, but {_failures(holds, shown, summarize)}")


_COMPARISONS = {
    "==": "Equal",
    "!=": "NotEqual",
    "<": "Less",
    "<=": "LessEqual",
    ">": "Greater",
    ">=": "GreaterEqual",
}


def _compare(
    owner: str,
    x: TensorLike,
    symbol: str,
    y: TensorLike,
    message: str | None,
    summarize: int | None,
    name: str | None,
) -> None:
    x, y = operands(owner, x=x, y=y)
    holds = getattr(ops, _COMPARISONS[symbol])(x, y)
    _require(owner, f"`x` {symbol} `y`", holds, {"x": x, "y": y}, message, summarize, name)


def _compare_with_zero(
    owner: str,
    x: TensorLike,
    symbol: str,
    message: str | None,
    summarize: int | None,
    name: str | None,
) -> None:
    x = read_argument(owner, "x", x)
    holds = getattr(ops, _COMPARISONS[symbol])(x, 0)
    _require(owner, f"`x` {symbol} 0", holds, {"x": x}, message, summarize, name)


def assert_equal(
    x: TensorLike,
    y: TensorLike,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """Fails unless `x == y` everywhere, with `message` and `summarize` of the elements.

    `summarize` is 3 by default, and -1 shows all. `x` and `y` broadcast.
    """
    _compare("assert_equal", x, "==", y, message, summarize, name)


def assert_none_equal(
    x: TensorLike,
    y: TensorLike,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `x != y`."""
    _compare("assert_none_equal", x, "!=", y, message, summarize, name)


def assert_less(
    x: TensorLike,
    y: TensorLike,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `x < y`."""
    _compare("assert_less", x, "<", y, message, summarize, name)


def assert_less_equal(
    x: TensorLike,
    y: TensorLike,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `x <= y`."""
    _compare("assert_less_equal", x, "<=", y, message, summarize, name)


def assert_greater(
    x: TensorLike,
    y: TensorLike,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `x > y`."""
    _compare("assert_greater", x, ">", y, message, summarize, name)


def assert_greater_equal(
    x: TensorLike,
    y: TensorLike,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `x >= y`."""
    _compare("assert_greater_equal", x, ">=", y, message, summarize, name)


def assert_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """As `assert_equal`, for `x > 0`."""
    _compare_with_zero("assert_positive", x, ">", message, summarize, name)


def assert_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """As `assert_equal`, for `x < 0`."""
    _compare_with_zero("assert_negative", x, "<", message, summarize, name)


def assert_non_negative(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """As `assert_equal`, for `x >= 0`."""
    _compare_with_zero("assert_non_negative", x, ">=", message, summarize, name)


def assert_non_positive(
    x: TensorLike, message: str | None = None, summarize: int | None = None, name: str | None = None
) -> None:
    """As `assert_equal`, for `x <= 0`."""
    _compare_with_zero("assert_non_positive", x, "<=", message, summarize, name)


def assert_near(
    x: TensorLike,
    y: TensorLike,
    rtol: TensorLike | None = None,
    atol: TensorLike | None = None,
    message: str | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> None:
    """As `assert_equal`, for `abs(x - y) <= atol + rtol * abs(y)`.

    Both tolerances are by default 10 times the gap between 1 and the next float.
    """
    x, y = operands("assert_near", x=x, y=y)
    if not x.dtype.is_floating:
        raise ValueError(f"assert_near: `x` must be floats, but is {x.dtype.name}")
    default = 10 * float(load_module("ml_dtypes").finfo(x.dtype._array_dtype).eps)
    allowed = ops.Abs(y) * (default if rtol is None else rtol) + (default if atol is None else atol)
    holds = ops.Abs(x - y) <= allowed
    _require("assert_near", "`x` near `y`", holds, {"x": x, "y": y}, message, summarize, name)


def assert_rank(
    x: TensorLike, rank: TensorLike, message: str | None = None, name: str | None = None
) -> None:
    """Fails unless `x` has that many axes: with a ValueError, if its shape shows it."""
    actual, wanted = ops.Rank(x), ops.Cast(rank, int32)
    holds = ops.Equal(actual, wanted)
    if type(holds) is Tensor and not holds:
        raise ValueError(f"{_start_of('assert_rank', message)}`x` has rank {actual}, not {wanted}")
    shown = {"rank(x)": actual, "rank": wanted}
    _require("assert_rank", "that `x` has `rank` axes", holds, shown, message, None, name)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> Tensor:
    """Returns a tensor of floats, or fails with `message` if one is infinite or NaN."""
    return ops.CheckNumerics(tensor, message, name)


def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> Tensor:
    """As `check_numerics`."""
    return ops.CheckNumerics(x, message, name)


def ensure_shape(x: TensorLike, shape: ShapeLike, name: str | None = None) -> Tensor:
    """Returns `x`, or fails unless it fits `shape`, where None is any length. A trace learns it."""
    return ops.EnsureShape(x, shape, name)


def no_op(name: str | None = None) -> None:
    """Does nothing, as a branch of `cond` may."""
    ops.NoOp(name)


def control_dependencies(control_inputs: Iterable[Any] | None) -> contextlib.nullcontext[None]:
    """A scope whose ops run after `control_inputs`.

    It has nothing to do: checks and assignments always run, in the order of the program.
    """
    return contextlib.nullcontext()
