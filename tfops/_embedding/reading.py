"""The methods that every embedding table has, frozen or not."""

from typing import Any, Literal

from tfops._base.dtype import DType, float32, int32, int64
from tfops._embedding.pooling import Pooling
from tfops._native.tensor import Tensor
from tfops._ops.tables.bags import COMBINERS
from tfops._ops.tables.embedding import (
    _EmbeddingContains,
    _EmbeddingExport,
    _EmbeddingLookup,
    _EmbeddingSize,
)
from tfops._ops.tables.embedding_rows import Rows
from tfops._tensors.casting import cast
from tfops._tensors.composite import Composite, elementwise
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._tensors.table_arguments import convert, one_key
from tfops._values.conversion import TensorLike


def _structure_of(value: Any) -> str:
    return f"a {type(value).__name__}" if isinstance(value, Composite) else "dense"


class ReadableEmbeddings:
    __slots__ = ()
    _rows: Rows[Any]
    __iter__ = None  # Or Python would iterate for ever through `__getitem__`.

    @property
    def _handle(self) -> Tensor:
        raise NotImplementedError

    @property
    def key_dtype(self) -> DType:
        return self._rows.key_dtype

    @property
    def value_dtype(self) -> DType:
        return float32

    @property
    def dim(self) -> int:
        return self._rows.dim

    def _integers(self, argument: str, given: TensorLike, dtype: DType) -> Tensor:
        if isinstance(given, Tensor) and given.dtype is int32 and dtype is int64:
            given = cast(given, int64)  # What `ragged.constant` makes of small literals.
        return convert(type(self).__name__, argument, given, dtype)

    def _keys(self, keys: TensorLike, argument: str = "keys") -> Tensor:
        return self._integers(argument, keys, self._rows.key_dtype)

    def _look_up(self, keys: TensorLike) -> Tensor:
        rows: Tensor = _EmbeddingLookup(self._handle, self._keys(keys))
        return rows

    def lookup(
        self,
        keys: TensorLike,
        combiner: Literal["sum", "mean", "sqrtn"] | None = None,
        *,
        weights: TensorLike | None = None,
        offsets: TensorLike | None = None,
        padding_key: TensorLike | None = None,
    ) -> Any:
        """The row of each key, or with a `combiner` one row for each bag of keys.

        An unseen key gives its first row, which is kept under a tape unless the table has
        `admit_after`. In a frozen table it gives zeros.

        Args:
            keys: Of any shape, and dense, ragged or sparse. Their last axis is a bag. Sparse keys
                need a combiner, since the values of a sparse tensor cannot be rows.
            combiner: "sum" adds the weighted rows of a bag. "mean" divides that by the sum of the
                weights, and "sqrtn" by the root of the sum of their squares. An empty bag, or a
                divisor of 0, gives zeros.
            weights: A float for each key, in the structure of `keys`. The default is ones.
            offsets: For a vector of keys, where each bag starts, as in torch's `embedding_bag`.
            padding_key: A key that is passed over, as if it were not in its bag.
        """
        owner = type(self).__name__
        if combiner is None:
            if weights is not None or offsets is not None or padding_key is not None:
                raise ValueError(
                    f"{owner}: `weights`, `offsets` and `padding_key` need a `combiner`"
                )
            if isinstance(keys, SparseTensor):
                raise ValueError(f"{owner}: sparse `keys` need a `combiner`")
            return elementwise(self._look_up, keys)
        if not isinstance(combiner, str) or combiner not in COMBINERS:
            raise ValueError(
                f'{owner}: `combiner` must be "sum", "mean", "sqrtn" or None, but is {combiner!r}'
            )
        keys = elementwise(self._keys, keys)
        if isinstance(keys, Tensor) and keys.ndim == 0:
            raise ValueError(f"{owner}: `keys` is a scalar, with no axis to pool")
        if weights is not None:
            weights = self._weights_for(keys, weights)
        padding = None if padding_key is None else self._keys(padding_key, "padding_key")
        pooling = Pooling(self._handle, self._rows.dim, COMBINERS.index(combiner), padding)
        if offsets is None:
            return pooling.of(keys, weights)
        if not isinstance(keys, Tensor):
            raise ValueError(
                f"{owner}: `offsets` need a vector of keys, but `keys` is {_structure_of(keys)}"
            )
        return pooling.of_dense(keys, weights, self._integers("offsets", offsets, int64))

    def _weights_for(self, keys: Any, weights: Any) -> Any:
        owner = type(self).__name__
        if _structure_of(weights) != _structure_of(keys):
            raise ValueError(
                f"{owner}: `weights` must be {_structure_of(keys)} like `keys`, "
                f"but is {_structure_of(weights)}"
            )
        return elementwise(lambda flat: convert(owner, "weights", flat, float32), weights)

    def contains(self, keys: TensorLike) -> Any:
        """Whether each key has a row, in the structure of `keys`. Asking is not a use."""
        return elementwise(lambda flat: _EmbeddingContains(self._handle, self._keys(flat)), keys)

    def size(self) -> Tensor:
        """The number of rows, as an int64 scalar."""
        count: Tensor = _EmbeddingSize(self._handle)
        return count

    def export(self) -> tuple[Tensor, Tensor]:
        """The keys and their rows: with `max_size` least recently used first, else in no order."""
        keys, values = _EmbeddingExport(self._handle)
        return keys, values

    def __getitem__(self, keys: TensorLike) -> Any:
        return self.lookup(keys)

    def __contains__(self, key: TensorLike) -> bool:
        """Whether one key has a row. Asking does not count as a use."""
        keys = one_key(key, self.key_dtype)
        self._rows.catch_up()
        return keys is not None and bool(self._rows.engine.contains(keys))
