"""`nn.embedding_lookup`, for embeddings that are plain tensors or variables."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import int32, int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.composite import elementwise, read_rows
from tfops._tensors.norms import clip_by_norm
from tfops._values.conversion import TensorLike


def shards_of(owner: str, argument: str, params: Any) -> Sequence[Any]:
    shards = params if isinstance(params, list | tuple) else [params]
    if params is None or not shards:
        raise ValueError(f"{owner}: `{argument}` must hold a tensor, but is {params!r}")
    return shards


def _gather_from_shards(shards: Sequence[TensorLike], ids: Tensor) -> Tensor:
    """Picks rows as from the joined shards, without joining them."""
    lengths = ops.Pack([ops.Shape(each, int64)[0] for each in shards])
    starts = ops.Cumsum(lengths, 0, True)
    flat = ops.Reshape(ops.Cast(ids, int64), [-1])
    # An id that is out of range goes to the first or the last shard, which refuses it.
    owners = ops.UpperBound(starts[None, 1:], flat[None], int32)[0]
    local_ids = ops.DynamicPartition(flat - ops.Gather(starts, owners), owners, len(shards))
    places = ops.DynamicPartition(ops.Range(0, ops.Size(flat), 1), owners, len(shards))
    rows = ops.DynamicStitch(places, list(map(ops.Gather, shards, local_ids)))
    return ops.Reshape(rows, ops.ConcatV2([shape_of(ids), shape_of(rows)[1:]], 0))


def embedding_lookup(
    params: TensorLike, ids: TensorLike, max_norm: TensorLike | None = None, name: str | None = None
) -> Any:
    """Picks the row of `params` for each id. The gradient is IndexedSlices.

    Args:
        params: A tensor or a variable, or a list of them that holds the rows in order.
        ids: Integers of any shape, which may be ragged.
        max_norm: A row with a larger Euclidean norm is scaled down to it.
        name: Passed to op callbacks.
    """
    shards = shards_of("embedding_lookup", "params", params)

    def look_up(dense: Tensor) -> Any:
        if not dense.dtype.is_integer:
            raise invalid_argument(
                f"embedding_lookup: `ids` must be integers, not {dense.dtype.name}"
            )
        if len(shards) == 1:
            rows = ops.GatherV2(shards[0], dense, 0, 0, name)
        else:
            rows = _gather_from_shards(shards, dense)
        if max_norm is None:
            return rows
        return clip_by_norm(rows, max_norm, ops.Range(ops.Rank(dense), ops.Rank(rows), 1))

    return elementwise(look_up, read_rows("embedding_lookup", "ids", ids))
