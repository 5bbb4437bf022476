"""Ragged tensors."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race, short

import tfops

Work = Callable[..., Any]


def plain(result: Any) -> Any:
    if hasattr(result, "row_splits"):
        return np.asarray(result.row_splits), np.asarray(result.values)
    return np.asarray(result)


def race_on_rows(title: str, work: Work, row_count: int, speedup: float, calls: int = 1) -> Row:
    """`work` gets a library, rows of 0 to 39 floats, and a random row number for each."""
    random = np.random.default_rng(0)
    lengths = random.integers(0, 40, row_count)
    values, picks = (
        random.random(lengths.sum(), np.float32),
        random.integers(0, row_count, row_count),
    )

    def contender(lib: Any, wrap: Callable[[Work], Work]) -> Call:
        rows = lib.RaggedTensor.from_row_lengths(values, lengths)
        return functools.partial(wrap(lambda *given: work(lib, *given)), rows, lib.constant(picks))

    return race(
        title.format(rows=f"{short(row_count)} ragged rows"),
        contender(tfops, lambda function: function),
        {"TensorFlow": contender(tensorflow, tensorflow.function)},
        speedup=speedup,
        items=len(values) if calls == 1 else 1,
        calls=calls,
        view=plain,
    )


@benchmark_at_two_sizes
def pad_ragged_rows(scale: int) -> Row:
    return race_on_rows("Pad {rows}", lambda lib, rows, _: rows.to_tensor(), 50_000 * scale, 2)


@benchmark_at_two_sizes
def gather_ragged_rows(scale: int) -> Row:
    return race_on_rows("Gather {rows}", lambda lib, *given: lib.gather(*given), 50_000 * scale, 2)


@benchmark_at_two_sizes
def sum_ragged_rows(scale: int) -> Row:
    def work(lib: Any, rows: Any, _: Any) -> Any:
        return lib.reduce_sum(rows, 1)

    return race_on_rows("Sum each of {rows}", work, 50_000 * scale, 2)


@benchmark
def cut_ragged_rows(scale: int) -> Row:
    return race_on_rows("Cut {rows} to 16 values", lambda lib, rows, _: rows[:, :16], 50_000, 2)


@benchmark
def pad_a_few_ragged_rows(scale: int) -> Row:
    return race_on_rows("Pad {rows}, a call", lambda lib, rows, _: rows.to_tensor(), 4, 20, 200)
