"""Private ops that make, check and read the row splits of ragged tensors."""

from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Bytes, Indices, InputOf, ListOf
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import numpy_op
from tfops._ops.features.splits import check_splits, row_count, splits_spec
from tfops._ops.shape_rules import known_integer

_Array = Annotated[Any, InputOf(int64)]
_Optional = Annotated[Any, ListOf(InputOf(int64), FastRule.TENSOR_LIST)]  # One tensor, or none.


def _like_splits(call: Call) -> TensorSpec:
    return splits_spec(row_count(call.arguments[0]))


def _given_rows(call: Call) -> TensorSpec:
    return splits_spec(known_integer(call.nrows[0]) if call.nrows else None)


def _uniform_spec(call: Call) -> TensorSpec:
    length, count = known_integer(call.length), known_integer(call.count)
    return _given_rows(call) if count is None or not length else splits_spec(count // length)


@op(kernel=Native(), shape=_like_splits, gradients=NO_GRADIENT)
def _CheckedSplits(row_splits: Indices, count: Indices) -> Tensor:
    """Returns the splits, if they rise from 0 to `count`."""


# As an assertion is, it is kept in a graph whose results do not need it.
@op(kernel=Native(), shape=_like_splits, gradients=NO_GRADIENT, only_looks=True)
def _SameSplits(first: Indices, second: Indices, subject: Bytes) -> Tensor:
    """Returns the splits, if they are equal. `subject` starts the message."""


@op(
    kernel=Native(),
    shape=lambda call: splits_spec(call.lengths.shape.num_elements()),
    gradients=NO_GRADIENT,
)
def _SplitsOfLengths(lengths: Indices) -> Tensor:
    """Returns 0 and the running sums."""


@op(kernel=Native(), shape=_given_rows, gradients=NO_GRADIENT)
def _SplitsOfRowIds(value_rowids: Indices, nrows: _Optional) -> Tensor:
    """The ids ascend. Without `nrows`, the last one tells how many rows there are."""


@op(kernel=Native(), shape=_uniform_spec, gradients=NO_GRADIENT)
def _UniformSplits(length: Indices, count: Indices, nrows: _Optional) -> Tensor:
    """Cuts `count` values into rows of one length. Only rows of length 0 need `nrows`."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec([row_count(call.row_splits)], int64),
    gradients=NO_GRADIENT,
)
def _RowLengths(row_splits: Indices) -> Tensor:
    """Returns the number of values in each row."""


@op(kernel=Native(), shape=lambda call: TensorSpec([None], int64), gradients=NO_GRADIENT)
def _RowOfEachValue(row_splits: Indices) -> Tensor:
    """Returns the row that holds each value."""


@op(
    kernel=Native(),
    outputs=("firsts", "spans"),
    shape=lambda call: [TensorSpec([row_count(call.row_splits)], int64)] * 2,
    gradients=NO_GRADIENT,
)
def _SliceBounds(
    row_splits: Indices,
    start: Indices,
    stop: Indices,
    step: Indices,
    has_start: Bool,
    has_stop: Bool,
) -> tuple[Tensor, Tensor]:
    """Where among the values the slice of each row starts, and how far on, or back, it stops."""


@numpy_op(shape=lambda call: TensorSpec(call.indices.shape, int64), gradients=NO_GRADIENT)
def _PlacesInRows(row_splits: _Array, rows: _Array, indices: _Array) -> Any:
    """Turns `indices[i]`, which count within the row `rows[i]`, into places among all values."""
    check_splits(row_splits, row_splits.max(initial=0))
    if rows.ndim != 1 or rows.shape != indices.shape[:1]:
        raise invalid_argument(f"`indices` has the shape {indices.shape} for {rows.size} rows")
    is_beyond = (rows < 0) | (rows >= len(row_splits) - 1)
    if is_beyond.any():
        raise invalid_argument(f"there is no row {rows[is_beyond][0]} in {len(row_splits) - 1}")
    rows = rows.reshape(rows.shape + (1,) * (indices.ndim - 1))
    places = row_splits[rows] + indices
    is_beyond = (indices < 0) | (indices >= row_splits[rows + 1] - row_splits[rows])
    if is_beyond.any():
        row = np.broadcast_to(rows, indices.shape)[is_beyond][0]
        raise invalid_argument(
            f"`indices` holds {indices[is_beyond][0]} for row {row}, which has the length "
            f"{row_splits[row + 1] - row_splits[row]}"
        )
    return places
