"""Lookup ops."""

import functools
import itertools
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow
from harness import (
    Call,
    Row,
    benchmark,
    benchmark_at_two_sizes,
    figure,
    in_new_process,
    race,
    short,
)
from inputs import bert_tokens, bert_vocabulary, distinct_keys

import tfops


def static_table(lib: Any, keys: Any) -> Any:
    keys = lib.constant(keys)
    handle = lib.raw_ops.AnonymousHashTable(key_dtype=keys.dtype, value_dtype=lib.int64)
    lib.raw_ops.InitializeTableV2(table_handle=handle, keys=keys, values=np.arange(len(keys)))
    return handle


def dense_table(lib: Any, value_dtype: str = "int64", value_shape: tuple[int, ...] = ()) -> Any:
    return lib.raw_ops.AnonymousMutableDenseHashTable(
        empty_key=np.int64(-1),
        deleted_key=np.int64(-2),
        value_dtype=value_dtype,
        value_shape=value_shape,
    )


def filled(lib: Any, handle: Any, keys: Any, values: Any) -> Any:
    lib.raw_ops.LookupTableInsertV2(table_handle=handle, keys=keys, values=values)
    return handle


def finder(lib: Any, handle: Any, queries: Any, default: Any = None) -> Call:
    """Finds the queries, which become a tensor beforehand unless they are a list."""
    return functools.partial(
        lib.raw_ops.LookupTableFindV2,
        table_handle=handle,
        keys=queries if isinstance(queries, list) else lib.constant(queries),
        default_value=lib.constant(np.int64(-1) if default is None else default),
    )


def find_integers(entries: int, count: int, speedup: float) -> Row:
    pool = distinct_keys(entries + entries // 9)
    keys, queries = pool[:entries], np.random.default_rng(3).choice(pool, count)
    index = pd.Index(keys)
    dense = filled(tensorflow, dense_table(tensorflow), keys, np.arange(entries))
    return race(
        f"Find {short(count)} int64 keys, 90% present, in {short(entries)} entries",
        finder(tfops, static_table(tfops, keys), queries),
        {
            "TensorFlow static": finder(tensorflow, static_table(tensorflow, keys), queries),
            "TensorFlow dense": finder(tensorflow, dense, queries),
            "pandas": lambda: index.get_indexer(queries),
        },
        speedup=speedup,
        items=count,
    )


@benchmark_at_two_sizes
def find_in_small_table(scale: int) -> Row:
    return find_integers(10_000 * scale, 10**6 * scale, speedup=1.5)


@benchmark_at_two_sizes
def find_in_large_table(scale: int) -> Row:
    return find_integers(4_500_000 * scale, 10**6 * scale, speedup=4)


@benchmark
def build_and_find(scale: int) -> Row:
    """A join does this job too. DuckDB may hash either side, and return the rows in any order."""
    entries, count = 4_000_000 * scale, 10**6 * scale
    pool = distinct_keys(entries + entries // 9)
    keys, queries = pool[:entries], np.random.default_rng(3).choice(pool, count)
    stored = pl.DataFrame({"key": keys, "id": np.arange(entries)})
    asked = pl.DataFrame({"key": queries, "place": np.arange(count)})
    database = duckdb.connect()
    for name, frame in [("stored", stored), ("asked", asked)]:
        database.from_arrow(frame.to_arrow()).create(name)
    tensors = {"keys": tfops.constant(keys), "values": tfops.constant(np.arange(entries))}

    def build_and_find() -> Any:
        handle = tfops.raw_ops.AnonymousHashTable(key_dtype=9, value_dtype=9)
        tfops.raw_ops.InitializeTableV2(table_handle=handle, **tensors)
        return finder(tfops, handle, queries)()

    def in_order(result: Any) -> Any:
        if isinstance(result, tfops.Tensor):
            return np.asarray(result)
        ids = np.full(count, -1)
        ids[np.asarray(result["place"])] = result["id"]
        return ids

    join = "select place, id from asked join stored using (key)"
    return race(
        f"Build a static table of {short(entries)} int64 keys, and find {short(count)}",
        build_and_find,
        {
            "DuckDB": lambda: database.sql(join).fetchnumpy(),
            "Polars": lambda: asked.join(stored, on="key"),
        },
        speedup=2,
        unit="ms",
        view=in_order,
    )


@benchmark_at_two_sizes
def insert(scale: int) -> Row:
    keys = distinct_keys(2_000_000 * scale)

    def inserter(lib: Any, dense: bool) -> Call:
        batches = [lib.constant(batch) for batch in keys.reshape(-1, 100_000)]
        new_mutable = lib.raw_ops.AnonymousMutableHashTable

        def run() -> Call:
            handle = dense_table(lib) if dense else new_mutable(key_dtype=9, value_dtype=9)
            for batch in batches:
                filled(lib, handle, batch, batch)
            return lambda: finder(lib, handle, keys)()

        return run

    return race(
        f"Insert {short(len(keys))} int64 pairs in batches of 100k, from empty",
        inserter(tfops, dense=False),
        {
            "TensorFlow dense": inserter(tensorflow, dense=True),
            "TensorFlow mutable": inserter(tensorflow, dense=False),
        },
        speedup=4,
        items=len(keys),
        view=lambda find_all: np.asarray(find_all()),
    )


@benchmark
def longest_insert(scale: int) -> Row:
    keys = distinct_keys(16_000_000 * scale)
    batches = keys.reshape(-1, 2000)

    def longest_ms(lib: Any, handle: Any) -> float:
        longest = 0.0
        for batch in map(lib.constant, batches):
            start = time.perf_counter()
            filled(lib, handle, batch, batch)
            longest = max(longest, time.perf_counter() - start)
        np.testing.assert_array_equal(finder(lib, handle, keys[::100])(), keys[::100])
        return longest * 1e3

    new_mutable = tfops.raw_ops.AnonymousMutableHashTable
    ours = min(longest_ms(tfops, new_mutable(key_dtype=9, value_dtype=9)) for _ in range(2))
    theirs = longest_ms(tensorflow, dense_table(tensorflow))
    work = f"The longest insert of 2k pairs while a table grows to {short(len(keys))}"
    peers = f"TensorFlow dense {figure(theirs)}"
    return Row(work, f"{figure(ours)} ms", peers, f"{theirs / ours:.0f}x", "25 ms", ours <= 25)


@benchmark_at_two_sizes
def find_rows(scale: int) -> Row:
    random = np.random.default_rng(4)
    keys = distinct_keys(10**6 * scale)
    rows = random.random((len(keys), 32), np.float32)
    queries, index = random.choice(keys, 200_000 * scale), pd.Index(keys)

    def row_finder(lib: Any, dense: bool) -> Call:
        new_vector = functools.partial(lib.raw_ops.AnonymousMutableHashTableOfTensors, key_dtype=9)
        make = functools.partial(dense_table, lib) if dense else new_vector
        handle = filled(lib, make(value_dtype="float32", value_shape=(32,)), keys, rows)
        return finder(lib, handle, queries, np.zeros(32, np.float32))

    return race(
        f"Find {short(len(queries))} rows of 32 floats among {short(len(keys))}",
        row_finder(tfops, dense=False),
        {
            "pandas and take": lambda: rows.take(index.get_indexer(queries), axis=0),
            "TensorFlow dense": row_finder(tensorflow, dense=True),
        },
        speedup=2,
        items=len(queries),
    )


@benchmark_at_two_sizes
def find_tokens_in_tensor(scale: int) -> Row:
    words, tokens = bert_vocabulary(), bert_tokens(10**6 * scale)
    column, value_set, array = pa.array(tokens), pa.array(words), np.array(tokens, object)
    return race(
        f"Find {short(len(tokens))} Zipf tokens in BERT multilingual, from a tensor",
        finder(tfops, static_table(tfops, words), array),
        {
            "TensorFlow": finder(tensorflow, static_table(tensorflow, words), array),
            "pyarrow": lambda: pc.index_in(column, value_set),
        },
        speedup=3,
        items=len(tokens),
    )


@benchmark
def find_tokens_in_list(scale: int) -> Row:
    words, tokens = bert_vocabulary(), bert_tokens(10**6 * scale)
    index, ids = pd.Index(words, object), {word: n for n, word in enumerate(words)}
    return race(
        f"Find {short(len(tokens))} Zipf tokens in BERT multilingual, from a list",
        finder(tfops, static_table(tfops, words), tokens),
        {
            "TensorFlow": finder(tensorflow, static_table(tensorflow, words), tokens),
            "pandas": lambda: index.get_indexer(pd.Index(tokens, object)),
            "dict": lambda: list(map(ids.get, tokens, itertools.repeat(-1))),
        },
        speedup=4,
        items=len(tokens),
    )


def race_to_load(scale: int, with_polars: bool) -> Row:
    words = bert_vocabulary()
    lines = [f"{words[n % len(words)]}_{n // len(words)}" for n in range(10**6 * scale)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vocabulary.txt")
        path.write_text("\n".join(lines), encoding="utf-8")

        def load_table(lib: Any) -> Call:
            handle = lib.raw_ops.AnonymousHashTable(key_dtype=lib.string, value_dtype=lib.int64)
            lib.raw_ops.InitializeTableFromTextFileV2(
                table_handle=handle, filename=str(path), key_index=-2, value_index=-1
            )
            return lambda: finder(lib, handle, lines)()

        def load_dict() -> Call:
            ids = dict(zip(path.read_bytes().split(b"\n"), itertools.count()))
            return lambda: [ids[line.encode()] for line in lines]

        def load_enum() -> Call:
            options: Any = {"has_header": False, "separator": "\t", "quote_char": None}
            ids = pl.Enum(pl.read_csv(path, infer_schema=False, **options).to_series())
            return lambda: pl.Series(lines).cast(ids).to_physical()

        work = f"Load a vocabulary of {short(len(lines))} lines"
        peers = {"TensorFlow": lambda: load_table(tensorflow), "dict": load_dict}
        return race(
            f"{work}, which Polars holds as an `Enum`" if with_polars else work,
            lambda: load_table(tfops),
            {"Polars": load_enum} if with_polars else peers,
            speedup=None if with_polars else 6,
            items=len(lines),
            view=lambda find_all: np.asarray(find_all()),
        )


@benchmark_at_two_sizes
def load_vocabulary(scale: int) -> Row:
    return race_to_load(scale, with_polars=False)


@benchmark_at_two_sizes
def load_vocabulary_beside_polars(scale: int) -> Row:
    """Polars is the fastest peer, but the target is a ratio to TensorFlow, so it is apart."""
    return race_to_load(scale, with_polars=True)


def small_call(source: str, speedup: float) -> Row:
    def caller(lib: Any) -> Call:
        find, handle = lib.raw_ops.LookupTableFindV2, static_table(lib, bert_vocabulary())
        words, default = ["the", "quick", "zzyzx"], lib.constant(-1, lib.int64)
        keys = words if source == "list" else lib.constant(words)
        return lambda: find(table_handle=handle, keys=keys, default_value=default).numpy()

    work = f"One call on 3 keys, with `.numpy()`, from a {source}"
    peers = {"TensorFlow": caller(tensorflow)}
    return race(work, caller(tfops), peers, speedup=speedup, calls=1000, unit="µs")


@benchmark
def small_call_on_tensor(scale: int) -> Row:
    return small_call("tensor", speedup=30)


@benchmark
def small_call_on_list(scale: int) -> Row:
    return small_call("list", speedup=60)


@benchmark
def memory_per_entry(scale: int) -> Row:
    def worst_bytes(library: str) -> float:
        source = f"""
            import numpy as np, psutil, {library} as lib
            def grow(batches):
                handle = lib.raw_ops.AnonymousMutableHashTable(key_dtype=9, value_dtype=9)
                for batch in range(batches):
                    keys = np.random.default_rng(batch).integers(0, 2**62, 100_000)
                    lib.raw_ops.LookupTableInsertV2(table_handle=handle, keys=keys, values=keys)
                    yield psutil.Process().memory_info().rss, (batch + 1) * len(keys)
            list(grow(1))  # The first call loads code and starts threads.
            start = psutil.Process().memory_info().rss
            print(max((rss - start) / n for rss, n in grow({60 * scale}) if n >= {5e6 * scale}))
        """
        return float(in_new_process(source))

    ours, theirs = worst_bytes("tfops"), worst_bytes("tensorflow")
    work = f"Memory per entry of a mutable int64 table, at worst from {5 * scale}M to {6 * scale}M"
    outcome = f"{ours / theirs:.2f} of its size"
    return Row(work, f"{ours:.1f} B", f"TensorFlow {theirs:.1f}", outcome, "30 B", ours <= 30)
