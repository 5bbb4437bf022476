"""How `adapt` tells one value from an iterable of batches, and features from their labels."""

import itertools
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from tfops._tensors.composite import Composite
from tfops._values.conversion import naming
from tfops._values.kinds import is_array, is_packed_sequence, kind_of


def _is_tensor_like(value: object) -> bool:
    return isinstance(value, Composite) or is_array(value)


def is_one_value(data: object) -> bool:
    """Other sequences are iterables of batches, since a data set has a length and an index too."""
    is_literal = isinstance(data, list | tuple | str | bytes)
    return is_literal or _is_tensor_like(data) or is_packed_sequence(data)


def _refuse_mapping(owner: str, value: object) -> None:
    if isinstance(value, Mapping):
        with naming(owner, "data"):
            raise TypeError(
                f"expected tokens, but got a mapping with the keys {reprlib.repr(list(value))}; "
                "pass the column to learn from"
            )


def _has_labels(batch: object, *, is_collated: bool) -> bool:
    if not isinstance(batch, list | tuple) or not batch:
        return False
    if isinstance(batch, tuple) or any(map(_is_tensor_like, batch[:2])):
        return True
    # PyTorch's DataLoader yields a list of columns, and a column of strings is a tuple.
    return is_collated and isinstance(batch[0], tuple)


def _iterate(data: Any) -> Iterable[Any]:
    if kind_of(type(data)) == "sequence" and not hasattr(data, "__iter__"):
        return itertools.islice(data, len(data))  # It need not raise IndexError at its end.
    batches: Iterable[Any] = iter(data)
    return batches


def features_of(owner: str, data: Any, steps: int | None) -> Iterator[Any]:
    """The first `steps` batches of an iterable, each without its labels."""
    _refuse_mapping(owner, data)
    with naming(owner, "data"):
        batches = _iterate(data)
    with naming(owner, "steps"):
        batches = itertools.islice(batches, steps)
    is_collated = hasattr(data, "collate_fn")
    for batch in batches:
        features = batch[0] if _has_labels(batch, is_collated=is_collated) else batch
        _refuse_mapping(owner, features)
        yield features
