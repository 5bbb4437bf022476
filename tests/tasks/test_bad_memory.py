"""Shared memory that is full or damaged."""

import os
import re
import shutil
import subprocess

import pytest
from task_runner import filled, recv, send

import tfops
from tfops import errors

MB = 1 << 20


@pytest.fixture
def cramped(root, new_task):
    """Returns two tasks whose shared memory is a tmpfs that only they can see."""

    def start(size):
        mount = f'mount -t tmpfs -o size={size} none "$0" && exec "$@"'
        private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, str(root)]
        if subprocess.run([*private, "true"], capture_output=True).returncode != 0:
            pytest.skip("this user may not have a mount namespace")
        first = new_task(prefix=private)
        first.do("pass")
        enter = ["nsenter", f"--target={first.process.pid}", "--user", "--mount"]
        second = new_task(1, prefix=[*enter, "--preserve-credentials"])
        first.do("member = cluster.join('g', 0, 2)")
        assert second.result() is None
        return first, second

    return start


def test_no_room_is_an_error_that_leaves_nothing_behind(cramped, root):
    sender, receiver = cramped(MB)
    files = "sorted(path.name for path in Path(sys.argv[1]).glob('*/*'))"
    refusal = sender.run(f"send(filled(1, {8 * MB}), 1)")
    assert re.match(rf"ResourceExhaustedError: Send: .*8388\d+ bytes .* in {root}", refusal)
    assert sender.run(files) == ["claims", "roster"]
    sender.do("send(filled(2, 1000), 1)")
    assert receiver.run("distinct(recv(tf.uint8, 0))") == [2]


@pytest.mark.parametrize("size", [1000, 100_000])
def test_a_backlog_that_fills_memory_arrives_whole(cramped, size):
    sender, receiver = cramped(MB)
    refusal = sender.run(f"for count in range(9999): send(filled(count % 256, {size}), 1)")
    assert refusal.startswith("ResourceExhaustedError")
    count = sender.run("count")
    assert count * size > MB / 2
    received = receiver.run(f"[distinct(recv(tf.uint8, 0)) for _ in range({count})]")
    assert received == [[number % 256] for number in range(count)]
    sender.do(f"send(filled(7, {size}), 1)")
    assert receiver.run("distinct(recv(tf.uint8, 0))") == [7]


def test_small_sends_go_on_when_no_page_is_free(cramped):
    sender, receiver = cramped(MB)
    sender.do("send(0, 1)")
    assert "No space" in sender.run(f"Path(sys.argv[1], 'ballast').write_bytes(bytes({MB}))")
    receiver.do("recv(tf.int32, 0)")
    for _ in range(100):
        sender.do("for _ in range(10): send(filled(3, 100), 1)")
        assert receiver.run("[distinct(recv(tf.uint8, 0)) for _ in range(10)]") == [[3]] * 10
    receiver.exit()
    assert sender.run("member.leave(); cluster.join('big', 0, 1000)").startswith("ResourceExh")
    assert sender.run("os.listdir(sys.argv[1])") == ["ballast"]


@pytest.mark.unemulated("qemu-user ignores MADV_REMOVE")
def test_what_was_received_makes_room_for_any_sender(cramped):
    tasks = cramped(8 * MB)
    for task in tasks:
        task.do("kept = []")
    for turn in range(6):
        sender, receiver = turn % 2, 1 - turn % 2
        tasks[sender].do(f"send(filled({turn}, {5 * MB}), {receiver})")
        tasks[receiver].do(f"kept.append(recv(tf.uint8, {sender}))")
    assert tasks[0].run("[distinct(each) for each in kept]") == [[1], [3], [5]]


def test_results_that_do_not_fit_fail_the_call_only(cramped):
    caller, _ = cramped(MB)
    call = "tf.ops.remote_call(device(1), [], [tf.float32], lambda: tf.ones([{}]))"
    assert caller.run(call.format(MB)).startswith("ResourceExhaustedError: RemoteCall: shared")
    assert caller.run(call.format(2)) == [[1, 1]]


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 0x41]))


def outcomes_of_damage(root, peer, value, pattern, offsets):
    """Damages a fresh group's one message at each offset in turn."""
    outcomes = {}
    for offset in offsets:
        peer.start(f"with cluster.join('g', 1, 2): send({value}, 0)")
        with tfops.cluster.join("g", 0, 2):
            assert peer.result() is None
            (path,) = root.glob(pattern)
            flip(path, offset)
            try:
                outcomes[offset] = recv(tfops.string, 1).numpy().tolist()
            except errors.OpError as error:
                outcomes[offset] = type(error)
    return outcomes


def test_damage_to_any_header_or_length_is_data_loss(root, new_task):
    cursors = [*range(8), *range(64, 72)]
    header_and_key = range(128, 128 + 48 + 11)
    table, string_offsets = range(192, 192 + 48), range(192 + 64, 192 + 88)
    offsets = [*cursors, *header_and_key, *table, *string_offsets]
    outcomes = outcomes_of_damage(root, new_task(), "['ab', 'c']", "*/ring-*", offsets)
    # With large pages this moves `written` ahead within the ring, past a sound first record.
    assert outcomes.pop(1) in (errors.DataLossError, [b"ab", b"c"])
    assert set(outcomes.values()) == {errors.DataLossError}


def test_damage_to_a_segment_is_data_loss(root, new_task):
    offsets = [*range(4), *range(64, 64 + 48), *range(128, 128 + 16)]
    outcomes = outcomes_of_damage(root, new_task(), "['a' * 50_000]", "*/segment-*", offsets)
    assert set(outcomes.values()) == {errors.DataLossError}


@pytest.mark.parametrize("pattern", ["*/ring-*", "*/segment-*"])
@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 100)])
def test_a_lost_file_is_data_loss_at_both_ends_of_its_channel_only(peer, root, pattern, harm):
    peer.do("send(filled(1), 0)")
    harm(*root.glob(pattern))
    for _ in range(2):
        with pytest.raises(errors.DataLossError, match=r"Recv: cannot receive 'x'"):
            recv(tfops.uint8, 1)
    assert peer.run("send(1, 0)").startswith("DataLossError")
    send(2, 1)
    assert peer.run("recv(tf.int32, 0)") == 2


@pytest.mark.parametrize("size", [4, 1 << 20])
def test_a_removed_folder_is_named_as_the_cause_at_both_ends(peer, root, size):
    peer.do("send(1, 0)")
    peer.start("recv(tf.uint8, 0)")
    (folder,) = root.iterdir()
    shutil.rmtree(folder)
    cause = f"folder {folder} was removed"
    for _ in range(2):
        with pytest.raises(errors.DataLossError, match=f"Send: .*{cause}"):
            send(filled(1, size), 1)
    assert cause in peer.result()
    with pytest.raises(errors.DataLossError, match=f"Recv: .*{cause}"):
        recv(tfops.int32, 1)


def test_a_group_whose_folder_was_removed_can_be_joined_anew(new_group, root):
    tasks = new_group()
    shutil.rmtree(*root.iterdir())
    for task in tasks:
        task.start("member.leave(); member = cluster.join('g', member.task, 2)")
    assert [task.result() for task in tasks] == [None, None]
    tasks[0].do("send(3, 1)")
    assert tasks[1].run("recv(tf.int32, 0)") == 3


@pytest.mark.parametrize("offset", [0, 8])
def test_a_damaged_roster_is_data_loss(peer, new_task, root, offset):
    peer.kill()
    flip(*root.glob("*/roster"), offset)
    assert new_task(1).result().startswith("DataLossError: cluster.join: the roster")
