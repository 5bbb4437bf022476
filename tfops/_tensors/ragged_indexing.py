"""Picks parts of ragged tensors: `ragged[key]`, `gather`, `gather_nd` and masks."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import bool_, int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.casting import as_int64
from tfops._tensors.indexing import read_integer
from tfops._tensors.ragged_tensor import (
    RaggedTensor,
    Rows,
    as_ragged,
    count_rows,
    in_rows_of,
    numbers_to,
    partitioned,
    rank_of,
    same_rows,
)

_ALL = slice(None)


def _parts_of(value: Rows) -> Sequence[Tensor]:
    return value._components() if isinstance(value, RaggedTensor) else [value]


def _rebuilt(flat: Any, nested_splits: Sequence[Tensor], like: Rows) -> Any:
    """The innermost axes are uniform where those of `like` are."""
    widths = [each._width for each in like._levels()] if isinstance(like, RaggedTensor) else []
    for splits in reversed(nested_splits):
        flat = partitioned(flat, splits, widths.pop() if widths else None)
    return flat


def _gather_rows(ragged: RaggedTensor, indices: Tensor) -> Any:
    if indices.ndim is None:
        raise ValueError("gather: for ragged `params`, the rank of `indices` must be known")
    flat, *splits = ragged._components()
    splits, flat = ops.RaggedGather(splits, flat, indices, indices.ndim + len(splits) - 1)
    return _rebuilt(flat, splits, ragged)


def take_runs(values: Rows, starts: Tensor, lengths: Tensor) -> RaggedTensor:
    """Row i has the `lengths[i]` values from `starts[i]` on."""
    flat, *inner = _parts_of(values)
    splits, inner, flat = ops._TakeRuns(inner, flat, starts, lengths)
    return partitioned(_rebuilt(flat, inner, values), splits)


def expand_dims(value: Rows, axis: int) -> Rows:
    """`axis` counts from the front."""
    if not isinstance(value, RaggedTensor):
        return ops.ExpandDims(value, axis)
    if axis > 1:
        return value._around(expand_dims(value._values, axis - 1))
    count = count_rows(value)
    return in_rows_of(value, count, 1) if axis == 0 else in_rows_of(value, 1, count)


def _row(ragged: RaggedTensor, index: Any) -> Rows:
    splits = ragged._row_splits
    if type(splits) is not Tensor or type(index) is not int:
        return ragged._values[splits[:-1][index] : splits[1:][index]]
    bounds = array_view(splits)
    count = len(bounds) - 1
    if not -count <= index < count:
        raise IndexError(f"there is no row {index} in a RaggedTensor of {count} rows")
    return ragged._values[int(bounds[index % count]) : int(bounds[index % count + 1])]


def _rows(ragged: RaggedTensor, part: slice) -> RaggedTensor:
    splits, values = ragged._row_splits, ragged._values
    if part.start is part.stop is part.step is None:
        return ragged
    if part.step is not None:
        return _gather_rows(ragged, numbers_to(count_rows(ragged))[part])  # type: ignore[no-any-return]
    if type(splits) is Tensor and not any(isinstance(e, Tensor) for e in (part.start, part.stop)):
        first, stop, _ = part.indices(len(splits) - 1)
        splits = splits[first : max(first, stop) + 1]
        start, limit = int(array_view(splits)[0]), int(array_view(splits)[-1])
        return partitioned(values[start:limit], splits - start, ragged._width)
    starts, limits = splits[:-1][part], splits[1:][part]
    offset, splits = ops.Sum(starts[:1], 0), ops._SplitsOfLengths(limits - starts)
    return partitioned(values[offset : offset + splits[-1]], splits, ragged._width)


def _cut_rows(ragged: RaggedTensor, part: slice) -> RaggedTensor:
    """Slices each row."""
    if part.start is part.stop is part.step is None:
        return ragged
    start, stop, step = (1 if e is None else e for e in (part.start, part.stop, part.step))
    are_given = part.start is not None, part.stop is not None
    firsts, spans = ops._SliceBounds(ragged._row_splits, start, stop, step, *are_given)
    if part.step is None:
        cut = take_runs(ragged._values, firsts, spans)
        values, splits = cut._values, cut._row_splits
    else:
        splits, places = ops.RaggedRange(firsts, firsts + spans, part.step)
        values = gather(ragged._values, places)
    width = None if ragged._width is None else count_rows(numbers_to(ragged._width)[part])
    return partitioned(values, splits, width)


def _index_within_rows(value: Rows, parts: Sequence[Any]) -> Rows:
    """Applies the parts from axis 1 on."""
    if not parts:
        return value
    if not isinstance(value, RaggedTensor):
        return value[(_ALL, *parts)]
    part, *rest = parts
    if part is None:
        return expand_dims(_index_within_rows(value, rest), 1)
    if isinstance(part, slice):
        cut = _cut_rows(value, part)
        return cut._around(_index_within_rows(cut._values, rest))
    if value._width is None:
        raise ValueError(
            f"RaggedTensor: the index {part} is for a ragged axis, which not every row need reach. "
            "Slice that axis, or index `to_tensor()`."
        )
    places = value.row_starts() + numbers_to(value._width)[part]
    return _index_within_rows(gather(value._values, places), rest)


def _index(value: Rows, parts: Sequence[Any]) -> Rows:
    if not parts:
        return value
    if not isinstance(value, RaggedTensor):
        return value[tuple(parts)]
    part, *rest = parts
    if part is None:
        return expand_dims(_index(value, rest), 0)
    if isinstance(part, slice):
        return _index_within_rows(_rows(value, part), rest)
    return _index(_row(value, part), rest)


def _read_part(part: Any) -> Any:
    if not isinstance(part, slice):
        return part if part is None or part is ... else read_integer(part)
    bounds = part.start, part.stop, part.step
    start, stop, step = (each if each is None else read_integer(each) for each in bounds)
    if type(step) is int and step == 0:
        raise invalid_argument("RaggedTensor: the step of a slice must not be 0")
    return slice(start, stop, None if type(step) is int and step == 1 else step)


def get_item(ragged: RaggedTensor, key: Any) -> Rows:
    if type(key) is int:
        return _row(ragged, key)
    parts = list(map(_read_part, key if isinstance(key, tuple | list) else [key]))
    gaps = [place for place, part in enumerate(parts) if part is ...]
    rank, used = rank_of(ragged), sum(part is not None for part in parts) - len(gaps)
    if len(gaps) > 1 or (gaps and rank is None):
        raise ValueError("RaggedTensor: a key may have one `...`, and only if the rank is known")
    if rank is not None and used > rank:
        raise IndexError(f"RaggedTensor: the key has {used} indices for the rank {rank}")
    if gaps:
        parts[gaps[0] : gaps[0] + 1] = [_ALL] * ((rank or 0) - used)
    return _index(ragged, parts)


def _gather_in_each_row(params: RaggedTensor, indices: Rows) -> Any:
    """`indices[i]` picks among the values of row i."""
    rows = numbers_to(count_rows(params))
    if not isinstance(indices, RaggedTensor):
        places = ops._PlacesInRows(params._row_splits, rows, as_int64("gather", "indices", indices))
        return gather(params._values, places)
    rows = ops.Reshape(rows, [count_rows(indices)])  # In a graph, this checks their number.
    for ids in indices.nested_value_rowids():
        rows = ops.Gather(rows, ids)
    flat = as_int64("gather", "indices", indices.flat_values)
    places = ops._PlacesInRows(params._row_splits, rows, flat)
    return indices._around_flat(gather(params._values, places))


def gather(params: Any, indices: Any, axis: int = 0, batch_dims: int = 0) -> Any:
    """`axis` and `batch_dims` count from the front, and are in range."""
    if not isinstance(params, RaggedTensor) and not isinstance(indices, RaggedTensor):
        return ops.GatherV2(params, indices, axis, batch_dims)
    if axis == 0:
        if isinstance(indices, RaggedTensor):
            return indices._around_flat(gather(params, indices.flat_values))
        return _gather_rows(params, indices)
    params = as_ragged(params)
    if batch_dims > 1:
        indices = as_ragged(indices)
        splits = same_rows("the batch axes of `params` and `indices`", params, indices)
        values = gather(params._values, indices._values, axis - 1, batch_dims - 1)
        return partitioned(values, splits, params._width)
    if axis > 1:
        each = gather(indices, params.value_rowids()) if batch_dims else indices
        return params._around(gather(params._values, each, axis - 1, batch_dims))
    if batch_dims == 0:  # Every row gets the same indices.
        indices = gather(expand_dims(indices, 0), numbers_to(count_rows(params)) * 0)
    return _gather_in_each_row(params, indices)


def gather_nd(params: Any, indices: Any) -> Any:
    if isinstance(indices, RaggedTensor):
        if indices.flat_values.ndim == 1:
            raise ValueError("gather_nd: the last axis of `indices` must not be ragged")
        return indices._around_flat(gather_nd(params, indices.flat_values))
    if not isinstance(params, RaggedTensor):
        return ops.GatherNd(params, indices)
    depth = indices.shape[-1] if indices.ndim else None
    if not depth:
        raise ValueError(f"gather_nd: `indices` needs a known last axis, not shape {indices.shape}")
    if depth == 1:
        return gather(params, indices[..., 0])
    indices = as_int64("gather_nd", "indices", indices)
    rows, columns = (ops.Reshape(indices[..., each], [-1]) for each in (0, 1))
    places = ops._PlacesInRows(params._row_splits, rows, columns)
    places = ops.Reshape(places, shape_of(indices[..., :1]))
    return gather_nd(params._values, ops.ConcatV2([places, indices[..., 2:]], -1))


def mask_rows(data: Any, mask: Any) -> Any:
    """Keeps the axes of `mask`, whose rank is known, and shortens the last of them."""
    if mask.shape.rank == 1:
        flags = ops.Reshape(mask, [count_rows(data)])  # In a graph, this checks their number.
        return gather(data, ops.Reshape(ops.Where(flags), [-1]))
    data, mask = as_ragged(data), as_ragged(mask)
    splits = same_rows("`data` and `mask`", data, mask)
    if mask.shape.rank == 2:
        splits = ops._SplitsOfLengths(ops._RowSum(ops.Cast(mask._values, int64), splits))
    return partitioned(mask_rows(data._values, mask._values), splits)


def check_mask(owner: str, data: Rows, mask: Rows) -> int:
    """Returns the rank of the mask."""
    rank = mask.shape.rank
    if mask.dtype is not bool_:
        raise ValueError(f"{owner}: `mask` must hold bools, but is {mask.dtype.name}")
    if not rank or not data.shape[:rank].is_compatible_with(mask.shape):
        raise ValueError(
            f"{owner}: `mask` needs a known rank above 0, and a shape that starts {data.shape}, "
            f"but has {mask.shape}"
        )
    return rank
