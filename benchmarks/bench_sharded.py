"""Embedding tables."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from harness import Row, benchmark_at_two_sizes, race, short
from inputs import distinct_keys, zipf_ids

import tfops as tf

DIM = 32
SHARDS = 2
LOOPBACK_ONLY = str(Path(__file__).parent.parent / "tools" / "loopback_only.py")


def sharded_row(scale: int, kind: str) -> Row:
    work = f"Sharded lookup of {short(100_000 * scale)} {kind} keys of width {DIM}, {SHARDS} shards"
    if importlib.util.find_spec("ray") is None:
        return Row(work, "skipped", "", "Ray is not installed", "at most 1.5", True)
    command = [sys.executable, LOOPBACK_ONLY, sys.executable, __file__, str(scale), kind, work]
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode == 77:
        return Row(work, "skipped", "", result.stderr.strip(), "at most 1.5", True)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return Row(*json.loads(result.stdout.splitlines()[-1]))


@benchmark_at_two_sizes
def sharded_lookup_of_zipf_keys(scale: int) -> Row:
    return sharded_row(scale, "Zipf")


@benchmark_at_two_sizes
def sharded_lookup_of_distinct_keys(scale: int) -> Row:
    return sharded_row(scale, "distinct")


class BareShard:
    """Finds and copies rows with the kernel that our shards use, so that only sharding differs."""

    def __init__(self, keys: Any, rows: Any) -> None:
        tf.config.threading.set_intra_op_parallelism_threads(1)
        self.table = tf.lookup.EmbeddingTable(tf.int64, DIM)
        self.table.insert(keys, rows)

    def lookup(self, keys: Any) -> Any:
        return np.asarray(self.table.lookup(keys))


def positions_by_shard(keys: Any) -> list[Any]:
    owners = keys & (SHARDS - 1)
    return [np.flatnonzero(owners == shard) for shard in range(SHARDS)]


def ask(actors: list[Any], parts: list[Any]) -> Any:
    import ray

    return ray.get([actor.lookup.remote(part) for actor, part in zip(actors, parts, strict=True)])


def bare_lookup(actors: list[Any], keys: Any) -> Any:
    positions = positions_by_shard(keys)
    answers = ask(actors, [keys.take(each) for each in positions])
    result = np.empty((len(keys), DIM), np.float32)
    whole_row = np.dtype((np.void, 4 * DIM))  # NumPy scatters these faster than rows of floats.
    for each, rows in zip(positions, answers, strict=True):
        result.view(whole_row)[:, 0][each] = rows.view(whole_row)[:, 0]
    return result


def race_on_ray(scale: int, kind: str, work: str) -> Row:
    """The floor is the bare calls alone: their keys come split, and their rows stay apart."""
    import ray

    tf.distributed.ensure_ray()
    count, batch = 10**6 * scale, 100_000 * scale
    raw_ids, random = distinct_keys(count), np.random.default_rng(0)
    ids = zipf_ids(batch, count) if kind == "Zipf" else random.permutation(count)[:batch]
    keys, weights = raw_ids[ids], random.random((count, DIM), np.float32)
    table = tf.distributed.ShardedTable(tf.lookup.EmbeddingTable(tf.int64, DIM), SHARDS)
    table.insert(raw_ids, weights)
    bare = ray.remote(num_cpus=0)(BareShard)
    actors = [bare.remote(raw_ids[each], weights[each]) for each in positions_by_shard(raw_ids)]
    parts = [keys[each] for each in positions_by_shard(keys)]
    return race(
        work,
        lambda: table.lookup(keys),
        {"bare Ray calls": lambda: bare_lookup(actors, keys)},
        cost=1.5,
        floor=lambda: ask(actors, parts),
        unit="ms",
    )


if __name__ == "__main__":
    print(json.dumps(race_on_ray(int(sys.argv[1]), *sys.argv[2:4])))
