"""Takes evicted rows from the shards' answers to `on_evict`."""

import threading
from collections.abc import Callable

from tfops._base.errors import OpError
from tfops._embedding.settings import EmbeddingSettings
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding_rows import Evicted, Rows
from tfops.distributed._actors import Actors, Write
from tfops.distributed._engine import ShardedEngine
from tfops.distributed._transfer import join_evicted


class ShardedRows(Rows[ShardedEngine]):
    """An interrupt can drop what a Python function returns, so the engine returns no evicted rows.

    They stay in the actors' record of each write until they are in the queue for `on_evict`.
    """

    def __init__(self, settings: EmbeddingSettings, actors: Actors) -> None:
        engine, is_bounded = ShardedEngine(settings, actors), settings.max_size is not None
        super().__init__(
            settings.key_dtype, settings.dim, engine, is_bounded=is_bounded, evicts=settings.evicts
        )
        self._actors = actors
        self._collecting = threading.RLock()  # A signal handler may use the table too.

    def look_up(self, keys: Tensor, creates: bool) -> Tensor:
        if not creates:
            self.catch_up()
            return self.engine.lookup(keys, creates)[0]
        found = super().look_up(keys, creates)
        self.report_writes()
        return found

    def write(self, method: Callable[..., Evicted], *arguments: Tensor) -> None:
        super().write(method, *arguments)
        self.report_writes()

    def catch_up(self) -> None:
        self._actors.settle_abandoned()
        self._collect()
        super().catch_up()

    def report_writes(self) -> None:
        """Gives `on_evict` the rows of the writes that have ended."""
        self._collect()
        if self._evictions:
            self._deliver()

    def _collect(self) -> None:
        """An interrupt may end this anywhere, and the next call goes on from there."""
        writes = self._actors.writes
        with self._collecting:
            while writes and writes[0].results is not None:
                write = writes[0]
                if write.unqueued is None:
                    write.unqueued = [None if self.on_evict is None else _evicted_by(write)]
                if write.unqueued:
                    # Both methods are compiled, so no signal handler runs between them.
                    self._evictions.write(write.unqueued.pop)
                if writes and writes[0] is write:
                    writes.popleft()


def _evicted_by(write: Write) -> Evicted:
    answers = [each for each in write.results or () if not isinstance(each, OpError)]
    if write.method == "lookup":
        answers = [evicted for _, evicted in answers]
    return join_evicted(answers, by_age=True)
