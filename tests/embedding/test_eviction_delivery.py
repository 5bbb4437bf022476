"""Every evicted row reaches `on_evict`, in order, whatever comes between."""

import copy
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from embedding_helpers import contents, create
from support import run_script

import tfops
from tfops.lookup import EmbeddingTable


class Store:
    """A handler that raises while `error` is set."""

    def __init__(self):
        self.error, self.keys = None, []

    def __call__(self, keys, rows):
        if self.error is not None:
            raise self.error
        assert rows.numpy()[:, 0].tolist() == keys.numpy().tolist()
        self.keys += keys.numpy().tolist()


def put(table, *keys):
    table.insert(keys, np.array(keys, np.float32)[:, None])


def table_with_waiting_rows(error=OSError):
    """The rows 1 and 2 have left, in a call each."""
    store = Store()
    table = EmbeddingTable("int64", 1, max_size=1, on_evict=store, optimizer=tfops.optimizers.SGD())
    put(table, 1)
    store.error = error
    for key in (2, 3):
        with pytest.raises(error):
            put(table, key)
    return table, store


READS = {
    "lookup": lambda table: table.lookup([3]),
    "size": lambda table: table.size(),
    "export": lambda table: table.export(),
    "in": lambda table: 3 in table,
    "copy": copy.copy,
}
WRITES = {
    "insert": lambda table: put(table, 3),
    "create": lambda table: create(table, [3]),
    "remove": lambda table: table.remove([9]),
    "step": lambda table: table.apply_gradients(tfops.IndexedSlices([[0.0]], [3])),
}


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize("call", READS | WRITES)
def test_rows_that_the_handler_missed_arrive_once_at_the_next_call(error, call):
    table, store = table_with_waiting_rows(error)
    store.error = None
    (READS | WRITES)[call](table)
    assert store.keys == [1, 2]
    assert (contents(table), store.keys) == ({3: [3]}, [1, 2])


@pytest.mark.parametrize("call", READS)
def test_table_can_be_read_while_its_handler_fails(call):
    table, store = table_with_waiting_rows()
    with pytest.warns(UserWarning, match="evicted rows still wait.*OSError"):
        READS[call](table)
    store.error = None
    put(table, 4)
    assert store.keys == [1, 2, 3]


def test_waiting_rows_go_to_a_new_handler_and_are_dropped_without_one():
    table, _ = table_with_waiting_rows()
    table.on_evict = second = Store()
    put(table, 4)
    assert second.keys == [1, 2, 3]

    table, _ = table_with_waiting_rows()
    table.on_evict = None
    put(table, 4)
    table.on_evict = second = Store()
    put(table, 5)
    assert second.keys == [4]


def test_rows_that_the_handler_pushes_out_follow_its_own():
    store = Store()

    def write_then_store(keys, rows):
        if keys.numpy().tolist() == [1]:
            put(table, 3)
        store(keys, rows)

    table = EmbeddingTable("int64", 1, max_size=1, on_evict=write_then_store)
    put(table, 1, 2)
    assert store.keys == [1, 2]


def test_slow_handler_is_not_overtaken_by_another_thread():
    store, entered, go_on = Store(), threading.Event(), threading.Event()

    def slow_at_first(keys, rows):
        if not entered.is_set():
            entered.set()
            assert go_on.wait(60)
        store(keys, rows)

    table = EmbeddingTable("int64", 1, max_size=1, on_evict=slow_at_first)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(put, table, 1, 2)
        assert entered.wait(60)
        put(table, 3)  # It returns although the handler waits for this thread.
        assert store.keys == []
        go_on.set()
        first.result()
    assert store.keys == [1, 2]


def test_write_back_store_ends_with_the_newest_rows_of_several_threads():
    """Each thread rewrites its own keys with rising versions, and pushes out the others' rows."""
    count, stored, went_back = 5000, np.zeros(15_000), []

    def write_back(keys, rows):
        keys, versions = keys.numpy(), rows.numpy()[:, 0]
        went_back.append((versions <= stored[keys]).any())
        stored[keys] = versions

    def rewrite(thread):
        for version in range(1, 61):
            table.insert(np.arange(count) + thread * count, np.full((count, 1), version, "f"))

    table = EmbeddingTable("int64", 1, max_size=count, on_evict=write_back)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(rewrite, range(3)))
    write_back(*table.export())
    assert not any(went_back)
    assert (stored == 60).all()


@pytest.mark.parametrize("batch", [3, 5000])
def test_interrupts_at_random_moments_lose_no_row(batch):
    """Keys are written in rising order, so they must arrive in it. A batch may come twice."""
    run_script(f"""
        import random, signal, numpy as np, tfops
        batch, arrived, end = {batch}, [], 0
        table = tfops.lookup.EmbeddingTable("int64", 1, max_size=batch)
        table.on_evict = lambda keys, rows: arrived.append(keys.numpy())
        rows, moments = np.zeros((batch, 1), np.float32), random.Random(0)
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for turn in range(400):
            longest = 5e-4 * (1 if end else 1 + turn)  # Until one write ends, on a slow build.
            try:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-5, longest))
                while True:
                    table.insert(np.arange(end, end + batch), rows)
                    end += batch
            except KeyboardInterrupt:
                pass
        table.insert(np.arange(end, end + batch), rows)
        assert end > 0
        assert np.all(np.diff([keys[0] for keys in arrived]) >= 0)
        np.testing.assert_array_equal(np.unique(np.concatenate(arrived)), np.arange(end))
    """)


def test_forked_child_leaves_waiting_rows_to_its_parent():
    run_script("""
        import os, threading, tfops
        left, entered, go_on = [], threading.Event(), threading.Event()
        def slow_at_first(keys, rows):
            if not entered.is_set():
                entered.set()
                go_on.wait()
            left.extend(keys.numpy().tolist())
        table = tfops.lookup.EmbeddingTable("int64", 1, max_size=1, on_evict=slow_at_first)
        thread = threading.Thread(target=table.insert, args=([1, 2], [[1], [2]]))
        thread.start()
        entered.wait()
        if os.fork() == 0:
            table.insert([3], [[3]])
            os._exit(left != [2])
        go_on.set()
        thread.join()
        assert (os.wait()[1], left) == (0, [1])
    """)


@pytest.mark.parametrize(
    "freeing",
    [
        "del table",
        "cycle = [table]; cycle.append(cycle); del table, cycle; gc.collect()",
        "table.on_evict = give_up; table.insert([-1], [[0.0]])",
    ],
)
def test_very_many_waiting_batches_can_be_freed(freeing):
    run_script(f"""
        import contextlib, gc, threading, numpy as np, tfops
        from concurrent.futures import ThreadPoolExecutor
        def fill_and_free():
            table = tfops.lookup.EmbeddingTable("int64", 1, max_size=1, on_evict=lambda *_: 1 // 0)
            for key in range(20_000):
                with contextlib.suppress(ZeroDivisionError):
                    table.insert([key], [[0.0]])
            def give_up(*_):
                table.on_evict = None
                table.insert([-2], [[0.0]])
            {freeing}
        threading.stack_size(256 * 1024)
        ThreadPoolExecutor().submit(fill_and_free).result()
    """)
