"""Reads TFRecord files: each record as it is, or the features of each as a tf.Example."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from tfops._base.dtype import float32, int64, string
from tfops._base.errors import InvalidArgumentError
from tfops._command.batches import Batch, Column, Values
from tfops._command.failures import BadValue, listed
from tfops._native import elements
from tfops._native.tensor import Tensor, array_view
from tfops._storage.example_messages import Example
from tfops._storage.record_reader import apparent_compression, read_tfrecords
from tfops._tensors.feature_specs import RaggedFeature
from tfops._tensors.parsing import parse_example

_DTYPE_OF_LIST = {"bytes_list": string, "float_list": float32, "int64_list": int64}
_FRAME_BYTES = 16


def _features_of(record: bytes) -> Any:
    with contextlib.suppress(DecodeError):
        return Example.FromString(record).features.feature
    return None


def _list_in(features: Any, column: Column) -> Any:
    if features is None:
        return BadValue("the record is not a tf.Example")
    kind = features[column.name].WhichOneof("kind") if column.name in features else None
    items = list(getattr(features[column.name], kind).value) if kind else []
    if len(items) == 1 and column.shape is None:
        return items[0]
    takes_empty_lists = None in (column.shape or ()) and not column.is_optional
    return items if items or takes_empty_lists else None


class RecordReader:
    """The column called `whole`, if one is, gets the records themselves."""

    def __init__(self, path: str, compression: str, size: int) -> None:
        status = os.stat(path)
        is_regular = stat.S_ISREG(status.st_mode)
        if is_regular:
            # TensorFlow's writers give a compressed file no suffix of its own.
            with open(path, "rb") as file:
                compression = apparent_compression(file.read(_FRAME_BYTES)) or ""
        self._total_bytes = status.st_size if is_regular and not compression else None
        self._bytes_so_far = 0
        batches = read_tfrecords(path, size, compression)
        first = list(itertools.islice(batches, 1))
        self._batches = itertools.chain(first, batches)
        self._first: Any = _features_of(elements.take(first[0], 0).numpy()) if first else None
        self.names = sorted(self._first or ()) if first else None
        self.whole: str | None = None

    def why_absent(self, name: str) -> str:
        if self._first is None:
            return f"row 1 is not a tf.Example, so it has no feature {name}"
        return f"row 1 has no feature {name}. It has {listed(self.names or ())}"

    def estimate_rows(self, rows_so_far: int) -> int | None:
        if self._total_bytes is None:
            return None
        return rows_so_far * self._total_bytes // self._bytes_so_far

    def _like_the_first(self, records: Tensor, columns: Sequence[Column]) -> dict[str, Values]:
        """The quick way, for the features that have one kind and one length in all records."""
        present = [each for each in columns if each.name in (self.names or ())]
        kinds = {each: self._first[each.name].WhichOneof("kind") for each in present}
        wanted = {e.name: RaggedFeature(_DTYPE_OF_LIST[kind]) for e, kind in kinds.items() if kind}
        try:
            parsed = parse_example(records, wanted) if wanted else {}
        except InvalidArgumentError:
            return {}
        found: dict[str, Values] = {}
        for name, lists in parsed.items():
            lengths = np.diff(array_view(lists.row_splits))
            if lengths[0] and (lengths == lengths[0]).all():
                shape = [len(records)] if lengths[0] == 1 else [len(records), int(lengths[0])]
                found[name] = elements.reshape(lists.values, shape)
        return found

    def _features(self, records: Tensor, columns: Sequence[Column]) -> dict[str, Values]:
        found = self._like_the_first(records, columns)
        if others := [each for each in columns if each.name not in found]:
            examples = list(map(_features_of, records.numpy()))
            found.update({e.name: [_list_in(row, e) for row in examples] for e in others})
        return found

    def batches(self, columns: Sequence[Column], size: int) -> Iterator[Batch]:
        first = 1
        for records in self._batches:
            values = self._features(records, [each for each in columns if each.name != self.whole])
            if self.whole is not None:
                values[self.whole] = records
            self._bytes_so_far += len(elements.split_strings(records)[1])
            self._bytes_so_far += _FRAME_BYTES * len(records)
            yield Batch(values, range(first, first + len(records)))
            first += len(records)
