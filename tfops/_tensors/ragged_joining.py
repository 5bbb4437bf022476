"""Joins, repeats and reshapes ragged tensors."""

import itertools
from collections.abc import Sequence
from typing import Any

from tfops._base.errors import invalid_argument
from tfops._ops import ops
from tfops._tensors.axes import axis_from_front
from tfops._tensors.ragged_indexing import gather
from tfops._tensors.ragged_tensor import (
    RaggedTensor,
    Rows,
    as_ragged,
    count_rows,
    in_rows_of,
    numbers_to,
    partitioned,
    rank_of,
    same_rows,
)


def _with_depth(value: Rows, depth: int) -> Any:
    """With that many ragged axes, or more."""
    if depth == 0:
        return value
    ragged = as_ragged(value)
    return ragged._around(_with_depth(ragged._values, depth - 1))


def _one_after_another(parts: Sequence[Any]) -> Any:
    """Joins the rows of tensors that have one ragged rank."""
    if not isinstance(parts[0], RaggedTensor):
        return ops.ConcatV2(parts, 0) if len(parts) > 1 else parts[0]
    lengths = _one_after_another([each.row_lengths() for each in parts])
    values = _one_after_another([each._values for each in parts])
    return partitioned(values, ops._SplitsOfLengths(lengths))


def _row_by_row(parts: Sequence[RaggedTensor]) -> Any:
    """Row 0 of each part, then row 1 of each, and so on."""
    counts = [count_rows(each) for each in parts]
    if len({each for each in counts if type(each) is int}) > 1:
        raise invalid_argument(f"`values` must have one number of rows, but have {counts}")
    ends = itertools.accumulate(counts, initial=0)
    # In a graph, Pack checks the numbers.
    order = ops.Pack([numbers_to(count) + end for count, end in zip(counts, ends, strict=False)], 1)
    return gather(_one_after_another(parts), ops.Reshape(order, [-1]))


def _join(parts: Sequence[Any], axis: int, stacks: bool) -> Any:
    rank = rank_of(parts[0])
    depth = max(each.ragged_rank if isinstance(each, RaggedTensor) else 0 for each in parts)
    if depth == 0 and rank is not None and axis >= rank - 1 and not (stacks and axis == 0):
        return ops.Pack(parts, axis) if stacks else ops.ConcatV2(parts, axis)
    if rank != 1:
        parts = [_with_depth(each, max(depth, 1)) for each in parts]
    if axis == 0:
        joined = _one_after_another(parts)
        if not stacks:
            return joined
        return partitioned(joined, ops._SplitsOfLengths(list(map(count_rows, parts))))
    if axis > 1:
        values = _join([each._values for each in parts], axis - 1, stacks)
        return partitioned(values, same_rows("`values`", *parts))
    mixed = _row_by_row(parts)
    if stacks:
        return partitioned(mixed, in_rows_of(mixed, len(parts), count_rows(parts[0]))._row_splits)
    return partitioned(mixed._values, mixed._row_splits[:: len(parts)])


def join(owner: str, parts: Sequence[Rows], axis: int, stacks: bool) -> Any:
    """Along an axis that the parts have, or if it `stacks` along a new one."""
    ranks = {rank_of(each) for each in parts} - {None}
    if len(ranks) > 1:
        raise ValueError(f"{owner}: `values` must have one rank, but have {sorted(ranks)}")  # type: ignore[type-var]
    if len({each.dtype for each in parts}) > 1:
        dtypes = [each.dtype.name for each in parts]
        raise invalid_argument(f"{owner}: `values` must have one dtype, but have {dtypes}")
    rank: Any = ranks.pop() if ranks else None
    axis = axis_from_front(owner, axis, None if rank is None else rank + stacks)
    return ops.Pack(parts, 0) if rank == 0 else _join(parts, axis, stacks)


def squeeze(value: Any, axis: int) -> Any:
    """Removes one axis, which counts from the front and must have the length 1 everywhere."""
    if not isinstance(value, RaggedTensor):
        return ops.Squeeze(value, [axis])
    if axis > 1:
        return value._around(squeeze(value._values, axis - 1))
    if axis == 0:
        expected = ops.Pack([0, value._row_splits[-1]])
    else:
        expected = numbers_to(count_rows(value) + 1)
    ops._SameSplits(value._row_splits, expected, f"`input` with and without axis {axis}".encode())
    return value._values


def _tile_within_rows(value: Any, multiples: Sequence[Any]) -> Any:
    """`multiples` is for the axes from 1 on."""
    if not isinstance(value, RaggedTensor):
        return ops.Tile(value, [1, *multiples]) if multiples else value
    times, *inner = multiples
    rows = ops._RowOfEachValue(numbers_to(count_rows(value) + 1) * times)
    repeated = gather(value._around(_tile_within_rows(value._values, inner)), rows)
    return partitioned(repeated._values, value._row_splits * times)


def tile(value: RaggedTensor, multiples: Sequence[Any]) -> Any:
    """`multiples` has an int64 scalar for each axis."""
    rows = ops.Tile(numbers_to(count_rows(value)), multiples[:1])
    return gather(_tile_within_rows(value, multiples[1:]), rows)
