"""ShardedTable."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import ray

from tfops._base import errors
from tfops._base.checks import checked_integer
from tfops._embedding.methods import Embeddings
from tfops._embedding.settings import EmbeddingSettings
from tfops._embedding.table import EmbeddingTable
from tfops._graph.tracing import at_once
from tfops._native.resources import new_handle
from tfops._ops.tables.embedding_rows import EvictionHandler
from tfops._storage.atomic_files import Path
from tfops.distributed._actors import Actors
from tfops.distributed._checkpoint import MOST_SHARDS, Checkpoint, absolute
from tfops.distributed._rows import ShardedRows
from tfops.distributed._transfer import join_contents, split_contents
from tfops.optimizers import Optimizer


class ShardedTable(Embeddings):
    """An EmbeddingTable whose rows are spread over Ray actors, with the same methods.

    It uses the Ray that is running, or starts a local one. Passed to a Ray task or actor, it refers
    to the same shards. `pickle` and `copy` make another table with the same rows.

    Args:
        table: Gives the settings, the rows so far and `on_evict`. It is left as it is.
        num_shards: The number of actors. They split `max_size` between them.
        actor_options: Ray's options for each actor. By default they reserve no CPU.
    """

    __slots__ = ("__weakref__", "_actors", "_gradient_handle", "_last_save", "_rows", "_settings")
    _rows: ShardedRows

    @at_once
    def __init__(
        self,
        table: EmbeddingTable,
        num_shards: int,
        *,
        actor_options: Mapping[str, Any] | None = None,
    ) -> None:
        if not isinstance(table, EmbeddingTable):
            raise TypeError(f"ShardedTable: `table` must be an EmbeddingTable, but is {table!r}")
        with self._starting(table._settings, num_shards, actor_options):
            self.on_evict = table.on_evict
            self._take_over(table)

    @at_once
    def _take_over(self, table: EmbeddingTable) -> None:
        """Fills the shards anew, from a table of the same key dtype, width and optimizer class."""
        pieces = enumerate(split_contents(table._contents(), self.num_shards))
        arguments = {shard: (table._settings, piece) for shard, piece in pieces}
        self._actors.call("start", arguments, writes=True)
        self._settings = table._settings
        self._rows.take_over(ShardedRows(self._settings, self._actors))
        self._rows.report_writes()

    @staticmethod
    def _check_shares(settings: EmbeddingSettings, count: int) -> None:
        if settings.max_size is not None and settings.max_size < count:
            raise ValueError(
                f"ShardedTable: `num_shards` is {count}, but a `max_size` of "
                f"{settings.max_size} cannot give each a row"
            )

    @contextlib.contextmanager
    def _starting(
        self, settings: EmbeddingSettings, num_shards: int, options: Mapping[str, Any] | None
    ) -> Iterator[None]:
        """Starts the actors, and ends them again if filling them fails."""
        count = checked_integer("ShardedTable", "num_shards", num_shards, 1, MOST_SHARDS)
        self._check_shares(settings, count)
        self._connect(settings, Actors(count, options or {}), None, None)
        try:
            yield
        except BaseException:
            self.close()
            raise

    def _connect(
        self,
        settings: EmbeddingSettings,
        actors: Actors,
        last_save: str | None,
        on_evict: EvictionHandler | None,
    ) -> None:
        self._settings, self._rows = settings, ShardedRows(settings, actors)
        self._gradient_handle = new_handle(self._rows)
        self._actors, self._last_save, self.on_evict = actors, last_save, on_evict
        ray.util.register_serializer(type(self), serializer=_reference, deserializer=_dereference)

    @property
    def num_shards(self) -> int:
        return self._actors.count

    def _get_optimizer(self) -> Optimizer | None:
        """The shards are asked, since another worker may have assigned one."""
        optimizer: Optimizer | None = self._actors.call("optimizer", {0: ()})[0]
        self._settings = self._settings._replace(optimizer=optimizer)
        return optimizer

    def _set_optimizer(self, optimizer: Optimizer | None) -> None:
        self._actors.call_all("set_optimizer", optimizer, writes=True)

    def save(self, folder: Path) -> None:
        """Writes all shards, or none, to a folder that every node shares."""
        self._rows.catch_up()
        draft = Checkpoint.begin(absolute(folder), self.num_shards, self._settings)
        try:
            paths = {shard: (draft.path(shard),) for shard in range(self.num_shards)}
            steps, optimizers = zip(*self._actors.call("save", paths), strict=True)
            settings = self._settings._replace(optimizer=optimizers[0])
            draft._replace(steps=max(steps), settings=settings).commit()
        except BaseException:
            draft.discard()
            raise
        self._last_save = draft.folder

    @classmethod
    def load(
        cls,
        folder: Path,
        num_shards: int | None = None,
        *,
        actor_options: Mapping[str, Any] | None = None,
        on_evict: EvictionHandler | None = None,
    ) -> "ShardedTable":
        """Opens what `save` wrote, by default with as many shards as it had.

        With `max_size` and another number of shards, some may get more than their share of rows.
        The oldest of those go to `on_evict`.
        """
        saved, table = _whole_checkpoint(absolute(folder)), object.__new__(cls)
        count = saved.num_shards if num_shards is None else num_shards
        with table._starting(saved.settings, count, actor_options):
            table.on_evict = on_evict
            table._load(saved)
        return table

    def restore(self, folder: "Path | None" = None) -> None:
        """Takes every shard, lost or not, back to a save: by default the last saved or loaded."""
        source = self._last_save if folder is None else absolute(folder)
        if source is None:
            message = "ShardedTable: `restore` needs a `folder`, since this table was never saved"
            raise errors.FailedPreconditionError(None, None, message)
        saved = _whole_checkpoint(source)
        known = self._settings.optimizer
        same_rule = type(saved.settings.optimizer) is type(known)
        if not same_rule or saved.settings._replace(optimizer=known) != self._settings:
            raise errors.invalid_argument(
                f"ShardedTable: `folder` {source!r} holds a table of {saved.settings.to_json()}, "
                f"but this one is of {self._settings.to_json()}; open it with `load`"
            )
        self._actors.await_restarts()
        self._load(saved)

    @at_once
    def _load(self, saved: Checkpoint) -> None:
        self._actors.call_all("load", saved, writes=True)
        self._settings, self._last_save = saved.settings, saved.folder
        self._rows.report_writes()

    @at_once
    def to_local(self) -> EmbeddingTable:
        """A copy in this process, with the optimizer's state."""
        self._rows.catch_up()
        parts = self._actors.call_all("contents")
        contents = join_contents(parts, by_age=self.max_size is not None)
        settings = self._settings._replace(optimizer=self.optimizer)
        table = EmbeddingTable._empty(settings, contents.steps)
        contents.put_into(table._rows.engine)
        return table

    def close(self) -> None:
        """Ends the shards now. Otherwise they end with the last reference to the table."""
        self._actors.close()

    def __enter__(self) -> "ShardedTable":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> tuple[EmbeddingTable, int, dict[str, Any]]:
        return self.to_local(), self.num_shards, self._actors.options

    def __setstate__(self, state: tuple[EmbeddingTable, int, dict[str, Any]]) -> None:
        ShardedTable.__init__(self, state[0], state[1], actor_options=state[2])

    def __repr__(self) -> str:
        return self._describe(f"{self.num_shards} shards")


def _whole_checkpoint(folder: str) -> Checkpoint:
    saved = Checkpoint.read(folder)
    if missing := saved.missing_path():
        raise errors.DataLossError(None, None, f"{folder!r} is damaged: {missing!r} is missing")
    return saved


def _reference(table: ShardedTable) -> tuple[Any, ...]:
    return type(table), table._settings, table._actors, table._last_save, table.on_evict


def _dereference(state: tuple[Any, ...]) -> ShardedTable:
    table: ShardedTable = object.__new__(state[0])
    table._connect(*state[1:])
    return table
