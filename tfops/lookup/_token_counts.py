"""What `adapt` learns from data: how often each token occurs, and in how many documents."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfops import sparse
from tfops._base.dtype import DType, int64
from tfops._native import elements
from tfops._native.tensor import Tensor, array_view
from tfops._tensors.composite import elementwise, flat_values
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_tensor import SparseTensor
from tfops.lookup._mutable import MutableHashTable


def _count(table: MutableHashTable, tokens: Tensor) -> None:
    table.accumulate(tokens, np.ones(len(tokens), np.int64))


class TokenCounts:
    def __init__(self, dtype: DType, *, with_documents: bool) -> None:
        self._occurrences = MutableHashTable(dtype, int64, 0)
        self._documents = MutableHashTable(dtype, int64, 0) if with_documents else None
        self._document_count = 0

    def add(self, documents: Tensor | SparseTensor | RaggedTensor) -> None:
        """Each row is a document."""
        tokens = flat_values(documents)
        flat = elements.reshape(tokens, [tokens.shape.num_elements() or 0])
        _count(self._occurrences, flat)
        if self._documents is not None:
            # One of a token's positions stands for it, so that the count op can find it per row.
            positions = MutableHashTable(flat.dtype, int64, -1)
            positions.insert(flat, np.arange(len(flat)))
            ids = elementwise(positions.lookup, documents)
            seen = sparse.bincount(ids, axis=-1, binary_output=True)
            _count(self._documents, elements.take(flat, array_view(seen.indices)[:, 1]))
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
