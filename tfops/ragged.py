"""Ragged tensors from nested lists."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._dtype import DTypeLike, int64
from tfops._native.tensor import Tensor
from tfops._public import publish
from tfops._ragged_tensor import RaggedTensor
from tfops._runtime import conversion, literals

__all__ = ["constant"]


def _is_row(item: Any) -> bool:
    return literals.kind_of(type(item)) == "sequence" or getattr(item, "ndim", 0) > 0


def _rows_among(items: list[Any]) -> list[Any]:
    kinds = set(map(literals.kind_of, set(map(type, items))))
    return list(filter(_is_row, items)) if kinds & {"sequence", "array"} else []


def _check_depth(pylist: Any) -> None:
    """Visits each list once per level, so that one which holds itself cannot multiply."""
    rows = [pylist]
    for _ in range(literals.MAX_RANK):
        inner = _rows_among(list(itertools.chain.from_iterable(rows)))
        rows = list({id(row): row for row in inner if isinstance(row, Sequence)}.values())
        if not rows:
            return
    raise ValueError(f"ragged.constant: `pylist` is nested more than {literals.MAX_RANK} deep")


def _split_levels(pylist: Any, most: int | None) -> tuple[list[Any], list[list[int]]]:
    """Removes up to `most` levels of nesting. Returns what is left, and each level's lengths."""
    items = list(pylist)
    levels: list[list[int]] = []
    while len(levels) != most:
        rows = len(_rows_among(items))
        if rows == 0 and (items or most is None):
            break
        if rows < len(items) or len(levels) == literals.MAX_RANK:
            raise ValueError("ragged.constant: all scalars in `pylist` must be equally deep")
        levels.append(list(map(len, items)))
        items = list(itertools.chain.from_iterable(items))
    return items, levels


def constant(
    pylist: Any,
    dtype: "DTypeLike | None" = None,
    ragged_rank: int | None = None,
    inner_shape: Sequence[int] | None = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = int64,
) -> Any:
    """Returns a RaggedTensor of nested lists, or a Tensor if there is no level to be ragged.

    The `ragged_rank` levels under the outermost are ragged; by default, all but `inner_shape`.
    Row splits are int64 whatever `row_splits_dtype` is.
    """
    if not _is_row(pylist):
        return conversion.constant(pylist, dtype)
    literals.check_extent(pylist)
    _check_depth(pylist)
    if ragged_rank is None and inner_shape is not None:
        ragged_rank = max(len(_split_levels(pylist, None)[1]) - len(inner_shape), 0)
    items, levels = _split_levels(pylist, ragged_rank)
    if ragged_rank is not None and len(levels) != ragged_rank:
        raise ValueError(f"ragged.constant: `pylist` has no room for `ragged_rank` {ragged_rank}")
    result: Tensor | RaggedTensor = conversion.constant(items, dtype)
    if inner_shape is not None and result.shape[1:] != inner_shape:
        if items:
            raise ValueError(
                f"ragged.constant: `inner_shape` is {inner_shape}, but the values have the shape "
                f"{result.shape[1:]}"
            )
        result = conversion.constant(result, shape=[0, *inner_shape])
    for lengths in reversed(levels):
        result = RaggedTensor.from_row_lengths(result, np.array(lengths, np.int64))
    return result


publish(globals())
