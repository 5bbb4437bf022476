"""`tfops.ragged.constant`: a ragged tensor from nested lists."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import DTypeLike, as_dtype, int64
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._tensors.ragged_conversion import from_column
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._values import conversion, nesting
from tfops._values.columns import holds_objects, read_foreign, take_lists
from tfops._values.foreign_elements import as_array
from tfops._values.kinds import is_array, kind_of


def _opened(item: Any) -> Any:
    """Another library's array as NumPy's, so that it can be measured and gone through."""
    is_foreign = is_array(item) and not isinstance(item, Operand)
    return as_array(read_foreign(item)) if is_foreign else item


def _is_row(item: Any) -> bool:
    return kind_of(type(item)) == "sequence" or getattr(item, "ndim", 0) > 0


def _items_of(rows: list[Any]) -> Iterator[Any]:
    if set(map(type, rows)) <= {list, tuple, np.ndarray}:
        return itertools.chain.from_iterable(rows)
    # A class with only a length and an index need not raise IndexError at its end.
    return itertools.chain.from_iterable(itertools.islice(row, len(row)) for row in rows)


def _rows_among(items: list[Any]) -> list[Any]:
    kinds = set(map(kind_of, set(map(type, items))))
    if kinds == {"sequence"}:
        return items
    return list(filter(_is_row, items)) if kinds & {"sequence", "array"} else []


def _has_only_scalars(row: Any) -> bool:
    return hasattr(row, "ndim") and not holds_objects(row)


def _check_extent(pylist: Any) -> None:
    """Visits each list once per level, so that one which is held many times cannot multiply."""
    rows_by_uses = {1: [pylist]}
    for depth in range(1, nesting.MAX_RANK + 1):
        size, inner = 0, {}
        inner_uses: collections.Counter[int] = collections.Counter()
        for uses, rows in rows_by_uses.items():
            arrays = list(filter(_has_only_scalars, rows))
            lists = list(itertools.filterfalse(_has_only_scalars, rows)) if arrays else rows
            size += uses * sum(nesting.extent_of(each.shape) for each in arrays)
            size += uses * sum(map(len, lists))
            if size > nesting.MAX_ELEMENTS:
                raise ValueError(
                    f"ragged.constant: `pylist` passes the limit of 2**31 elements, {depth} deep"
                )
            for row in _rows_among(list(_items_of(lists))):
                inner[id(row)] = row
                inner_uses[id(row)] += uses
        if not inner:
            return
        rows_by_uses = collections.defaultdict(list)
        for key, uses in inner_uses.items():
            rows_by_uses[uses].append(inner[key])
    raise ValueError(f"ragged.constant: `pylist` is nested more than {nesting.MAX_RANK} deep")


def _split_levels(pylist: Any, most: int | None) -> tuple[list[Any], list[list[int]]]:
    """Removes up to `most` levels of nesting. Returns what is left, and each level's lengths."""
    items = list(_items_of([pylist]))
    levels: list[list[int]] = []
    while len(levels) != most:
        if not {"array", "other"}.isdisjoint(map(kind_of, set(map(type, items)))):
            with conversion.naming("ragged.constant", "pylist"):
                items = list(map(_opened, items))
        rows = len(_rows_among(items))
        if rows == 0 and (items or most is None):
            break
        if rows < len(items) or len(levels) == nesting.MAX_RANK:
            raise ValueError("ragged.constant: all scalars in `pylist` must be equally deep")
        levels.append(list(map(len, items)))
        items = list(_items_of(items))
    return items, levels


def _dense(items: Any, dtype: "DTypeLike | None") -> Tensor:
    with conversion.naming("ragged.constant", "pylist"):
        return conversion.constant(items, dtype)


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

    `pylist` may be an Arrow or Polars column of lists, whose type then says which axes are ragged.
    """
    if is_array(pylist):
        with conversion.naming("ragged.constant", "pylist"):
            column = take_lists(pylist)
            wanted = None if dtype is None else as_dtype(dtype)
            found = None if column is None else from_column(column, wanted)
        if found is not None:
            if ragged_rank is None and inner_shape is None:
                return found
            pylist = found.to_list() if isinstance(found, RaggedTensor) else found.numpy()
            dtype = found.dtype
    if not _is_row(pylist):
        return _dense(pylist, dtype)
    if getattr(pylist, "ndim", 1) > 1:  # Going through a table would give the names of its columns.
        with conversion.naming("ragged.constant", "pylist"):
            pylist = _opened(pylist)
    _check_extent(pylist)
    if ragged_rank is None and inner_shape is not None:
        ragged_rank = max(len(_split_levels(pylist, None)[1]) - len(inner_shape), 0)
    items, levels = _split_levels(pylist, ragged_rank)
    if ragged_rank is not None and len(levels) != ragged_rank:
        raise ValueError(f"ragged.constant: `pylist` has no room for `ragged_rank` {ragged_rank}")
    result: Tensor | RaggedTensor = _dense(items, dtype)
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
