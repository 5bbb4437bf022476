from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import tfops
from tfops import ops

values = st.integers(0, 9) | st.integers(0, 5000) | st.integers(0, 2**62)


def as_items(result):
    indices, totals, _ = (part.numpy().tolist() for part in result)
    return list(zip(map(tuple, indices), totals, strict=True))


class GrowingRows(RuleBasedStateMachine):
    """Entries arrive in any row; the ragged and the sparse op must keep up with a Counter."""

    def __init__(self):
        super().__init__()
        self.entries, self.model, self.maxlength = [], Counter(), -1

    @rule(entries=st.lists(st.tuples(st.integers(0, 4), values, st.integers(-9, 9)), max_size=30))
    def add(self, entries):
        self.entries += entries
        for row, value, weight in entries:
            self.model[row, value] += weight

    @rule(maxlength=st.just(-1) | values)
    def limit(self, maxlength):
        self.maxlength = maxlength

    @invariant()
    def totals_agree(self):
        limit = 2**63 if self.maxlength < 0 else self.maxlength
        expected = sorted(item for item in self.model.items() if item[0][1] < limit)
        rows, values, weights = np.array(self.entries, np.int64).reshape(-1, 3).T
        indices, options = np.stack([rows, 0 * rows], 1), (False, -1, self.maxlength)
        result = ops.sparse_count_sparse_output(indices, values, [5, 1], weights, *options)
        assert as_items(result) == expected
        order = np.argsort(rows)
        splits = np.searchsorted(rows[order], range(6))
        result = ops.ragged_count_sparse_output(splits, values[order], weights[order], *options)
        assert as_items(result) == expected


TestGrowingRows = GrowingRows.TestCase
TestGrowingRows.settings = settings(max_examples=25, stateful_step_count=12)


@given(st.lists(values, max_size=200))
def test_vector_counts_equal_a_counters(batch):
    result = ops.dense_count_sparse_output(np.array(batch, np.int64), [], False)
    assert as_items(result) == sorted(Counter((value,) for value in batch).items())


SPREADS = {
    "small": lambda random, n: random.integers(0, 1000, n, np.int32),
    "medium": lambda random, n: random.integers(0, 9000, n),
    "zipf": lambda random, n: random.zipf(1.1, n) % 30_000,
    "rising": lambda random, n: np.arange(n) // 50,
    "wide": lambda random, n: random.integers(0, 2**40, n),
    "clustered": lambda random, n: (1 << random.integers(0, 62, n)) + random.integers(0, 300, n),
}


@pytest.mark.parametrize("rows", [1, 3, 1500])
@pytest.mark.parametrize("spread", SPREADS)
def test_every_method_gives_sums_in_input_order(every_kernel, spread, rows):
    random = np.random.default_rng(rows)
    values = SPREADS[spread](random, 150_000).reshape(rows, -1)
    weights = random.normal(size=values.shape)
    distinct, ranks = np.unique(values, return_inverse=True)
    bins, positions = np.unique(
        ranks.reshape(values.shape) + np.arange(rows)[:, None] * len(distinct), return_inverse=True
    )
    indices = np.stack([bins // len(distinct), distinct[bins % len(distinct)]], 1)
    for given_weights, maxlength in [(weights, -1), ([], -1), (weights, 700), ([], 700)]:
        result = ops.dense_count_sparse_output(values, given_weights, False, -1, maxlength)
        totals = np.bincount(positions.ravel(), weights.ravel() if len(given_weights) else None)
        kept = indices[:, 1] < (700 if maxlength > 0 else 2**63 - 1)
        assert np.array_equal(result.output_indices, indices[kept])
        assert np.array_equal(result.output_values, totals[kept])


@pytest.mark.parametrize("maxlength", [2**30, 2**30 + 1, 2**30 + 50_000, 2**50])
@pytest.mark.parametrize("splits", [[0, 120_000], [0, 5, 120_000]])
def test_long_sorted_rows_drop_what_maxlength_does_not_reach(every_kernel, splits, maxlength):
    values = 2**30 + np.random.default_rng(0).integers(0, 80_000, 120_000)
    values[::7] <<= 9
    rows = np.repeat(np.arange(len(splits) - 1), np.diff(splits))
    pairs = Counter(zip(rows.tolist(), values.tolist(), strict=True))
    result = ops.ragged_count_sparse_output(splits, values, [], False, -1, maxlength)
    assert as_items(result) == sorted(item for item in pairs.items() if item[0][1] < maxlength)


def test_long_sorted_row_is_judged_by_whole_totals(every_kernel):
    values = np.repeat(np.arange(30_000) << 30, 3)
    weights = np.tile(np.array([2**31 - 1, 2**31 - 1, -(2**31)], np.int32), 30_000)
    totals = ops.dense_count_sparse_output(values, weights, False).output_values
    assert np.array_equal(totals, np.full(30_000, 2**31 - 2))
    weights[-1] = 0
    with pytest.raises(tfops.errors.InvalidArgumentError, match=f"{values[-1]} overflows int32"):
        ops.dense_count_sparse_output(values, weights, False)


@pytest.mark.parametrize("length", [20_000, 100_000])
@pytest.mark.parametrize("maxlength", [-1, 2**45])
def test_negative_value_late_in_a_sorted_row_is_refused(every_kernel, length, maxlength):
    values = np.arange(length) << 30
    values[-2] = -5
    with pytest.raises(tfops.errors.InvalidArgumentError, match=f"element {length - 2} is -5"):
        ops.dense_count_sparse_output(values, [], False, -1, maxlength)


@pytest.mark.tensorflow
@pytest.mark.parametrize("spread", SPREADS)
def test_float64_sums_equal_tensorflows_bit_for_bit(tensorflow, spread):
    random = np.random.default_rng(2)
    arguments = {
        "indices": random.integers(0, 5, (20_000, 2)),
        "values": SPREADS[spread](random, 20_000),
        "dense_shape": [5, 5],
        "weights": random.normal(size=20_000),
        "binary_output": False,
    }
    results = (lib.raw_ops.SparseCountSparseOutput(**arguments) for lib in (tfops, tensorflow))
    for ours, theirs in zip(*results, strict=True):
        assert ours.numpy().tobytes() == theirs.numpy().tobytes()
