"""On the local Ray that ShardedTable starts."""

import contextlib
import functools
import itertools
import json
import multiprocessing
import os
import pickle
import platform
import re
import resource
import runpy
import shutil
import signal
import socket
import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import ray
from embedding_helpers import contents, create, keys_for, manual_code, train
from support import ROOT, assert_tensor, run_script
from task_runner import wait_until

import tfops
from tfops import errors
from tfops.distributed import ShardedTable
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD, Adagrad, Adam

STORED = ROOT / "tests/storage/stored/v1/sharded"


@pytest.fixture(scope="module", autouse=True)
def ray_ends_with_the_module():
    yield
    ray.shutdown()


def process_of(table, shard):
    return ray.get(table._actors._handles[shard].__ray_call__.remote(lambda _: os.getpid()))


@contextlib.contextmanager
def timeout_in_ms(limit):
    tfops.context.context().operation_timeout_in_ms = limit
    try:
        yield
    finally:
        tfops.context.context().operation_timeout_in_ms = None


@contextlib.contextmanager
def stopped(process):
    os.kill(process, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(process, signal.SIGCONT)


def test_starting_ray_leaves_the_programs_handler_and_environment():
    ray.shutdown()
    received = []
    previous = signal.signal(signal.SIGTERM, lambda number, _: received.append(number))
    try:
        with ShardedTable(EmbeddingTable("int64", 1), 1) as table:
            signal.raise_signal(signal.SIGTERM)
            assert (received, int(table.size())) == ([signal.SIGTERM], 0)
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert ray._private.ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR not in os.environ


def test_local_ray_listens_on_loopback_and_has_no_api_server():
    with ShardedTable(EmbeddingTable("int64", 1), 1):
        assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
        assert "dashboard" not in ray._private.worker._global_node.all_processes
        assert ray.available_resources()["CPU"] == ray.cluster_resources()["CPU"]
        listening = set()
        for name, family in [("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)]:
            for line in Path("/proc/net", name).read_text().splitlines()[1:]:
                _, address, _, state, *_ = line.split()
                if state == "0A":
                    words = struct.iter_unpack("4s", bytes.fromhex(address.split(":")[0]))
                    listening.add(socket.inet_ntop(family, b"".join(w[::-1] for (w,) in words)))
        assert {each.removeprefix("::ffff:") for each in listening} - {"::1"} == {"127.0.0.1"}


@pytest.mark.parametrize("dtype", ["int32", "string"])
def test_shards_give_the_bits_of_one_table(dtype):
    local = EmbeddingTable(dtype, 3, optimizer=Adam(0.1), seed=4)
    train(local, 3)
    with ShardedTable(local, 3) as sharded:
        keys = keys_for([5, 70, 71, 70, 0, 5], dtype)
        bags = tfops.RaggedTensor.from_row_lengths(tfops.constant(keys, dtype), [2, 0, 4])

        def exercise(table):
            seen = [table.lookup(keys.reshape(2, 3)), table.lookup(keys[1]), table.size()]
            table.insert(keys, np.arange(18).reshape(6, 3))
            table.remove(keys[2:3])
            table.insert([], [])
            seen += [
                table.lookup([]),
                table.lookup(bags, "mean"),
                keys[1] in table,
                keys[2] in table,
            ]
            table.optimizer = Adam(0.2)

            @tfops.function
            def step(keys):
                with tfops.GradientTape() as tape:
                    rows = table.lookup(keys)
                table.apply_gradients(tape.gradient(rows, table))

            step(tfops.constant(keys[:1], dtype))  # Two shards get no keys, and still count it.
            seen += train(table, 8, first=3)
            return [np.asarray(each).tolist() for each in seen], contents(table), table.steps

        assert exercise(sharded) == exercise(local)
        assert sharded._actors.call_all("steps") == [12] * 3
        assert min(sharded._actors.call_all("size")) > 5
        with pytest.raises(errors.InvalidArgumentError, match=r"`gradient\.values`"):
            sharded.apply_gradients(tfops.IndexedSlices([[1.0]], keys[:1]))
        assert train(sharded.to_local(), 3) == train(sharded, 3)
    with pytest.raises(errors.FailedPreconditionError, match="closed"):
        sharded.size()


def test_shards_split_the_bound_and_report_what_leaves(tmp_path):
    left = []

    def collect(keys, values):
        assert_tensor(values, keys.numpy()[:, None])
        left.extend(keys.numpy().tolist())

    table = ShardedTable(EmbeddingTable("int64", 1, max_size=41, on_evict=collect), 2)
    for keys in np.arange(1, 301).reshape(-1, 5):
        table.insert(keys, keys[:, None])
        table.lookup([1])
    kept = set(contents(table))
    assert (len(kept), sorted([*kept, *left])) == (41, list(range(1, 301)))
    assert {1, *range(290, 301)} <= kept
    table.save(tmp_path)
    order = list(contents(table))
    table.restore()
    assert list(contents(table)) == order
    left.clear()
    resharded = ShardedTable.load(tmp_path, num_shards=3, on_evict=collect)
    assert sorted([*contents(resharded), *left]) == sorted(kept)
    assert left
    assert set(left) <= set(order[:20])


def test_save_opens_with_any_number_of_shards_and_resumes_exactly(tmp_path):
    folder = tmp_path / "données [1]"
    with ShardedTable(EmbeddingTable("string", 2, optimizer=Adam(0.1)), 3) as table:
        table.save(folder)
        train(table, 5)
        table.save(folder)
        expected = train(table, 5, first=5), contents(table)
    assert len(os.listdir(folder)) == 4
    for count in (2, 4):
        with ShardedTable.load(folder, num_shards=count) as loaded:
            assert (train(loaded, 5, first=5), contents(loaded)) == expected


def test_version_1_folder_keeps_opening():
    with ShardedTable.load(STORED, num_shards=3) as table:
        assert (table.steps, table.optimizer, table.max_size) == (1, Adagrad(0.5), 100)
        assert contents(table) == {key: [key - 0.5, -key - 0.5] for key in range(12)}
        assert_tensor(table.lookup(range(12))[:, 0], np.arange(12) - 0.5)


def test_damaged_folder_is_refused(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "table")
    shard, manifest = next(folder.glob("shard-1-*")), folder / "sharded_table.json"
    shard.write_bytes(shard.read_bytes()[:-1] + b"\1")
    with pytest.raises(errors.DataLossError, match="shard-1-of-2"):
        ShardedTable.load(folder, 1)
    shard.unlink()
    with pytest.raises(errors.DataLossError, match=r"shard-1-of-2.*missing"):
        ShardedTable.load(folder)
    fields = json.loads(manifest.read_text())
    for change, error in [
        ({"steps": 2}, errors.DataLossError),
        ({"version": 3}, errors.UnimplementedError),
    ]:
        manifest.write_text(json.dumps(fields | change))
        with pytest.raises(error, match=r"sharded_table\.json"):
            ShardedTable.load(folder)
    with pytest.raises(errors.NotFoundError):
        ShardedTable.load(tmp_path)


@pytest.mark.parametrize("restarts", [-1, 0])
def test_lost_shard_is_an_error_until_the_table_is_restored(restarts, tmp_path):
    template = EmbeddingTable("int64", 2, optimizer=Adam(0.1))
    table = ShardedTable(template, 2, actor_options={"max_restarts": restarts})
    with pytest.raises(errors.FailedPreconditionError, match="never saved"):
        table.restore()
    train(table, 3)
    table.save(tmp_path)
    files, expected = sorted(os.listdir(tmp_path)), (train(table, 3, first=3), contents(table))

    def assert_lost(*calls):
        for call in calls:
            with pytest.raises(errors.UnavailableError, match="shard 1 of 2 is lost"):
                call()

    os.kill(process_of(table, 1), signal.SIGKILL)
    assert_lost(lambda: table.lookup(np.arange(50)))
    table._actors.await_restarts()
    assert_lost(lambda: table.lookup(np.arange(50)), table.size, lambda: table.save(tmp_path))
    assert sorted(os.listdir(tmp_path)) == files
    # Shard 0 takes this step, so from then on not even its own keys may be read.
    assert_lost(lambda: table.apply_gradients(tfops.IndexedSlices([[1.0, 1.0]], [1])))
    assert_lost(*(lambda key=key: table[key] for key in range(8)))
    table.restore()
    assert (train(table, 3, first=3), contents(table)) == expected
    os.kill(process_of(table, 0), signal.SIGKILL)
    with pytest.raises(errors.UnavailableError, match="shard 0 of 2 is lost"):
        table.size()
    table.restore()
    assert table.steps == 3
    with pytest.raises(errors.InvalidArgumentError, match="open it with `load`"):
        table.restore(STORED)


def test_ray_tasks_share_the_shards_and_copies_do_not():
    table = ShardedTable(EmbeddingTable("int64", 1, initializer="zeros", optimizer=SGD(1)), 2)

    @ray.remote
    def work(shared):
        for _ in range(10):
            shared.apply_gradients(tfops.IndexedSlices(np.ones((8, 1)), np.arange(8)))

    ray.get([work.remote(table) for _ in range(2)])
    assert contents(table) == {key: [-20] for key in range(8)}
    with pickle.loads(pickle.dumps(table)) as twin:
        create(twin, [99])
        assert (twin.num_shards, twin.steps, int(twin.size()), int(table.size())) == (2, 20, 9, 8)


@ray.remote(num_cpus=0)
class Worker:
    def __init__(self, table):
        self.table = table

    def call(self, method, *arguments):
        try:
            return getattr(self.table, method)(*arguments)
        except errors.OpError as error:
            return error


def test_workers_that_restore_never_get_shards_of_their_own(tmp_path):
    table = ShardedTable(EmbeddingTable("int64", 1), 1, actor_options={"max_restarts": 0})
    table.save(tmp_path)
    worker = Worker.remote(table)
    os.kill(process_of(table, 0), signal.SIGKILL)
    table.restore()
    assert ray.get(worker.call.remote("restore")) is None
    assert ray.get(worker.call.remote("insert", [1], [[2]])) is None
    assert contents(table) == {1: [2]}

    process = Path("/proc", str(process_of(table, 0)))
    ray.kill(table._actors._handles[0])
    wait_until(lambda: not process.exists())
    table.restore()
    assert contents(table) == {}
    assert "where the table was made" in ray.get(worker.call.remote("restore")).message
    assert isinstance(ray.get(worker.call.remote("size")), errors.UnavailableError)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_is_refused_and_leaves_the_shards_alone(tmp_path):
    local = EmbeddingTable("int64", 1)
    local.insert([1], [[2]])

    def child():
        for call in (table.size, table.restore, lambda: table[1], lambda: ShardedTable(local, 1)):
            with pytest.raises(errors.FailedPreconditionError, match="forked"):
                call()
        table.close()

    with ShardedTable(local, 1) as table:
        table.save(tmp_path)
        process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
        with table._actors._sending:  # As if another thread were in a call.
            process.start()
        process.join(60)
        assert process.exitcode == 0
        assert contents(table) == {1: [2]}


def test_waits_end_at_the_operation_timeout_and_a_late_write_still_counts(tmp_path):
    template = EmbeddingTable("int64", 1, initializer=0, optimizer=SGD(1))
    step = tfops.IndexedSlices(np.ones((8, 1)), np.arange(8))
    late = functools.partial(pytest.raises, errors.DeadlineExceededError, match="within 200 ms")
    with timeout_in_ms(200), late():
        ShardedTable(template, 1, actor_options={"resources": {"absent": 1}})
    with ShardedTable(template, 2) as table:
        table.save(tmp_path)
        process = process_of(table, 1)
        with stopped(process), timeout_in_ms(200):
            for call in (table.size, table.restore, lambda: table.apply_gradients(step)):
                with late():
                    call()
        with timeout_in_ms(float("inf")):
            assert contents(table) == {key: [-1] for key in range(8)}

        with stopped(process), timeout_in_ms(200):
            with late():
                table.apply_gradients(step)
            os.kill(process, signal.SIGKILL)
        for key in range(8):  # Shard 0 took that step alone, so not even its keys may be read.
            with pytest.raises(errors.UnavailableError, match="shards disagree"):
                table[key]
        table.restore()
        assert contents(table) == {}


def test_rows_that_a_late_write_evicted_come_first_with_the_next():
    left = []
    local = EmbeddingTable("int64", 1, max_size=2, on_evict=lambda keys, _: left.extend(keys))
    with ShardedTable(local, 1) as table:
        table.insert([1, 2], [[1], [2]])
        for write in (lambda: table.insert([3], [[3]]), lambda: create(table, [4])):
            with (
                stopped(process_of(table, 0)),
                timeout_in_ms(50),
                pytest.raises(errors.DeadlineExceededError),
            ):
                write()
            table.lookup([9])
        table.insert([5], [[5]])
        assert list(map(int, left)) == [1, 2, 3]


@contextlib.contextmanager
def ctrl_c_once_a_write_is_under_way(table):
    def press(*_):
        if table._actors.writes:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGALRM, press)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def test_rows_that_an_interrupted_write_evicted_arrive_at_the_next_call(tmp_path):
    left = []
    local = EmbeddingTable(
        "int64", 1, optimizer=SGD(1), max_size=1, on_evict=lambda keys, _: left.extend(keys)
    )
    with ShardedTable(local, 1) as table:
        writes = [
            lambda key: table.insert([key], [[0]]),
            lambda key: create(table, [key]),
            lambda key: table.apply_gradients(tfops.IndexedSlices([[1.0]], [key])),
        ]
        next_calls = [
            table.size,
            table.export,
            table.to_local,
            lambda: table.lookup([99]),
            lambda: 99 in table,
            lambda: table.remove([99]),
            lambda: table.save(tmp_path),
        ]
        for write in writes:
            write(0)
        for key, next_call in enumerate(next_calls, 1):
            with stopped(process_of(table, 0)), ctrl_c_once_a_write_is_under_way(table):
                writes[key % len(writes)](key)
            next_call()
            assert list(map(int, left)) == list(range(key))


def test_ctrl_c_at_each_step_of_a_write_loses_no_row_and_leaves_the_table_usable():
    left, package = [], str(Path(tfops.distributed.__file__).parent)

    def is_interrupted_at(step, keys):
        steps = itertools.count()

        def trace(frame, event, _):
            if not frame.f_code.co_filename.startswith(package):
                return None
            if event in ("call", "return") and next(steps) == step:
                signal.raise_signal(signal.SIGINT)
            return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            table.insert(keys, np.zeros((len(keys), 1)))
        except KeyboardInterrupt:
            return True
        finally:
            sys.settrace(previous)
        return False

    local = EmbeddingTable("int64", 1, max_size=2, on_evict=lambda keys, _: left.extend(keys))
    with ShardedTable(local, 2) as table:
        applied, outcomes = [], set()
        for step in itertools.count():
            keys = list(range(16 * step, 16 * step + 16))
            if not is_interrupted_at(step, keys):
                break
            kept = list(contents(table))
            was_applied = max(kept, default=-1) >= keys[0]
            outcomes.add(was_applied)
            if was_applied:
                applied += keys
            assert sorted([*map(int, left), *kept]) == applied
        assert outcomes == {False, True}
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_second_ctrl_c_ends_a_sending_that_is_stuck(tmp_path, monkeypatch):
    def press_twice(*_):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)

    with ShardedTable(EmbeddingTable("int64", 1), 1) as table:
        table.save(tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(table._actors, "_send", press_twice)
            with pytest.raises(KeyboardInterrupt):
                table.insert([1], [[1]])
        with pytest.raises(errors.AbortedError, match="only some shards"):
            table.size()
        table.restore()
        assert contents(table) == {}


def test_ray_of_the_users_own_needs_none_of_its_private_modules():
    with ShardedTable(EmbeddingTable("int64", 1), 1):
        source = """
            import sys
            from tfops.distributed import ShardedTable
            from tfops.lookup import EmbeddingTable
            with ShardedTable(EmbeddingTable("int64", 1), 1) as table:
                assert int(table.size()) == 0
            assert "tfops.distributed._local_ray" not in sys.modules
        """
        run_script(source, RAY_ADDRESS=ray.get_runtime_context().gcs_address)


def test_rate_that_a_worker_assigned_is_read_copied_and_saved(tmp_path):
    @ray.remote
    def assign(shared, rate):
        shared.optimizer = SGD(rate)

    with ShardedTable(EmbeddingTable("int64", 1, initializer=0, optimizer=SGD(1)), 2) as table:
        ray.get(assign.remote(table, 2))
        assert table.optimizer == SGD(2)
        ray.get(assign.remote(table, 3))
        assert table.to_local().optimizer == SGD(3)
        ray.get(assign.remote(table, 4))
        table.save(tmp_path)
        table.restore()
        table.apply_gradients(tfops.IndexedSlices([[1.0]], [7]))
        assert contents(table) == {7: [-4]}


def test_shard_reuses_the_memory_of_a_large_answer():
    def page_faults_of_a_lookup(shard):
        keys = tfops.range(10_000, dtype=tfops.int64)
        before = resource.getrusage(resource.RUSAGE_THREAD).ru_minflt
        shard.run("lookup", keys, False)
        return resource.getrusage(resource.RUSAGE_THREAD).ru_minflt - before

    with ShardedTable(EmbeddingTable(tfops.int64, 2000), 1) as table:
        call = table._actors._handles[0].__ray_call__
        faults = ray.get([call.remote(page_faults_of_a_lookup) for _ in range(5)])
    library, version = platform.libc_ver()
    can_reuse = library == "glibc" and tuple(map(int, version.split("."))) >= (2, 35)
    assert (min(faults) < 30) == can_reuse  # New memory takes at least 38, of 2 MiB each.


def test_bad_settings_are_refused():
    table = EmbeddingTable("int64", 1, max_size=2)
    with pytest.raises(ValueError, match=r"`num_shards`.* 0"):
        ShardedTable(table, 0)
    with pytest.raises(ValueError, match="`max_size` of 2"):
        ShardedTable(table, 3)
    with pytest.raises(ValueError, match="max_task_retries"):
        ShardedTable(table, 1, actor_options={"max_task_retries": 3})
    with pytest.raises(TypeError, match="`table`"):
        ShardedTable({}, 1)


def test_code_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(manual_code("ray"), {})


def test_example_gives_the_same_losses_on_shards(monkeypatch, capsys):
    outputs = []
    for extra in ([], ["--shards", "2"]):
        monkeypatch.setattr("sys.argv", ["example", "--clicks", "20000", "--epochs", "2", *extra])
        runpy.run_path(str(ROOT / "examples" / "train_recommender.py"), run_name="__main__")
        outputs.append(re.findall(".*held-out.*", capsys.readouterr().out))
    assert len(outputs[0]) == 3
    assert outputs[0] == outputs[1]


def test_table_of_an_earlier_ray_is_unavailable_and_closes(tmp_path):
    table = ShardedTable(EmbeddingTable("int64", 1), 1)
    table.insert([1], [[2]])
    table.save(tmp_path)
    ray.shutdown()
    with ShardedTable.load(tmp_path) as loaded:
        for call in (table.size, table.restore, lambda: table.remove([1])):
            with pytest.raises(errors.UnavailableError, match="Ray was shut down"):
                call()
        table.close()
        assert contents(loaded) == {1: [2]}
