import itertools
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import RawTable, assert_tensor, i64

import tfops
from tfops._dispatch import devices

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
_numbers = itertools.count()


@pytest.fixture
def key():
    return {
        "tensor_name": f"value{next(_numbers)}",
        "send_device": CPU,
        "send_device_incarnation": 1,
        "recv_device": CPU,
    }


def test_a_key_is_first_in_first_out(lib, key):
    for value in ([1, 2], [[3]], 4):
        assert lib.raw_ops.Send(tensor=value, **key) is None
    for value in ([1, 2], [[3]], 4):
        assert_tensor(lib.raw_ops.Recv(tensor_type=lib.int32, **key), value, "int32")


@pytest.mark.parametrize(
    "change",
    [
        {"tensor_name": "other"},
        {"send_device": "/device:CPU:0"},
        {"recv_device": "/device:CPU:0"},
        {"send_device_incarnation": -1},
    ],
)
def test_each_part_of_the_key_counts(lib, key, change):
    lib.raw_ops.Send(tensor=1, **key)
    lib.raw_ops.Send(tensor=2, **key | change)
    assert int(lib.raw_ops.Recv(tensor_type=lib.int32, **key | change)) == 2
    assert int(lib.raw_ops.Recv(tensor_type=lib.int32, **key)) == 1


def test_client_terminated_is_no_part_of_the_key(lib, key):
    lib.raw_ops.Send(tensor=1, client_terminated=True, **key)
    assert int(lib.raw_ops.Recv(tensor_type=lib.int32, **key)) == 1


def test_names_may_be_bytes(lib, key):
    lib.raw_ops.Send(tensor=1, **key | {"tensor_name": "é".encode(), "send_device": CPU.encode()})
    assert int(lib.raw_ops.Recv(tensor_type="int32", **key | {"tensor_name": "é"})) == 1


@pytest.mark.parametrize(
    "name", ["/CPU:0", "/cpu:0", "/device:CPU", "/cpu:7", "/job:worker/task:1/device:CPU:0"]
)
def test_any_cpu_name_receives(lib, key, name):
    key |= {"send_device": "/job:nowhere/device:CPU:3", "recv_device": name}
    lib.raw_ops.Send(tensor=1, **key)
    assert int(lib.raw_ops.Recv(tensor_type=lib.int32, **key)) == 1


@pytest.mark.parametrize("name", ["", "/gpu:0", "/job:localhost", "/device:cpu:0"])
def test_an_unknown_device_passes_send_but_not_recv(lib, key, name):
    key["recv_device"] = name
    lib.raw_ops.Send(tensor=1, **key)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.raw_ops.Recv(tensor_type=lib.int32, **key)


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("send_device", "CPU:0"),
        ("recv_device", "foo"),
        ("recv_device", "/CPU"),
        ("recv_device", "/job:a;b"),
        ("tensor_name", ""),
        ("tensor_name", "a;b"),
    ],
)
def test_a_malformed_key_is_refused(lib, key, argument, value):
    named = f"`{argument}`.*{value!r}" if lib is tfops else None
    with pytest.raises(lib.errors.InvalidArgumentError, match=named):
        lib.raw_ops.Send(tensor=1, **key | {argument: value})
    with pytest.raises(lib.errors.InvalidArgumentError, match=named):
        lib.raw_ops.Recv(tensor_type=lib.int32, **key | {argument: value})


def test_strings_and_table_handles_travel(lib, key):
    table = RawTable(lib, "mutable").fill(i64([1]), i64([10]))
    lib.raw_ops.Send(tensor=[b"a\0", b""], **key)
    lib.raw_ops.Send(tensor=table.handle, **key)
    assert_tensor(lib.raw_ops.Recv(tensor_type=lib.string, **key), [b"a\0", b""])
    table.handle = lib.raw_ops.Recv(tensor_type=lib.resource, **key)
    assert table.as_dict() == {1: 10}


def test_recv_may_come_first(lib, key):
    with ThreadPoolExecutor() as pool:
        received = pool.submit(lib.raw_ops.Recv, tensor_type=lib.int32, **key)
        time.sleep(0.05)
        assert not received.done()
        lib.raw_ops.Send(tensor=5, **key)
        assert int(received.result()) == 5


def test_another_dtype_is_refused(lib, key):
    lib.raw_ops.Send(tensor=1, **key)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.raw_ops.Recv(tensor_type=lib.float32, **key)


def test_errors_leave_the_value_queued(tf, key):
    tf.raw_ops.Send(tensor=1, **key)
    with pytest.raises(tf.errors.FailedPreconditionError):
        RawTable(tf, "static").find([1], -1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"Recv: .* is float32, .* is int32"):
        tf.raw_ops.Recv(tensor_type=tf.float32, **key)
    assert int(tf.raw_ops.Recv(tensor_type=tf.int32, **key)) == 1


def test_the_value_is_as_it_was_at_send(tf, key):
    array = np.arange(4.0)
    tf.raw_ops.Send(tensor=array, **key)
    array[:] = 9
    assert_tensor(tf.raw_ops.Recv(tensor_type=tf.float64, **key), [0, 1, 2, 3])


def test_a_timeout_names_the_key_and_spoils_nothing(tf, key, context):
    context.operation_timeout_in_ms = 200
    start = time.monotonic()
    with pytest.raises(tf.errors.DeadlineExceededError, match=f"{key['tensor_name']}.*200 ms"):
        tf.raw_ops.Recv(tensor_type=tf.int32, **key)
    assert time.monotonic() - start >= 0.2
    tf.raw_ops.Send(tensor=1, **key)
    assert int(tf.raw_ops.Recv(tensor_type=tf.int32, **key)) == 1


@pytest.mark.parametrize(
    ("limit", "error"), [(-1, ValueError), (float("nan"), ValueError), ("1", TypeError)]
)
def test_a_bad_timeout_is_refused(context, limit, error):
    context.operation_timeout_in_ms = 5
    with pytest.raises(error, match="operation_timeout_in_ms"):
        context.operation_timeout_in_ms = limit
    assert context.operation_timeout_in_ms == 5


def test_ctrl_c_ends_a_recv(new_task):
    task = new_task()
    task.start("print(0, flush=True); tf.ops.recv(tf.int32, 'x', '/cpu:0', 0, '/cpu:0')").result()
    time.sleep(0.1)
    task.process.send_signal(signal.SIGINT)
    assert task.result() == "KeyboardInterrupt: "


def test_threads_share_a_key_without_loss(key):
    def produce(first):
        for value in range(first, first + 2000):
            tfops.raw_ops.Send(tensor=value, **key)

    def consume():
        return [int(tfops.raw_ops.Recv(tensor_type=tfops.int32, **key)) for _ in range(2000)]

    with ThreadPoolExecutor(6) as pool:
        consumers = [pool.submit(consume) for _ in range(3)]
        list(pool.map(produce, [0, 2000, 4000]))
        assert sorted(value for each in consumers for value in each.result()) == list(range(6000))


def test_a_graph_sends_and_receives_in_program_order(tf, key):
    @tf.function
    def pass_on(x):
        tf.raw_ops.Send(tensor=x, **key)
        tf.raw_ops.Send(tensor=x + 1, **key)
        return [tf.raw_ops.Recv(tensor_type=tf.int32, **key) for _ in range(2)]

    for value in (1, 5):
        assert list(map(int, pass_on(tf.constant(value)))) == [value, value + 1]


def test_a_graph_meets_eager_ops_and_names_the_node_that_timed_out(tf, key, context):
    receive = tf.function(lambda: tf.raw_ops.Recv(tensor_type=tf.int32, name="inlet", **key) * 2)
    tf.raw_ops.Send(tensor=[1, 2], **key)
    assert_tensor(receive(), [2, 4])
    context.operation_timeout_in_ms = 1
    with pytest.raises(tf.errors.DeadlineExceededError, match="inlet"):
        receive()


def test_logical_devices_exchange_values(tf, key, monkeypatch):
    monkeypatch.setattr(devices, "logical_cpu_count", 2)
    first, second = (each.name for each in tf.config.list_logical_devices())
    key |= {"send_device": first, "recv_device": second}

    def receive():
        return tf.raw_ops.Recv(tensor_type=tf.int32, **key) + 1

    with ThreadPoolExecutor() as pool, tf.device(first):
        received = pool.submit(tf.ops.remote_call, second, [], [tf.int32], receive)
        tf.raw_ops.Send(tensor=1, **key)
        assert int(received.result()[0]) == 2
