"""The functions that read or write elements at indices, or where a condition holds."""

import operator
from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import DTypeLike, int32, int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import one, zero
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.arithmetic import operands
from tfops._tensors.axes import axis_from_front, count_to
from tfops._tensors.composite import ragged_part, read_rows
from tfops._values.conversion import TensorLike, read_argument


def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: int | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> Tensor:
    """Picks along `axis`. Along the first, the gradient is IndexedSlices.

    `params` and `indices` share their first `batch_dims` axes, and `axis` defaults to the next.
    Indices are always checked, so `validate_indices` has no effect.
    """
    return ops.GatherV2(params, indices, batch_dims if axis is None else axis, batch_dims, name)


def _with_one_batch_axis(params: Tensor, indices: Tensor, batch_dims: int) -> tuple[Tensor, Tensor]:
    """Joins the batch axes of `params`, and starts each index with its place along the result."""
    ranks = [each for each in (params.ndim, indices.ndim) if each is not None]
    is_shared = params.shape[:batch_dims].is_compatible_with(indices.shape[:batch_dims])
    if batch_dims < 0 or any(batch_dims >= rank for rank in ranks) or not is_shared:
        raise ValueError(
            f"gather_nd: `params` of shape {params.shape} and `indices` of shape {indices.shape} "
            f"must share `batch_dims` axes, {batch_dims}, and have more"
        )
    lengths = shape_of(indices)
    batch, count = lengths[:batch_dims], ops.Prod(lengths[:batch_dims], 0)
    rest = ops.Fill(shape_of(lengths[batch_dims:]), one(int64))
    places = ops.Reshape(count_to(count), ops.ConcatV2([batch, rest], 0))
    places = ops.BroadcastTo(places, ops.ConcatV2([lengths[:-1], [1]], 0))
    joined = ops.Reshape(params, ops.ConcatV2([[count], shape_of(params)[batch_dims:]], 0))
    return joined, ops.ConcatV2([places, ops.Cast(indices, int64)], -1)


def gather_nd(
    params: TensorLike,
    indices: TensorLike,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> Tensor:
    """Picks an element or a block of `params` for each vector along the last axis of `indices`.

    Both share their first `batch_dims` axes, and a vector indexes those that follow. An index that
    is out of range is an error, or gives zeros if `bad_indices_policy` is "IGNORE".
    """
    if batch_dims:
        indices = read_argument("gather_nd", "indices", indices)
        if not indices.dtype.is_integer:
            raise invalid_argument(
                f"gather_nd: `indices` must be integers, not {indices.dtype.name}"
            )
        params = read_argument("gather_nd", "params", params)
        params, indices = _with_one_batch_axis(params, indices, operator.index(batch_dims))
    return ops.GatherNd(params, indices, bad_indices_policy.encode(), name)


def boolean_mask(
    tensor: TensorLike, mask: TensorLike, axis: int | None = None, name: str | None = "boolean_mask"
) -> Tensor:
    """Keeps the parts of `tensor` where `mask` is true.

    `mask` covers as many axes as it has, from `axis` or the first on. They become one axis.
    """
    whole = read_rows("boolean_mask", "tensor", tensor)
    flags = read_rows("boolean_mask", "mask", mask)
    if not isinstance(whole, Tensor) or not isinstance(flags, Tensor):
        return ragged_part("functions").mask_and_merge(whole, flags, axis)  # type: ignore[no-any-return]
    if not flags.ndim:
        raise ValueError(
            f"boolean_mask: `mask` needs a known rank above 0, not shape {flags.shape}"
        )
    start = 0 if axis is None else axis_from_front("boolean_mask", axis, whole.ndim)
    end = start + flags.ndim
    if not whole.shape[start:end].is_compatible_with(flags.shape):
        raise ValueError(
            f"boolean_mask: `mask` of shape {flags.shape} does not fit `tensor` of shape "
            f"{whole.shape} from axis {start} on"
        )
    if type(whole) is not Tensor or type(flags) is not Tensor or flags.ndim > 1:
        # Where a trace lacks the lengths, this also checks that the mask is as long as its axes.
        lengths = shape_of(whole)
        flat: list[TensorLike] = [lengths[:start], [ops.Size(flags, int64)], lengths[end:]]
        whole = ops.Reshape(whole, ops.ConcatV2(flat, 0))
    places = ops.Reshape(ops.Where(ops.Reshape(flags, [-1])), [-1])
    return ops.GatherV2(whole, places, start, 0, name)


def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Takes `x` where `condition` holds, else `y`. Without them, lists where it holds."""
    if (x is None) != (y is None):
        raise ValueError("`where` takes both `x` and `y`, or neither")
    if x is None or y is None:
        return ops.Where(condition, name)
    return ops.SelectV2(condition, x, y, name)


def scatter_nd(
    indices: TensorLike,
    updates: TensorLike,
    shape: TensorLike,
    bad_indices_policy: str = "",
    name: str | None = None,
) -> Tensor:
    """As `tensor_scatter_nd_add`, into zeros of that `shape`."""
    return ops.ScatterNd(indices, updates, shape, bad_indices_policy.encode(), name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> Tensor:
    """Returns `tensor`, with `updates` in the places that `gather_nd` reads for `indices`."""
    return ops.TensorScatterUpdate(tensor, indices, updates, b"", name)


def tensor_scatter_nd_add(
    tensor: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    bad_indices_policy: str = "",
    name: str | None = None,
) -> Tensor:
    """Returns `tensor`, with `updates` added in the places that `gather_nd` reads for `indices`.

    An index that is out of range is an error, unless `bad_indices_policy` is "IGNORE".
    """
    return ops.TensorScatterAdd(tensor, indices, updates, bad_indices_policy.encode(), name)


def tensor_scatter_nd_sub(
    tensor: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    bad_indices_policy: str = "",
    name: str | None = None,
) -> Tensor:
    """As `tensor_scatter_nd_add`, but subtracts."""
    tensor, updates = operands("tensor_scatter_nd_sub", tensor=tensor, updates=updates)
    negated = ops.Sub(zero(updates.dtype), updates)  # Neg refuses unsigned integers.
    return tensor_scatter_nd_add(tensor, indices, negated, bad_indices_policy, name)


def dynamic_partition(
    data: TensorLike, partitions: TensorLike, num_partitions: int, name: str | None = None
) -> list[Tensor]:
    """Deals the rows of `data` into `num_partitions` tensors. `partitions` says where each goes."""
    return ops.DynamicPartition(data, partitions, num_partitions, name)


def dynamic_stitch(
    indices: Sequence[TensorLike], data: Sequence[TensorLike], name: str | None = None
) -> Tensor:
    """Joins the rows of all `data` into one tensor, each at the row that `indices` gives for it.

    Of rows with the same index, the last stays.
    """
    return ops.DynamicStitch(indices, data, name)


def unique(x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None) -> Any:
    """Returns `y`, a vector's distinct elements as they appear, and each one's `idx` in `y`."""
    return ops.Unique(x, out_idx, name)


def unique_with_counts(x: TensorLike, out_idx: DTypeLike = int32, name: str | None = None) -> Any:
    """As `unique`, and also the `count` of each element of `y`."""
    return ops.UniqueWithCounts(x, out_idx, name)
