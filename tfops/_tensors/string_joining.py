"""The functions of `tfops.strings` that join strings."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import string
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import all_axes
from tfops._tensors.composite import read_rows
from tfops._tensors.ragged_functions import map_flat_values
from tfops._tensors.ragged_reductions import Reducer, reduce
from tfops._tensors.ragged_rules import read_axes
from tfops._tensors.ragged_tensor import RaggedTensor, in_name_of
from tfops._values.conversion import TensorLike


def join(inputs: Sequence[TensorLike], separator: str = "", name: str | None = None) -> Any:
    """Joins tensors of one shape, element by element. A scalar goes with every element.

    >>> join([["a", "b"], "!"]).numpy().tolist()
    [b'a!', b'b!']
    """
    if isinstance(inputs, Operand):
        inputs = list(inputs)
    if isinstance(inputs, list | tuple):
        inputs = [read_rows("strings.join", "inputs", each, string) for each in inputs]
        if any(isinstance(each, RaggedTensor) for each in inputs):
            return map_flat_values(ops.StringJoin, inputs, separator, name)
    return ops.StringJoin(inputs, separator, name)


def reduce_join(
    inputs: TensorLike,
    axis: TensorLike | None = None,
    keepdims: bool = False,
    separator: str = "",
    name: str | None = None,
) -> Any:
    """Joins strings along one axis, along several in the order listed, or with None along all.

    >>> reduce_join([["a", "b"], ["c", "d"]], axis=0, separator="-").numpy().tolist()
    [b'a-c', b'b-d']
    """

    def along(dense: Tensor, axes: Any, keeps: bool) -> Tensor:
        return ops.ReduceJoin(dense, axes, keeps, separator, name)

    def of_rows(values: Tensor, row_splits: Tensor) -> Tensor:
        return ops._JoinRows(values, row_splits, separator, name)

    def of_segments(values: Tensor, ids: Tensor, count: Any) -> Tensor:
        return ops.UnsortedSegmentJoin(values, ids, count, separator, name)

    strings = read_rows("strings.reduce_join", "inputs", inputs, string)
    is_ragged = isinstance(strings, RaggedTensor)
    if axis is None:
        flat = strings.flat_values if is_ragged else strings
        joined = along(flat, all_axes(flat)[::-1], bool(keepdims))
        return joined[(None,) * strings.ragged_rank] if is_ragged and keepdims else joined
    if not is_ragged:
        return along(strings, axis, bool(keepdims))
    axes = read_axes("strings.reduce_join", axis, strings)
    reducer = Reducer(along, of_rows, of_segments)
    return in_name_of("strings.reduce_join", reduce, reducer, strings, axes, bool(keepdims))


def unsorted_segment_join(
    inputs: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    separator: str = "",
    name: str | None = None,
) -> Tensor:
    """Joins the rows of `inputs` that have the same id, in order, into `num_segments` rows."""
    return ops.UnsortedSegmentJoin(inputs, segment_ids, num_segments, separator, name)
