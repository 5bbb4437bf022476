"""Lines up the elements of ragged and dense operands, so that an op on flat values serves.

The result's axes are worked out from the outermost in. On each, a uniform axis of length 1 is
repeated, and all others must have the same lengths. A ragged axis is never repeated.
"""

from collections.abc import Sequence
from typing import Any

from tfops._base.errors import invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.ragged_tensor import (
    Count,
    RaggedTensor,
    Rows,
    as_count,
    count_rows,
    known,
    merged,
    numbers_to,
    partitioned,
    rank_of,
    same_rows,
)

_SUBJECT = "operands that broadcast"


def _is(width: Count | None, length: int) -> bool:
    return type(width) is int and width == length


class _Operand:
    """An operand, down to the axis that has been reached.

    `rest` has one row for each of its places on the axes so far. `sources` says which of them each
    place of the result takes, and is None while the two have the same places.
    """

    def __init__(self, value: Rows, missing: int) -> None:
        self.rest: Any = value
        self.sources: Tensor | None = None
        self._missing, self._has_started = missing, False

    def descend(self) -> None:
        """Goes to the next axis, which has `splits` if it is ragged, and otherwise a `width`."""
        rest = self.rest
        self.splits: Any = None
        self.width: Count = None
        if self._missing:
            self._missing, self.width = self._missing - 1, 1
        elif not self._has_started:
            self._has_started, self.width = True, count_rows(rest)
        elif isinstance(rest, RaggedTensor):
            self.rest, self.width = rest._values, rest._width
            self.splits = rest._row_splits if rest._width is None else None
        else:
            self.rest, self.width = merged(rest, 0, 1), rest.shape[1]
            if self.width is None:
                self.width = shape_of(rest)[1]

    def own_splits(self) -> Tensor:
        """Of a ragged axis: the splits that it gives the result."""
        if self.sources is None:
            return self.splits  # type: ignore[no-any-return]
        return ops._SplitsOfLengths(ops.Gather(ops._RowLengths(self.splits), self.sources))

    def follow(self, splits: Tensor, width: Count | None) -> None:
        """Finds `sources` for the places into which the result's `splits` cut each of its own."""
        is_same = type(width) is int and _is(self.width, width)
        keeps = self.splits is not None or is_same or (type(self.width) is int and self.width != 1)
        if self.sources is None and (keeps or self.width is width):
            return
        rows = ops._RowOfEachValue(splits)
        parents = rows if self.sources is None else ops.Gather(self.sources, rows)
        if _is(self.width, 1):
            self.sources = parents
            return
        offsets = numbers_to(count_rows(rows)) - ops.Gather(splits, rows)
        if self.splits is not None:
            self.sources = ops.Gather(self.splits, parents) + offsets
        else:
            self.sources = parents * self.width + ops.Minimum(offsets, self.width - 1)

    def flat(self) -> Tensor:
        """With one row for each flat value of the result, or else fit to broadcast to that."""
        rest: Tensor = self.rest
        return rest if self.sources is None else ops.Gather(rest, self.sources)


def _common_width(widths: list[Count]) -> Count:
    lengths = [each for each in widths if not _is(each, 1)]
    certain = sorted({each for each in lengths if type(each) is int})
    if len(certain) > 1:
        raise invalid_argument(f"the operands have the lengths {certain} on one axis")
    result = lengths[0] if lengths else 1
    for each in lengths[1:]:
        if type(each) is not int or type(result) is not int:
            result = ops.BroadcastArgs(as_count(result)[None], as_count(each)[None])[0]
    return result


def _even_splits(width: Count, rows: Count) -> Tensor:
    return ops._UniformSplits(width, width * rows, [as_count(rows)])


def _next_axis(operands: list[_Operand], rows: Count) -> tuple[Tensor, Count | None]:
    """The splits of the result's next axis, and its width if that is uniform."""
    widths = [each.width for each in operands if each.splits is None]
    ragged = [each.own_splits() for each in operands if each.splits is not None]
    width = _common_width(widths)
    if not ragged:
        return _even_splits(width, rows), width
    if not _is(width, 1):
        even = _even_splits(width, rows)
        ragged.append(even if type(width) is int else ops.SelectV2(width == 1, ragged[0], even))
    splits = ragged[0]
    for other in ragged[1:]:
        if other is not ragged[0]:
            splits = ops._SameSplits(splits, other, _SUBJECT.encode())
    return splits, None


def _has_same_axes(value: Any, first: Any) -> bool:
    """Whether neither can be repeated on an axis that `first` has partitioned."""
    if value is first:
        return True
    counts = value._row_splits.shape[0], first._row_splits.shape[0]
    if value._row_splits is not first._row_splits and (counts[0] != counts[1] or None in counts):
        return False
    while isinstance(value, RaggedTensor) and isinstance(first, RaggedTensor):
        if value._width is not first._width and value._row_splits is not first._row_splits:
            return False
        value, first = value._values, first._values
    is_flat = isinstance(value, Tensor) and isinstance(first, Tensor)
    return is_flat and value.ndim is not None and value.ndim == first.ndim


def _lines_up(value: Rows, first: RaggedTensor) -> bool:
    """Whether the value broadcasts against `first` as it does against the flat values of that."""
    if isinstance(value, RaggedTensor):
        return _has_same_axes(value, first)
    rank = first.flat_values.ndim
    return value.ndim == 0 or (None not in (rank, value.ndim) and value.ndim < rank)


def broadcast(values: Sequence[Rows]) -> tuple[list[Tensor], RaggedTensor]:
    """Returns flat operands, and a tensor to put around their result. One value must be ragged."""
    first = next(each for each in values if isinstance(each, RaggedTensor))
    if all(_lines_up(each, first) for each in values):
        levels = [each._levels() for each in values if isinstance(each, RaggedTensor)]
        for level in zip(*levels, strict=True):
            same_rows(_SUBJECT, *level)
        return [e.flat_values if isinstance(e, RaggedTensor) else e for e in values], first
    ranks: list[Any] = [rank_of(each) for each in values]
    if None in ranks:
        raise ValueError("a ragged tensor broadcasts only if the ranks of the operands are known")
    rank = max(ranks)
    inner_rank = min(e.flat_values.ndim - 1 for e in values if isinstance(e, RaggedTensor))
    operands = [_Operand(value, rank - own) for value, own in zip(values, ranks, strict=True)]
    # Those that do not reach the ragged axes are left to the op.
    reaching = [each for each, own in zip(operands, ranks, strict=True) if own > inner_rank]
    axes = []
    rows: Count = 1
    for _ in range(rank - inner_rank):
        for each in reaching:
            each.descend()
        splits, width = _next_axis(reaching, rows)
        for each in reaching:
            each.follow(splits, width)
        axes.append((splits, width))
        rows = known(splits[-1])
    flats = [each.flat() for each in operands]
    like: Any = flats[0]
    for splits, width in axes[:0:-1]:
        like = partitioned(like, splits, width)
    return flats, like
