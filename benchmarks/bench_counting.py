"""Counting."""

import functools
from typing import Any

import numpy as np
import scipy.sparse
import tensorflow
from harness import Call, Row, benchmark_at_two_sizes, memory_floor, race, short
from inputs import zipf_ids

import tfops


def counter(lib: Any, values: Any) -> Call:
    return functools.partial(
        lib.raw_ops.DenseCountSparseOutput,
        values=lib.constant(values),
        weights=lib.constant([], lib.int64),
        binary_output=False,
    )


def positions_and_counts(result: Any, width: int = 0) -> tuple[Any, Any]:
    """Every contender's result as np.unique gives it, with position = row * width + value."""
    if isinstance(result, np.ndarray):
        return np.flatnonzero(result), result[result > 0]
    if scipy.sparse.issparse(result):
        entries = result.tocoo()
        return entries.row.astype(np.int64) * width + entries.col, entries.data
    if len(result) == 2:
        return result[0], result[1]
    indices = np.asarray(result.output_indices)
    return indices[:, 0] * width + indices[:, -1], np.asarray(result.output_values)


@benchmark_at_two_sizes
def count_per_row(scale: int) -> Row:
    rows, width = 4096 * scale, 30_000
    ids = zipf_ids(rows * 256, width).reshape(rows, 256)
    starts, splits = np.arange(rows)[:, None] * width, np.arange(rows + 1) * 256

    def with_scipy() -> Any:
        matrix = scipy.sparse.csr_array((np.ones(ids.size, np.int64), ids.flatten(), splits.copy()))
        matrix.sum_duplicates()
        return matrix

    return race(
        f"Count [{rows}, 256] Zipf ids under 30k, per row",
        counter(tfops, ids),
        {
            "np.unique": lambda: np.unique(ids + starts, return_counts=True),
            "SciPy": with_scipy,
            "TensorFlow": counter(tensorflow, ids),
        },
        speedup=3,
        items=ids.size,
        view=functools.partial(positions_and_counts, width=width),
    )


@benchmark_at_two_sizes
def count_small_values(scale: int) -> Row:
    values = np.random.default_rng(5).integers(0, 1000, 4_000_000 * scale)
    return race(
        f"Count {short(len(values))} values under 1,000",
        counter(tfops, values),
        {"np.bincount": lambda: np.bincount(values), "TensorFlow": counter(tensorflow, values)},
        speedup=2,
        floor=memory_floor(values, 0),
        items=len(values),
        view=positions_and_counts,
    )


@benchmark_at_two_sizes
def count_spread_values(scale: int) -> Row:
    values = np.random.default_rng(6).integers(0, 2**40, 2_000_000 * scale)
    return race(
        f"Count {short(len(values))} values spread over 2**40",
        counter(tfops, values),
        {
            "np.unique": lambda: np.unique(values, return_counts=True),
            "TensorFlow": counter(tensorflow, values),
        },
        speedup=1.2,
        items=len(values),
        view=positions_and_counts,
    )
