"""The ops that join several parsed features into one ragged or sparse tensor.

Each record's features must agree among themselves. A check of the whole batch would let one record
that is too long make up for another that is too short, and shift all the values between them.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bytes, Inputs, Int
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._native.tape import Call
from tfops._ops.arrays.common import Integers, numpy_op
from tfops._values.spec import spec_of

Vector: TypeAlias = NDArray[Any]

# One large row id, of a few bytes, would otherwise take gigabytes of splits.
_MOST_EMPTY_ROWS = 2**26


def _splits_of(lengths: Vector) -> Vector:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


class _Partition:
    """The numbers with which each record of a batch divides its items into rows."""

    def __init__(self, numbers: Vector, splits: Vector, item_splits: Vector, label: bytes) -> None:
        self.numbers, self.splits, self.label = numbers, splits, label.decode(errors="replace")
        self.counts, self.items = np.diff(splits), np.diff(item_splits)
        self.item_splits = item_splits
        self.records = np.repeat(np.arange(len(self.counts)), self.counts)  # Of each number.
        self.filled = np.flatnonzero(self.counts)
        self.firsts, self.lasts = splits[self.filled], splits[self.filled + 1] - 1

    def require(self, holds: Vector, records: Vector | None = None) -> None:
        """`records` says to which each condition belongs, unless there is one for each."""
        if holds.all():
            return
        record = np.argmin(holds) if records is None else records[np.argmin(holds)]
        numbers = self.numbers[self.splits[record] : self.splits[record + 1]]
        shown = np.array2string(numbers, threshold=20, separator=", ")
        raise invalid_argument(
            f"record {record} has {self.items[record]} items in {self.label} {shown} "
            "do not fit them"
        )

    def require_rising(self) -> None:
        starts_record = self.records[1:] != self.records[:-1]
        self.require((self.numbers[1:] >= self.numbers[:-1]) | starts_record, self.records[1:])

    def require_positions(self) -> None:
        """Numbers that count items. Their sums then cannot overflow."""
        self.require((self.counts > 0) | (self.items == 0))
        self.require((self.numbers >= 0) & (self.numbers <= self.items[self.records]), self.records)

    def positions_in_batch(self) -> Vector:
        self.require_positions()
        self.require_rising()
        positions: Vector = self.numbers + self.item_splits[self.records]
        return positions

    # These give the splits of the items into rows, and of the rows into records.

    def as_lengths(self) -> tuple[Vector, Vector]:
        self.require_positions()
        row_splits = _splits_of(self.numbers)
        self.require(row_splits[self.splits[1:]] == self.item_splits[1:])
        return row_splits, self.splits

    def as_starts(self) -> tuple[Vector, Vector]:
        self.require(self.numbers[self.firsts] == 0, self.filled)
        return np.append(self.positions_in_batch(), self.item_splits[-1]), self.splits

    def as_limits(self) -> tuple[Vector, Vector]:
        self.require(self.numbers[self.lasts] == self.items[self.filled], self.filled)
        return np.append(0, self.positions_in_batch()), self.splits

    def as_splits(self) -> tuple[Vector, Vector]:
        self.require(self.numbers[self.firsts] == 0, self.filled)
        with_repeats, _ = self.as_limits()
        return np.delete(with_repeats, self.firsts + 1), _splits_of(np.maximum(self.counts - 1, 0))

    def as_row_ids(self) -> tuple[Vector, Vector]:
        self.require(self.counts == self.items)
        self.require(self.numbers >= 0, self.records)
        self.require_rising()
        most = len(self.numbers) + _MOST_EMPTY_ROWS
        row_counts = np.zeros_like(self.counts)
        row_counts[self.filled] = np.minimum(self.numbers[self.lasts], most) + 1
        record_splits = _splits_of(row_counts)
        if record_splits[-1] > most:
            raise invalid_argument(
                f"record {np.argmax(row_counts)} has items in {self.label} would leave more than "
                f"{_MOST_EMPTY_ROWS:,} rows of the batch empty"
            )
        rows = self.numbers + record_splits[self.records]
        return _splits_of(np.bincount(rows, minlength=record_splits[-1])), record_splits


_READINGS: dict[bytes, Callable[[_Partition], tuple[Vector, Vector]]] = {
    b"RowLengths": _Partition.as_lengths,
    b"RowLimits": _Partition.as_limits,
    b"RowSplits": _Partition.as_splits,
    b"RowStarts": _Partition.as_starts,
    b"ValueRowIds": _Partition.as_row_ids,
}


def _partition_specs(call: Call) -> list[TensorSpec]:
    return [TensorSpec([None], int64), spec_of(call.item_splits)]


@numpy_op(outputs=("row_splits", "record_splits"), shape=_partition_specs, gradients=NO_GRADIENT)
def _PartitionRecords(
    item_splits: Integers, numbers: Integers, number_splits: Integers, kind: Bytes, feature: Bytes
) -> tuple[Vector, Vector]:
    """Divides each record's items into rows, by its `numbers` of a `kind` such as RowLengths."""
    label = b"the feature %s, but its %s" % (feature, kind)
    return _READINGS[kind](_Partition(numbers, number_splits, item_splits, label))


@numpy_op(shape=lambda call: spec_of(call.item_splits), gradients=NO_GRADIENT)
def _GroupRecords(item_splits: Integers, length: Int, feature: Bytes) -> Vector:
    """The splits into records of rows that have `length` items each."""
    if length < 1:
        raise invalid_argument(f"the feature {feature.decode()} has a UniformRowLength of {length}")
    splits: Vector = item_splits
    if (remainders := splits[1:] % length).any():
        record = np.flatnonzero(remainders)[0]
        raise invalid_argument(
            f"record {record} has {splits[record + 1] - splits[record]} items in the feature "
            f"{feature.decode()}, which is not a multiple of its UniformRowLength, {length}"
        )
    return splits // length


def _index_spec(call: Call) -> TensorSpec:
    rank = call.places.shape[1]
    width = None if rank is None else rank - 1 + len(call.ids)
    return TensorSpec([None, width], int64)


@numpy_op(shape=_index_spec, gradients=NO_GRADIENT)
def _IndicesOfRecords(places: Integers, id_places: Inputs, ids: Inputs, feature: Bytes) -> Vector:
    """The indices of a SparseFeature: each value's record, if there are several, and its `ids`.

    `places` and `id_places` are the indices that parsing gave the values and the ids.
    """
    records = places[:, :-1]
    for each in map(np.asarray, id_places):
        if np.array_equal(each[:, :-1], records):
            continue
        size = 1 + max(each[:, :-1].max(initial=0), records.max(initial=0))
        # A lone record has no column of records, so its sums are zeros.
        counts = [np.bincount(e.sum(1), minlength=size) for e in (records, each[:, :-1])]
        record = np.argmax(counts[0] != counts[1])
        raise invalid_argument(
            f"record {record} has {counts[0][record]} values in the feature {feature.decode()}, "
            f"but {counts[1][record]} indices"
        )
    return np.column_stack([records, *ids])
