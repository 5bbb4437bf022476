"""The functions that add up or compare along axes.

`axis` is one axis, several, or None for all. With `keepdims` they stay, with length 1.
"""

from collections.abc import Callable
from typing import TypeAlias

from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import all_axes
from tfops._values.conversion import TensorLike, read_argument

Axes: TypeAlias = TensorLike | None


def _reduce(
    op: Callable[..., Tensor],
    owner: str,
    value: TensorLike,
    axis: Axes,
    keepdims: bool,
    name: str | None,
) -> Tensor:
    tensor = read_argument(owner, "input_tensor", value)
    if axis is None and tensor.ndim is None and not keepdims:
        tensor = ops.Reshape(tensor, [-1])  # So that a trace knows that the result is a scalar.
    return op(tensor, all_axes(tensor) if axis is None else axis, keepdims, name)


def reduce_sum(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Adds up along the axes."""
    return _reduce(ops.Sum, "reduce_sum", input_tensor, axis, keepdims, name)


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


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop."""
    return ops.UnsortedSegmentSum(data, segment_ids, num_segments, name)
