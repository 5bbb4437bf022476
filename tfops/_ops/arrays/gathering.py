"""The ops that pick rows by index or add them up by index, and the gradients that they give."""

import math
from typing import Any

import numpy as np

from tfops._base.dtype import DType, int32, int64
from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.arguments import Int, Type
from tfops._dispatch.registry import NO_GRADIENT, op
from tfops._native import elements
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import (
    Elements,
    Integers,
    Numbers,
    check_shape,
    checked_axis,
    dims,
    known_integers,
    numpy_op,
    shaped_like,
)
from tfops._ops.arrays.dtype_change import Cast
from tfops._ops.arrays.filling import accumulator
from tfops._ops.arrays.shaping import _Concat, _Reshape, index_dtype, shape_of
from tfops._values.conversion import TensorLike, convert_to_tensor, read_argument
from tfops._values.spec import TensorSpec, describe


def _part(name: str, value: TensorLike) -> Tensor:
    return convert_to_tensor(read_argument("IndexedSlices", name, value))


class IndexedSlices(Operand):
    """Some rows of a tensor: `values[i]` is added to row `indices[i]`, and the rest is zero.

    Ops convert it to that tensor. In the gradient of a table, the indices are keys, and there is
    no `dense_shape`.
    """

    def __init__(
        self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None
    ) -> None:
        self.values, self.indices = _part("values", values), _part("indices", indices)
        self.dense_shape = None if dense_shape is None else _part("dense_shape", dense_shape)

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        return TensorShape(None if self.dense_shape is None else known_integers(self.dense_shape))

    def _as_tensor(self) -> Tensor:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a `dense_shape` cannot become a tensor")
        dense: Tensor = _UnsortedSegmentSum(self.values, self.indices, self.dense_shape[0])
        return dense

    def _components(self) -> tuple[Tensor, ...]:
        shape = () if self.dense_shape is None else (self.dense_shape,)
        return self.values, self.indices, *shape

    @classmethod
    def _from_components(cls, components: tuple[Tensor, ...]) -> "IndexedSlices":
        return cls(*components)

    def __repr__(self) -> str:
        return (
            f"IndexedSlices(indices={self.indices}, values={self.values}, "
            f"dense_shape={self.dense_shape})"
        )


def join_slices(parts: list[IndexedSlices]) -> IndexedSlices:
    if len(parts) == 1:
        return parts[0]
    indices = [each.indices for each in parts]
    if len({each.dtype for each in indices}) > 1:
        indices = [Cast(each, int64) for each in indices]
    values = _Concat([each.values for each in parts], 0)
    return IndexedSlices(values, _Concat(indices, 0), parts[0].dense_shape)


def check_indices(argument: str, indices: Any, lowest: float, count: int) -> None:
    if indices.size and (indices.min() < lowest or indices.max() >= count):
        position = int(np.argmax((indices < lowest) | (indices >= count)))
        raise invalid_argument(
            f"element {position} of `{argument}` is {indices.item(position)}, "
            f"which is not in [0, {count})"
        )


def _gather_spec(call: Call) -> TensorSpec:
    shape, picked = dims(call.params), dims(call.indices)
    if shape is None or picked is None:
        return TensorSpec(None, call.params.dtype)
    axis = checked_axis(call.axis, len(shape))
    return TensorSpec((*shape[:axis], *picked, *shape[axis + 1 :]), call.params.dtype)


def _gather_back(call: Call, upstream: Tensor) -> Any:
    params, indices = call.params, call.indices
    if call.axis != 0:
        return _Scatter(upstream, params, indices, call.axis)
    dense_shape = shape_of(params, int64)
    if indices.ndim != 1:
        indices = _Reshape(indices, [-1])
        upstream = _Reshape(upstream, _Concat([shape_of(indices, int64), dense_shape[1:]], 0))
    return IndexedSlices(upstream, indices, dense_shape)


@op(shape=_gather_spec, gradients={"params": _gather_back})
def _Gather(params: Elements, indices: Integers, axis: Int = 0) -> Tensor:
    axis, rows = checked_axis(axis, params.ndim), array_view(indices)
    if axis == 0:
        try:
            return elements.take(params, rows)
        except InvalidArgumentError:
            check_indices("indices", rows, 0, len(params))  # For a message in Gather's terms.
            raise
    check_indices("indices", rows, 0, params.shape[axis])
    return adopt_array(array_view(params).take(rows.astype(np.intp), axis), params.dtype)


def _add_rows(rows: Any, ids: Any, count: int) -> Any:
    """`rows` has one row per id. NumPy's `add.at` is quick only on vectors."""
    row_shape = rows.shape[ids.ndim :]
    width = math.prod(row_shape)
    sums = np.zeros((count, *row_shape), accumulator(rows))
    ids, rows = ids.ravel().astype(np.intp, copy=False), rows.reshape(ids.size, width)
    if ids.size and ids.min() < 0:
        ids, rows = ids[ids >= 0], rows[ids >= 0]
    places = ids if width == 1 else (ids[:, None] * width + np.arange(width)).ravel()
    np.add.at(sums.reshape(-1), places, rows.ravel().astype(sums.dtype, copy=False))
    return sums


@numpy_op(
    shape=shaped_like,
    gradients={"picked": lambda call, g: _Gather(g, call.indices, call.axis)},
)
def _Scatter(picked: Numbers, like: Elements, indices: Integers, axis: Int) -> Any:
    """Adds what Gather picked from `like` back in its places."""
    axis = checked_axis(axis, like.ndim)
    check_shape("picked", picked, (*like.shape[:axis], *indices.shape, *like.shape[axis + 1 :]))
    rows = np.moveaxis(picked, range(axis, axis + indices.ndim), range(indices.ndim))
    return np.moveaxis(_add_rows(rows, indices, like.shape[axis]), 0, axis)


def _gather_segments(call: Call, upstream: Tensor) -> Any:
    return _GatherOrZero(upstream, call.segment_ids)


def _segment_spec(call: Call) -> TensorSpec:
    shape, rank = dims(call.data), call.segment_ids.ndim
    is_count = type(call.num_segments) is Tensor and not call.num_segments.ndim
    count = int(call.num_segments) if is_count else None
    is_known = shape is not None and rank is not None and (count is None or count >= 0)
    return TensorSpec((count, *(shape or ())[rank:]) if is_known else None, call.data.dtype)


@numpy_op(shape=_segment_spec, gradients={"data": _gather_segments})
def _UnsortedSegmentSum(data: Numbers, segment_ids: Integers, num_segments: Integers) -> Any:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop."""
    if num_segments.ndim or num_segments < 0:
        raise invalid_argument(f"`num_segments` must be a count, but is {num_segments}")
    if data.shape[: segment_ids.ndim] != segment_ids.shape:
        raise invalid_argument(
            f"the shape of `data`, {data.shape}, must start with that of `segment_ids`, "
            f"{segment_ids.shape}"
        )
    check_indices("segment_ids", segment_ids, -math.inf, int(num_segments))
    return _add_rows(data, segment_ids, int(num_segments))


def _segments_back(call: Call, upstream: Tensor) -> Any:
    return _UnsortedSegmentSum(upstream, call.ids, shape_of(call.rows, int64)[0])


@numpy_op(
    shape=lambda call: TensorSpec(call.ids.shape + call.rows.shape[1:], call.rows.dtype),
    gradients={"rows": _segments_back},
)
def _GatherOrZero(rows: Numbers, ids: Integers) -> Any:
    """A negative id gives a row of zeros."""
    if not ids.size or ids.min() >= 0:
        return rows.take(ids.astype(np.intp, copy=False), 0)
    picked = np.zeros(ids.shape + rows.shape[1:], rows.dtype)
    picked[ids >= 0] = rows[ids[ids >= 0]]
    return picked


def _unique_specs(call: Call) -> list[TensorSpec]:
    places = TensorSpec(call.x.shape, index_dtype("out_idx", call.out_idx))
    return [TensorSpec([None], call.x.dtype), places]


@op(outputs=("y", "idx"), shape=_unique_specs, gradients=NO_GRADIENT)
def _Unique(x: Elements, out_idx: Type = int32) -> tuple[Tensor, Tensor]:
    if x.ndim != 1:
        raise invalid_argument(f"`x` must be a vector, but is {describe(x)}")
    _, firsts, sorted_places = np.unique(array_view(x), True, True, equal_nan=False)
    order = np.argsort(firsts)
    places = np.empty(len(order), index_dtype("out_idx", out_idx)._array_dtype)
    places[order] = np.arange(len(order))
    return elements.take(x, firsts[order]), adopt_array(places[sorted_places], out_idx)
