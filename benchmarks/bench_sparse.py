"""Sparse features."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
import torch
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race, short
from inputs import zipf_ids

import tfops


def as_graph(lib: Any, program: Callable[..., Any], *arguments: Any) -> Call:
    """The arguments are passed, so that neither library can fold the work into a constant."""
    traced = lib.function(lambda *given: program(lib, *given))
    return lambda: traced(*arguments)


def bags(lib: Any, values: Any, lengths: Any) -> Any:
    rows = np.repeat(np.arange(len(lengths)), lengths)
    columns = np.arange(len(rows)) - (np.cumsum(lengths) - lengths)[rows]
    return lib.SparseTensor(np.stack([rows, columns], 1), values, [len(lengths), lengths.max()])


@benchmark_at_two_sizes
def bucketize(scale: int) -> Row:
    numbers = np.random.default_rng(0).lognormal(size=2_000_000 * scale).astype(np.float32)
    boundaries = np.quantile(numbers, np.arange(1, 101) / 101).astype(np.float32)

    def program(lib: Any, x: Any) -> Any:
        return lib.raw_ops.Bucketize(input=x, boundaries=boundaries.tolist())

    tensors = torch.from_numpy(numbers), torch.from_numpy(boundaries)
    return race(
        f"Bucketize {short(len(numbers))} floats at 100 boundaries",
        as_graph(tfops, program, tfops.constant(numbers)),
        {
            "TensorFlow": as_graph(tensorflow, program, tensorflow.constant(numbers)),
            "NumPy": lambda: np.searchsorted(boundaries, numbers, "right"),
            "PyTorch": lambda: torch.bucketize(*tensors, out_int32=True, right=True),
        },
        speedup=4,
        items=len(numbers),
    )


@benchmark_at_two_sizes
def hashed_cross(scale: int) -> Row:
    rows = 20_000 * scale
    tag_counts, item_counts = np.random.default_rng(1).integers(1, 6, (2, rows))
    tags = [f"tag{n:x}" for n in zipf_ids(tag_counts.sum(), 50_000)]
    items, sites = zipf_ids(item_counts.sum(), 10**6), [[f"{n:08x}"] for n in zipf_ids(rows, 1000)]

    def crosser(lib: Any) -> Call:
        features = bags(lib, tags, tag_counts), bags(lib, items, item_counts), lib.constant(sites)
        return as_graph(lib, lambda lib, *given: lib.sparse.cross_hashed(given, 10**6), *features)

    return race(
        f"Hashed cross of three features in {short(rows)} rows, per value",
        crosser(tfops),
        {"TensorFlow": crosser(tensorflow)},
        speedup=4,
        items=int(tag_counts @ item_counts),
        view=lambda crossed: np.column_stack([crossed.indices, crossed.values]),
    )


def pooled_bags(scale: int, peer: str, is_weighted: bool = False) -> Row:
    random = np.random.default_rng(2)
    lengths = random.integers(1, 40, 4096 * scale)
    ids, table = zipf_ids(lengths.sum(), 200_000), random.random((200_000, 64), np.float32)
    weights = random.random(len(ids), np.float32)
    combiner = "sum" if is_weighted else "mean"

    def pooler(lib: Any) -> Call:
        params, factors = lib.Variable(table), bags(lib, weights, lengths) if is_weighted else None

        def program(lib: Any, sparse_ids: Any, sparse_weights: Any) -> Any:
            return lib.nn.embedding_lookup_sparse(params, sparse_ids, sparse_weights, combiner)

        return as_graph(lib, program, bags(lib, ids, lengths), factors)

    tensors = [torch.from_numpy(each) for each in (ids, table, np.cumsum(lengths) - lengths)]
    peers = {
        "TensorFlow": pooler(tensorflow),
        "PyTorch": lambda: torch.nn.functional.embedding_bag(*tensors, mode="mean"),
    }
    target: Any = {"speedup": 4} if peer == "TensorFlow" else {"cost": 2}
    work = "Weighted sum" if is_weighted else "Mean"
    return race(
        f"{work} of 64-wide embeddings in {len(lengths):,} bags, per id, beside {peer}",
        pooler(tfops),
        {peer: peers[peer]},
        items=len(ids),
        tolerance=1e-5,
        **target,
    )


@benchmark
def embedding_lookup_sparse(scale: int) -> Row:
    return pooled_bags(scale, "TensorFlow")


@benchmark
def weighted_embedding_lookup_sparse(scale: int) -> Row:
    return pooled_bags(scale, "TensorFlow", is_weighted=True)


@benchmark
def embedding_bag(scale: int) -> Row:
    return pooled_bags(scale, "PyTorch")
