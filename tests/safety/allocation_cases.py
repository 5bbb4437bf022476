"""Makes each allocation of a write or a load fail in turn. test_allocation_failure.py runs this."""

import contextlib
import ctypes
import functools
import itertools
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from embedding_helpers import create, whole_state
from safety import call_families as families
from stored_tables import SAMPLES, describe
from support import RawTable

import tfops
from tfops._embedding.features import pool_features, step_features
from tfops._native import elements, host, table_images, tables
from tfops._native.embedding import Bags
from tfops._ops.tables.embedding_rows import Access

OUT_OF_MEMORY = (tfops.errors.ResourceExhaustedError, MemoryError)
DTYPES = pytest.mark.parametrize("dtype", ["int64", "string"])

allocator = ctypes.CDLL(None)
allocator.refuse.argtypes = allocator.set_library.argtypes = [ctypes.c_long] * 2
allocator.refuse.restype = ctypes.c_long
for line in Path("/proc/self/maps").read_text().splitlines():
    if "r-xp" in line and "/_native/_library." in line:
        allocator.set_library(*(int(address, 16) for address in line.split()[0].split("-")))


class Shortage:
    """Refuses `length` allocations in a row, to batches of `2 * size` keys."""

    def __init__(self, size, threads, length):
        self.size, self.threads, self.length = size, threads, length

    def attempt(self, call, first):
        """Returns the error or else the result, and whether an allocation was refused."""
        allocator.refuse(first, first + self.length)
        try:
            result = call()
        except OUT_OF_MEMORY as error:
            result = error
        finally:
            count = allocator.refuse(0, 0)
        return result, count > first

    def check(self, make, write, look, may_apply=False):
        """After a failed `write(make())`, `look` must see no change, and a retry must work.

        With `may_apply`, the error may also come after the whole write.
        """
        table = make()
        before = look(table)
        write(table)
        after = look(table)
        assert after != before
        failures = 0
        for first in itertools.count():
            table = make()
            result, was_refused = self.attempt(functools.partial(write, table), first)
            if isinstance(result, OUT_OF_MEMORY) and not (may_apply and look(table) == after):
                failures += 1
                assert look(table) == before, f"allocation {first} changed the table"
                write(table)
            assert look(table) == after, f"allocation {first} damaged the table"
            if not was_refused:
                break
        assert failures > 0


class PythonShortage(Shortage):
    """Refuses one allocation of the interpreter."""

    last_failure = 0

    def attempt(self, call, first):
        import _testcapi

        _testcapi.set_nomemory(first, first + 1)
        try:
            try:
                result = call()
            finally:
                _testcapi.remove_mem_hooks()
        except OUT_OF_MEMORY as error:
            result, self.last_failure = error, first
        # Python does not say whether it refused, and it survives some refusals.
        return result, first < self.last_failure + 50


# The large batches need mapped memory, its growth, and the pool.
@pytest.fixture(
    params=[Shortage(20, 1, 1), Shortage(20, 1, 2**40), Shortage(9000, 3, 1)],
    ids=["once", "for-good", "large-threaded"],
)
def shortage(request):
    host.set_thread_count(request.param.threads)
    tables.fix_secret([0x243F6A8885A308D3, 0x13198A2E03707345, 0xA4093822299F31D1, 1])
    yield request.param
    tables.fix_secret(None)
    host.set_thread_count(0)


@functools.cache
def column(dtype, begin, end):
    """Every other string is too long for a slot."""
    if dtype == "int64":
        return tfops.constant(np.arange(begin, end))
    return tfops.constant([f"{n:0{30 * (n % 2)}}" for n in range(begin, end)])


def raw(*tensors):
    arrays = [
        elements.split_strings(each) if each.dtype == tfops.string else [np.asarray(each)]
        for each in tensors
    ]
    return [array.tobytes() for array in itertools.chain(*arrays)]


def looker(key_dtype, default, size):
    def look(table):
        buckets = table.kind == "dense" and table_images.dense_entries(table.handle)[2]
        if table.kind == "static" and table.size() == 0:
            with pytest.raises(tfops.errors.FailedPreconditionError, match="not initialized"):
                table.find(column(key_dtype, 0, 1), default)
            return None
        return table.size(), buckets, raw(table.find(column(key_dtype, 0, 3 * size), default))

    return look


@pytest.mark.parametrize("kind", ["mutable", "dense"])
@pytest.mark.parametrize("operation", ["insert", "import_"])
@pytest.mark.parametrize(("key_dtype", "value_dtype"), [("int64",) * 2, ("string",) * 2])
def test_insert_and_import(shortage, kind, operation, key_dtype, value_dtype):
    n = shortage.size
    batch = column(key_dtype, n // 2, n // 2 + 2 * n), column(value_dtype, 0, 2 * n)
    if operation == "import_":
        batch = RawTable(tfops, kind, key_dtype, value_dtype).fill(*batch).export()
    old = column(key_dtype, 0, n), column(value_dtype, 0, n)
    shortage.check(
        lambda: RawTable(tfops, kind, key_dtype, value_dtype).fill(*old),
        lambda table: getattr(table, operation)(*batch),
        looker(key_dtype, column(value_dtype, 7, 8)[0], n),
    )


@pytest.mark.parametrize("operation", ["insert", "accumulate"])
def test_rows_under_repeated_keys(shortage, operation):
    """The index grows for the whole batch, and then shrinks back."""
    n = shortage.size
    keys, rows = n + np.arange(4 * n) % 5, np.ones((4 * n, 8), np.float32)

    def make():
        table = tfops.lookup.experimental.MutableHashTable("int64", "float32", [0.0] * 8)
        table.insert(column("int64", 0, n), rows[:n])
        return table

    shortage.check(
        make,
        lambda table: getattr(table, operation)(keys, rows),
        lambda table: raw(table.size(), table.lookup(column("int64", 0, n + 5))),
    )


@pytest.mark.parametrize(
    ("kind", "added", "length"),
    [("mutable", 300, 2**40), ("static", 0, 1), ("mutable", 20_000, 1)],
    ids=["step", "bulk", "large-threaded"],
)
def test_large_table_that_grows_in_place_or_fills_in_bulk(kind, added, length):
    n = 110_000
    old, batch = column("int64", 0, n * (kind == "mutable")), column("int64", n, n + (added or n))

    def make():
        table = RawTable(tfops, kind)
        return table.fill(old, old) if kind == "mutable" else table

    def look(table):
        return table.size() and raw(table.find(column("int64", 0, 2 * n), -1))

    tables.fix_secret([0x243F6A8885A308D3, 0x13198A2E03707345, 0xA4093822299F31D1, 1])
    try:
        Shortage(0, 1, length).check(make, lambda table: table.fill(batch, batch), look)
    finally:
        tables.fix_secret(None)


@DTYPES
def test_vector_keys_from_lists(tf, dtype):
    keys = tfops.reshape(column(dtype, 2, 82), [-1, 2]).numpy().tolist()
    empty, deleted = (tfops.stack([key, key]) for key in column(dtype, 0, 2))
    Shortage(20, 1, 1).check(
        lambda: tf.lookup.experimental.DenseHashTable(dtype, "int64", -1, empty, deleted, 4),
        lambda table: table.insert(keys, list(range(40))),
        lambda table: raw(table.size(), table.lookup(keys), table.export()[1][:, 0] * 0),
    )


@pytest.mark.parametrize("source", ["initialize", "import_", "file"])
@pytest.mark.parametrize(("key_dtype", "value_dtype"), [("int64", "string"), ("string", "int64")])
def test_filling_a_static_table(shortage, source, key_dtype, value_dtype, tmp_path):
    n = shortage.size
    batch = column(key_dtype, 0, 2 * n), column(value_dtype, 0, 2 * n)
    path = tmp_path / "vocabulary"
    path.write_bytes(b"".join(b"%s\t%s\n" % (w, w) for w in column("string", 0, 2 * n).numpy()))

    def write(table):
        return table.load(str(path), 0, 1) if source == "file" else getattr(table, source)(*batch)

    shortage.check(
        lambda: RawTable(tfops, "static", key_dtype, value_dtype),
        write,
        looker(key_dtype, column(value_dtype, 7, 8)[0], n),
    )


@DTYPES
@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("operation", ["lookup", "taped", "insert", "step", "pool"])
def test_embedding_writes(shortage, dtype, bounded, operation):
    n = shortage.size * 2 // 3
    keys = tfops.concat([column(dtype, n // 2, 2 * n), column(dtype, 0, 5), column(dtype, 0, 5)], 0)
    rows = tfops.constant(np.ones((len(keys), 4), np.float32))
    options = {"optimizer": tfops.optimizers.Adam(), "max_size": n + 1 if bounded else None}
    evicted = []

    def make():
        evicted.clear()
        table = tfops.lookup.EmbeddingTable(dtype, 4, **options)
        table.on_evict = lambda *pair: evicted.extend(pair)
        table.insert(column(dtype, 0, n), np.zeros((n, 4), np.float32))
        return table

    def look(table):
        *tensors, steps = table._rows.engine.export(True)
        return raw(*tensors, *evicted), steps

    write = {
        "lookup": lambda table: evicted.extend(table._rows.engine.lookup(keys, True)[1] or ()),
        "pool": lambda table: table._rows.pool(Bags(keys, 1), Access.CREATE),
        "taped": lambda table: create(table, keys),
        "insert": lambda table: table.insert(keys, rows),
        "step": lambda table: table.apply_gradients(tfops.IndexedSlices(rows, keys)),
    }[operation]
    # A tape records the lookup once its rows exist.
    shortage.check(make, write, look, may_apply=operation == "taped")


@DTYPES
@pytest.mark.parametrize("operation", ["step", "pool"])
def test_embedding_rows_that_wait_and_expire(shortage, dtype, operation):
    n, evicted = min(shortage.size, 24), []  # Each waiting key may be an allocation.
    options = {"optimizer": tfops.optimizers.SGD(), "admit_after": 2, "steps_to_live": 1}
    bags, ones = Bags(column(dtype, n // 2, 3 * n), 0), tfops.ones([4])

    def make():
        evicted.clear()
        table = tfops.lookup.EmbeddingTable(dtype, 4, max_size=n + 1, **options)
        table._rows.step((Bags(column(dtype, n, 2 * n), 0),), (ones,))
        table.insert(column(dtype, 0, n), np.zeros((n, 4), np.float32))
        table.on_evict = lambda *pair: evicted.extend(pair)
        return table, tfops.lookup.EmbeddingTable(dtype, 4)

    def look(tables):
        return whole_state(tables[0]), raw(*evicted), int(tables[1].size())

    def pool(tables):
        tables[0].on_evict = None  # So that one call serves both.
        pool_features([each._rows for each in tables], [bags] * 2, Access.CREATE)

    def step(tables):
        tables[0]._rows.step((bags,), (ones,))

    shortage.check(make, step if operation == "step" else pool, look)


@DTYPES
@pytest.mark.parametrize("operation", ["pool", "step"])
def test_call_over_many_embedding_tables(shortage, dtype, operation):
    n = shortage.size // 2
    bags, ones = [Bags(column(dtype, k, n + k), 0) for k in range(3)], [tfops.ones([4])] * 3

    def make():
        options = {"optimizer": tfops.optimizers.Adam(), "max_size": n}
        first, second = (tfops.lookup.EmbeddingTable(dtype, 4, **options)._rows for _ in range(2))
        return first, second, first

    def look(tables):
        return [(raw(*rows.engine.export(True)[:3]), rows.engine.steps()) for rows in tables]

    if operation == "pool":
        shortage.check(make, lambda tables: pool_features(tables, bags, Access.CREATE), look)
    else:
        shortage.check(make, lambda tables: step_features(tables, bags, ones), look)


@DTYPES
@pytest.mark.parametrize("kind", ["embedding", "mutable"])
def test_removal_succeeds_without_the_memory_to_shrink(dtype, kind):
    keys, rows = column(dtype, 0, 20), np.ones((20, 2**18), np.float32)
    gone = keys[2:]
    for first in itertools.count():
        if kind == "embedding":
            table = tfops.lookup.EmbeddingTable(dtype, 2**18, max_size=20)
        else:
            table = tfops.lookup.experimental.MutableHashTable(dtype, "float32", rows[0] * 0)
        table.insert(keys, rows)
        result, was_refused = Shortage(0, 1, 1).attempt(lambda t=table: t.remove(gone), first)
        assert int(table.size()) == (20 if isinstance(result, OUT_OF_MEMORY) else 2)
        assert np.array_equal(table.lookup(keys[:2]), rows[:2])
        if not was_refused:
            break
    assert first > 3


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("way", ["load", "map", "unpickle"])
@pytest.mark.parametrize("length", [1, 2**40], ids=["once", "for-good"])
def test_loading(name, way, length, tmp_path):
    sample, path = SAMPLES[name], tmp_path / "table"
    sample.make().save(path)
    load = functools.partial(tfops.lookup.load, path, mmap=way == "map" and sample.mappable)
    if way == "unpickle":
        load = functools.partial(pickle.loads, pickle.dumps(sample.make()))
    Shortage(0, 1, length).check(
        list,
        lambda loaded: loaded.append(load()),
        lambda loaded: [describe(table, sample.keys) for table in loaded],
    )


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="tests the interpreter as well")
@pytest.mark.parametrize("operation", ["insert", "embed", "evict", "lookup", "unpickle"])
def test_failed_python_allocations(operation):
    pytest.importorskip("_testcapi")
    keys, rows = ["oak", "yew" * 20], np.ones((2, 2))
    stored = pickle.dumps(SAMPLES["static_strings"].make())

    def look(table):
        return sorted(zip(*(part.numpy().tolist() for part in table.export()), strict=True))

    check, embedding = PythonShortage(0, 1, 1).check, SAMPLES["embedding"].make
    if operation == "insert":
        make = functools.partial(tfops.lookup.experimental.MutableHashTable, "string", "string", "")
        check(make, lambda table: table.insert(keys, keys), look)
    elif operation == "embed":
        check(embedding, lambda table: table.insert(keys, rows), look)
    elif operation == "evict":
        left = {}

        def make():
            left.clear()
            table = embedding()
            table.on_evict = lambda keys, _: left.update(dict.fromkeys(keys.numpy().tolist()))
            return table

        check(make, lambda table: table.insert(keys, rows), lambda table: (look(table), [*left]))
    elif operation == "lookup":
        with tfops.GradientTape():
            check(embedding, lambda table: table.lookup(keys), look, may_apply=True)
    else:
        check(list, lambda found: found.append(pickle.loads(stored)), lambda x: list(map(look, x)))


@pytest.mark.parametrize("family", families.IN_PROCESS)
def test_other_calls_raise_rather_than_abort(family):
    failures = 0
    for call in families.by_both_paths(family()):
        for first in itertools.count():
            result, was_refused = Shortage(0, 1, 1).attempt(call, first)
            failures += isinstance(result, OUT_OF_MEMORY)
            if not was_refused:
                break
        assert not isinstance(result, OUT_OF_MEMORY)
    assert failures > 0


def test_pool_that_cannot_start_leaves_the_work_to_the_caller():
    keys = column("int64", 0, 40_000)
    table = RawTable(tfops, "mutable").fill(keys, keys)
    survived = 0
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(host.set_thread_count, 0)
        for first in itertools.count():
            host.set_thread_count(3 + first % 2)  # A new count starts new workers.
            found, was_refused = Shortage(0, 3, 1).attempt(lambda: table.find(keys, -1), first)
            if not was_refused:
                break
            if not isinstance(found, OUT_OF_MEMORY):
                assert raw(found) == raw(keys)
                survived += 1
    assert survived >= 4  # A state and a thread for each of two workers.
