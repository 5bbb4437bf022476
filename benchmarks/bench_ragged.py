"""Ragged tensors."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race

import tfops

Work = Callable[..., Any]


def parts_of(result: Any) -> tuple[Any, ...]:
    return (result.row_splits, result.values) if hasattr(result, "row_splits") else (result,)


def race_on_rows(title: str, work: Work, row_count: int, speedup: float, calls: int = 1) -> Row:
    """`work` gets a library, rows of 0 to 39 floats, and a random row number for each."""
    random = np.random.default_rng(0)
    lengths = random.integers(0, 40, row_count)
    values, picks = (
        random.random(lengths.sum(), np.float32),
        random.integers(0, row_count, row_count),
    )
    splits = np.concatenate([[0], np.cumsum(lengths)])

    def contender(lib: Any) -> Call:
        """It takes and returns dense parts, which TensorFlow passes to a graph much sooner."""

        def run(values: Any, splits: Any, picks: Any) -> Any:
            rows = lib.RaggedTensor.from_row_splits(values, splits, validate=False)
            return parts_of(work(lib, rows, picks))

        given = [lib.constant(each) for each in (values, splits, picks)]
        return functools.partial(lib.function(run).get_concrete_function(*given), *given)

    return race(
        title.format(rows=f"{row_count:,} ragged rows"),
        contender(tfops),
        {"TensorFlow": contender(tensorflow)},
        speedup=speedup,
        items=len(values) if calls == 1 else 1,
        calls=calls,
        view=lambda parts: tuple(map(np.asarray, parts)),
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
