"""Readers, writers, pool jobs and messages at once. `tox -e tsan` looks for races in these."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from embedding_helpers import create
from support import RawTable
from task_runner import PATIENCE, device

import tfops
from tfops._native import host

SIZE = 10_000  # Enough for a call to release the GIL, and to use the pool.
TURNS = 12


@pytest.fixture(autouse=True)
def three_pool_threads():
    host.set_thread_count(3)
    yield
    host.set_thread_count(0)


def together(*jobs):
    """Calls each job(turn) on a thread of its own, and all of them at once in every turn."""
    barrier = threading.Barrier(len(jobs), timeout=PATIENCE)

    def run(job):
        try:
            for turn in range(TURNS):
                barrier.wait()
                job(turn)
        except threading.BrokenBarrierError:
            return False
        except BaseException:
            barrier.abort()
            raise
        return True

    with ThreadPoolExecutor(len(jobs)) as threads:
        finished = list(threads.map(run, jobs))
    assert all(finished)


def column(dtype, numbers):
    numbers = tfops.constant(numbers, tfops.int64)
    return numbers if dtype == "int64" else tfops.strings.as_string(numbers, width=30)


def assert_one_version(values):
    values = np.asarray(values)
    assert (values == values.flat[0]).all()


@pytest.mark.parametrize("kind", ["mutable", "dense"])
@pytest.mark.parametrize("dtype", ["int64", "string"])
def test_table_is_read_while_it_grows_shrinks_and_is_replaced(kind, dtype):
    keys = column(dtype, np.arange(SIZE))
    extra = [column(dtype, np.arange(SIZE) + SIZE * n) for n in (1, 2, 3)]
    versions = [column(dtype, np.full(SIZE, n)) for n in range(3)]
    table = RawTable(tfops, kind, dtype, dtype).fill(keys, versions[0])
    start, default = table.export(), column(dtype, -1)

    def count(_):
        assert table.size() % SIZE == 0

    together(
        lambda turn: table.insert(keys, versions[turn % 3]),
        lambda turn: table.insert(extra[turn % 3], keys),
        lambda turn: table.remove(extra[turn % 2]) if turn % 4 else table.import_(*start),
        lambda _: assert_one_version(table.find(keys, default)),
        lambda _: table.export(),
        count,
    )


def test_accumulations_all_count():
    table = tfops.lookup.experimental.MutableHashTable("int64", "int64", [0, 0])
    keys, ones = np.arange(SIZE), np.ones((SIZE, 2), np.int64)
    together(
        *[lambda _: table.accumulate(keys, ones)] * 3,
        lambda _: assert_one_version(table.lookup(keys)),
    )
    assert np.unique(table.lookup(keys)).tolist() == [3 * TURNS]


def test_static_table_is_read_while_it_is_filled(tmp_path):
    tables = [RawTable(tfops, "static", "string") for _ in range(TURNS)]
    words, ids = column("string", np.arange(SIZE)), np.arange(SIZE)
    (tmp_path / "words").write_bytes(b"\n".join(words.numpy()))

    def read(turn):
        while tables[turn].size() == 0:
            tfops.strings.to_hash_bucket_fast(words, 7)
        np.testing.assert_array_equal(tables[turn].find(words, -1), ids)

    together(
        lambda turn: tables[turn].initialize(words, ids),
        lambda turn: tables[turn].load(str(tmp_path / "words")),
        read,
    )


@pytest.mark.parametrize("dtype", ["int64", "string"])
@pytest.mark.parametrize("max_size", [None, 2 * SIZE])
def test_embeddings_are_read_while_they_train_grow_and_evict(dtype, max_size):
    options = {"initializer": "zeros", "optimizer": tfops.optimizers.Adam(), "max_size": max_size}
    table = tfops.lookup.EmbeddingTable(dtype, 2, **options)
    keys, ones = column(dtype, np.arange(SIZE)), np.ones((SIZE, 2), np.float32)
    extra = [column(dtype, np.arange(SIZE) + SIZE * n) for n in (1, 2, 3)]

    def step(turn):
        table.optimizer = tfops.optimizers.Adam(1 / (1 + turn))
        table.apply_gradients(tfops.IndexedSlices(ones, keys))

    def export(_):
        assert len(table.export()[0]) % SIZE == 0

    together(
        step,
        lambda turn: create(table, extra[turn % 3]),
        lambda turn: table.insert(extra[turn % 2], ones) if turn % 3 else table.remove(extra[0]),
        *[lambda _: assert_one_version(table.lookup(keys))] * 2,
        export,
    )
    assert table.steps == TURNS


def test_kernels_share_the_pool_while_it_is_resized():
    numbers = np.arange(20 * SIZE)
    words, floats = column("string", numbers[: 4 * SIZE]), numbers.astype(np.float32)

    def checked(kernel):
        expected = np.asarray(kernel()).tobytes()

        def job(_):
            assert np.asarray(kernel()).tobytes() == expected

        return job

    def fail(_):
        with pytest.raises(tfops.errors.InvalidArgumentError, match="non-negative"):
            tfops.sparse.bincount(SIZE - numbers.reshape(-1, 100), axis=-1)

    together(
        checked(lambda: tfops.strings.to_hash_bucket_fast(words, 1000)),
        checked(lambda: tfops.sparse.bincount(numbers.reshape(-1, 100) % 7, axis=-1).values),
        checked(lambda: tfops.subbyte.pack(np.tile(floats, 4), "int4")),
        fail,
        lambda turn: host.set_thread_count(2 + turn % 3),
    )


def exchange(here, there):
    """Three streams each way, of messages that are copied and that are read in place."""

    def value(turn, size):
        return np.full(size, turn, np.uint8)

    def sender(size):
        return lambda turn: [
            tfops.ops.send(value(turn, size), str(size), here, 0, there) for _ in range(5)
        ]

    def receiver(size):
        def receive(turn):
            for _ in range(5):
                received = tfops.ops.recv(tfops.uint8, str(size), there, 0, here)
                assert np.asarray(received).tobytes() == value(turn, size).tobytes()

        return receive

    together(*(role(size) for role in (sender, receiver) for size in (3, 30_000, 1 << 20)))


def test_threads_exchange_messages():
    exchange(device(0), device(0))


def test_threads_of_two_processes_exchange_messages_and_calls(two_tasks):
    for task in two_tasks:
        task.start("""
            from safety.test_concurrency import exchange, together
            here, there = device(own_task()), device(1 - own_task())
            double = tf.function(lambda x: x + x)
            def call(turn):
                assert int(tf.ops.remote_call(there, [turn], [tf.int32], double)[0]) == 2 * turn
            together(lambda turn: turn or exchange(here, there), call, call)
        """)
    assert [task.result() for task in two_tasks] == [None, None]
    for task in two_tasks:
        task.exit()
