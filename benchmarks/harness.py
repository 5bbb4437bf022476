"""Times tfops beside its peers, checks that their results agree, and describes the outcome."""

import gc
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

Call = Callable[[], Any]
SECONDS_PER_CONTENDER = 1.0
_UNITS = {"ns": 1e9, "µs": 1e6, "ms": 1e3}


class Row(NamedTuple):
    work: str
    ours: str
    peers: str
    outcome: str
    target: str
    met: bool


# Each takes the factor by which to scale its sizes.
BENCHMARKS: list[Callable[[int], Row]] = []


def benchmark(function: Callable[[int], Row]) -> Callable[[int], Row]:
    BENCHMARKS.append(function)
    return function


def best_seconds(call: Call, calls: int = 1) -> float:
    """Seconds per call, in the best of at least three rounds of `calls` calls."""
    times: list[float] = []
    gc.collect()
    deadline = time.perf_counter() + SECONDS_PER_CONTENDER
    while len(times) < 3 or time.perf_counter() < deadline:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        times.append(time.perf_counter() - start)
    return min(times) / calls


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def race(
    work: str,
    ours: Call,
    peers: Mapping[str, Call],
    *,
    speedup: float | None = None,
    cost: float | None = None,
    items: int = 1,
    calls: int = 1,
    unit: str = "ns",
    view: Callable[[Any], Any] = np.asarray,
) -> Row:
    """Compares with the fastest peer: at least `speedup` times as fast, or at most `cost` as slow.

    Times are per item. `view` brings each contender's result to one form, outside the timing.
    """
    expected = view(ours())
    for name, call in peers.items():
        np.testing.assert_equal(view(call()), expected, f"{work}: {name} gives another result")
    scale = _UNITS[unit] / items
    own = best_seconds(ours, calls) * scale
    others = sorted((best_seconds(call, calls) * scale, name) for name, call in peers.items())
    listed = ", ".join(f"{name} {_figure(each)}" for each, name in others)
    lead = others[0][0] / own
    if cost is not None:
        verdict = f"{1 / lead:.2f} of its cost", f"at most {cost}", 1 / lead <= cost
    else:
        assert speedup is not None
        verdict = f"{lead:.1f}x", f"{speedup}x", lead >= speedup
    return Row(work, f"{_figure(own)} {unit}", listed, *verdict)


def in_new_process(source: str) -> str:
    """Returns what the code prints."""
    command = [sys.executable, "-c", textwrap.dedent(source)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def short(count: int) -> str:
    return f"{count / 1e6:g}M" if count >= 10**6 else f"{count / 1e3:g}k"
