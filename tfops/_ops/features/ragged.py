"""The ops on ragged tensors, which take them apart: flat values, and splits from the outside in."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Argument, Bool, Indices, Inputs, OutputCount, Type, wrong_type
from tfops._dispatch.declaration import NO_GRADIENT, Native, list_output
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Alike, Elements, Integers, Reals, one, operand, zero
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._ops.arrays.recipes import reshape_like, shape_of, sum_like, zeros_like
from tfops._ops.features.splits import row_count, splits_spec
from tfops._ops.shape_rules import (
    dims,
    index_dtype,
    known_integer,
    known_integers,
    replaced,
    valid_length,
)


class _Words(Argument):
    """A list of names. The kernel gets them joined by spaces, in which form they may come too."""

    annotation = "Sequence[str | bytes] | bytes"

    def convert(self, value: Any, arguments: Sequence[Any]) -> bytes:
        if isinstance(value, bytes):
            return value
        if not isinstance(value, list | tuple) or not all(
            isinstance(e, str | bytes) for e in value
        ):
            raise wrong_type("a list of strings", value)
        return b" ".join(each.encode() if isinstance(each, str) else each for each in value)


_PartitionTypes = Annotated[Any, _Words(FastRule.EXACT_TYPE, exact_type=bytes)]


def _depth(call: Call) -> int:
    """The number of ragged axes."""
    has_size: bool = call.row_partition_types.startswith(b"FIRST_DIM_SIZE")
    return len(call.row_partition_tensors) - has_size


def _known_rows(call: Call) -> int | None:
    first, types = call.row_partition_tensors[0], call.row_partition_types
    if types.startswith(b"FIRST_DIM_SIZE"):
        return valid_length(known_integer(first))
    return row_count(first) if types.startswith(b"ROW_SPLITS") else first.shape.num_elements()


def _padded_spec(call: Call) -> TensorSpec:
    values, wanted = call.values, known_integers(call.shape) if call.shape.ndim == 1 else None
    if values.ndim is None or not call.row_partition_tensors:
        own: Any = None if wanted is None else [None] * len(wanted)
    else:
        own = [_known_rows(call), *[None] * _depth(call), *values.shape[1:]]
    if own is None:
        return TensorSpec(None, values.dtype)
    if wanted is None or len(wanted) != len(own):
        wanted = (-1 if call.shape.ndim == 0 else None,) * len(own)
    lengths = list(wanted)
    for axis, given in enumerate(wanted):
        is_open = given is not None and given < 0
        if is_open or (given is None and axis > _depth(call)):
            lengths[axis] = own[axis]
    return TensorSpec(lengths, values.dtype)


def _origins(call: Call, upstream: Tensor) -> Tensor:
    """For each place on the ragged axes of the result, the value that it shows, or -1."""
    numbers = ops.Range(zero(int64), shape_of(call.values)[0], one(int64))
    outer = shape_of(upstream)[: _depth(call) + 1]
    partitions = call.row_partition_tensors, call.row_partition_types
    return RaggedTensorToTensor(outer, numbers, -1, *partitions)  # type: ignore[no-any-return]


def _unpad(call: Call, upstream: Tensor) -> Any:
    return ops.UnsortedSegmentSum(upstream, _origins(call, upstream), shape_of(call.values)[0])


def _sum_padding(call: Call, upstream: Tensor) -> Any:
    is_padding = ops.Cast(_origins(call, upstream) < 0, int64)
    return sum_like(ops.UnsortedSegmentSum(upstream, is_padding - 1, 1)[0], call.default_value)


@op(
    kernel=Native(),
    outputs="result",
    shape=_padded_spec,
    gradients={"values": _unpad, "default_value": _sum_padding},
)
def RaggedTensorToTensor(
    shape: Integers,
    values: Elements,
    default_value: operand("*", 1),  # type: ignore[valid-type]
    row_partition_tensors: Inputs,
    row_partition_types: _PartitionTypes,
) -> Tensor:
    """Pads the rows with `default_value`, or cuts them, to fit `shape`.

    A length of -1 in `shape` fits the longest row, and a scalar -1 stands for all of them. Each
    ragged axis is given as "ROW_SPLITS", "VALUE_ROWIDS", "ROW_LENGTHS", "ROW_STARTS" or
    "ROW_LIMITS". Ids for the first need "FIRST_DIM_SIZE", the number of rows, before them.
    """


def _sparse_specs(call: Call) -> list[TensorSpec]:
    values = call.rt_dense_values
    count = values.shape.num_elements()
    rank = None if values.ndim is None else values.ndim + len(call.rt_nested_splits)
    return [
        TensorSpec([count, rank], int64),
        TensorSpec([count], values.dtype),
        TensorSpec([rank], int64),
    ]


def _known_dense_shape(call: Call) -> list[Any]:
    splits, inner = call.rt_nested_splits, dims(call.rt_dense_values)
    if not inner:
        return [None, None, None]
    return [None, None, (row_count(splits[0]), *[None] * len(splits), *inner[1:])]


@op(
    kernel=Native(),
    outputs=("sparse_indices", "sparse_values", "sparse_dense_shape"),
    shape=_sparse_specs,
    fold=_known_dense_shape,
    gradients={"rt_dense_values": lambda call, g: reshape_like(g[1], call.rt_dense_values)},
)
def RaggedTensorToSparse(
    rt_nested_splits: Alike, rt_dense_values: Elements
) -> tuple[Tensor, Tensor, Tensor]:
    """Returns the parts of the sparse tensor that has the same elements."""


def _range_specs(call: Call) -> list[TensorSpec]:
    shapes = [dims(each) for each in call.arguments[:3]]
    lengths = [shape[0] for shape in shapes if shape and shape[0] is not None]
    are_scalars = shapes == [()] * 3
    count = 1 if are_scalars else next(iter(lengths), None)
    splits = splits_spec(count, index_dtype("Tsplits", call.Tsplits))
    return [splits, TensorSpec([None], call.starts.dtype)]


@op(
    kernel=Native(),
    outputs=("rt_nested_splits", "rt_dense_values"),
    shape=_range_specs,
    gradients=NO_GRADIENT,
)
def RaggedRange(
    starts: operand("if", 1),  # type: ignore[valid-type]
    limits: operand("if", 0),  # type: ignore[valid-type]
    deltas: operand("if", 0),  # type: ignore[valid-type]
    Tsplits: Type = int64,
) -> tuple[Tensor, Tensor]:
    """Row i counts from `starts[i]` towards `limits[i]` by `deltas[i]`. A scalar serves all."""


def _gathered_specs(call: Call) -> tuple[list[TensorSpec], TensorSpec]:
    dtype, values = call.params_nested_splits[0].dtype, call.params_dense_values
    picked, counts = call.indices.shape, [None] * call.OUTPUT_RAGGED_RANK
    for axis in range(min(picked.rank or 0, len(counts))):
        counts[axis] = picked[: axis + 1].num_elements()
    splits = [splits_spec(count, dtype) for count in counts]
    return splits, TensorSpec(replaced(dims(values), 0, None), values.dtype)


def _runs_back(
    upstream: Tensor,
    values: Tensor,
    nested_splits: Sequence[Tensor],
    starts: Tensor,
    limits: Tensor,
) -> IndexedSlices:
    """The gradient of taking the rows from each start to its limit."""
    for splits in nested_splits:
        starts, limits = ops.Gather(splits, starts), ops.Gather(splits, limits)
    _, places = RaggedRange(starts, limits, 1)
    return IndexedSlices(upstream, places, shape_of(values))


def _gather_back(call: Call, upstreams: list[Any]) -> Any:
    rows = ops.Cast(ops.Reshape(call.indices, [-1]), int64)
    values, splits = call.params_dense_values, call.params_nested_splits
    return _runs_back(upstreams[-1], values, splits, rows, rows + 1)


@op(
    kernel=Native(),
    outputs=[
        list_output("output_nested_splits", counted_by="OUTPUT_RAGGED_RANK"),
        "output_dense_values",
    ],
    shape=_gathered_specs,
    gradients={"params_dense_values": _gather_back},
)
def RaggedGather(
    params_nested_splits: Alike,
    params_dense_values: Elements,
    indices: Integers,
    OUTPUT_RAGGED_RANK: Annotated[int, OutputCount(0)],
) -> tuple[Sequence[Tensor], Tensor]:
    """Picks rows. `OUTPUT_RAGGED_RANK` is the number of splits and of axes of `indices`, less 1."""


def _taken_specs(call: Call) -> tuple[TensorSpec, list[TensorSpec], TensorSpec]:
    outer, values = splits_spec(call.starts.shape.num_elements()), call.values
    inner = [splits_spec(None)] * len(call.nested_splits)
    return outer, inner, TensorSpec(replaced(dims(values), 0, None), values.dtype)


def _take_back(call: Call, upstreams: list[Any]) -> Any:
    limits = call.starts + call.lengths
    return _runs_back(upstreams[-1], call.values, call.nested_splits, call.starts, limits)


@op(
    kernel=Native(),
    outputs=["row_splits", list_output("inner_splits", counted_by="nested_splits"), "flat_values"],
    shape=_taken_specs,
    gradients={"values": _take_back},
)
def _TakeRuns(
    nested_splits: Inputs, values: Elements, starts: Indices, lengths: Indices
) -> tuple[Tensor, Sequence[Tensor], Tensor]:
    """Makes a row of the `lengths[i]` rows from `starts[i]` on. Without splits, these are dense."""


def _bins_spec(call: Call) -> TensorSpec:
    size = known_integer(call.size)
    if size is not None and size < 0:
        raise invalid_argument(f"`size` must not be negative, but is {size}")
    return TensorSpec([row_count(call.splits), size], call.weights.dtype)


def _weight_slopes(call: Call, upstream: Tensor) -> Any:
    """A value that was too large gets the zero in one more bin."""
    if call.binary_output:
        return zeros_like(call.weights)
    values, size = ops.Cast(ops.Reshape(call.values, [-1]), int64), ops.Cast(call.size, int64)
    places = ops.Pack([ops._RowOfEachValue(call.splits), ops.Minimum(values, size)], 1)
    slopes = ops.GatherNd(ops.Pad(upstream, [[0, 0], [0, 1]]), places)
    return reshape_like(slopes[: ops.Size(call.weights, int64)], call.weights)


@op(kernel=Native(), shape=_bins_spec, gradients={"weights": _weight_slopes})
def RaggedBincount(
    splits: Indices, values: Integers, size: Integers, weights: Reals, binary_output: Bool = False
) -> Tensor:
    """Counts each value below `size` in each row, or adds up its weights unless those are empty.

    With `binary_output` a bin is 0 or 1.
    """
