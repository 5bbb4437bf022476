"""The functions that add up or compare along axes.

`axis` is one axis, several, or None for all. With `keepdims` they stay, with length 1.
"""

from collections.abc import Callable
from typing import TypeAlias

from tfops._base.dtype import DTypeLike, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._ops.arrays.recipes import all_axes
from tfops._tensors.composite import read_rows
from tfops._values.conversion import TensorLike

Axes: TypeAlias = TensorLike | None


def _reduce(
    op: Callable[..., Tensor],
    owner: str,
    value: TensorLike,
    axis: Axes,
    keepdims: bool,
    name: str | None,
) -> Tensor:
    tensor = value if isinstance(value, Tensor) else read_rows(owner, "input_tensor", value)
    if not isinstance(tensor, Tensor):
        return op(tensor, axis, bool(keepdims), name)  # A ragged tensor's rule takes None too.
    if axis is None and tensor.ndim is None and not keepdims:
        tensor = ops.Reshape(tensor, [-1])  # So that a trace knows that the result is a scalar.
    return op(tensor, all_axes(tensor) if axis is None else axis, bool(keepdims), name)


def reduce_sum(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Adds up along the axes."""
    return _reduce(ops.Sum, "reduce_sum", input_tensor, axis, keepdims, name)


def reduce_prod(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Multiplies along the axes."""
    return _reduce(ops.Prod, "reduce_prod", input_tensor, axis, keepdims, name)


def reduce_mean(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Averages along the axes. Integers round towards zero."""
    return _reduce(ops.Mean, "reduce_mean", input_tensor, axis, keepdims, name)


def reduce_max(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the largest element along the axes. Equal ones share the gradient."""
    return _reduce(ops.Max, "reduce_max", input_tensor, axis, keepdims, name)


def reduce_min(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the smallest element along the axes. Equal ones share the gradient."""
    return _reduce(ops.Min, "reduce_min", input_tensor, axis, keepdims, name)


def reduce_any(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns whether any element is true along the axes."""
    return _reduce(ops.Any, "reduce_any", input_tensor, axis, keepdims, name)


def reduce_all(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns whether every element is true along the axes."""
    return _reduce(ops.All, "reduce_all", input_tensor, axis, keepdims, name)


def reduce_logsumexp(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns `log(reduce_sum(exp(x)))` along the axes, without overflow or underflow."""
    x = read_rows("reduce_logsumexp", "input_tensor", input_tensor)
    largest = ops.StopGradient(reduce_max(x, axis, keepdims=True))
    shift = ops.SelectV2(ops.IsFinite(largest), largest, zero(x.dtype))
    logs = ops.Log(reduce_sum(ops.Exp(x - shift), axis, keepdims))
    return ops.AddV2(logs, shift if keepdims else reduce_sum(shift, axis), name)


def count_nonzero(
    input: TensorLike,
    axis: Axes = None,
    keepdims: bool | None = None,
    dtype: DTypeLike = int64,
    name: str | None = None,
) -> Tensor:
    """Counts the elements along the axes that are not 0, False or the empty string."""
    x = read_rows("count_nonzero", "input", input)
    counts = reduce_sum(ops.Cast(ops.NotEqual(x, zero(x.dtype)), int64), axis, bool(keepdims))
    return ops.Cast(counts, dtype, name=name)


def argmax(
    input: TensorLike, axis: Axes = None, output_type: DTypeLike = int64, name: str | None = None
) -> Tensor:
    """Returns where the first largest element lies along one axis, which by default is axis 0."""
    return ops.ArgMax(input, 0 if axis is None else axis, output_type, name)


def argmin(
    input: TensorLike, axis: Axes = None, output_type: DTypeLike = int64, name: str | None = None
) -> Tensor:
    """Returns where the first smallest element lies along one axis, which by default is axis 0."""
    return ops.ArgMin(input, 0 if axis is None else axis, output_type, name)


def cumsum(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the running sums along one axis.

    With `exclusive`, each leaves its own element out. With `reverse`, they run from the end.
    """
    return ops.Cumsum(x, axis, exclusive, reverse, name)


def cumprod(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """As `cumsum`, for products."""
    return ops.Cumprod(x, axis, exclusive, reverse, name)
