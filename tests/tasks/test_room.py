"""How much shared memory a group takes."""

import os

import pytest
from task_runner import filled, recv, send

import tfops

PAGE = os.sysconf("SC_PAGESIZE")


def ring_sizes(root):
    return [path.stat().st_size for path in root.glob("*/ring-*")]


def test_32_tasks_that_all_talk_take_a_page_for_each_pair(new_task, root):
    parent = new_task()
    parent.do("""
        import multiprocessing, warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # Of a fork with threads.
        def talk(task):
            others = [other for other in range(32) if other != task]
            for other in others:
                send(task, other)
            assert [int(recv(tf.int32, other)) for other in others] == others
        def join_and_talk(task):
            with cluster.join("g", task, 32, PATIENCE):
                talk(task)
        fork = multiprocessing.get_context("fork")
        children = [fork.Process(target=join_and_talk, args=[task]) for task in range(1, 32)]
        for child in children:
            child.start()
        member = cluster.join("g", 0, 32, PATIENCE)
        talk(0)
        for child in children:
            child.join()
    """)
    assert parent.run("[child.exitcode for child in children]") == [0] * 31
    assert ring_sizes(root) == [PAGE] * (32 * 31)


def test_rings_grow_with_a_backlog_up_to_a_limit(peer, root):
    for number in range(5000):
        send(number, 1)
    assert (min(ring_sizes(root)), max(ring_sizes(root))) == (PAGE, 256 << 10)


@pytest.mark.skipif(PAGE > 4096, reason="a ring takes at least a page")
@pytest.mark.parametrize("restarts", [False, True])
def test_values_that_nobody_takes_hold_about_their_own_room(new_task, root, restarts):
    receiver = new_task(1)
    with tfops.cluster.join("g", 0, 2):
        assert receiver.result() is None
        receiver.start("for _ in range(1000): recv(tf.uint8, 0); send(True, 0)")
        for number in range(1000):
            send(filled(0, 28_000), 1)
            size = 40_000 if number % 100 == 0 else 1  # Some are in segments.
            send(filled(number % 256, size), 1, "loss")
            recv(tfops.bool, 1)
        assert receiver.result() is None
        assert sum(ring_sizes(root)) < 1 << 20
        if restarts:
            receiver.kill()
            receiver = new_task(1)
            assert receiver.result() is None
        losses = receiver.run("[distinct(recv(tf.uint8, 0, 'loss')) for _ in range(1000)]")
        assert losses == [[number % 256] for number in range(1000)]
        assert len(list(root.glob("*/ring-0-1-*"))) == 1
