"""Matches a file's columns to a signature's inputs, and makes the tensors for each call."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from tfops._base.dtype import int64, string
from tfops._base.tensor_spec import TensorSpec
from tfops._command.batches import Batch, Column, Reader, Values, as_list, is_absent
from tfops._command.examples import parsed_features, serialized
from tfops._command.failures import BadValue, Refusal, listed
from tfops._command.values import lists_of, shape_of_row, tensor_of
from tfops._native import elements
from tfops._native.tensor import Tensor
from tfops._saved_model.signatures import SPARSE_PARTS, Signature, plan_signature
from tfops._values.conversion import to_dtype

_Result = TypeVar("_Result")


def _column_for(name: str, spec: TensorSpec, is_optional: bool) -> Column:
    shape = None if spec.shape.rank is None else tuple(spec.shape.as_list()[1:])
    return Column(name, spec.dtype, shape, is_optional)


def _read(convert: Callable[[Values, Column], _Result], batch: Batch, column: Column) -> _Result:
    try:
        return convert(batch.columns[column.name], column)
    except BadValue as error:
        error.column = column.name
        raise


def _sparse_parts(name: str, values: Tensor, lengths: list[int]) -> Iterable[tuple[str, Tensor]]:
    rows = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    indices, shape = np.column_stack([rows, places]), [len(lengths), max(1, *lengths)]
    parts = to_dtype(indices, int64), values, to_dtype(shape, int64)
    return zip((f"{name}_{each}" for each in SPARSE_PARTS), parts, strict=True)


def _misspellings(wanted: list[str], names: list[str]) -> dict[str, str]:
    """For each wanted column that is absent, an unused one that differs only in case or marks."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name)).lower()

    unused = {letters(name): name for name in names if name not in wanted}
    absent = [name for name in wanted if name not in names]
    return {name: unused[letters(name)] for name in absent if letters(name) in unused}


class Inputs:
    """A signature's inputs as columns. A sparse one is a column of lists."""

    def __init__(self, signature: Signature) -> None:
        self.signature = signature
        definition = signature._model.meta_graph.signature_def[signature.name]
        specs = signature.structured_input_signature[1]
        self.dense: list[Column] = []
        self.sparse: list[Column] = []
        for name, info in sorted(definition.inputs.items()):
            is_sparse = info.HasField("coo_sparse")
            if name in specs:
                self.dense.append(_column_for(name, specs[name], name in definition.defaults))
            elif is_sparse and len(info.tensor_shape.dim) in (0, 2):
                self.sparse.append(Column(name, specs[f"{name}_values"].dtype, (None,), True))
            else:
                raise Refusal(f"no column can stand for the input {name!r}. Call it from Python")
        if not specs:
            raise Refusal(f"the signature {signature.name!r} takes no inputs. Call it from Python")
        self.scalars = {each.name for each in self.dense if specs[each.name].shape.rank == 0}
        self.has_batch = len(self.scalars) < len(specs)
        shapes = [specs[each.name].shape for each in self.dense]
        sizes = {each[0] for each in shapes if each.rank}
        self.saved_size: int | None = None  # The number of rows that it was saved for, if it was.
        if len(sizes) == 1 and 0 not in sizes:
            self.saved_size = sizes.pop()


class Feed:
    """`columns` are those to read from the file."""

    def __init__(self, inputs: Inputs, reader: Reader) -> None:
        self._inputs, self._dense = inputs, inputs.dense
        self._examples: Column | None = None  # The input whose Examples are made of columns.
        self._features: list[Column] = []
        names = reader.names
        if names is not None:
            self._find_examples(reader, names)
        self.columns = [*self._dense, *inputs.sparse, *self._features]
        if names is not None:
            self._check_names(reader, names)

    def _find_examples(self, reader: Any, names: list[str]) -> None:
        texts = [each for each in self._dense if each.dtype is string]
        has_records = hasattr(reader, "whole")
        if len(texts) != 1 or (texts[0].name in names and not has_records):
            return
        only, signature = texts[0], self._inputs.signature
        features = parsed_features(plan_signature(signature._model, signature.name).program)
        if has_records:
            is_parsed = features is not None and (only.name in features or only.name not in names)
            reader.whole = only.name if is_parsed or not names else None
        elif features:
            self._dense = [each for each in self._dense if each is not only]
            self._examples, self._features = only, list(features.values())

    def _check_names(self, reader: Reader, names: list[str]) -> None:
        whole = getattr(reader, "whole", None)
        offered = {*names, whole}
        for column in self.columns:
            if names.count(column.name) > 1:
                raise Refusal(f"it has {names.count(column.name)} columns named {column.name!r}")
        wanted = [each.name for each in self._features or self.columns]
        misspelled = _misspellings([e.name for e in self.columns if e.name != whole], names)
        advice = ""
        if misspelled:
            right, wrong = next(iter(misspelled.items()))
            advice = f". Names must match exactly, so rename {wrong!r} to {right!r}"
        if self._examples is not None and offered.isdisjoint(wanted) and not misspelled:
            both = f"{self._examples.name!r} of serialized Examples, and none of their features"
            raise Refusal(f"{reader.why_absent(both)}. The features are {listed(wanted)}")
        # An optional column that is misspelled would change every answer.
        missing = [
            each.name
            for each in self.columns
            if each.name not in offered and (each.name in misspelled or not each.is_optional)
        ]
        if missing or offered.isdisjoint(wanted):
            raise Refusal(reader.why_absent(listed(missing or wanted)) + advice)

    def _call_keys(self, batch: Batch) -> Iterator[Iterable[Any]]:
        """What the rows of one call must have in common."""
        takes_one_example = self._examples and self._examples.name in self._inputs.scalars
        if takes_one_example or not self._inputs.has_batch:
            yield batch.rows
        for column in self._dense:
            values = batch.columns[column.name]
            if column.name in self._inputs.scalars:
                yield map(repr, as_list(values))
            elif isinstance(values, list):
                if column.is_optional:
                    yield (each is None for each in values)
                if column.shape is None or None in column.shape:
                    yield map(shape_of_row, values)

    def calls(self, batch: Batch) -> Iterator[Batch]:
        """Lists of different lengths go in different calls, since padding may change the answer."""
        keys = list(self._call_keys(batch))
        if not keys:
            yield batch
            return
        start = 0
        for _, rows in itertools.groupby(zip(*keys, strict=True)):
            count = sum(1 for _ in rows)
            yield batch[start : start + count]
            start += count

    def tensors(self, batch: Batch) -> Mapping[str, Tensor]:
        """`batch` is one of `calls`, or a part of one."""
        tensors = {}
        for column in self._dense:
            if not (column.is_optional and is_absent(batch.columns[column.name])):
                tensors[column.name] = _read(tensor_of, batch, column)
        for column in self._inputs.sparse:
            tensors.update(_sparse_parts(column.name, *_read(lists_of, batch, column)))
        if self._examples is not None:
            features = {each.name: _read(lists_of, batch, each) for each in self._features}
            tensors[self._examples.name] = tensor_of(
                serialized(features, len(batch)), self._examples
            )
        for name in self._inputs.scalars.intersection(tensors):
            tensors[name] = elements.take(tensors[name], 0)
        return tensors
