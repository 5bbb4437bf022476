"""What travels between processes, and in which order."""

import collections
import gc
import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import RawTable, assert_tensor
from task_runner import device, distinct, filled, recv, send

import tfops
from tfops._base.dtype import BY_ENUM

NUMERIC = [
    dtype for dtype in BY_ENUM.values() if dtype.name not in ("string", "resource", "variant")
]
ECHO = """
    while dtype := int(recv(tf.int32, 0, "dtype")):
        send(recv(dtype, 0), 0)
"""


def echoed(tensor):
    send(tensor.dtype.as_datatype_enum, 1, "dtype")
    send(tensor, 1)
    return recv(tensor.dtype, 1)


def test_every_dtype_and_shape_travels(tf, peer):
    peer.start(ECHO)
    generator = np.random.default_rng(0)
    for dtype, shape in itertools.product(NUMERIC, [(), (0,), (2, 0, 3), (5, 3), (300, 400)]):
        bits = generator.integers(0, 2, (*shape, dtype.size), np.uint8)
        array = bits.view(dtype._array_dtype).reshape(shape)
        received = echoed(tf.constant(array, dtype))
        assert (received.dtype, received.shape) == (dtype, shape)
        assert np.asarray(received).tobytes() == array.tobytes()


def test_a_device_name_with_no_job_reaches_its_task(tf, peer, context):
    key = "x", "/task:1/cpu:0", 0, "/task:0/cpu:0"
    peer.do(f"tf.ops.send(7, *{key})")
    context.operation_timeout_in_ms = 1000
    assert int(tf.ops.recv(tf.int32, *key)) == 7


def test_strings_travel(tf, peer):
    peer.start(ECHO)
    many = [b"word%d" % number for number in range(50_000)]
    for value in (b"", b"a\0\xff", [[b"a", b""], [b"", b"bc"]], many, [b"x" * 3_000_000, b"y"]):
        assert_tensor(echoed(tf.constant(value)), np.array(value, object))
    assert_tensor(echoed(tf.constant(many)[7:9]), [b"word7", b"word8"])
    assert echoed(tf.constant(np.empty((0, 2), object), tf.string)).shape == (0, 2)


def test_sizes_around_every_boundary_travel(peer):
    peer.start(ECHO)
    sizes = [*range(0, 200, 7), *range(32_600, 32_800, 8), 262_144, (2 << 20) + 1, 5_000_003]
    for size in sizes:
        array = np.random.default_rng(size).integers(0, 256, size, np.uint8)
        np.testing.assert_array_equal(echoed(tfops.constant(array)), array)


def test_a_table_handle_is_refused_with_the_reason(tf, peer, root):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Send: .*memory.*shared_name"):
        send(RawTable(tf, "mutable").handle, 1)
    send(1, 1)
    assert peer.run("recv(tf.int32, 0)") == 1


@pytest.mark.parametrize("size", [4, 1 << 20])
def test_the_value_is_as_it_was_at_send(peer, size):
    array = filled(1, size)
    send(array, 1)
    array[:] = 2
    assert peer.run("distinct(recv(tf.uint8, 0))") == [1]


@pytest.mark.parametrize("size", [4, 1 << 20])
def test_another_dtype_leaves_the_value_queued(tf, peer, size):
    peer.do(f"send(filled(1, {size}), 0); send(filled(2, {size}), 0)")
    for _ in range(2):
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"'x'.* is int32, .* is uint8"):
            recv(tf.int32, 1)
    assert [distinct(recv(tf.uint8, 1)) for _ in range(2)] == [[1], [2]]


def test_keys_are_queues_that_are_received_in_any_order(peer):
    numbers = itertools.count()

    @given(
        st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([1, 50, 4000, 9000]))),
        st.integers(0, 99),
    )
    def check(messages, seed):
        sent = [(name, size, next(numbers)) for name, size in messages * 4]
        peer.do(f"for name, size, n in {sent}: send(np.full(size, n, np.int64), 0, name)")
        queues = collections.defaultdict(collections.deque)
        for name, size, number in sent:
            queues[name].append([number] * size)
        for name, _, _ in random.Random(seed).sample(sent, len(sent)):
            assert recv(tfops.int64, 1, name).numpy().tolist() == queues[name].popleft()

    check()


def test_each_part_of_the_key_counts(peer):
    keys = [
        ("x", device(0), 0, device(1)),
        ("x", device(0), -1, device(1)),
        ("x", "/job:worker/task:0", 0, device(1)),
        ("x", device(0), 0, "/job:worker/task:1"),
        ("x\0é", device(0), 0, device(1)),
        (b"x\xff", device(0), 0, device(1)),
    ]
    for number, key in enumerate(keys):
        tfops.ops.send(number, *key)
    assert peer.run(f"[tf.ops.recv(tf.int32, *key) for key in {keys[::-1]}]") == [5, 4, 3, 2, 1, 0]


def test_a_member_still_sends_to_itself(peer):
    send(1, 0)
    tfops.ops.send(2, "x", "/cpu:0", 0, "/cpu:0")
    assert int(tfops.ops.recv(tfops.int32, "x", "/cpu:0", 0, "/cpu:0")) == 2
    assert int(recv(tfops.int32, 0)) == 1


def test_a_key_that_could_never_meet_is_refused(peer):
    invalid = tfops.errors.InvalidArgumentError
    for own, other, fault in [
        ("/cpu:0", device(1), "must name this one"),
        (device(1), device(1), "must name this one"),
        (device(0), device(2), "only the tasks 0 to 1"),
        (device(0), "/job:worker/replica:1/task:1/cpu:0", "replica 0"),
    ]:
        with pytest.raises(invalid, match=fault):
            tfops.ops.send(1, "x", own, 0, other)
        with pytest.raises(invalid, match=fault):
            tfops.ops.recv(tfops.int32, "x", other, 0, own)
    with pytest.raises(invalid, match=r"`tensor_name`.*65536"):
        send(1, 1, "x" * 70_000)
    with pytest.raises(invalid, match=r"`tensor_name`.*65536"):
        recv(tfops.int32, 1, "x" * 70_000)


def test_the_longest_keys_travel(peer):
    send(1, 1)
    send(2, 1, "x" * 65_000)
    assert peer.run("recv(tf.int32, 0, 'x' * 65_000)") == 2


def test_send_never_waits_and_a_backlog_is_freed(peer, root):
    send(-1, 1, "skipped")
    for number in range(30_000):
        send(number, 1)
    assert len(list(root.glob("*/ring-*"))) > 10
    assert (
        peer.run("[int(recv(tf.int32, 0)) for _ in range(30_000)] == list(range(30_000))") is True
    )
    assert len(list(root.glob("*/ring-*"))) == 2
    assert peer.run("recv(tf.int32, 0, 'skipped')") == -1
    assert len(list(root.glob("*/ring-*"))) == 1


def test_steady_traffic_reuses_its_memory(peer, root):
    peer.start(ECHO)
    for number in range(200):
        assert distinct(echoed(tfops.constant(filled(number)))) == [number]
    assert max(int(path.name.split("-")[-1]) for path in root.glob("*/segment-*")) <= 2


def test_threads_of_both_processes_share_a_channel(peer):
    peer.start("""
        from concurrent.futures import ThreadPoolExecutor
        def echo(name):
            for _ in range(500):
                send(recv(tf.int64, 0, name), 0, name)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(echo, "abcd"))
    """)

    def talk(name):
        for number in range(500):
            value = np.full(20_000 if number % 5 == 0 else 3, 1000 * ord(name) + number)
            send(value, 1, name)
            np.testing.assert_array_equal(recv(tfops.int64, 1, name), value)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, "abcd"))
    assert peer.result() is None


def test_more_tasks_than_cores_all_talk(new_group):
    tasks = new_group(5)
    for task in tasks:
        task.start("""
            total = 0
            for turn in range(300):
                for other in range(5):
                    send(turn * member.task, other)
                total += sum(int(recv(tf.int32, other)) for other in range(5))
            total
        """)
    assert [task.result() for task in tasks] == [sum(range(300)) * sum(range(5))] * 5


@pytest.mark.parametrize("size", [3, 1 << 20])
def test_a_kept_slice_outlives_everything(new_task, root, size):
    sender = new_task(1)
    with tfops.cluster.join("g", 0, 2):
        sender.result()
        sender.do(f"send(filled(1, {size}), 0)")
        kept = np.asarray(recv(tfops.uint8, 1))[1:]
        gc.collect()
        sender.do(f"send(filled(2, {size}), 0)")
    sender.do(f"for _ in range(40): send(filled(3, {size}), 0)")
    sender.exit()
    assert list(root.iterdir()) == []
    assert distinct(kept) == [1]
    assert not kept.flags.writeable


def test_a_forked_child_keeps_what_its_parent_gives_back(new_group):
    sender, receiver = new_group()
    sender.do("send(filled(1), 1)")
    receiver.do("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # Of a fork with threads.
        kept = recv(tf.uint8, 0)
        reader, writer = os.pipe()
        if (child := os.fork()) == 0:
            os.close(writer)
            os.read(reader, 1)
            value = distinct(kept)[0]
            del kept
            os._exit(value)
        del kept
    """)
    sender.do("send(filled(2), 1)")
    assert receiver.run("distinct(recv(tf.uint8, 0))") == [2]
    assert receiver.run("os.close(writer); os.waitstatus_to_exitcode(os.wait()[1])") == 1


def test_kept_tensors_cost_no_descriptors_and_few_mappings(new_group):
    sender, receiver = new_group()
    sender.do("""
        for number in range(100_000): send([number], 1)
        for number in range(250): send(filled(number, 50_000), 1, "large")
    """)
    receiver.do("""
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        def usage():
            maps = Path("/proc/self/maps").read_text()
            return len(os.listdir("/proc/self/fd")), maps.count(sys.argv[1])
        before = usage()
        small = [recv(tf.int32, 0) for _ in range(100_000)]
        large = [recv(tf.uint8, 0, "large") for _ in range(250)]
    """)
    (descriptors, _), (descriptors_now, mappings_now) = receiver.run("before, usage()")
    assert descriptors_now == descriptors
    assert mappings_now <= 32 + 16 + 3  # Held, cached, and the roster and rings.
    assert receiver.run("[int(each[0]) for each in small] == list(range(100_000))") is True
    assert receiver.run("[distinct(each) for each in large]") == [[n] for n in range(250)]
