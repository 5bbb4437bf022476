"""Calls a signature on batches, and checks that each output has one item for each row."""

import shlex
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from tfops._base.dtype import string
from tfops._command.batches import Batch
from tfops._command.blame import FAILURES, refusal_of
from tfops._command.failures import Refusal, listed
from tfops._command.feeding import Feed, Inputs
from tfops._command.json_rows import json_rows, row_count
from tfops._native import elements
from tfops._native.tensor import Tensor
from tfops._values.spec import describe


def _refuse_outputs(reasons: Mapping[str, str], fault: str, advice: str = "") -> None:
    if reasons:
        flags = " ".join(f"--skip-output {shlex.quote(name)}" for name in reasons)
        causes = [f"the output {name!r} {fault}: {reason}" for name, reason in reasons.items()]
        raise Refusal("\n".join([*causes, f"To go without, give {flags}{advice}"]))


def _is_writable(dtype: Any) -> bool:
    return bool(dtype is string or (dtype.is_numpy_compatible and not dtype.is_complex))


def chosen_outputs(inputs: Inputs, skipped: Collection[str], batch_size: int) -> list[str]:
    """Refuses those that the model's shapes show not to be one per row."""
    specs = inputs.signature.structured_outputs
    for name in skipped:
        if name not in specs:
            raise Refusal(f"--skip-output names {name!r}, but the outputs are {listed(specs)}")
    specs = {name: spec for name, spec in specs.items() if name not in skipped}
    if not specs:
        raise Refusal(f"the signature {inputs.signature.name!r} has no output left to write")
    unwritable = {name: describe(e) for name, e in specs.items() if not _is_writable(e.dtype)}
    _refuse_outputs({n: f"it is {e}" for n, e in unwritable.items()}, "has no form in JSON")
    if inputs.has_batch:
        sizes = None, inputs.saved_size, 1 if batch_size == 1 else None
        fixed = {
            name: f"it is {describe(spec)} for any number of rows"
            for name, spec in specs.items()
            if spec.shape.rank == 0 or (spec.shape.rank and spec.shape[0] not in sizes)
        }
        is_for_one_row = all(each.shape[:1] == [1] for each in specs.values())
        advice = ". The model seems to take one row at a time, so try --batch-size 1"
        _refuse_outputs(fixed, "is not one per row", advice if is_for_one_row else "")
    return list(specs)


def _as_one_row(output: Any) -> Any:
    if isinstance(output, Tensor):
        return elements.reshape(output, [1, *output.shape.as_list()])
    if hasattr(output, "row_splits"):
        return output.from_row_lengths(output, [row_count(output)])
    indices, shape = output.indices.numpy(), output.dense_shape.numpy()
    return type(output)(np.insert(indices, 0, 0, axis=1), output.values, np.insert(shape, 0, 1))


class Scorer:
    def __init__(self, inputs: Inputs, feed: Feed, outputs: list[str]) -> None:
        self._inputs, self._feed, self._outputs = inputs, feed, outputs
        self._earlier: Batch | None = None

    def _call(self, batch: Batch) -> tuple[dict[str, Any], int]:
        """Returns the outputs, and how many rows they should have."""
        inputs, tensors, count = self._inputs, dict(self._feed.tensors(batch)), len(batch)
        if inputs.saved_size and count < inputs.saved_size and not inputs.sparse:
            # The graph may have that number in it, so the last row is repeated.
            rows, count = np.arange(inputs.saved_size).clip(max=count - 1), inputs.saved_size
            tensors = {n: elements.take(e, rows) if e.ndim else e for n, e in tensors.items()}
        results = inputs.signature(**tensors)
        if not inputs.has_batch:
            return {name: _as_one_row(results[name]) for name in self._outputs}, 1
        return {name: results[name] for name in self._outputs}, count

    def lines(self, batch: Batch) -> Iterator[bytes]:
        for part in self._feed.calls(batch):
            try:
                outputs, count = self._call(part)
            except FAILURES as error:
                raise refusal_of(self._call, part, error, self._earlier) from None
            self._earlier = part
            uneven = {
                name: f"it is {describe(each)} for {part.place}"
                for name, each in outputs.items()
                if row_count(each) != count
            }
            _refuse_outputs(uneven, "is not one per row")
            yield json_rows(outputs, len(part))
