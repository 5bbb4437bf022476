"""The functions that sort, or search in what is sorted. Equal elements keep their order."""

from typing import Any

from tfops._base.dtype import DTypeLike, int32, int64
from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.arithmetic import operands
from tfops._tensors.axes import length_of, swap_with_last
from tfops._values.conversion import TensorLike, read_argument


def top_k(
    input: TensorLike,
    k: TensorLike = 1,
    sorted: bool = True,
    index_type: DTypeLike = int32,
    name: str | None = None,
) -> Any:
    """Returns the `k` largest `values` along the last axis, and their `indices`.

    With `sorted`, the largest comes first. Without it, the order is not specified.
    """
    return ops.TopKV2(input, k, sorted, index_type, name)


def in_top_k(
    targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None
) -> Tensor:
    """Whether each row of `predictions` has fewer than `k` scores above that of its target.

    A target that is out of range, or a row with a score that is not finite, gives False.
    """
    scores = read_argument("in_top_k", "predictions", predictions)
    classes = ops.Cast(targets, int64)
    valid = ops.Maximum(ops.Minimum(classes, shape_of(scores)[1] - 1), 0)
    own = ops.ExpandDims(ops.GatherV2(scores, valid, 1, 1), 1)
    is_high = ops.Sum(ops.Cast(scores > own, int64), 1) < ops.Cast(k, int64)
    return ops.LogicalAnd(
        is_high & ops.Equal(valid, classes), ops.All(ops.IsFinite(scores), 1), name
    )


def _in_reverse(values: Tensor) -> Tensor:
    """Reverses the order of numbers, and undoes itself. Negating an integer could overflow."""
    return ops.Invert(values) if values.dtype.is_integer else ops.Neg(values)


def _sorted_along_last(
    owner: str, values: TensorLike, axis: int, direction: str, name: str | None
) -> Any:
    """`top_k` of all elements. To ascend, its values are `_in_reverse`."""
    if direction not in ("ASCENDING", "DESCENDING"):
        raise ValueError(
            f'{owner}: `direction` must be "ASCENDING" or "DESCENDING", but is {direction!r}'
        )
    rows = swap_with_last(owner, read_argument(owner, "values", values), axis)
    if not rows.dtype.is_integer and not rows.dtype.is_floating:
        raise invalid_argument(f"{owner}: `values` must be real numbers, not {rows.dtype.name}")
    keys = _in_reverse(rows) if direction == "ASCENDING" else rows
    return ops.TopKV2(keys, length_of(rows, -1), True, int32, name)


def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> Tensor:
    """Sorts numbers along an axis. `direction` is "ASCENDING" or "DESCENDING"."""
    found = _sorted_along_last("sort", values, axis, direction, name).values
    return swap_with_last("sort", _in_reverse(found) if direction == "ASCENDING" else found, axis)


def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns the int32 indices in the order that `sort` gives. It is always `stable`."""
    found = _sorted_along_last("argsort", values, axis, direction, name).indices
    return swap_with_last("argsort", found, axis)


def _as_rows(tensor: Tensor) -> Tensor:
    lengths = shape_of(tensor)
    return ops.Reshape(tensor, [ops.Prod(lengths[:-1], 0), lengths[-1]])


def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: DTypeLike = int32,
    name: str | None = None,
) -> Tensor:
    """Returns where each value would go in a sequence that ascends along its last axis.

    `side` says whether that is "left" or "right" of equal elements. The other axes of both
    arguments must agree.
    """
    if side not in ("left", "right"):
        raise ValueError(f'searchsorted: `side` must be "left" or "right", but is {side!r}')
    sequence, wanted = operands("searchsorted", sorted_sequence=sorted_sequence, values=values)
    if 0 in (sequence.ndim, wanted.ndim):
        raise invalid_argument(
            "searchsorted: `sorted_sequence` and `values` need an axis each, but have shapes "
            f"{sequence.shape} and {wanted.shape}"
        )
    search = ops.LowerBound if side == "left" else ops.UpperBound
    return ops.Reshape(
        search(_as_rows(sequence), _as_rows(wanted), out_type), shape_of(wanted), name
    )
