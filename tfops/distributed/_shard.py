"""The actor that holds one shard."""

import ctypes
import math
from typing import Any

import ray

from tfops._base import errors
from tfops._embedding.settings import EmbeddingSettings
from tfops._embedding.table import EmbeddingTable
from tfops._native import host
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding import Evicted
from tfops._storage.atomic_files import read_file
from tfops._storage.storable import as_data_loss
from tfops.distributed._checkpoint import Checkpoint
from tfops.distributed._transfer import join, pack, split, unpack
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
            raise errors.UnavailableError(None, None, "its process was restarted, without its rows")
        return self._table

    def ping(self) -> None:
        pass

    def start(self, settings: EmbeddingSettings, steps: int, *entries: Tensor) -> Evicted:
        table = EmbeddingTable._empty(_share_of(settings, self._shard, self._num_shards), steps)
        evicted: Evicted = table._rows.engine.insert(*entries)
        self._table = table
        return evicted

    def optimizer(self) -> Optimizer | None:
        return self._held().optimizer

    def set_optimizer(self, optimizer: Optimizer | None) -> None:
        self._held().optimizer = optimizer

    def save(self, path: str) -> tuple[int, Optimizer | None]:
        self._held().save(path)
        return self._held().steps, self.optimizer()

    def load(self, checkpoint: Checkpoint) -> Evicted:
        paths = checkpoint.paths_for(self._shard, self._num_shards)
        pieces = [self._own_entries(path) for path in paths]
        entries = join(pieces, by_age=checkpoint.settings.max_size is not None)
        return self.start(checkpoint.settings, checkpoint.steps, *entries)

    def _own_entries(self, path: str) -> tuple[Tensor, ...]:
        with as_data_loss(repr(path)):
            contents = read_file(path, in_place=True, verify=True)
            keys, *columns = map(contents.borrow, ("keys", "values", "state"))
            return next(split(keys, columns, self._num_shards, first=self._shard))
