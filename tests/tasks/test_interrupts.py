"""Ctrl-C at random moments of a hand-over."""

import ctypes
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import INTERRUPTER
from task_runner import distinct, recv

import tfops


@pytest.mark.parametrize("size", [4, 1 << 20])
def test_value_that_comes_with_an_interrupt_stays_for_the_next_process(new_group, new_task, size):
    sender, receiver = new_group()
    receiver.start("send(True, 0); recv(tf.uint8, 0)")
    sender.do("recv(tf.bool, 1)")
    time.sleep(0.05)
    receiver.process.send_signal(signal.SIGSTOP)
    # To the waiting thread. Another might handle it only after Recv has returned.
    ctypes.CDLL(None).tgkill(receiver.process.pid, receiver.process.pid, signal.SIGINT)
    sender.do(f"send(filled(1, {size}), 1); send(filled(2, {size}), 1)")
    receiver.process.send_signal(signal.SIGCONT)
    assert receiver.result() == "KeyboardInterrupt: "
    receiver.exit()
    successor = new_task(1)
    assert successor.result() is None
    assert successor.run("[distinct(recv(tf.uint8, 0)) for _ in range(2)]") == [[1], [2]]


def test_value_from_a_thread_that_comes_with_an_interrupt_stays_queued(new_task):
    task = new_task()
    task.do("""
        import signal, threading
        key = "x", "/cpu:0", 0, "/cpu:0"
        def interrupt_and_send():
            signal.raise_signal(signal.SIGINT)  # To this thread, so the wait goes on.
            tf.ops.send(7, *key)
        tf.context.context().operation_timeout_in_ms = 5000
    """)
    waiting = "threading.Timer(0.05, interrupt_and_send).start(); tf.ops.recv(tf.int32, *key)"
    assert task.run(waiting) == "KeyboardInterrupt: "
    assert task.run("tf.ops.recv(tf.int32, *key)") == 7


@pytest.mark.parametrize("source", [0, 1], ids=["process", "thread"])
@pytest.mark.parametrize("size", [1, 3000, 9000])
def test_interrupted_recvs_lose_and_reorder_nothing(new_group, source, size):
    tasks = new_group()
    receiver = tasks[1]
    tasks[source].do(f"""
        import threading
        def feed():
            for number in range(1000):
                send(np.full(1, -1), 1, "passed over")
                send(np.full({size}, number), 1)
                time.sleep(1e-5)
        threading.Thread(target=feed).start()
    """)
    receiver.do(INTERRUPTER)
    # `extend` stores each value with no Python code in between, so only Recv could drop one.
    receiver.do(f"""
        tf.context.context().operation_timeout_in_ms = 10_000
        take = functools.partial(tf.ops.recv, tf.int64, "x", device({source}), 0, device(1))
        values, interrupts = [take()], 0  # The first call takes longer than the timer allows.
        while left := 1000 - len(values):
            calls = itertools.starmap(take, itertools.repeat((), left))
            longest = 1e-4 * (1 + interrupts // 2000)  # So that a slow build gets through too.
            interrupts += interrupted(lambda: values.extend(calls), longest)
    """)
    assert receiver.run("interrupts") > 0
    assert receiver.run("[distinct(each) for each in values]") == [[n] for n in range(1000)]


@pytest.mark.parametrize("size", [20_000, 200_000])
def test_interrupted_send_is_whole_or_absent(new_group, size):
    sender, receiver = new_group()
    sender.do(INTERRUPTER)
    sender.do(f"""
        finished = []
        for number in range(1, 200):
            value = filled(number, {size})
            if not interrupted(lambda: send(value, 1), 1e-4):
                finished.append(number)
        send(filled(0, 1), 1)
    """)
    arrived = [n for (n,) in receiver.run("list(iter(lambda: distinct(recv(tf.uint8, 0)), [0]))")]
    assert arrived == sorted(set(arrived))
    assert set(sender.run("finished")) <= set(arrived)


def test_interrupted_calls_get_their_own_replies_and_leave_none_behind(new_group):
    caller, _ = new_group()
    caller.do(INTERRUPTER)
    caller.do("""
        double = tf.function(lambda x: 2 * x).get_concrete_function(tf.TensorSpec([None], tf.int32))
        def call(number):
            value = np.full(10_000, number, np.int32)
            (result,) = tf.ops.remote_call(device(1), [value], [tf.int32], double)
            assert distinct(result) == [2 * number]
        call(0)
        interrupts = 0
        for number in range(300):
            interrupts += interrupted(lambda: call(number), 5e-4)
            call(-number)
        def only_pooled_segments_are_left():
            call(0)
            return len(list(Path(sys.argv[1]).glob("*/segment-1-0-*"))) <= 16
        wait_until(only_pooled_segments_are_left)
    """)
    assert caller.run("interrupts") > 0


def test_interrupted_with_block_always_leaves_the_group(new_task, root):
    task = new_task()
    task.do(INTERRUPTER)
    task.do("""
        def visit():
            with member:
                signal.setitimer(signal.ITIMER_REAL, moments.uniform(1e-6, 2e-4))
        for _ in range(200):
            member = cluster.join("g", 0, 1)
            interrupted(visit, 1e6)
    """)
    assert list(root.iterdir()) == []


@pytest.mark.unemulated("preloads a library that the host compiler builds")
def test_large_send_ends_on_a_kernel_where_a_signal_undoes_a_reservation(new_task, tmp_path):
    library = tmp_path / "interrupted_fallocate.so"
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    source = Path(__file__).with_name("interrupted_fallocate.cc")
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    preload = f"LD_PRELOAD={os.environ.get('LD_PRELOAD', '')} {library}"
    sender = new_task(1, prefix=["env", preload])
    with tfops.cluster.join("g", 0, 2):
        assert sender.result() is None
        sender.do("send(filled(7, 9_000_001), 0)")
        assert distinct(recv(tfops.uint8, 1)) == [7]
        assert sender.run("import ctypes; ctypes.CDLL(None).interruption_count()") > 0
