"""The ops that add up or compare along axes."""

import typing

import numpy as np

from tfops._base.dtype import float32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool
from tfops._dispatch.declaration import NO_GRADIENT, GradientRule, Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Bools, Elements, Integers, Numbers, Reals, numpy_op
from tfops._ops.arrays.recipes import reshape_like, shape_of
from tfops._ops.shape_rules import (
    checked_axis,
    dims,
    known_integers,
    only_rank,
    reduced_dims,
    shaped_like,
)


def _reduced_spec(call: Call) -> TensorSpec:
    shape, given, dtype = dims(call.input), known_integers(call.axis), call.input.dtype
    if shape is None:
        return TensorSpec(None, dtype)
    if given is None or None in given:
        if call.keep_dims:
            return TensorSpec(only_rank(shape), dtype)
        return TensorSpec(None if given is None else [None] * (len(shape) - len(given)), dtype)
    axes = {checked_axis(axis, len(shape)) for axis in given}
    if len(axes) < len(given):
        raise invalid_argument(f"`axis` names an axis twice: {list(given)}")
    return TensorSpec(reduced_dims(shape, axes, call.keep_dims), dtype)


def _reduction(
    ufunc: np.ufunc, rule: GradientRule | None, snake_case: str | None = None
) -> Decorator:
    gradients = NO_GRADIENT if rule is None else {"input": rule}
    kernel = Native(ufunc=ufunc)
    return op(kernel=kernel, shape=_reduced_spec, gradients=gradients, snake_case=snake_case)


@op(
    kernel=Native(),
    shape=shaped_like,
    gradients={"reduced": lambda call, g: reshape_like(ops.Sum(g, call.axis), call.reduced)},
)
def _Spread(reduced: Numbers, like: Elements, axis: Integers) -> Tensor:
    """Repeats the result of a reduction of `like` along the axes that were reduced."""


@op(
    kernel=Native(ufunc=np.add),
    shape=shaped_like,
    gradients={"input": lambda call, g: ops.BroadcastTo(g, shape_of(call.input))},
)
def _SumLike(input: Numbers, like: Elements) -> Tensor:
    """Undoes the broadcasting of `like`."""


def _spread(call: Call, reduced: Tensor) -> typing.Any:
    return _Spread(reduced, call.input, call.axis)


@_reduction(np.add, _spread, "_sum")
def Sum(input: Numbers, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Adds up along the axes. With `keep_dims` they stay, with length 1."""


def _share_evenly(call: Call, upstream: Tensor) -> typing.Any:
    dtype = upstream.dtype
    wide = float32 if dtype.size == 2 else dtype  # A count may be too large for 16 bits.
    terms, means = call.input.shape.num_elements(), call.result.shape.num_elements()
    count: typing.Any
    if terms is None or means is None:
        count = ops.Size(call.input, int64) // ops.Maximum(ops.Size(call.result, int64), 1)
        count = ops.Cast(count, wide)
    else:
        count = float(terms // max(means, 1))
    if wide is dtype:
        return _spread(call, upstream / count)
    return _spread(call, ops.Cast(ops.Cast(upstream, wide) / count, dtype))


@_reduction(np.add, _share_evenly)
def Mean(input: Numbers, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Averages along the axes. Integers round towards zero."""


def _rows_of_terms_specs(call: Call) -> list[TensorSpec]:
    count = call.shape.shape.num_elements()
    return [TensorSpec([count], int64), TensorSpec([2], int64)]


@numpy_op(outputs=("perm", "matrix"), shape=_rows_of_terms_specs, gradients=NO_GRADIENT)
def _RowsOfTerms(shape: Integers, axis: Integers) -> typing.Any:
    """How to transpose and reshape the input of a reduction, so that each result has one row."""
    is_reduced = np.zeros(len(shape), bool)
    is_reduced[axis] = True
    matrix = np.array([shape[~is_reduced].prod(), shape[is_reduced].prod()])
    return np.argsort(is_reduced, kind="stable"), matrix


def _times_the_others(call: Call, upstream: Tensor) -> typing.Any:
    """Without a division, so that it is right at a zero too."""
    order, matrix = _RowsOfTerms(shape_of(call.input), call.axis)
    moved = ops.Transpose(call.input, order)
    rows = ops.Reshape(moved, matrix)
    others = ops.Cumprod(rows, 1, True) * ops.Cumprod(rows, 1, True, True)
    others = ops.Transpose(reshape_like(others, moved), ops._InverseOrder(order))
    return reshape_like(others, call.input) * _spread(call, upstream)


@_reduction(np.multiply, _times_the_others)
def Prod(input: Numbers, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Multiplies along the axes."""


def _share_among_extremes(call: Call, upstream: Tensor) -> typing.Any:
    winners = ops.Cast(ops.Equal(call.input, _spread(call, call.result)), upstream.dtype)
    return winners * _spread(call, upstream / Sum(winners, call.axis, call.keep_dims))


@_reduction(np.maximum, _share_among_extremes, "_max")
def Max(input: Reals, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Returns the largest element along the axes. Equal ones share the gradient."""


@_reduction(np.minimum, _share_among_extremes, "_min")
def Min(input: Reals, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Returns the smallest element along the axes. Equal ones share the gradient."""


@_reduction(np.logical_or, None, "_any")
def Any(input: Bools, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Returns whether any element is true along the axes."""


@_reduction(np.logical_and, None, "_all")
def All(input: Bools, axis: Integers, keep_dims: Bool = False) -> Tensor:
    """Returns whether every element is true along the axes."""
