"""The sparse ops, crosses and Bucketize on random arguments: eager, traced, and on TensorFlow."""

import pytest
from op_twins import SEEDS, assert_same, eager_outcome, traced_outcome
from sparse_cases import CASES, Draw

import tfops


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = 0
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        expected = eager_outcome(tfops, name, case)
        accepted += not isinstance(expected, str)
        for known in ("shape", "rank", "dtype"):
            assert_same(traced_outcome(name, case, known), expected, (case, known))
    assert accepted > len(SEEDS) / 2


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_bits_or_refusal_are_tensorflows(tensorflow, name):
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        # These add in another order than TensorFlow does.
        is_rounded = name == "SparseReduceSum" or ("b" in case and case["b"].dtype.kind == "c")
        found, expected = (eager_outcome(lib, name, case) for lib in (tfops, tensorflow))
        assert_same(found, expected, case, tolerance=1e-3 if is_rounded else 0)
