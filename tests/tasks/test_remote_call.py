"""RemoteCall to another task."""

import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from support import RawTable, assert_tensor, i64
from task_runner import device, distinct, filled, recv, send, wait_until

import tfops
from tfops import errors, ops
from tfops._tasks.call_protocol import FAILED, GRAPH_UNKNOWN, rebuild_error, results_of


def call(f, *args, task=1, out=(tfops.int32,), target=None):
    results = ops.remote_call(target or device(task), list(args), list(out), f)
    return results[0] if len(results) == 1 else results


def from_caller(name):
    """For a function that task 0 runs in task 1."""
    return ops.recv(tfops.int32, name, device(0), 0, device(1))


def blocked_function():
    """Says that it has started, and returns what it is then sent."""
    ops.send(0, "started", device(1), 0, device(0))
    return from_caller("go")


def named_table():
    return ops.mutable_hash_table_v2(tfops.int64, tfops.int64, shared_name="t")


def test_arguments_captures_and_results_travel(tf, peer):
    captured = tf.constant([10, 20])
    total, text, large = call(
        lambda x, text, large: (x + captured, text, large),
        [1, 2],
        [b"a\0", b""],
        filled(3),
        out=[tf.int32, tf.string, tf.uint8],
    )
    assert_tensor(total, [11, 22])
    assert_tensor(text, [b"a\0", b""])
    assert distinct(large) == [3]
    assert call(lambda: None, out=[]) == []


@pytest.mark.parametrize("target", [device(1), "/job:worker/task:1", "/task:1/cpu:0"])
def test_a_function_uses_the_targets_table_by_name(tf, peer, target):
    peer.do("""
        table = tf.ops.mutable_hash_table_v2(tf.int64, tf.int64, shared_name="t")
        tf.ops.lookup_table_insert_v2(table, [1], [10])
    """)

    def insert_and_find(keys):
        ops.lookup_table_insert_v2(named_table(), i64([2]), i64([20]))
        return ops.lookup_table_find_v2(named_table(), keys, i64(-1))

    assert_tensor(
        call(insert_and_find, i64([1, 2, 3]), out=[tf.int64], target=target), [10, 20, -1]
    )
    assert peer.run("tf.ops.lookup_table_size_v2(table)") == 2
    assert int(ops.lookup_table_size_v2(named_table())) == 0


def test_a_member_is_its_own_task(peer):
    table = RawTable(tfops, "mutable").fill([1], [10])
    for target in (device(0), "/job:localhost", "/cpu:0", ""):
        assert int(ops.remote_call(target, [], [tfops.int64], lambda: i64(table.size()))[0]) == 1
    assert peer.run("tf.constant(1).device") == device(1)
    assert peer.run("with tf.device('/cpu:0'): name = tf.context.context().device_name\nname") == (
        device(1)
    )
    assert "RemoteCall" in peer.run("with tf.device('/job:worker/task:0'): pass")
    assert peer.run("member.leave(); tf.constant(1).device").startswith("/job:localhost")


def test_the_targets_logical_devices_count(peer):
    for target in ("/job:worker/task:1/cpu:1", device(2), "/job:ps/task:1", "/task:1/gpu:0"):
        with pytest.raises(errors.InternalError, match=r"RemoteCall: .*there is no device"):
            call(lambda: 1, target=target)
    peer.do("""
        (cpu,) = tf.config.list_physical_devices()
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
    """)
    assert int(call(lambda: 1, target="/job:worker/task:1/cpu:1")) == 1


def count_loads(peer):
    peer.do("""
        from tfops._graph import wire_format
        loads, load = [], wire_format.from_bytes
        wire_format.from_bytes = lambda data: loads.append(data) or load(data)
    """)


def test_a_graph_travels_once(peer):
    count_loads(peer)
    assert [int(call(lambda x: x * 2, value)) for value in range(5)] == [0, 2, 4, 6, 8]
    assert peer.run("len(loads)") == 1


def test_a_graph_that_was_pushed_out_travels_again(peer):
    count_loads(peer)
    for number in [*range(300), 299, 0]:
        assert int(call(lambda x, number=number: x + number, 1)) == number + 1
    assert peer.run("len(loads)") == 301


def test_a_function_is_traced_once(peer):
    double = tfops.function(lambda x: x * 2)
    assert [int(call(double, value)) for value in range(3)] == [0, 2, 4]
    assert double.experimental_get_tracing_count() == 1
    with pytest.raises(errors.InvalidArgumentError, match="2 inputs"):
        call(double, 1, 2)


def test_a_table_needs_a_name_unless_it_lasts_one_call(peer):
    def size_after_insert(make, key):
        table = make(tfops.int64, tfops.int64)
        ops.lookup_table_insert_v2(table, key, key)
        return ops.lookup_table_size_v2(table)

    with pytest.raises(errors.InvalidArgumentError, match=r"MutableHashTableV2 at .*shared_name"):
        call(partial(size_after_insert, ops.mutable_hash_table_v2), i64(1), out=[tfops.int64])
    anonymous = partial(size_after_insert, ops.anonymous_mutable_hash_table)
    assert [int(call(anonymous, i64(key), out=[tfops.int64])) for key in range(2)] == [1, 1]


def test_a_variable_needs_a_name(peer):
    def is_set(shared_name):
        handle = ops.var_handle_op(tfops.int32, [], shared_name=shared_name)
        return ops.var_is_initialized_op(handle)

    with pytest.raises(errors.InvalidArgumentError, match=r"VarHandleOp at .*shared_name"):
        call(partial(is_set, ""), out=[tfops.bool])
    assert not call(partial(is_set, "v"), out=[tfops.bool])


def test_an_error_keeps_its_class_and_place_and_the_body_runs_once(tf, peer):
    def failing():
        size = ops.lookup_table_size_v2(named_table())
        ops.lookup_table_insert_v2(named_table(), size, size)
        static = ops.hash_table_v2(tf.int64, tf.int64, shared_name="empty")
        return ops.lookup_table_find_v2(static, size, size)

    with pytest.raises(errors.FailedPreconditionError, match=r"(?s)FindV2.*failing.*task 1") as e:
        call(failing, out=[tf.int64])
    assert e.value.op == "LookupTableFindV2"
    assert int(call(lambda: ops.lookup_table_size_v2(named_table()), out=[tf.int64])) == 1


@pytest.mark.parametrize(
    ("raised", "expected"),
    [
        ("ZeroDivisionError('why')", ZeroDivisionError),
        ("json.JSONDecodeError('why', '', 0)", ValueError),
        pytest.param(
            "ExceptionGroup('why', [KeyError()])",
            Exception,
            marks=pytest.mark.skipif(sys.version_info < (3, 11), reason="no exception groups"),
        ),
    ],
)
def test_other_exceptions_come_back_as_their_nearest_builtin(peer, raised, expected):
    peer.do(f"""
        def fail(call): raise {raised}
        tf.context.context().add_op_callback(fail)
    """)
    with pytest.raises(expected, match="why"):
        call(lambda x: x + 1, 1)


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (["UnicodeDecodeError", "", "why"], errors.UnknownError),
        (["ExceptionGroup", "", "why"], errors.UnknownError),
        (["ValueError", "why"], errors.DataLossError),
        ([1, 2, 3], errors.DataLossError),
    ],
)
def test_damaged_description_of_an_error_gives_an_op_error(description, expected):
    error = rebuild_error(tfops.constant(description), 1)
    assert type(error) is expected
    assert "task 1" in error.message


@pytest.mark.parametrize("reply", [[], [FAILED], [GRAPH_UNKNOWN], [9, 1], ["0"], [[0, 0]]], ids=str)
def test_damaged_reply_is_data_loss(reply):
    with pytest.raises(errors.DataLossError, match="reply of task 1 is damaged"):
        results_of(list(map(tfops.constant, reply)), 1)


def test_handles_are_refused_in_both_directions(peer):
    table, variable = RawTable(tfops, "mutable"), tfops.Variable(1)
    for f, out in [
        (lambda: ops.lookup_table_size_v2(table.handle), tfops.int64),
        (lambda: variable + 1, tfops.int32),
        (named_table, tfops.resource),
    ]:
        with pytest.raises(errors.InvalidArgumentError, match=r"RemoteCall: .*shared_name"):
            call(f, out=[out])
    assert int(call(lambda x: x + 1, variable)) == 2


@pytest.mark.parametrize("wrap", [lambda f: f, tfops.function], ids=["eager", "traced"])
def test_gradients_of_any_order_pass_through(peer, wrap):
    x, weight = tfops.constant(3.0), tfops.constant(2.0)
    cube = wrap(lambda x, weight: call(lambda x: weight * x * x * x, x, out=[tfops.float32]))
    with tfops.GradientTape() as outer:
        outer.watch(x)
        with tfops.GradientTape() as inner:
            inner.watch([x, weight])
            y = cube(x, weight)
        slope, by_weight = inner.gradient(y, [x, weight])
    assert list(map(float, [y, slope, by_weight, outer.gradient(slope, x)])) == [54, 54, 27, 36]


@pytest.mark.parametrize("nested", [False, True])
def test_a_gradient_uses_what_the_table_held_during_the_call(peer, nested):
    def table():
        return ops.mutable_hash_table_v2(tfops.int64, tfops.float32, shared_name="scale")

    def store(value):
        call(lambda v: ops.lookup_table_insert_v2(table(), i64(0), v), value, out=[])

    @tfops.function
    def scaled(x):
        return 0.5 * x * ops.lookup_table_find_v2(table(), i64(0), 0.0)

    x = tfops.constant(3.0)
    store(10.0)
    with tfops.GradientTape() as tape:
        tape.watch(x)
        y = call((lambda x: scaled(x)) if nested else scaled, x, out=[x.dtype])
    store(7.0)
    assert (float(y), float(tape.gradient(y, x))) == (15, 5)


def test_a_gradient_passes_through_remote_control_flow(peer):
    def power(x):
        return tfops.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), (0, x))[1]

    x = tfops.constant(1.5)
    with tfops.GradientTape() as tape:
        tape.watch(x)
        y = call(power, x, out=[x.dtype])
    assert (float(y), float(tape.gradient(y, x))) == (5.0625, 13.5)


def test_calls_nest_back_and_forth(peer):
    def bounce(depth):
        return lambda x: x if depth == 0 else call(bounce(depth - 1), x + 1, task=depth % 2)

    assert int(bounce(7)(tfops.constant(0))) == 7


def test_a_call_that_waits_holds_up_no_other(peer):
    with ThreadPoolExecutor(8) as pool:
        blocked = [pool.submit(call, blocked_function) for _ in range(8)]
        for _ in blocked:
            recv(tfops.int32, 1, "started")
        assert int(call(lambda: 1)) == 1
        for number in range(8):
            send(number, 1, "go")
        assert sorted(int(each.result()) for each in blocked) == list(range(8))
    wait_until(lambda: peer.run("import threading; threading.active_count()") <= 5)


def test_many_tasks_and_threads_each_get_their_own_answers(new_group):
    tasks = new_group(3)
    for task in tasks:
        task.start("""
            from concurrent.futures import ThreadPoolExecutor
            double = tf.function(lambda x: x * 2).get_concrete_function(tf.TensorSpec([], tf.int32))
            def ask(n):
                return int(tf.ops.remote_call(device(n % 3), [n], [tf.int32], double)[0])
            with ThreadPoolExecutor(4) as pool:
                answers = list(pool.map(ask, range(1500)))
            answers == list(range(0, 3000, 2))
        """)
    assert [task.result() for task in tasks] == [True] * 3


def test_a_call_that_timed_out_leaves_no_reply_behind(peer, context, root):
    context.operation_timeout_in_ms = 100
    peer.do("tf.context.context().operation_timeout_in_ms = None")
    with pytest.raises(errors.DeadlineExceededError, match=r"RemoteCall: .*task:1.* 100 ms"):
        call(lambda: tfops.fill([100_000], from_caller("go")))
    context.operation_timeout_in_ms = 60_000
    send(1, 1, "go")
    for _ in range(3000):  # A reply that stayed would hold its ring.
        assert int(call(lambda: 2)) == 2
    assert len(list(root.glob("*/ring-1-0-*"))) == 1


def test_ctrl_c_ends_a_call(peer):
    peer.start("""
        def wait():
            tf.ops.send(0, "started", "/cpu:0", 0, "/cpu:0")
            return tf.ops.recv(tf.int32, "go", "/cpu:0", 0, "/cpu:0")
        tf.ops.remote_call(device(0), [], [tf.int32], wait)
    """)
    ops.recv(tfops.int32, "started", "/cpu:0", 0, "/cpu:0")
    peer.process.send_signal(signal.SIGINT)
    assert peer.result() == "KeyboardInterrupt: "
    ops.send(0, "go", "/cpu:0", 0, "/cpu:0")


@pytest.mark.parametrize("how", ["kill", "exit"])
def test_a_target_that_goes_during_a_call_is_unavailable_until_it_is_back(peer, new_task, how):
    assert int(call(lambda x: x + 1, 1)) == 2
    with ThreadPoolExecutor() as pool:
        blocked = pool.submit(call, blocked_function)
        recv(tfops.int32, 1, "started")
        getattr(peer, how)()
        assert isinstance(blocked.exception(timeout=1), errors.UnavailableError)
    with pytest.raises(errors.UnavailableError, match="RemoteCall: task 1"):
        call(lambda x: x + 1, 1)
    new_task(1).result()
    assert int(call(lambda x: x + 1, 1)) == 2


def test_a_call_that_failed_is_not_run_by_the_targets_next_process(peer, new_task, context):
    def insert():
        ops.lookup_table_insert_v2(named_table(), i64(1), i64(1))

    def size():
        return int(call(lambda: ops.lookup_table_size_v2(named_table()), out=[tfops.int64]))

    peer.process.send_signal(signal.SIGSTOP)
    context.operation_timeout_in_ms = 50
    with pytest.raises(errors.DeadlineExceededError):
        call(insert, out=[])
    context.operation_timeout_in_ms = 60_000
    peer.kill()
    new_task(1).result()
    assert size() == 0


def test_a_callers_next_process_gets_no_old_reply(new_group, new_task):
    caller, target = new_group()
    caller.start("""
        def wait():
            tf.ops.send(0, "started", "/cpu:0", 0, "/cpu:0")
            return tf.ops.recv(tf.int32, "go", "/cpu:0", 0, "/cpu:0")
        tf.ops.remote_call(device(1), [], [tf.int32], wait)
    """)
    target.do("tf.ops.recv(tf.int32, 'started', '/cpu:0', 0, '/cpu:0')")
    caller.kill()
    target.do("tf.ops.send(-1, 'go', '/cpu:0', 0, '/cpu:0')")
    successor = new_task(0)
    successor.result()
    assert successor.run("tf.ops.remote_call(device(1), [], [tf.int32], lambda: 5)") == [5]


def test_leaving_ends_the_background_thread(root):
    before = set(threading.enumerate())
    with tfops.cluster.join("g", 0, 1):
        (server,) = set(threading.enumerate()) - before
    wait_until(lambda: not server.is_alive())


def test_graphs_send_and_receive_between_tasks(peer):
    peer.start("""
        @tf.function
        def echo(count):
            def turn(i):
                send(recv(tf.float64, 0) * 2, 0)
                return [i + 1]
            return tf.while_loop(lambda i: i < count, turn, [0])
        echo(tf.constant(3))
    """)

    @tfops.function
    def there_and_back(x):
        send(x, 1)
        return recv(tfops.float64, 1)

    for size in (1, 2, 100_000):
        assert_tensor(there_and_back(np.ones(size)), [2] * size)
    assert peer.result() == [3]
