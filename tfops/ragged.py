"""Ragged tensors from nested lists."""

import collections
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import DTypeLike, int64
from tfops._base.public import publish
from tfops._native.tensor import Tensor
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._values import conversion, literals
from tfops._values.columns import holds_objects

__all__ = ["constant"]


def _is_row(item: Any) -> bool:
    return literals.kind_of(type(item)) == "sequence" or getattr(item, "ndim", 0) > 0


def _rows_among(items: list[Any]) -> list[Any]:
    kinds = set(map(literals.kind_of, set(map(type, items))))
    if kinds == {"sequence"}:
        return items
    return list(filter(_is_row, items)) if kinds & {"sequence", "array"} else []


def _has_only_scalars(row: Any) -> bool:
    return hasattr(row, "ndim") and not holds_objects(row)


def _check_extent(pylist: Any) -> None:
    """Visits each list once per level, so that one which is held many times cannot multiply."""
    rows_by_uses = {1: [pylist]}
    for depth in range(1, literals.MAX_RANK + 1):
        size, inner = 0, {}
        inner_uses: collections.Counter[int] = collections.Counter()
        for uses, rows in rows_by_uses.items():
            arrays = list(filter(_has_only_scalars, rows))
            lists = list(itertools.filterfalse(_has_only_scalars, rows)) if arrays else rows
            size += uses * sum(literals.extent_of(each.shape) for each in arrays)
            size += uses * sum(map(len, lists))
            if size > literals.MAX_ELEMENTS:
                raise ValueError(
                    f"ragged.constant: `pylist` passes the limit of 2**31 elements, {depth} deep"
                )
            for row in _rows_among(list(itertools.chain.from_iterable(lists))):
                inner[id(row)] = row
                inner_uses[id(row)] += uses
        if not inner:
            return
        rows_by_uses = collections.defaultdict(list)
        for key, uses in inner_uses.items():
            rows_by_uses[uses].append(inner[key])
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
    _check_extent(pylist)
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
