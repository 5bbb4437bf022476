"""Ragged tensors from dense tensors, sparse tensors and columns of lists."""

import math
from typing import Any

from tfops._base.dtype import DType, int64
from tfops._base.errors import InvalidArgumentError
from tfops._native import arrow
from tfops._native.tensor import Tensor, owned
from tfops._ops import ops
from tfops._ops.arrays.recipes import all_axes, shape_of
from tfops._tensors.casting import as_int64
from tfops._tensors.ragged_indexing import take_runs
from tfops._tensors.ragged_tensor import (
    RaggedTensor,
    Rows,
    as_ragged,
    count_rows,
    in_name_of,
    numbers_to,
    partitioned,
)
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.columns import read_arrow_column
from tfops._values.conversion import TensorLike, own_argument, to_dtype
from tfops._values.foreign_elements import as_tensor

_OWNER = "RaggedTensor.from_tensor"


def _cut(rows: Tensor, given: TensorLike) -> RaggedTensor:
    lengths = as_int64(_OWNER, "lengths", given)
    if not lengths.shape.is_compatible_with([rows.shape[0]]):
        raise ValueError(
            f"{_OWNER}: `lengths` has the shape {lengths.shape} for {rows.shape[0]} rows"
        )
    whole: Any = as_ragged(rows)
    within = ops.Minimum(ops.Maximum(lengths, 0), whole._width)
    return in_name_of(_OWNER, take_runs, whole.values, whole.row_starts(), within)  # type: ignore[no-any-return]


def _lengths_before(rows: Tensor, given: TensorLike) -> Tensor:
    """Where in each row the padding starts that runs to its end."""
    padding = own_argument(_OWNER, "padding", given, rows.dtype)
    if not padding.shape.is_compatible_with(rows.shape[2:]):
        raise ValueError(
            f"{_OWNER}: `padding` must have the shape {rows.shape[2:]}, but has {padding.shape}"
        )
    is_value = ops.Any(ops.NotEqual(rows, padding), all_axes(rows)[2:])
    return ops.Max(ops.Cast(is_value, int64) * (numbers_to(shape_of(rows)[1]) + 1), 1)


def _partition_axes(tensor: Tensor, cuts: list[Any], padding: Any) -> RaggedTensor:
    """`cuts` has the lengths for each axis that becomes ragged, or None."""
    lengths, *inner = cuts
    if padding is not None and not inner:
        lengths = _lengths_before(tensor, padding)
    outer: Any = as_ragged(tensor) if lengths is None else _cut(tensor, lengths)
    return outer._around(_partition_axes(outer.values, inner, padding)) if inner else outer  # type: ignore[no-any-return]


def from_tensor(given: TensorLike, lengths: Any, padding: Any, ragged_rank: int) -> RaggedTensor:
    if lengths is not None and padding is not None:
        raise ValueError(f"{_OWNER}: `lengths` and `padding` exclude each other")
    if not isinstance(ragged_rank, int):
        raise TypeError(f"{_OWNER}: `ragged_rank` must be an int, but is {ragged_rank!r}")
    tensor = own_argument(_OWNER, "tensor", given)
    first = lengths[0] if isinstance(lengths, list | tuple) and lengths else None
    is_nested = isinstance(first, list | tuple) or getattr(first, "ndim", 0) != 0
    if is_nested and ragged_rank not in (1, len(lengths)):
        raise ValueError(f"{_OWNER}: `ragged_rank` is {ragged_rank} for {len(lengths)} `lengths`")
    depth = len(lengths) if is_nested else ragged_rank
    if not 0 < depth < (math.inf if tensor.ndim is None else tensor.ndim):
        raise ValueError(f"{_OWNER}: the shape {tensor.shape} cannot have {depth} ragged axes")
    cuts = list(lengths) if is_nested else [*[None] * (depth - 1), lengths]
    return _partition_axes(tensor, cuts, padding)


def from_sparse(sparse: SparseTensor) -> RaggedTensor:
    owner = "RaggedTensor.from_sparse"
    if not isinstance(sparse, SparseTensor):
        raise TypeError(f"{owner}: `st_input` must be a SparseTensor, not {type(sparse).__name__}")
    if 2 not in (sparse.dense_shape.shape[0], sparse.indices.shape[1]):
        raise ValueError(f"{owner}: `st_input` must have rank 2, but has the shape {sparse.shape}")
    rows, columns = sparse.indices[:, 0], sparse.indices[:, 1]
    splits = ops._SplitsOfRowIds(rows, [sparse.dense_shape[0]])
    is_in_place = ops.Equal(columns, numbers_to(count_rows(rows)) - ops.Gather(splits, rows))
    message = f"{owner}: each row of `st_input` must be filled from the left, but `indices` is"
    ops.Assert(ops.All(is_in_place, 0), [message, sparse.indices], 8)
    return partitioned(sparse.values, splits)


def _has_ragged_axis(column: arrow.Column) -> bool:
    return column.is_list and (column.list_size is None or _has_ragged_axis(column.items()))


def _read_column(column: arrow.Column, dtype: DType | None) -> Rows:
    if not _has_ragged_axis(column):
        flat = as_tensor(read_arrow_column(column, dtype))
        return owned(flat if dtype in (None, flat.dtype) else to_dtype(flat.numpy(), dtype))
    items, size = column.items(), column.list_size
    try:
        values = _read_column(items, dtype)
    except InvalidArgumentError as error:
        raise ValueError(f"among the items of the lists, {error.message}") from None
    if size is None:
        return partitioned(values, ops._SplitsOfLengths(column.list_lengths()))
    return RaggedTensor.from_uniform_row_length(values, size, len(column))


def from_column(column: arrow.Column, dtype: DType | None = None) -> Rows:
    """Lists of any length give ragged axes, and lists of a fixed size uniform ones."""
    try:
        rows = _read_column(column, dtype)
    except InvalidArgumentError as error:
        raise ValueError(error.message) from None
    return as_ragged(rows) if column.is_list else rows
