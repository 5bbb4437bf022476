"""RemoteCall to another task, through a transport that sends bytes to this same process."""

import pytest
from support import assert_tensor

import tfops as tf
from tfops._graph.wire_format import from_bytes, to_bytes
from tfops._native.plan import Closure

TARGET = "/job:worker/task:1/cpu:0"


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    seen = []

    def transport(device, graph, inputs):
        seen.append(str(device))
        with tf.init_scope():
            return Closure(from_bytes(to_bytes(graph)), ())(
                *(tf.constant(e.numpy()) for e in inputs)
            )

    monkeypatch.setattr(tf.context.context(), "_call_in_task", transport)
    return seen


def remotely(f, *args):
    return tf.ops.remote_call(TARGET, args, [tf.float32], f)[0]


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_gradients_of_any_order_cross_to_the_task(calls, wrap):
    def derivatives(x, scale):
        def power(x):
            return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * x), [0, x])[1] * scale

        with tf.GradientTape() as outer:
            outer.watch([x, scale])
            with tf.GradientTape() as inner:
                inner.watch(x)
                y = remotely(power, x)
            first = inner.gradient(y, x)
        return y, first, *outer.gradient(first, [x, scale])

    results = wrap(derivatives)(tf.constant(2.0), tf.constant(10.0))
    assert list(map(float, results)) == [80, 120, 120, 12]
    assert set(calls) == {"/job:worker/replica:0/task:1/device:CPU:0"}


def count_up():
    """Adds 1 to an entry of the task's table, and returns the sum."""
    table = tf.ops.mutable_hash_table_v2(tf.int64, tf.float32, shared_name="counter")
    total = tf.ops.lookup_table_find_v2(table, 0, 1.0) + 1
    tf.ops.lookup_table_insert_v2(table, 0, total)
    return total


def test_gradient_does_not_repeat_stateful_ops():
    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = remotely(lambda x: x * x * count_up(), x)
    assert_tensor(count_up(), 3)
    assert (float(y), float(tape.gradient(y, x))) == (18, 12)
    assert_tensor(count_up(), 4)


def test_gradient_that_would_repeat_a_stateful_branch_is_refused():
    x = tf.constant(3.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = remotely(lambda x: tf.cond(x > 0, lambda: x * count_up(), lambda: x), x)
    with pytest.raises(tf.errors.UnimplementedError, match="stateful If"):
        tape.gradient(y, x)


def test_tout_is_checked_before_the_call(calls):
    with pytest.raises(tf.errors.InvalidArgumentError, match="Tout"):
        remotely(lambda: 1)
    assert calls == []
