"""Joining, leaving, dying and coming back."""

import contextlib
import itertools
import os
import signal
import stat
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from support import run_python
from task_runner import device, distinct, recv, send, wait_until

import tfops
from tfops import cluster, errors


def test_join_waits_for_every_task(new_task):
    early = [new_task(task, 3) for task in range(2)]
    time.sleep(0.5)
    assert all(task.is_busy() for task in early)
    with cluster.join("g", 2, 3) as member:
        assert [task.result() for task in early] == [None, None]
        assert (member.group, member.task, member.num_tasks) == ("g", 2, 3)
        assert (member.device(), member.device(0)) == (device(2), device(0))


def test_a_join_that_times_out_names_the_absent_and_leaves_nothing(root):
    with pytest.raises(errors.DeadlineExceededError, match=r"cluster.join: .*'g'.*\[0, 2\]"):
        cluster.join("g", 1, 3, timeout=0.05)
    assert list(root.iterdir()) == []
    cluster.join("g", 0, 1, timeout=0).leave()


def test_a_task_that_gave_up_has_not_arrived(new_task, root):
    waiting = new_task(0, 3)
    wait_until(lambda: list(root.glob("*/roster")))
    for task in (1, 2):
        with pytest.raises(errors.DeadlineExceededError):
            cluster.join("g", task, 3, timeout=0.05)
    waiting.process.send_signal(signal.SIGINT)
    assert waiting.result() == "KeyboardInterrupt: "
    assert list(root.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "error", "named"),
    [
        ((b"g", 0, 1), TypeError, "`group`"),
        (("", 0, 1), ValueError, "`group`"),
        (("g", 1, 1), ValueError, "`task`.* 1"),
        (("g", -1, 1), ValueError, "`task`.* -1"),
        (("g", 0.0, 1), TypeError, "`task`"),
        (("g", 0, 0), ValueError, "`num_tasks`"),
        (("g", 0, 10**9), ValueError, "`num_tasks`.*1024"),
        (("g", 0, 1, -1), ValueError, "`timeout`"),
        (("g", 0, 1, "1"), TypeError, "`timeout`"),
    ],
)
def test_bad_arguments_are_refused(root, arguments, error, named):
    with pytest.raises(error, match=named):
        cluster.join(*arguments)


def test_conflicting_joins_are_refused_and_harm_nobody(peer, new_task):
    with pytest.raises(errors.FailedPreconditionError, match="in a group"):
        cluster.join("other", 0, 1)
    rival = new_task(1)
    assert rival.result().startswith("AlreadyExistsError: cluster.join: a live process is task 1")
    assert "`num_tasks` is 3, but the group 'g' has 2" in rival.run("cluster.join('g', 2, 3)")
    send(1, 1)
    assert peer.run("recv(tf.int32, 0)") == 1


def test_leaving_twice_does_not_end_a_later_membership(root):
    first = cluster.join("g", 0, 1)
    first.leave()
    with cluster.join("g", 0, 1):
        first.leave()
        assert len(list(root.glob("*/roster"))) == 1


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
@pytest.mark.usefixtures("groups")
def test_multiprocessing_children_join_and_clean_up(tmp_path, method):
    group = uuid.uuid4().hex
    (tmp_path / "script.py").write_text(f"""
import multiprocessing
from task_runner import recv, send, tfops

def work(task):
    tfops.cluster.join("{group}", task, 2, timeout=60)
    send(task, 1 - task)
    assert int(recv(tfops.int32, 1 - task)) == 1 - task

if __name__ == "__main__":
    context = multiprocessing.get_context("{method}")
    children = [context.Process(target=work, args=(task,)) for task in range(2)]
    for child in children: child.start()
    for child in children: child.join()
    print([child.exitcode for child in children])
""")
    result = run_python(tmp_path / "script.py")
    assert (result.stdout, result.stderr) == ("[0, 0]\n", "")
    assert list(Path("/dev/shm").glob(f"*{group}*")) == []


@pytest.mark.parametrize("how", ["kill", "exit", "leave"])
def test_a_gone_task_delivers_what_it_sent_and_is_then_unavailable(peer, how):
    peer.do("send(filled(1, 8), 0); send(filled(2), 0)")
    peer.do("member.leave()") if how == "leave" else getattr(peer, how)()
    assert [distinct(recv(tfops.uint8, 1)) for _ in range(2)] == [[1], [2]]
    with pytest.raises(errors.UnavailableError, match=r"Recv: .*'x'.*task 1 has left"):
        recv(tfops.uint8, 1)


def test_a_waiting_recv_hears_of_a_death_within_a_second(peer, context):
    with ThreadPoolExecutor() as pool:
        received = pool.submit(recv, tfops.int32, 1)
        time.sleep(0.25)
        peer.kill()
        assert isinstance(received.exception(timeout=1), errors.UnavailableError)


@pytest.mark.unemulated("qemu-user 7.2 aborts when the child of a threaded process starts a thread")
def test_a_forked_child_is_no_member_and_hides_no_death(peer):
    peer.do("""
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)  # Of a fork with threads.
        if os.fork() == 0:
            member.leave()
            cluster.join("another", 0, 1).leave()
            os._exit(0)
        assert os.wait()[1] == 0
        send(1, 0)
        reader, writer = os.pipe()
        if os.fork() == 0:  # It outlives its parent, until the test closes its input.
            os.read(0, 1)
            os._exit(0)
    """)
    assert int(recv(tfops.int32, 1)) == 1
    peer.kill()
    with pytest.raises(errors.UnavailableError):
        recv(tfops.int32, 1)


def test_a_kill_during_send_shows_no_part_and_the_next_sender_gets_through(peer, new_task, root):
    size = 100_000_000
    for delay in (0, 0.01, 0.04):
        before = set(root.glob("*/segment-*"))
        peer.start(f"for value in (1, 2, 3): send(filled(value, {size}), 0)")
        wait_until(lambda: set(root.glob("*/segment-*")) - before)  # noqa: B023
        time.sleep(delay)
        peer.kill()
        for value in (1, 2, 3):
            try:
                tensor = recv(tfops.uint8, 1)
            except errors.UnavailableError:
                break
            assert (tensor.shape, distinct(tensor)) == ((size,), [value])
            del tensor
        peer = new_task(1)
        peer.result()
        assert list(root.glob("*/segment-*")) == []
        peer.do("send(7, 0)")
        assert int(recv(tfops.int32, 1)) == 7


@pytest.mark.parametrize("how", ["kill", "exit"])
def test_the_next_process_of_a_task_gets_what_the_last_did_not_take(peer, new_task, root, how):
    for name in "abc":
        send(ord(name), 1, name)
        send(tfops.constant([ord(name)] * 50_000), 1, name.upper())
        for number in range(3000):
            send(number, 1, "many")
    assert peer.run("sys.kept = recv(tf.int32, 0, 'B'); recv(tf.int32, 0, 'b')") == ord("b")
    assert peer.run("[recv(tf.int32, 0, 'many') for _ in range(5000)][-1]") == 1999
    getattr(peer, how)()
    send(-1, 1, "b")

    successor = new_task(1)
    successor.result()
    assert len(list(root.glob("*/segment-*"))) == 2
    assert successor.run("[recv(tf.int32, 0, name) for name in 'cba']") == [99, -1, 97]
    assert successor.run("[distinct(recv(tf.int32, 0, name)) for name in 'CA']") == [[99], [97]]
    rest = successor.run("[recv(tf.int32, 0, 'many') for _ in range(4000)]")
    assert rest == [*range(2000, 3000), *range(3000)]


def test_kills_at_any_moment_neither_tear_nor_repeat_a_value(peer, new_task):
    """Each new process of task 1 echoes what its killed forerunners had not taken."""
    sizes, last = itertools.cycle([1, 500, 3000, 20_000]), -1
    for turn in range(4):
        for number in range(400 * turn, 400 * turn + 400):
            send(np.full(next(sizes), number), 1)
        peer.start("while True: send(recv(tf.int64, 0), 0)")
        received = [recv(tfops.int64, 1) for _ in range(20)]
        peer.kill()
        with contextlib.suppress(errors.UnavailableError):
            while True:
                received.append(recv(tfops.int64, 1))
        numbers = [number for (number,) in map(distinct, received)]
        assert numbers[0] - last in (1, 2)  # One may have died between its Recv and its Send.
        assert numbers == list(range(numbers[0], numbers[-1] + 1))
        last = numbers[-1]
        peer = new_task(1)
        peer.result()


def test_leaving_cancels_a_waiting_recv(new_task):
    new_task(1)
    with ThreadPoolExecutor() as pool:
        with cluster.join("g", 0, 2):
            received = pool.submit(recv, tfops.int32, 1)
            time.sleep(0.2)
        assert isinstance(received.exception(), errors.CancelledError)


def test_the_last_to_leave_removes_everything(new_group, root):
    first, second, third = new_group(3)
    first.do("send(1, 1); send(filled(1), 2)")
    first.exit()
    second.kill()
    assert len(list(root.iterdir())) == 1
    third.exit()
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("next_group", ["g", "unrelated"])
def test_a_killed_group_is_reclaimed_by_any_join(new_group, root, next_group):
    tasks = new_group()
    tasks[0].do("send(filled(1), 1)")
    for task in tasks:
        task.kill()
    assert list(root.glob("*/segment-*"))
    with cluster.join(next_group, 0, 1):
        assert sorted(path.name for path in root.glob("*/*")) == ["claims", "roster"]


def test_a_killed_group_never_reaches_a_later_run(new_group):
    tasks = new_group()
    tasks[0].do("send(1, 1)")
    for task in tasks:
        task.kill()
    sender, receiver = new_group()
    sender.do("send(2, 1)")
    assert receiver.run("recv(tf.int32, 0)") == 2


def test_a_timeout_names_the_key_and_other_threads_run_meanwhile(peer, context):
    context.operation_timeout_in_ms = 200
    ticks = []
    ticker = threading.Timer(0.01, lambda: ticks.append(time.monotonic()))
    start = time.monotonic()
    ticker.start()
    with pytest.raises(errors.DeadlineExceededError, match=r"'late' from .*task:1.* 200 ms"):
        recv(tfops.int32, 1, "late")
    assert ticks
    assert time.monotonic() - start >= 0.2
    peer.do("send(1, 0, 'late')")
    assert int(recv(tfops.int32, 1, "late")) == 1


def test_waiting_takes_no_cpu_and_ends_at_ctrl_c(new_group):
    tasks = new_group(4)
    for task in tasks:
        task.start("print(0, flush=True); recv(tf.int32, (member.task + 1) % 4)").result()
    time.sleep(0.3)
    before = sum(task.cpu_seconds() for task in tasks)
    time.sleep(0.5)
    assert sum(task.cpu_seconds() for task in tasks) - before < 0.05
    for task in tasks:
        task.process.send_signal(signal.SIGINT)
        assert task.result() == "KeyboardInterrupt: "


@pytest.mark.parametrize("group", ["..", "../up", "/etc/x", "a\0b", "é" * 5000, "\udc80", "%s *"])
def test_no_name_escapes_the_folder(root, group):
    with cluster.join(group, 0, 1):
        (folder,) = root.iterdir()
        assert folder.name.startswith(f"tfops-{os.geteuid()}-")
        assert (folder / "roster").is_file()


def test_names_that_look_alike_are_different_groups(new_task):
    assert new_task().run("cluster.join('a/b', 0, 1).task") == 0
    with cluster.join("a_b", 0, 1) as member:
        assert member.task == 0


def test_only_the_user_may_touch_the_memory(new_task, root):
    tasks = [new_task().start(f"os.umask(0); cluster.join('g', {n}, 2).task") for n in range(2)]
    assert [task.result() for task in tasks] == [0, 1]
    tasks[0].do("send(filled(1), 1)")
    modes = {path.name[:5]: stat.S_IMODE(path.stat().st_mode) for path in root.rglob("*")}
    assert modes == {"tfops": 0o700, **dict.fromkeys(["claim", "roste", "ring-", "segme"], 0o600)}


@pytest.mark.parametrize("trap", ["open", "link", "file", "foreign"])
def test_a_folder_that_is_not_private_is_refused(root, tmp_path, trap):
    with cluster.join("g", 0, 1):
        (folder,) = root.iterdir()
    if trap == "link":
        folder.symlink_to(tmp_path)
    elif trap == "file":
        folder.touch()
    elif trap == "open":
        folder.mkdir()
        folder.chmod(0o755)
    elif os.geteuid() == 0:
        folder.mkdir(0o700)
        os.chown(folder, 12345, 12345)
    else:
        pytest.skip("only root can give a folder away")
    with pytest.raises(errors.PermissionDeniedError, match="private to this user"):
        cluster.join("g", 0, 1)
    assert list(root.glob("*/*")) == []
