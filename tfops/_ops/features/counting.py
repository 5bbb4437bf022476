"""The ops that count the values of dense, ragged and sparse tensors."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Bool, Indices, Input
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Integers, Numbers, numpy_op
from tfops._ops.arrays.recipes import zeros_like
from tfops._ops.features.splits import row_count
from tfops._ops.shape_rules import Dims, check_shape, dims, known_integers, valid_length

Length = Annotated[int, AtLeast(-1)]


def _places_in(ordered: Any, items: Any) -> Any:
    """The position of each item, or -1."""
    places = np.minimum(np.searchsorted(ordered, items), len(ordered) - 1)
    return np.where(ordered[places] == items, places, -1)


@numpy_op(
    shape=lambda call: TensorSpec(call.weights.shape, int64), gradients=NO_GRADIENT, like=None
)
def _LocateBins(
    bins: Integers, values: Integers, weights: Numbers, rows: Integers, rows_are_splits: Bool
) -> Any:
    """For each weight, the entry of `bins` to which it was added, or -1.

    `rows` holds the splits or the sparse indices. For dense values, it is a scalar.
    """
    if not weights.size or not len(bins):
        return np.full(weights.shape, -1, np.int64)
    check_shape("values", values, weights.shape)
    if bins.shape[1] == 1:
        return _places_in(bins[:, 0], values)
    if rows_are_splits:
        rows = np.repeat(np.arange(len(rows) - 1), np.diff(rows))
    else:
        rows = rows[:, 0] if rows.ndim else np.arange(len(values))[:, None]
    # Ranks stand in for rows and values, whose product might overflow.
    seen_rows, row_ranks = np.unique(bins[:, 0], return_inverse=True)
    seen_values, value_ranks = np.unique(bins[:, 1], return_inverse=True)
    row = np.broadcast_to(_places_in(seen_rows, rows), values.shape)
    value = _places_in(seen_values, values)
    wanted = np.where((row < 0) | (value < 0), -1, row * len(seen_values) + value)
    return _places_in(row_ranks * len(seen_values) + value_ranks, wanted)


def _weights_gradient(call: Call, upstreams: list[Any]) -> Any:
    """A weight is added to at most one bin, so it receives that bin's gradient."""
    if call.binary_output:
        return zeros_like(call.weights)
    is_ragged = hasattr(call, "splits")
    rows = call.splits if is_ragged else getattr(call, "indices", 0)
    bins = _LocateBins(call.outputs[0], call.values, call.weights, rows, is_ragged)
    return ops._GatherOrZero(upstreams[1], bins)


def _count_op(input_dims: Callable[[Call], Dims]) -> Decorator:
    def dense_dims(call: Call) -> Dims:
        given, width = input_dims(call), valid_length(call.maxlength)
        if given is None:
            return None
        return (given[0], width) if len(given) > 1 else (width,)

    def specs(call: Call) -> list[TensorSpec]:
        rank, counts = TensorShape(dense_dims(call)).rank, TensorSpec([None], call.weights.dtype)
        return [TensorSpec([None, rank], int64), counts, TensorSpec([rank], int64)]

    return op(
        kernel=Native(),
        outputs=("output_indices", "output_values", "output_dense_shape"),
        shape=specs,
        fold=lambda call: (None, None, dense_dims(call)),
        gradients={"weights": _weights_gradient},
    )


@_count_op(lambda call: dims(call.values))
def DenseCountSparseOutput(
    values: Input,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """Counts each value in a vector, or in each row of a matrix, as a sparse tensor.

    `weights` has the shape of `values` and is summed, or is empty and only sets the dtype of the
    counts. `binary_output` gives 1 for each value seen. A `maxlength` of 0 or more is the width,
    whatever `minlength` is, and drops the values that it does not reach.
    """


@_count_op(lambda call: (row_count(call.splits), None))
def RaggedCountSparseOutput(
    splits: Indices,
    values: Input,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """As DenseCountSparseOutput, where row i is `values[splits[i]:splits[i + 1]]`."""


@_count_op(lambda call: known_integers(call.dense_shape))
def SparseCountSparseOutput(
    indices: Indices,
    values: Input,
    dense_shape: Indices,
    weights: Input,
    binary_output: Bool,
    minlength: Length = -1,
    maxlength: Length = -1,
) -> tuple[Tensor, Tensor, Tensor]:
    """As DenseCountSparseOutput, for the entries of a sparse tensor. Its first axis is the row."""
