"""The functions of `tfops.ragged`, other than `constant` and the crosses."""

from collections.abc import Callable, Sequence
from typing import Any

from tfops._base.dtype import DTypeLike, as_dtype, bool_, int32, int64
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.casting import as_int64, widest_of_bounds
from tfops._tensors.composite import read_rows
from tfops._tensors.ragged_indexing import check_mask, mask_rows
from tfops._tensors.ragged_joining import join
from tfops._tensors.ragged_rules import read_axis, read_parts
from tfops._tensors.ragged_tensor import RaggedTensor, in_name_of, merged, partitioned, same_rows
from tfops._values import nest
from tfops._values.conversion import TensorLike, own_argument


def _common_rows(tensors: list[RaggedTensor]) -> RaggedTensor:
    first = tensors[0]
    if len({each.ragged_rank for each in tensors}) > 1:
        ranks = [each.ragged_rank for each in tensors]
        raise ValueError(f"map_flat_values: the arguments must have one ragged rank, not {ranks}")
    counts = {each.flat_values.shape[0] for each in tensors} - {None}
    if len(counts) > 1:
        raise ValueError(f"map_flat_values: the arguments have {sorted(counts)} flat values")
    for level in zip(*(each._levels() for each in tensors), strict=True):
        same_rows("the ragged arguments", *level)
    return first


def map_flat_values(op: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `op` with the flat values of ragged arguments, and puts their rows around the result.

    The ragged arguments must have the same rows. They may lie in lists, tuples and dicts.
    """
    if len(args) == 1 and isinstance(args[0], RaggedTensor) and not kwargs:
        return args[0].with_flat_values(op(args[0].flat_values))
    leaves, structure = nest.flatten((args, kwargs), opens_composites=False)
    tensors = [each for each in leaves if isinstance(each, RaggedTensor)]
    if not tensors:
        return op(*args, **kwargs)
    like = in_name_of("map_flat_values", _common_rows, tensors)
    flats = (each.flat_values if isinstance(each, RaggedTensor) else each for each in leaves)
    arguments, keywords = nest.pack(structure, flats)
    return like.with_flat_values(op(*arguments, **keywords))


def stack(values: Sequence[TensorLike], axis: int = 0, name: str | None = None) -> Any:
    """Joins tensors of one rank along a new axis. Their lengths may differ."""
    parts = read_parts("ragged.stack", values if isinstance(values, list | tuple) else [values])
    if not parts:
        raise ValueError("ragged.stack: `values` must not be empty")
    return in_name_of(
        "ragged.stack", join, "ragged.stack", parts, read_axis("ragged.stack", axis), True
    )


def range(
    starts: TensorLike,
    limits: TensorLike | None = None,
    deltas: TensorLike = 1,
    dtype: "DTypeLike | None" = None,
    name: str | None = None,
    row_splits_dtype: DTypeLike = int64,
) -> RaggedTensor:
    """Row i is `tfops.range(starts[i], limits[i], deltas[i])`. A scalar serves every row."""
    given = (0, starts, deltas) if limits is None else (starts, limits, deltas)
    wanted = None if dtype is None else as_dtype(dtype)
    named = zip(("starts", "limits", "deltas"), given, strict=True)
    bounds = [own_argument("ragged.range", argument, each, wanted) for argument, each in named]
    widest = widest_of_bounds(each.dtype for each in bounds)
    first, last, step = (ops.Cast(each, widest) for each in bounds)
    splits, values = ops.RaggedRange(first, last, step, int64, name)
    return partitioned(values, splits)


def boolean_mask(data: TensorLike, mask: TensorLike, name: str | None = None) -> Any:
    """Keeps the parts of `data` where `mask` is true, each in its own row.

    The shape of `data` starts with that of `mask`. The last of those axes becomes ragged.
    """
    owner = "ragged.boolean_mask"
    whole, flags = read_rows(owner, "data", data), read_rows(owner, "mask", mask, bool_)
    check_mask(owner, whole, flags)
    return in_name_of(owner, mask_rows, whole, flags)


def mask_and_merge(data: Any, mask: Any, axis: int | None) -> Any:
    """`tfops.boolean_mask`, in which the axes of the mask become one."""
    if axis not in (None, 0):
        raise ValueError(f"boolean_mask: for ragged tensors `axis` must be 0, but is {axis}")
    rank = check_mask("boolean_mask", data, mask)
    return merged(in_name_of("boolean_mask", mask_rows, data, mask), 0, rank - 1)


def _read_vector(owner: str, argument: str, value: TensorLike) -> Tensor:
    vector = as_int64(owner, argument, value)
    if vector.ndim not in (1, None):
        raise ValueError(f"{owner}: `{argument}` must be a vector, but has shape {vector.shape}")
    return vector


def row_splits_to_segment_ids(
    splits: TensorLike, name: str | None = None, out_type: "DTypeLike | None" = None
) -> Tensor:
    """Returns the row of each value: `[0, 2, 2, 3]` gives `[0, 0, 2]`."""
    owner = "row_splits_to_segment_ids"
    vector = _read_vector(owner, "splits", splits)
    if vector.shape == [0]:
        raise ValueError(f"{owner}: `splits` must not be empty")
    ids = in_name_of(owner, ops._RowOfEachValue, vector)
    return ops.Cast(ids, out_type or _index_dtype_of(splits), name=name)


def segment_ids_to_row_splits(
    segment_ids: TensorLike,
    num_segments: TensorLike | None = None,
    out_type: "DTypeLike | None" = None,
    name: str | None = None,
) -> Tensor:
    """Returns the splits of ascending ids: `[0, 0, 2]` gives `[0, 2, 2, 3]`."""
    owner = "segment_ids_to_row_splits"
    ids = _read_vector(owner, "segment_ids", segment_ids)
    rows = [] if num_segments is None else [as_int64(owner, "num_segments", num_segments)]
    splits = in_name_of(owner, ops._SplitsOfRowIds, ids, rows)
    typed = segment_ids if isinstance(segment_ids, Tensor) else num_segments
    return ops.Cast(splits, out_type or _index_dtype_of(typed), name=name)


def _index_dtype_of(value: Any) -> Any:
    return int32 if isinstance(value, Tensor) and value.dtype is int32 else int64
