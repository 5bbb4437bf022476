"""What `adapt` learns from data: how often each token occurs, and in how many documents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import DType, int64
from tfops._base.errors import invalid_argument
from tfops._native import elements
from tfops._native.tensor import Tensor, array_view
from tfops._tensors.composite import flat_values
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import to_dtype
from tfops.lookup._mutable import MutableHashTable

_Documents = Tensor | SparseTensor | RaggedTensor
_RUN_LENGTH = 2**16  # Tokens that are counted at a time, which bounds the scratch memory.


def is_narrow_integer(value: object) -> bool:
    """Such an array or tensor is widened to int64 run by run, which spares a copy of it all."""
    array = array_view(value) if type(value) is Tensor and value.dtype.is_integer else value
    return isinstance(array, np.ndarray) and array.dtype.kind in "iu" and array.itemsize < 8


def _take(flat: Tensor, run: NDArray[Any], dtype: DType) -> Tensor:
    tokens = elements.take(flat, run)
    return tokens if tokens.dtype is dtype else to_dtype(array_view(tokens), dtype)


def _count(table: MutableHashTable, tokens: Tensor) -> None:
    table.accumulate(tokens, np.ones(len(tokens), np.int64))


def _runs(count: int) -> Iterator[NDArray[Any]]:
    for start in range(0, count, _RUN_LENGTH):
        yield np.arange(start, min(start + _RUN_LENGTH, count))


def _runs_by_row(documents: _Documents, count: int) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """The positions of some tokens, and their rows, which never fall."""
    if isinstance(documents, RaggedTensor):
        splits = array_view(documents.row_splits)
        return ((run, np.searchsorted(splits, run, "right") - 1) for run in _runs(count))
    if isinstance(documents, Tensor):
        return ((run, run // documents.shape[1]) for run in _runs(count))
    rows, height = array_view(documents.indices)[:, 0], documents.shape[0]
    if count and not 0 <= rows.min() <= rows.max() < height:
        raise invalid_argument(f"adapt: sparse `data` has indices outside its {height} rows")
    if np.all(rows[:-1] <= rows[1:]):
        return ((run, rows[run]) for run in _runs(count))
    order = np.argsort(rows)
    return ((order[run], rows[order[run]]) for run in _runs(count))


def _once_per_row(tokens: Tensor, rows: NDArray[Any]) -> NDArray[Any]:
    """The position of one token for each distinct token of each row, in ascending order of rows."""
    # One of a token's positions stands for it, so that integers can be sorted in its place.
    positions = MutableHashTable(tokens.dtype, int64, -1)
    positions.insert(tokens, np.arange(len(tokens)))
    row_numbers = np.cumsum(np.diff(rows, prepend=rows[0]) != 0)
    pairs = row_numbers * len(tokens) + array_view(positions.lookup(tokens))
    return np.unique(pairs, return_index=True)[1]


class TokenCounts:
    def __init__(self, dtype: DType, *, with_documents: bool) -> None:
        self._dtype = dtype
        self._occurrences = MutableHashTable(dtype, int64, 0)
        self._documents = MutableHashTable(dtype, int64, 0) if with_documents else None
        self._document_count = 0

    def add(self, documents: _Documents) -> None:
        """Each row is a document."""
        tokens = flat_values(documents)
        flat = elements.reshape(tokens, [tokens.shape.num_elements() or 0])
        if self._documents is None:
            for run in _runs(len(flat)):
                _count(self._occurrences, _take(flat, run, self._dtype))
            return
        last_rows = MutableHashTable(self._dtype, int64, -1)  # A row may span several runs.
        for run, rows in _runs_by_row(documents, len(flat)):
            tokens = _take(flat, run, self._dtype)
            _count(self._occurrences, tokens)
            kept = _once_per_row(tokens, rows)
            tokens, rows = elements.take(tokens, kept), rows[kept]
            is_new = array_view(last_rows.lookup(tokens)) != rows
            _count(self._documents, elements.take(tokens, np.flatnonzero(is_new)))
            last_rows.insert(tokens, rows)
        self._document_count += documents.shape[0]

    def commonest(self, excluded: list[Tensor], limit: int | None) -> Tensor:
        """The tokens by falling count. Of equally common ones, the greatest comes first."""
        for token in excluded:
            self._occurrences.remove(token)
        tokens, counts = self._occurrences.export()
        order = np.lexsort((array_view(tokens), array_view(counts)))[::-1]
        return elements.take(tokens, order[:limit])

    def inverse_document_frequencies(self, tokens: Tensor) -> NDArray[Any]:
        assert self._documents is not None
        holders = array_view(self._documents.lookup(tokens))
        return np.asarray(np.log(1 + self._document_count / (1 + holders)), np.float32)
