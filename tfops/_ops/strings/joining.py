"""The ops that join strings."""

from collections.abc import Sequence
from typing import Annotated

from tfops._base.dtype import string
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Bytes, Input, Int, Ints, ListOf
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Integers
from tfops._ops.features.splits import row_count
from tfops._ops.shape_rules import (
    common_shape,
    dims,
    known_integers,
    only_rank,
    reduced_dims,
    segments_spec,
)
from tfops._ops.strings.common import StringInput, Strings

StringsList = Annotated[Sequence[Tensor], ListOf(StringInput(), FastRule.TENSOR_LIST)]


def _join_shape(call: Call) -> TensorSpec:
    shapes = [dims(each) for each in call.inputs]
    if not any(shapes):
        return TensorSpec(None if None in shapes else (), string)
    return TensorSpec(common_shape("inputs", list(filter(None, shapes)), call.inputs), string)


@op(kernel=Native(), shape=_join_shape, gradients=NO_GRADIENT)
def StringJoin(inputs: StringsList, separator: Bytes = "") -> Tensor:
    """Joins tensors of one shape, element by element. A scalar goes with every element."""


def _reduce_join_shape(call: Call) -> TensorSpec:
    shape, axes = dims(call.inputs), known_integers(call.reduction_indices)
    # The kernel refuses an axis that is out of range.
    if shape is None or axes is None or not all(e in range(-len(shape), len(shape)) for e in axes):
        return TensorSpec(only_rank(shape) if shape and call.keep_dims else None, string)
    joined = {axis % len(shape) for axis in axes}
    return TensorSpec(reduced_dims(shape, joined, call.keep_dims), string)


@op(kernel=Native(), shape=_reduce_join_shape, gradients=NO_GRADIENT)
def ReduceJoin(
    inputs: Strings, reduction_indices: Integers, keep_dims: Bool = False, separator: Bytes = ""
) -> Tensor:
    """Joins strings along axes, in the order in which these are listed."""


def _segment_join_shape(call: Call) -> TensorSpec:
    return TensorSpec(segments_spec(call.inputs, call.segment_ids, call.num_segments).shape, string)


@op(kernel=Native(), shape=_segment_join_shape, gradients=NO_GRADIENT)
def UnsortedSegmentJoin(
    inputs: Strings, segment_ids: Integers, num_segments: Integers, separator: Bytes = ""
) -> Tensor:
    """Joins the rows that have the same id. Empty strings at a segment's start get no separator."""


def _join_rows_shape(call: Call) -> TensorSpec:
    shape = dims(call.values)
    return TensorSpec(shape and (row_count(call.row_splits), *shape[1:]), string)


@op(kernel=Native(), shape=_join_rows_shape, gradients=NO_GRADIENT)
def _JoinRows(values: Strings, row_splits: Input, separator: Bytes) -> Tensor:
    """As UnsortedSegmentJoin, for the rows of a ragged tensor."""


def _ngrams_shape(call: Call) -> list[TensorSpec]:
    splits = call.data_splits
    return [TensorSpec([None], string), TensorSpec([splits.shape.num_elements()], splits.dtype)]


@op(
    kernel=Native(),
    outputs=("ngrams", "ngrams_splits"),
    shape=_ngrams_shape,
    gradients=NO_GRADIENT,
    snake_case="string_n_grams",
)
def StringNGrams(
    data: Strings,
    data_splits: Input,
    separator: Bytes,
    ngram_widths: Ints,
    left_pad: Bytes,
    right_pad: Bytes,
    pad_width: Int,
    preserve_short_sequences: Bool,
) -> tuple[Tensor, Tensor]:
    """Joins each run of n tokens in each row, for each n in `ngram_widths` in turn.

    A row gets `pad_width` pads on each side, but at most n - 1, which a negative value also means.
    With `preserve_short_sequences`, a row that has tokens but no n-gram gives one of all of them.
    """
