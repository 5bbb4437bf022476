"""The ops of saved networks on random arguments: eagerly, traced, and against TensorFlow."""

import pytest
from array_cases import Draw
from nn_cases import CASES
from op_twins import SEEDS, assert_same, compare_graphs_with_eager_calls, eager_outcome

import tfops


def defined_outputs(name, case, outcome):
    """TensorFlow leaves the reserve spaces unwritten, unless it trains on some data."""
    if not name.startswith("FusedBatchNorm") or isinstance(outcome, str):
        return outcome
    return outcome[: 5 if case["is_training"] and case["x"].size else 3]


def skips_the_group_check(case, outcome):
    """TensorFlow lets outputs that do not divide among the groups pass, if there is no work."""
    *_, depth, outputs = case["filter"].shape
    is_uneven = outputs % max(case["input"].shape[3] // depth, 1) != 0
    return is_uneven and not isinstance(outcome, str) and 0 in outcome[0].shape


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = compare_graphs_with_eager_calls(name, CASES[name], Draw)
    assert accepted > len(SEEDS) / 3


@pytest.mark.tensorflow
# TensorFlow has dropped the kernel of this one.
@pytest.mark.parametrize("name", [name for name in CASES if name != "BoostedTreesBucketize"])
def test_result_or_refusal_is_tensorflows(tensorflow, name):
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        found, expected = (
            defined_outputs(name, case, eager_outcome(lib, name, case))
            for lib in (tfops, tensorflow)
        )
        if name == "Conv2D" and skips_the_group_check(case, expected):
            expected = "InvalidArgumentError"
        assert_same(found, expected, case, tolerance=1e-5)
