"""`nn.embedding_lookup_sparse` and its safe form: one combined embedding for each bag of ids."""

from typing import Any, NamedTuple

from tfops._base.dtype import float32, int64
from tfops._base.errors import invalid_argument
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.embedding_lookup import embedding_lookup, shards_of
from tfops._tensors.ragged_conversion import from_column
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.sparse_layout import innermost_rows
from tfops._tensors.sparse_sums import segment_mean, segment_sqrt_n, segment_sum
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.columns import take_lists
from tfops._values.conversion import TensorLike, naming, own_argument, read_argument

_COMBINERS = {"sum": segment_sum, "mean": segment_mean, "sqrtn": segment_sqrt_n}


class _Bags(NamedTuple):
    """Three vectors of one length."""

    rows: Tensor
    ids: Tensor
    weights: Any  # Or None.


def _read_shards(owner: str, argument: str, params: Any) -> list[Tensor]:
    return [read_argument(owner, argument, each) for each in shards_of(owner, argument, params)]


def _checked_combiner(owner: str, combiner: str | None) -> str:
    if combiner is not None and combiner not in _COMBINERS:
        raise ValueError(f"{owner}: `combiner` must be sum, mean or sqrtn, but is {combiner!r}")
    return combiner or "mean"


def _opened(owner: str, argument: str, value: Any) -> Any:
    """A column of lists as a ragged tensor, and anything else as it is."""
    if value is None or isinstance(value, SparseTensor | RaggedTensor | Operand):
        return value
    with naming(owner, argument):
        column = take_lists(value)
        return value if column is None else from_column(column)


def _read_bags(owner: str, ids: Any, weights: Any) -> _Bags:
    """The rows are those of the first axis."""
    if not isinstance(ids, SparseTensor | RaggedTensor):
        raise TypeError(f"{owner}: the ids must be sparse or ragged, but are {type(ids).__name__}")
    if isinstance(ids.values, RaggedTensor) or ids.values.ndim not in (1, None):
        raise ValueError(f"{owner}: ragged ids must have rank 2, but have the shape {ids.shape}")
    if not ids.dtype.is_integer:
        raise invalid_argument(f"{owner}: the ids must be integers, but are {ids.dtype.name}")
    if weights is not None:
        if type(weights) is not type(ids):
            raise TypeError(
                f"{owner}: the weights must be None or a {type(ids).__name__} like the ids, but "
                f"are {type(weights).__name__}"
            )
        if not weights.values.shape.is_compatible_with(ids.values.shape):
            raise ValueError(
                f"{owner}: each id needs a weight, but their values have the shapes "
                f"{ids.values.shape} and {weights.values.shape}"
            )
    rows = ids.indices[:, 0] if isinstance(ids, SparseTensor) else ids.value_rowids()
    return _Bags(rows, ids.values, None if weights is None else weights.values)


def _for_each_row(vector: Tensor, like: Tensor) -> Tensor:
    """Reshapes it to broadcast along the first axis of `like`."""
    if like.ndim is not None:
        return ops.Reshape(vector, [-1] + [1] * (like.ndim - 1))
    return ops.Reshape(vector, ops.ConcatV2([[-1], ops.Fill(ops.Rank(like)[None] - 1, 1)], 0))


def _combine_weighted(table: Tensor, bags: _Bags, combiner: str, name: str | None) -> Tensor:
    dtype = float32 if table.dtype.is_floating and table.dtype.size == 2 else table.dtype
    weights = ops.Cast(bags.weights, dtype)
    wide = table if dtype is table.dtype else ops.Cast(table, dtype)
    sums: Tensor = ops._WeightedSegmentSum(wide, bags.ids, bags.rows, weights, name)
    if combiner != "sum":
        totals = ops.SegmentSum(ops.Square(weights) if combiner == "sqrtn" else weights, bags.rows)
        divisors = ops.Sqrt(totals) if combiner == "sqrtn" else totals
        sums = ops.DivNoNan(sums, _for_each_row(divisors, sums))
    return sums if dtype is table.dtype else ops.Cast(sums, table.dtype)


def _combine(
    shards: list[Tensor], bags: _Bags, combiner: str, max_norm: Any, name: str | None
) -> Tensor:
    table = shards[0]
    is_widened = bags.weights is not None and table.dtype.size == 2
    is_direct = len(shards) == 1 and max_norm is None and not is_widened
    if not is_direct:  # The rows need work first, so each one is picked once.
        keys, places = ops.Unique(bags.ids, int64)
        table, bags = embedding_lookup(shards, keys, max_norm), bags._replace(ids=places)
    if bags.weights is not None:
        return _combine_weighted(table, bags, combiner, name)
    return _COMBINERS[combiner](table, bags.ids, bags.rows, None, name, is_direct)


def embedding_lookup_sparse(
    params: TensorLike,
    sp_ids: SparseTensor | RaggedTensor,
    sp_weights: SparseTensor | RaggedTensor | None,
    combiner: str | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """Looks up the ids of each row, and combines their embeddings. The gradient is IndexedSlices.

    As in TensorFlow, the result ends at the last row that has an id.
    `safe_embedding_lookup_sparse` keeps every row.

    Args:
        params: A tensor or a variable, or a list of them that holds the rows in order.
        sp_ids: A sparse or ragged matrix of ids. The rows of a sparse one must ascend.
        sp_weights: A weight for each id, or None for ones.
        combiner: "sum" adds the weighted embeddings. "mean", the default, divides that by the sum
            of the weights, and "sqrtn" by the root of the sum of their squares.
        max_norm: An embedding with a larger Euclidean norm is scaled down to it first.
        name: Passed to op callbacks.
        allow_fast_lookup: Changes nothing, since the lookup is always direct where it can be.
    """
    owner = "embedding_lookup_sparse"
    shards, combiner = _read_shards(owner, "params", params), _checked_combiner(owner, combiner)
    ids, weights = _opened(owner, "sp_ids", sp_ids), _opened(owner, "sp_weights", sp_weights)
    return _combine(shards, _read_bags(owner, ids, weights), combiner, max_norm, name)


def _usable(bags: _Bags, combiner: str) -> _Bags:
    is_usable = bags.ids >= 0
    if bags.weights is not None and combiner != "sum":
        is_usable &= bags.weights > 0
    kept = ops.Reshape(ops.Where(is_usable), [-1])
    weights = None if bags.weights is None else ops.Gather(bags.weights, kept)
    return _Bags(ops.Gather(bags.rows, kept), ops.Gather(bags.ids, kept), weights)


def _filled(bags: _Bags, count: Tensor, default_id: Tensor) -> tuple[_Bags, Tensor]:
    """Also returns which of the `count` rows were empty."""
    column, weights = ops.ExpandDims(ops.Cast(bags.rows, int64), 1), bags.weights
    shape = ops.Pack([count])
    rows, ids, was_empty, _ = ops.SparseFillEmptyRows(column, bags.ids, shape, default_id)
    if weights is not None:
        weights = ops.SparseFillEmptyRows(column, weights, shape, one(weights.dtype))[1]
    return _Bags(ops.Reshape(rows, [-1]), ids, weights), was_empty


def safe_embedding_lookup_sparse(
    embedding_weights: TensorLike,
    sparse_ids: SparseTensor | RaggedTensor,
    sparse_weights: SparseTensor | RaggedTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    max_norm: TensorLike | None = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> Tensor:
    """As `embedding_lookup_sparse`, for ids as they come from real data.

    Negative ids are dropped, and so are those whose weight is not positive, unless `combiner` is
    "sum". A row that is left empty gets the embedding of `default_id`, or zeros. Sparse ids may
    have any rank and any order, and are combined along their last axis.
    """
    owner = "safe_embedding_lookup_sparse"
    shards = _read_shards(owner, "embedding_weights", embedding_weights)
    combiner = _checked_combiner(owner, combiner)
    sparse_ids = _opened(owner, "sparse_ids", sparse_ids)
    bags = _read_bags(owner, sparse_ids, _opened(owner, "sparse_weights", sparse_weights))
    if isinstance(sparse_ids, RaggedTensor):
        outer = ops.Pack([ops.Cast(sparse_ids.nrows(), int64)])
    else:
        outer = sparse_ids.dense_shape[:-1]
        if sparse_ids.dense_shape.shape != [2]:
            bags = bags._replace(rows=innermost_rows(sparse_ids)[0])
    dtype = bags.ids.dtype
    filler = (
        zero(dtype) if default_id is None else own_argument(owner, "default_id", default_id, dtype)
    )
    bags, was_empty = _filled(_usable(bags, combiner), ops.Prod(outer, 0), filler)
    combined = _combine(shards, bags, combiner, max_norm, name)
    if default_id is None:
        combined = ops.SelectV2(_for_each_row(was_empty, combined), zero(combined.dtype), combined)
    return ops.Reshape(combined, ops.ConcatV2([outer, shape_of(combined)[1:]], 0))
