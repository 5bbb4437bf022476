import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import RawTable, run_script

import tfops


def test_inserts_from_several_threads_lose_nothing(lib):
    table = RawTable(lib, "mutable")
    batches = np.arange(200_000).reshape(40, -1)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda keys: table.insert(keys, keys), batches))
    np.testing.assert_array_equal(table.find(batches, np.int64(-1)), batches)


@pytest.mark.parametrize("kind", ["mutable", "dense"])
def test_reader_sees_a_batch_whole_or_not_at_all(kind):
    table, keys, done = RawTable(tfops, kind), np.arange(20_000), threading.Event()

    def read():
        mixed = 0
        while not done.is_set():
            mixed += np.ptp(table.find(keys, -1)) > 0
        return mixed

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(read) for _ in range(2)]
        for version in range(100):
            table.insert(keys, np.full(len(keys), version))
            table.insert(keys + (version + 1) * len(keys), keys)
            if version % 3 == 0:
                table.remove(keys)
        done.set()
    assert [reader.result() for reader in readers] == [0, 0]


def test_one_of_several_racing_initializations_wins_whole():
    table, keys = RawTable(tfops, "static"), np.arange(50_000)

    def initialize(value):
        try:
            table.initialize(keys, np.full(len(keys), value))
        except tfops.errors.FailedPreconditionError:
            return []
        return [value]

    with ThreadPoolExecutor(4) as pool:
        winners = [value for won in pool.map(initialize, range(4)) for value in won]
    assert np.unique(table.find(keys, -1)).tolist() == winners


@pytest.mark.parametrize("key_dtype", ["int64", "string"])
def test_large_table_keeps_its_entries_as_it_grows_and_frees_its_old_pages(key_dtype):
    numbers = np.arange(1_000_000).reshape(10, -1)
    keys = numbers if key_dtype == "int64" else numbers.astype("S")
    table = RawTable(tfops, "mutable", key_dtype)
    for batch, values in zip(keys, numbers, strict=True):
        table.insert(batch, values)
    assert table.size() == numbers.size
    np.testing.assert_array_equal(table.find(keys, -1), numbers)


def test_large_call_lets_other_threads_run():
    run_script("""
        import sys, threading, numpy as np, tfops
        from support import RawTable
        sys.setswitchinterval(1000)  # Only a released GIL lets the other thread in.
        table, keys = RawTable(tfops, "mutable"), np.arange(2_000_000)
        gate, ran = threading.Lock(), []
        gate.acquire()
        threading.Thread(target=lambda: ran.append(gate.acquire())).start()
        gate.release()
        table.insert(keys, keys)
        assert ran
    """)


@pytest.mark.racy("writes to an array that a kernel is reading")
def test_arrays_rewritten_during_a_call_cannot_crash_it():
    run_script("""
        import contextlib, threading, numpy as np, tfops
        from support import RawTable
        keys = np.zeros(200_000, np.int64)
        patterns = [keys.copy(), np.arange(len(keys)) << 20, np.arange(len(keys)) % 99 - 1]
        def scribble():
            while True:
                for pattern in patterns:
                    keys[:] = pattern
        threading.Thread(target=scribble, daemon=True).start()
        for _ in range(40):
            RawTable(tfops, "mutable").fill([0], [0]).fill(keys, keys).remove(keys)
            for values in (keys, keys.reshape(-1, 100)):
                with contextlib.suppress(tfops.errors.InvalidArgumentError):
                    tfops.ops.dense_count_sparse_output(values, [], False)
    """)


def test_fork_while_other_threads_work():
    run_script("""
        import os, signal, threading, numpy as np, tfops
        from support import RawTable
        keys = np.arange(40_000)
        table = RawTable(tfops, "mutable").fill(keys, keys)
        def repeat(call):
            while True:
                call(keys, keys)
        for call in (table.insert, table.find):
            threading.Thread(target=repeat, args=[call], daemon=True).start()
        for _ in range(100):
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                table.insert([-1], [9])
                os._exit(int(table.find(keys - 1, 0).numpy()[[0, -1]].tolist() != [9, 39_998]))
            assert os.waitpid(child, 0)[1] == 0
    """)


def test_exit_while_daemon_threads_are_in_kernels():
    source = """
        import threading, time, numpy as np, tfops
        from support import RawTable
        table, keys = RawTable(tfops, "mutable"), np.arange(10_000)
        def work():
            while True:
                table.insert(keys, keys)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
    """
    assert [run_script(source).stderr for _ in range(3)] == [""] * 3


@pytest.mark.unsanitized("limits the address space, which a sanitizer fills")
def test_running_out_of_memory_leaves_the_table_as_it_was():
    run_script("""
        import resource, numpy as np, pytest, tfops
        from support import RawTable, memory_bytes
        keys = np.arange(8_000_000)
        tables = [RawTable(tfops, kind).fill([1], [10]) for kind in ("mutable", "dense")]
        static = RawTable(tfops, "static")
        limit = memory_bytes("VmSize") + 40_000_000
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        calls = [static.initialize, tables[0].import_, tables[0].find]
        calls.append(lambda keys, _: tfops.ops.dense_count_sparse_output(keys, [], False))
        calls.append(lambda *_: tables[0].insert(range(10**8), range(10**8)))
        for call in calls + [table.insert for table in tables]:
            with pytest.raises(tfops.errors.ResourceExhaustedError, match="out of memory"):
                call(keys, keys)
        for table in [*tables, static.fill([1], [10])]:
            assert (table.size(), table.find([1, 2], -1).numpy().tolist()) == (1, [10, -1])
    """)


@pytest.mark.unsanitized("limits the address space, which a sanitizer fills")
def test_new_worker_needs_no_memory_of_its_own():
    run_script("""
        import contextlib, os, resource, time, tfops
        from support import memory_bytes
        keys = tfops.constant(["a"] * 20_000)
        tfops.strings.to_hash_bucket_fast(keys, 5)
        if os.fork() == 0:
            resource.setrlimit(resource.RLIMIT_AS, (memory_bytes("VmSize"), -1))
            with contextlib.suppress(tfops.errors.ResourceExhaustedError):
                tfops.strings.to_hash_bucket_fast(keys, 5)
            time.sleep(0.2)
            os._exit(0)
        assert os.wait()[1] == 0
    """)


def test_size_beyond_any_memory_is_refused(tf):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        RawTable(tf, "dense", initial_num_buckets=2**60).export()
    with pytest.raises(tf.errors.ResourceExhaustedError):
        RawTable(tf, "vector", value_shape=[2**62])


@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
def test_memory_stays_flat_as_tables_and_entries_come_and_go(tmp_path):
    run_script(f"""
        import pathlib, numpy as np, tfops
        from support import RawTable, memory_bytes
        words = [f"word number {{n}} " * (1 + n % 3) for n in range(20_000)]
        path = pathlib.Path({str(tmp_path / "words")!r})
        path.write_text("\\n".join(words))
        churned = RawTable(tfops, "mutable", "string", "string")
        for turn in range(100):
            RawTable(tfops, "static", "string").fill(words, np.arange(len(words)))
            RawTable(tfops, "static", "string").load(path)
            churned.fill(words, words).fill(words, words[::-1]).remove(words[turn % 2 :: 2])
            if turn == 10:
                settled = memory_bytes("VmRSS")
        assert memory_bytes("VmRSS") - settled < 10_000_000
    """)


@pytest.mark.parametrize("dtype", ["int64", "string"])
@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
@pytest.mark.unemulated("resets the peak of resident memory")
def test_memory_of_a_batch_follows_its_distinct_keys(dtype):
    run_script(f"""
        import numpy as np, tfops
        from support import peak_growth
        numbers = np.random.default_rng(0).integers(10_000, size=3_000_000)
        keys = tfops.constant(numbers)
        keys = tfops.strings.as_string(keys) if {dtype == "string"} else keys
        ones = np.ones_like(numbers)
        for method, expected in [("accumulate", np.bincount(numbers)[numbers]), ("insert", ones)]:
            table = tfops.lookup.experimental.MutableHashTable(keys.dtype, "int64", 0)
            growth, _ = peak_growth(lambda: getattr(table, method)(keys, ones))
            assert growth < 10 * 2**20, growth  # Room for every key would take over 50 MB.
            np.testing.assert_array_equal(table.lookup(keys), expected)
    """)


@pytest.mark.parametrize("rare", [0, 5_000, 60_000])
@pytest.mark.parametrize("width", [0, 30])
def test_batch_of_mostly_repeats_keeps_its_rare_keys(rare, width):
    numbers = np.concatenate([np.arange(200_000) % 50, np.arange(rare) + 50])
    keys = tfops.strings.as_string(numbers, width=width) if width else tfops.constant(numbers)
    table = tfops.lookup.experimental.MutableHashTable(keys.dtype, "int64", [0, 0])
    table.accumulate(keys, np.ones((len(numbers), 2), np.int64))
    np.testing.assert_array_equal(table.lookup(keys)[:, 1], np.bincount(numbers)[numbers])
    static = RawTable(tfops, "static", keys.dtype).fill(keys, numbers)
    np.testing.assert_array_equal(static.find(keys, -1), numbers)
    assert int(table.size()) == static.size() == 50 + rare


@pytest.mark.parametrize("kind", ["mutable", "dense"])
@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
def test_table_that_is_nearly_emptied_gives_memory_back(kind):
    run_script(f"""
        import numpy as np, tfops
        from support import RawTable, memory_bytes
        keys = np.arange(2_000_000)
        before = memory_bytes("VmRSS")
        table = RawTable(tfops, {kind!r}).fill(keys, keys)
        table.remove(keys[1000:])
        assert memory_bytes("VmRSS") - before < 10 * 2**20  # The entries took 32 MB.
        np.testing.assert_array_equal(table.find(keys[:1001], -1), [*range(1000), -1])
    """)
