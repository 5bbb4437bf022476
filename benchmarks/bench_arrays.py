"""Array ops."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race, short
from inputs import bert_tokens

import tfops

_PICKED_ROWS = np.array([3, 0, 2, 2], np.int32)


def _chain(x: Any) -> Any:
    wide = tfops.reshape(x, [4, 16])
    rows = tfops.gather(wide[:, 2:10], _PICKED_ROWS)
    square = tfops.transpose(tfops.concat([rows, wide[:, 8:]], 0))
    return tfops.cast(tfops.reduce_sum(tfops.where(square > x, square, x), 1), tfops.int32)


def _chain_in_numpy(x: Any) -> Any:
    wide = x.reshape(4, 16)
    rows = wide[:, 2:10].take(_PICKED_ROWS, 0)
    square = np.concatenate([rows, wide[:, 8:]]).T
    return np.where(square > x, square, x).sum(1).astype(np.int32)


@benchmark
def traced_chain(scale: int) -> Row:
    array = np.random.default_rng(0).integers(100, size=(8, 8)).astype(np.float32)
    traced, tensor = tfops.function(_chain), tfops.constant(array)
    return race(
        "A traced chain of reshape, slice, gather, concat, transpose, compare, select, sum and "
        "cast on [8, 8]",
        lambda: traced(tensor),
        {"NumPy": lambda: _chain_in_numpy(array)},
        speedup=3,
        calls=200,
        unit="µs",
    )


@benchmark
def eager_chain(scale: int) -> Row:
    array = np.random.default_rng(0).integers(100, size=(8, 8)).astype(np.float32)
    tensor, peers = tfops.constant(array), {"NumPy": lambda: _chain_in_numpy(array)}
    work = "The same chain, op by op"
    return race(work, lambda: _chain(tensor), peers, cost=2, calls=200, unit="µs")


def _distinct_and_places(result: Any) -> Any:
    if isinstance(result, pa.DictionaryArray):
        return result.dictionary.to_pylist(), np.asarray(result.indices)
    return result.y.numpy().tolist(), result.idx.numpy()


@benchmark_at_two_sizes
def unique_tokens(scale: int) -> Row:
    count = 500_000 * scale
    tokens = bert_tokens(count)
    ours, theirs = tfops.constant(tokens), tensorflow.constant(tokens)
    column = pa.array(tokens).cast(pa.binary())
    return race(
        f"`unique` of {short(count)} Zipf tokens",
        lambda: tfops.unique(ours),
        {"pyarrow": column.dictionary_encode, "TensorFlow": lambda: tensorflow.unique(theirs)},
        speedup=1.2,
        items=count,
        view=_distinct_and_places,
    )


@benchmark_at_two_sizes
def moving_tokens(scale: int) -> Row:
    count = 500_000 * scale
    tokens = bert_tokens(count)

    def prepare(lib: Any) -> Call:
        words, others = lib.constant(tokens), lib.constant(tokens[::-1])
        return lambda: lib.concat([lib.where(lib.equal(words, others), "[SAME]", words), others], 0)

    return race(
        f"`equal`, `where` and `concat` of {short(count)} Zipf tokens",
        prepare(tfops),
        {"TensorFlow": prepare(tensorflow)},
        speedup=1.5,
        items=count,
        view=lambda result: result.numpy().tolist(),
    )


def _small_ranker(width: int) -> Any:
    """Looks 20 tokens up for each example, averages their rows, and scores that with two layers."""
    random, words = np.random.default_rng(0), list(dict.fromkeys(bert_tokens(100_000)))
    numbering = tfops.lookup.KeyValueTensorInitializer(words, np.arange(len(words)))
    table = tfops.lookup.StaticHashTable(numbering, 0)
    rows, first, second = (
        tfops.Variable(random.normal(0, 0.1, shape).astype(np.float32))
        for shape in ([len(words), width], [width, 2 * width], [2 * width, 1])
    )

    def score(tokens: Any) -> Any:
        pooled = tfops.reduce_mean(tfops.gather(rows, table.lookup(tokens)), 1)
        return tfops.sigmoid(tfops.tanh(pooled @ first) @ second)

    return tfops.function(score)


def _two_threads(width: int) -> Row:
    score, calls = _small_ranker(width), 1000
    batch = tfops.reshape(bert_tokens(32 * 20), [32, 20])

    def serve(count: int) -> Any:
        for _ in range(count):
            result = score(batch)
        return result

    with ThreadPoolExecutor(2) as pool:
        return race(
            f"Two threads call one traced text model of width {width} on batches of 32",
            lambda: list(pool.map(serve, [calls // 2] * 2))[-1],
            {"one thread": lambda: serve(calls)},
            speedup=1.6,
            items=calls,
            unit="µs",
        )


@benchmark
def two_threads_narrow(scale: int) -> Row:
    return _two_threads(16)


@benchmark
def two_threads(scale: int) -> Row:
    return _two_threads(64)
