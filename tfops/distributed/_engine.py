"""The native engine's methods, over shards."""

from typing import Any

import numpy as np

from tfops._base.dtype import bool_
from tfops._embedding.settings import EmbeddingSettings
from tfops._graph.tracing import init_scope
from tfops._native import elements, embedding
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops.distributed._actors import Actors
from tfops.distributed._transfer import join, split


class ShardedEngine:
    """Arguments are checked here, so that no shard refuses what the others have applied.

    Evicted rows are not returned: ShardedRows collects them.
    """

    def __init__(self, settings: EmbeddingSettings, actors: Actors) -> None:
        self._actors, self._checker = actors, settings.new_engine()
        self._dim, self._is_bounded = settings.dim, settings.max_size is not None

    def _partition(self, keys: Tensor, *more: Any) -> tuple[dict[int, tuple[Any, ...]], Tensor]:
        """The arguments of each shard that has keys, and each key's place in the results.

        A key may come more than once.
        """
        self._checker.check_keys(keys)
        parts, places, _, _ = embedding.partition_keys(keys, self._actors.count, exactly_once=False)
        return {shard: (part, *more) for shard, part in enumerate(parts) if len(part)}, places

    def _matrix(self, keys: Tensor, rows: Tensor, argument: bytes) -> Tensor:
        self._checker.check_rows(keys, rows, argument)
        return elements.reshape(rows, (keys.shape.num_elements() or 0, self._dim))

    def lookup(self, keys: Tensor, creates: bool) -> tuple[Tensor, None]:
        arguments, places = self._partition(keys, creates)
        results = self._actors.call("lookup", arguments, writes=creates and self._is_bounded)
        rows = embedding.stitch_rows(tuple(part for part, _ in results), places, self._dim)
        return rows, None

    def peek(self, keys: Tensor) -> Tensor:
        arguments, places = self._partition(keys)
        return embedding.stitch_rows(tuple(self._actors.call("peek", arguments)), places, self._dim)

    def contains(self, keys: Tensor) -> Tensor:
        arguments, places = self._partition(keys)
        parts = map(array_view, self._actors.call("contains", arguments))
        found = np.concatenate([np.empty(0, bool), *parts])
        return adopt_array(np.array(found[array_view(places)]), bool_)

    def insert(self, keys: Tensor, values: Tensor) -> None:
        pieces = split(keys, [self._matrix(keys, values, b"values")], self._actors.count)
        arguments = {shard: piece for shard, piece in enumerate(pieces) if len(piece[0])}
        self._actors.call("insert", arguments, writes=True)

    def apply(self, keys: Tensor, gradients: Tensor) -> None:
        """A shard with no keys is called too, so that all count the same steps."""
        rows = self._matrix(keys, gradients, b"gradient.values")
        parts, places, _, bounds = embedding.partition_keys(keys, self._actors.count)
        with init_scope():
            totals = ops.UnsortedSegmentSum(rows, places, int(bounds[-1]))
        sums = np.split(array_view(totals), bounds[1:-1])
        arguments = dict(enumerate(zip(parts, sums, strict=True)))
        self._actors.call("apply", arguments, writes=True)

    def remove(self, keys: Tensor) -> None:
        self._actors.call("remove", self._partition(keys)[0], writes=True)

    def size(self) -> int:
        return sum(self._actors.call_all("size"))

    def steps(self) -> int:
        return int(max(self._actors.call_all("steps")))

    def export(self, with_state: bool) -> tuple[Any, ...]:
        results = self._actors.call_all("export", with_state)
        columns = join([result[:3] for result in results], by_age=self._is_bounded)
        return *columns, max(result[3] for result in results)
