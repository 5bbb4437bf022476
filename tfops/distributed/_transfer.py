"""Keys and rows in the forms in which they travel between shards."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfops._base.dtype import as_dtype, int64, string
from tfops._embedding.storage import Contents
from tfops._native import elements, embedding
from tfops._native.readers import from_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._ops import ops
from tfops._ops.tables.embedding_rows import Evicted

_COUNT_BITS = 24  # Of a waiting key's entry, as in csrc/embedding/waiting_keys.h.


class _Texts(NamedTuple):
    offsets: Any
    data: Any


def pack(value: Any) -> Any:
    """Turns tensors into arrays, which Ray reads in place. A string tensor must be a vector."""
    if type(value) is tuple:
        return tuple(map(pack, value))
    if type(value) is Contents:
        return Contents(*map(pack, value))
    if not isinstance(value, Tensor):
        return value
    return _Texts(*elements.split_strings(value)) if value.dtype is string else array_view(value)


def unpack(value: Any) -> Any:
    """The inverse of `pack`. The tensors borrow the arrays."""
    if type(value) is tuple:
        return tuple(map(unpack, value))
    if type(value) is Contents:
        return Contents(*map(unpack, value))
    if isinstance(value, _Texts):
        return elements.join_strings(value.offsets, value.data, [len(value.offsets) - 1])
    return from_array(value, as_dtype(value.dtype)) if isinstance(value, np.ndarray) else value


def split(
    keys: Tensor, columns: Sequence[Tensor], shards: int, first: int = 0
) -> Iterator[tuple[Tensor, ...]]:
    """Each shard's keys from shard `first` on, with each key's last row in all the `columns`."""
    parts, _, last_uses, bounds = embedding.partition_keys(keys, shards)
    for shard in range(first, shards):
        picked = array_view(last_uses)[bounds[shard] : bounds[shard + 1]]
        yield parts[shard], *(elements.take(column, picked) for column in columns)


def waiting_on(shard: int, shards: int, entries: Tensor) -> Tensor:
    """The entries that may be of a shard's keys. Each starts as its key's digest does."""
    if entries.dtype is not int64:
        raise ValueError(f"`waiting` must be int64, but is {entries.dtype.name}")
    first, beyond = (-(-each * 2**64 // shards) for each in (shard, shard + 1))
    numbers = array_view(entries)
    tags = numbers.view(np.uint64) >> _COUNT_BITS
    is_own = (tags >= first >> _COUNT_BITS) & (tags <= (beyond - 1) >> _COUNT_BITS)
    return from_array(numbers[is_own], int64)


def split_contents(contents: Contents, shards: int) -> Iterator[Contents]:
    steps, (keys, *columns), waiting = contents
    for shard, rows in enumerate(split(keys, columns, shards)):
        yield Contents(steps, rows, None if waiting is None else waiting_on(shard, shards, waiting))


def join_contents(parts: Sequence[Contents], *, by_age: bool) -> Contents:
    waiting = [(part.waiting,) for part in parts if part.waiting is not None]
    return Contents(
        max(part.steps for part in parts),
        join([part.rows for part in parts], by_age=by_age),
        join(waiting, by_age=False)[0] if waiting else None,
    )


def join_evicted(batches: Sequence[Evicted], *, by_age: bool) -> Evicted:
    """Joins the rows that left: several shards at once with `by_age`, or else one in turn."""
    found = [batch for batch in batches if batch is not None]
    if not found:
        return None
    keys, values = join(found, by_age=by_age)
    return keys, values


def join(pieces: Sequence[Sequence[Tensor]], *, by_age: bool) -> tuple[Tensor, ...]:
    """Joins the keys, rows and so on of several shards.

    Shards share no clock. But keys fall on them at random, so with `by_age` a row's relative place
    in its own shard's order stands for its age.
    """
    if len(pieces) == 1:
        return tuple(map(owned, pieces[0]))
    joined = tuple(ops.ConcatV2(list(column), 0) for column in zip(*pieces, strict=True))
    if not by_age:
        return joined
    ages = [(np.arange(len(keys)) + 0.5) / max(len(keys), 1) for keys, *_ in pieces]
    order = np.argsort(np.concatenate(ages), kind="stable")
    return tuple(elements.take(column, order) for column in joined)
