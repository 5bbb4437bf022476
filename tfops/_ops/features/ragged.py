"""Private ops on the row splits of ragged tensors. Nested splits run from the outermost in."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Indices
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import (
    Alike,
    Elements,
    check_shape,
    like_first,
    numpy_op,
    shaped_like,
    zero,
)
from tfops._ops.arrays.recipes import sum_like
from tfops._ops.features.splits import check_splits, row_count


@numpy_op(shape=like_first, gradients=NO_GRADIENT)
def _CheckedSplits(row_splits: Indices, count: Indices) -> Any:
    check_splits(row_splits, np.asarray(count).item())
    return row_splits


def _splits_spec(call: Call) -> TensorSpec:
    count = call.lengths.shape.num_elements()
    return TensorSpec([None if count is None else count + 1], int64)


@numpy_op(shape=_splits_spec, gradients=NO_GRADIENT)
def _SplitsOfLengths(lengths: Indices) -> Any:
    return np.concatenate([[0], np.cumsum(lengths)])


@numpy_op(shape=lambda call: TensorSpec([None], int64), gradients=NO_GRADIENT)
def _RowOfEachValue(row_splits: Indices) -> Any:
    return np.repeat(np.arange(len(row_splits) - 1), np.diff(row_splits))


def _coordinates(nested_splits: Sequence[Any], count: int) -> tuple[list[Any], tuple[int, ...]]:
    """Where each of `count` flat values lies on each outer axis, and the length of those axes."""
    for splits in reversed(nested_splits):
        check_splits(splits, count)
        count = len(splits) - 1
    axes, lengths = [np.arange(count)], [count]
    for splits in nested_splits:
        sizes = np.diff(splits)
        axes = [np.repeat(axis, sizes) for axis in axes]
        axes.append(np.arange(splits[-1]) - np.repeat(splits[:-1], sizes))
        lengths.append(int(sizes.max(initial=0)))
    return axes, tuple(lengths)


def _indices_spec(call: Call) -> TensorSpec:
    rank = None if call.values.ndim is None else call.values.ndim + len(call.splits)
    return TensorSpec([call.values.shape.num_elements(), rank], int64)


@numpy_op(shape=_indices_spec, gradients=NO_GRADIENT, like=1)
def _RaggedIndices(values: Elements, splits: Alike) -> Any:
    """The index of each element of the flat values, as a sparse tensor has them."""
    axes, _ = _coordinates(splits, len(values))
    rows, *inner = np.indices(values.shape).reshape(values.ndim, -1)
    return np.stack([*(axis[rows] for axis in axes), *inner], axis=1)


def _padded_spec(call: Call) -> TensorSpec:
    outer = [row_count(call.splits[0]), *[None] * len(call.splits)]
    return TensorSpec(outer + call.values.shape[1:], call.values.dtype)


def _unpad_back(call: Call, upstream: Tensor) -> Any:
    return _UnpadRows(upstream, call.values, call.splits)


def _sum_padding(call: Call, upstream: Tensor) -> Any:
    within_rows = _PadRows(_unpad_back(call, upstream), zero(upstream.dtype), call.splits)
    return sum_like(upstream - within_rows, call.default_value)


@numpy_op(shape=_padded_spec, gradients={"values": _unpad_back, "default_value": _sum_padding})
def _PadRows(values: Elements, default_value: Elements, splits: Alike) -> Any:
    """Fills each row up to the longest."""
    if default_value.ndim >= values.ndim or default_value.dtype != values.dtype:
        raise invalid_argument(
            f"`default_value` must be like one value, of {values.dtype}{list(values.shape[1:])}, "
            f"but is {default_value.dtype}{list(default_value.shape)}"
        )
    axes, lengths = _coordinates(splits, len(values))
    padded = np.full(lengths + values.shape[1:], default_value, values.dtype)
    padded[tuple(axes)] = values
    return padded


@numpy_op(
    shape=shaped_like,
    gradients={"padded": lambda call, g: _PadRows(g, zero(g.dtype), call.splits)},
)
def _UnpadRows(padded: Elements, like: Elements, splits: Alike) -> Any:
    """Undoes the padding of `like`."""
    axes, lengths = _coordinates(splits, len(like))
    check_shape("padded", padded, lengths + like.shape[1:])
    return padded[tuple(axes)]
