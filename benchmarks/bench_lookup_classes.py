"""Table classes, hashing and files."""

import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import tensorflow
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race, short
from inputs import bert_tokens, bert_vocabulary

import tfops

THREE_WORDS = ["the", "quick", "zzyzx"]


def initializer(lib: Any, words: Any) -> Any:
    return lib.lookup.KeyValueTensorInitializer(words, np.arange(len(words)))


@benchmark_at_two_sizes
def vocabulary_lookup(scale: int) -> Row:
    tokens = bert_tokens(10**6 * scale, unknown_share=0.1)

    def caller(lib: Any) -> Call:
        table = lib.lookup.StaticVocabularyTable(initializer(lib, bert_vocabulary()), 1000)
        return functools.partial(table.lookup, lib.constant(tokens))

    work = f"`StaticVocabularyTable.lookup` of {short(len(tokens))} tokens, a tenth unknown"
    peers = {"TensorFlow": caller(tensorflow)}
    return race(work, caller(tfops), peers, speedup=3, items=len(tokens))


@benchmark
def small_lookup(scale: int) -> Row:
    table = tfops.lookup.StaticHashTable(initializer(tfops, bert_vocabulary()), -1)
    find = tfops.raw_ops.LookupTableFindV2
    handle, default = table.resource_handle, table.default_value
    return race(
        "`StaticHashTable.lookup` of a list of 3 words",
        lambda: table.lookup(THREE_WORDS),
        {"our raw op": lambda: find(table_handle=handle, keys=THREE_WORDS, default_value=default)},
        cost=3,
        calls=1000,
        unit="µs",
    )


@benchmark
def small_string_lookup(scale: int) -> Row:
    ours, theirs = (
        layers.StringLookup(vocabulary=bert_vocabulary())
        for layers in (tfops.lookup, tensorflow.keras.layers)
    )
    return race(
        "`StringLookup` of a list of 3 words",
        lambda: ours(THREE_WORDS),
        {"Keras": lambda: theirs(THREE_WORDS)},
        speedup=50,
        calls=200,
        unit="µs",
    )


@benchmark_at_two_sizes
def arrow_column(scale: int) -> Row:
    table = tfops.lookup.StaticHashTable(initializer(tfops, bert_vocabulary()), -1)
    tokens = bert_tokens(10**6 * scale)
    column, tensor = pa.table({"token": tokens})["token"], tfops.constant(tokens)
    return race(
        f"Look up an Arrow column of {short(len(tokens))} tokens",
        lambda: table.lookup(column),
        {"our string tensor": lambda: table.lookup(tensor)},
        cost=1.2,
        items=len(tokens),
    )


@benchmark_at_two_sizes
def hash_to_buckets(scale: int) -> Row:
    tokens = bert_tokens(10**6 * scale)

    def caller(lib: Any) -> Call:
        return functools.partial(lib.strings.to_hash_bucket_fast, lib.constant(tokens), 1000003)

    work = f"`to_hash_bucket_fast` of {short(len(tokens))} tokens"
    peers = {"TensorFlow": caller(tensorflow)}
    return race(work, caller(tfops), peers, speedup=2, items=len(tokens))


def numbered_keys(first: int, count: int) -> tfops.Tensor:
    return tfops.constant(tfops.strings.as_string(np.arange(first, first + count) + 10**11))


@benchmark
def open_mapped_table(scale: int) -> Row:
    count = 5_000_000 * scale
    keys = numbered_keys(0, count)
    entries = initializer(tfops, keys)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        tfops.lookup.StaticHashTable(entries, -1).save(path)
        return race(
            f"Open a table of {short(count)} strings with `mmap=True`",
            lambda: tfops.lookup.load(path, mmap=True),
            {"building it": lambda: tfops.lookup.StaticHashTable(entries, -1)},
            speedup=50,
            unit="ms",
            view=lambda table: np.asarray(table.lookup(keys)),
        )


READER = """
import sys, numpy as np, psutil, tfops
def read(table, first):
    ids = np.arange(first, first + 10_000)
    return np.array_equal(table.lookup(tfops.strings.as_string(ids + 10**11)), ids)
before = psutil.Process().memory_full_info().uss
table = tfops.lookup.load(sys.argv[1], mmap=True)
assert all(read(table, first) for first in range(0, int(table.size()), 10_000))
print(flush=True)
input()  # A page counts as private until a second process has mapped it.
print(psutil.Process().memory_full_info().uss - before, flush=True)
input()
"""


@benchmark
def share_mapped_table(scale: int) -> Row:
    count = 5_000_000 * scale
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        tfops.lookup.StaticHashTable(initializer(tfops, numbered_keys(0, count)), -1).save(path)
        command, size = [sys.executable, "-c", READER, str(path)], path.stat().st_size
        readers: list[Any] = [
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
            for _ in range(4)
        ]
        for _ in range(2):
            answers = [reader.stdout.readline() for reader in readers]
            for reader in readers:
                reader.stdin.write(b"\n")
        for reader in readers:
            reader.wait()
    private = max(map(json.loads, answers))
    return Row(
        f"Private memory of each of 4 processes that read all {short(count)} mapped keys",
        f"{private / 1e6:.1f} MB",
        f"the file {size / 1e6:.0f}",
        f"{private / size:.1%} of its size",
        "under 5%",
        private < 0.05 * size,
    )
