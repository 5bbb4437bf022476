"""Processes."""

import contextlib
import ctypes
import importlib.util
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np
from harness import (
    CORES,
    UNITS,
    Row,
    benchmark,
    benchmark_at_two_sizes,
    best_seconds,
    figure,
)

import tfops as tf


class Link(NamedTuple):
    """One end of a connection for float32 vectors of one length."""

    send: Callable[[Any], object]
    receive: Callable[[], Any]


class Meeting(NamedTuple):
    folder: str
    pipe: Connection
    rank: int
    length: int


@contextlib.contextmanager
def over_tfops(meeting: Meeting) -> Iterator[Link]:
    with tf.cluster.join(meeting.folder, meeting.rank, 2) as member:
        here, there = member.device(), member.device(1 - meeting.rank)
        yield Link(
            lambda value: tf.ops.send(value, "x", here, 0, there),
            lambda: tf.ops.recv(tf.float32, "x", there, 0, here),
        )


@contextlib.contextmanager
def over_pipe(meeting: Meeting) -> Iterator[Link]:
    """Raw bytes, which is faster than pickling arrays."""
    pipe = meeting.pipe
    yield Link(pipe.send_bytes, lambda: np.frombuffer(pipe.recv_bytes(), np.float32))


@contextlib.contextmanager
def over_gloo(meeting: Meeting) -> Iterator[Link]:
    import torch
    import torch.distributed as dist

    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    store = dist.FileStore(os.path.join(meeting.folder, "store"), 2)
    dist.init_process_group("gloo", store=store, rank=meeting.rank, world_size=2)
    other, buffer = 1 - meeting.rank, torch.empty(meeting.length)

    def receive() -> Any:
        dist.recv(buffer, other)
        return buffer

    yield Link(lambda value: dist.send(torch.as_tensor(value), other), receive)
    dist.destroy_process_group()


@contextlib.contextmanager
def over_iceoryx2(meeting: Meeting) -> Iterator[Link]:
    """Its receiver polls without a pause, which is its fastest way and takes a whole core."""
    import iceoryx2 as iox2

    iox2.set_log_level(iox2.LogLevel.Error)
    node = iox2.NodeBuilder.new().create(iox2.ServiceType.Ipc)
    outgoing, incoming = (
        node.service_builder(iox2.ServiceName.new(f"{os.path.basename(meeting.folder)}-{rank}"))
        .publish_subscribe(iox2.Slice[ctypes.c_float])
        .max_subscribers(1)
        .open_or_create()
        for rank in (meeting.rank, 1 - meeting.rank)
    )
    publisher = outgoing.publisher_builder().initial_max_slice_len(meeting.length).create()
    subscriber = incoming.subscriber_builder().create()
    meeting.pipe.send(None)  # What is published before the other side subscribes is lost.
    meeting.pipe.recv()
    vector = ctypes.c_float * meeting.length
    latest = [None]

    def send(value: Any) -> None:
        sample = publisher.loan_slice_uninit(meeting.length)
        np.frombuffer(vector.from_address(sample.payload_ptr), np.float32)[:] = value
        sample.assume_init().send()

    def receive() -> Any:
        while (sample := subscriber.receive()) is None:
            pass
        latest[0] = sample
        return np.frombuffer(vector.from_address(sample.payload_ptr), np.float32)

    yield Link(send, receive)


Transport = Callable[[Meeting], contextlib.AbstractContextManager[Link]]


def echo(transport: Transport, meeting: Meeting, counts: Connection) -> None:
    with transport(meeting) as (send, receive):
        while count := counts.recv():
            for _ in range(count):
                send(receive())


def round_trip_seconds(transport: Transport, length: int, trips: int) -> float:
    """Each transport is timed alone, since some use a core while they wait."""
    processes = multiprocessing.get_context("spawn")
    (near, far), (counts, far_counts) = processes.Pipe(), processes.Pipe()
    values = np.random.default_rng(0).random((2, length), np.float32)
    with tempfile.TemporaryDirectory() as folder:
        arguments = transport, Meeting(folder, far, 1, length), far_counts
        child = processes.Process(target=echo, args=arguments, daemon=True)
        child.start()
        with transport(Meeting(folder, near, 0, length)) as (send, receive):
            counts.send(len(values))
            for value in values:
                send(value)
                np.testing.assert_array_equal(np.asarray(receive()), value)

            def run() -> None:
                counts.send(trips)
                for _ in range(trips):
                    send(value)
                    np.asarray(receive())

            seconds = best_seconds({"trips": run})["trips"] / trips
            counts.send(0)
        child.join()
    return seconds


def copy_seconds(size: int) -> float:
    """The floor of a large round trip: each side copies the bytes once, into memory that it has."""
    first, second, third = (np.array_split(np.ones(size, np.uint8), CORES) for _ in range(3))
    with ThreadPoolExecutor(CORES) as pool:

        def copy_twice() -> None:
            list(pool.map(np.copyto, second, first))
            list(pool.map(np.copyto, third, second))

        return best_seconds({"copies": copy_twice})["copies"]


def compare(work: str, size: int, trips: int, speedup: float, unit: str, floor: str = "") -> Row:
    def time(transport: Transport) -> float:
        return UNITS[unit] * round_trip_seconds(transport, size // 4, trips)

    ours, pipe, gloo = time(over_tfops), time(over_pipe), time(over_gloo)
    peers = f"Pipe {figure(pipe)}, gloo {figure(gloo)}"
    if importlib.util.find_spec("iceoryx2"):
        peers += f" (iceoryx2, polling, {figure(time(over_iceoryx2))})"
    lead = min(pipe, gloo) / ours
    verdict = f"{lead:.1f}x", f"{speedup}x", lead >= speedup
    return Row(work, f"{figure(ours)} {unit}{floor}", peers, *verdict)


@benchmark
def small_round_trip(scale: int) -> Row:
    return compare("Send and Recv, round trip of 64 bytes", 64, 1000, 4, "µs")


@benchmark_at_two_sizes
def large_round_trip(scale: int) -> Row:
    work = f"Send and Recv, round trip of {16 * scale} MB"
    size = scale * 16_000_000
    return compare(work, size, 5, 2.5, "ms", f" (floor {figure(1e3 * copy_seconds(size))})")
