"""Times tfops beside its peers, checks that their results agree, and describes the outcome."""

import gc
import os
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Any]
SECONDS_PER_CONTENDER = 1.0
ROUNDS = 3
CORES = len(os.sched_getaffinity(0))
UNITS = {"ns": 1e9, "µs": 1e6, "ms": 1e3}


class Row(NamedTuple):
    work: str
    ours: str
    peers: str
    outcome: str
    target: str
    met: bool


# Takes the factor by which to scale its sizes.
Measure = Callable[[int], Row]


class Benchmark(NamedTuple):
    measure: Measure
    scales: tuple[int, ...]


BENCHMARKS: list[Benchmark] = []


def benchmark(measure: Measure) -> Measure:
    BENCHMARKS.append(Benchmark(measure, (1,)))
    return measure


def benchmark_at_two_sizes(measure: Measure) -> Measure:
    """Also runs at ten times the size, which shows tuning that fits only one."""
    BENCHMARKS.append(Benchmark(measure, (1, 10)))
    return measure


def best_seconds(contenders: Mapping[str, Call], calls: int = 1) -> dict[str, float]:
    """The seconds per call of each, in its best round of `calls` calls.

    They take turns, so that a slow spell of the machine does not fall on one alone.
    """
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(ROUNDS):
        for name, call in contenders.items():
            gc.collect()
            deadline = time.perf_counter() + SECONDS_PER_CONTENDER / ROUNDS
            while (start := time.perf_counter()) < deadline:
                for _ in range(calls):
                    call()
                best[name] = min(best[name], (time.perf_counter() - start) / calls)
    return best


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def memory_floor(source: Any, result_bytes: int) -> Call:
    """Moves every cache line of `source` and of a new result, on all cores, and no more."""
    pool, lines = ThreadPoolExecutor(CORES), max(source.nbytes, result_bytes) // 64

    def one_byte_a_line(array: Any) -> list[Any]:
        flat = array.reshape(-1).view(np.uint8)
        return np.array_split(flat[:: len(flat) // lines][:lines], CORES)

    def move() -> None:
        if result_bytes:
            targets = one_byte_a_line(np.empty(result_bytes, np.uint8))
            list(pool.map(np.copyto, targets, one_byte_a_line(source)))
        else:
            list(pool.map(np.bitwise_or.reduce, one_byte_a_line(source)))

    return move


def race(
    work: str,
    ours: Call,
    peers: Mapping[str, Call],
    *,
    speedup: float | None = None,
    cost: float | None = None,
    floor: Call | None = None,
    items: int = 1,
    calls: int = 1,
    unit: str = "ns",
    view: Callable[[Any], Any] = np.asarray,
    tolerance: float = 0,
) -> Row:
    """Compares with the fastest peer: at least `speedup` times as fast, or at most `cost` as slow.

    With neither, the row has no target.
    Times are per item. `view` brings each contender's result to one form, outside the timing.
    Floats may differ by the share `tolerance`, where the contenders round in different orders.
    """
    expected = view(ours())
    for name, call in peers.items():
        complaint = f"{work}: {name} gives another result"
        if tolerance:
            np.testing.assert_allclose(view(call()), expected, tolerance, err_msg=complaint)
        else:
            np.testing.assert_equal(view(call()), expected, complaint)
    seconds = best_seconds({"tfops": ours, **peers, **({"floor": floor} if floor else {})}, calls)
    times = {name: each * UNITS[unit] / items for name, each in seconds.items()}
    own = f"{figure(times['tfops'])} {unit}"
    if floor:
        own += f" (floor {figure(times['floor'])})"
    ranked = sorted(peers, key=times.__getitem__)
    listed = ", ".join(f"{name} {figure(times[name])}" for name in ranked)
    lead = times[ranked[0]] / times["tfops"]
    if cost is not None:
        return Row(
            work, own, listed, f"{1 / lead:.2f} of its cost", f"at most {cost}", 1 / lead <= cost
        )
    if speedup is None:
        return Row(work, own, listed, f"{lead:.{1 if lead >= 1 else 2}f}x", "none", True)
    return Row(work, own, listed, f"{lead:.1f}x", f"{speedup}x", lead >= speedup)


def in_new_process(source: str) -> str:
    """Returns what the code prints."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def short(count: int) -> str:
    return f"{count / 1e6:g}M" if count >= 10**6 else f"{count / 1e3:g}k"
