"""The actor that holds one shard."""

import contextlib
import ctypes
import math
from collections.abc import Iterator
from typing import Any

import ray

from tfops._base import errors
from tfops._embedding.settings import EmbeddingSettings
from tfops._embedding.storage import Contents, fill, row_parts
from tfops._embedding.table import EmbeddingTable
from tfops._native import host
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding_rows import Evicted
from tfops._storage.storable import as_data_loss
from tfops._storage.streamed_table import StreamedTable
from tfops._storage.table_files import open_table
from tfops.distributed._checkpoint import Checkpoint
from tfops.distributed._transfer import join, join_evicted, pack, split, unpack, waiting_on
from tfops.optimizers import Optimizer

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_LARGEST_REUSED_BLOCK = 128 << 20


def _reuse_large_blocks() -> None:
    """Has malloc keep an answer's memory for the next, which it does only up to 32 MiB by itself.

    Clearing new pages takes a quarter of a large lookup. The process is the shard's alone, so
    nobody else is affected. Other C libraries, and glibc before 2.35, refuse and stay as they are.
    """
    mallopt = getattr(ctypes.CDLL(None), "mallopt", None)
    if mallopt is not None and mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BLOCK):
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED_BLOCK)


def _share_of(settings: EmbeddingSettings, shard: int, num_shards: int) -> EmbeddingSettings:
    if settings.max_size is None:
        return settings
    return settings._replace(max_size=(settings.max_size + num_shards - 1 - shard) // num_shards)


class Shard:
    """It starts with no table. So after Ray restarts it, it refuses calls until it is loaded."""

    def __init__(self, shard: int, num_shards: int) -> None:
        self._shard, self._num_shards = shard, num_shards
        self._table: EmbeddingTable | None = None
        self._why_empty = "its process was restarted, without its rows"
        cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 0)
        host.set_thread_count(max(1, math.floor(cpus)))
        _reuse_large_blocks()

    def run(self, method: str, *packed: Any) -> Any:
        """Returns an OpError as it is, since Ray would wrap one that is raised."""
        try:
            target = self if hasattr(self, method) else self._held()._rows.engine
            return pack(getattr(target, method)(*unpack(packed)))
        except errors.OpError as error:
            return error
        except MemoryError:
            return errors.ResourceExhaustedError(None, None, "out of memory")

    def _held(self) -> EmbeddingTable:
        if self._table is None:
            raise errors.UnavailableError(None, None, self._why_empty)
        return self._table

    def ping(self) -> None:
        pass

    def _empty(self, settings: EmbeddingSettings, steps: int) -> EmbeddingTable:
        return EmbeddingTable._empty(_share_of(settings, self._shard, self._num_shards), steps)

    def start(self, settings: EmbeddingSettings, contents: Contents) -> Evicted:
        table = self._empty(settings, contents.steps)
        evicted = join_evicted(contents.put_into(table._rows.engine), by_age=False)
        self._table = table
        return evicted

    def contents(self) -> Contents:
        return self._held()._contents()

    def optimizer(self) -> Optimizer | None:
        return self._held().optimizer

    def set_optimizer(self, optimizer: Optimizer | None) -> None:
        self._held().optimizer = optimizer

    def save(self, path: str) -> tuple[int, Optimizer | None]:
        self._held().save(path)
        return self._held().steps, self.optimizer()

    def load(self, checkpoint: Checkpoint) -> Evicted:
        settings, table = checkpoint.settings, self._empty(checkpoint.settings, checkpoint.steps)
        with contextlib.ExitStack() as stack:
            paths = checkpoint.paths_for(self._shard, self._num_shards)
            files = {path: stack.enter_context(_opened(path)) for path in paths}
            self._table = None  # The checksums are right, so its memory can go to the new rows.
            self._why_empty = f"it failed to load {checkpoint.folder!r}, and has no rows"

            rows_a_file = sum(each.shape("keys")[0] for each in files.values()) / len(files)
            table._rows.engine.expect(int(rows_a_file * checkpoint.num_shards / self._num_shards))
            # The files are read abreast, which keeps the rows of a bounded table in order of age.
            count = sum(each.piece_count for each in files.values())
            streams = [self._own_rows(*pair, settings, count) for pair in files.items()]
            by_age = settings.max_size is not None
            rows = (join(pieces, by_age=by_age) for pieces in zip(*streams, strict=True))
            waiting = () if settings.admit_after is None else self._own_waiting(files)
            evicted = join_evicted(fill(table._rows.engine, rows, waiting), by_age=False)
        self._table = table
        return evicted

    def _own_rows(
        self, path: str, file: StreamedTable, settings: EmbeddingSettings, count: int
    ) -> Iterator[tuple[Tensor, ...]]:
        with as_data_loss(repr(path)):
            for keys, *columns in file.pieces(row_parts(settings), count):
                yield next(split(keys, columns, self._num_shards, first=self._shard))

    def _own_waiting(self, files: dict[str, StreamedTable]) -> Iterator[Tensor]:
        for path, file in files.items():
            with as_data_loss(repr(path)):
                for (entries,) in file.pieces(["waiting"]):
                    yield waiting_on(self._shard, self._num_shards, entries)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[StreamedTable]:
    with as_data_loss(repr(path)), open_table(path, in_place=False, verify=True) as file:
        if not isinstance(file, StreamedTable):
            raise ValueError(f"it holds a {file.kind}")
        yield file
