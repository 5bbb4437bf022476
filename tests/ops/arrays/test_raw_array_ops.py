"""The array ops on random arguments: eagerly, traced, and against TensorFlow."""

import numpy as np
import pytest
from array_cases import CASES, Draw
from op_twins import SEEDS, assert_same, compare_graphs_with_eager_calls, eager_outcome

import tfops
from tfops._dispatch.op_index import INDEX

# The cases in which TensorFlow answers otherwise, by op.
KNOWN_DIFFERENCES = {
    "Where": lambda case: case["condition"].ndim == 0,  # It refuses a scalar.
    # Its mean of no complex numbers is 0, and that of no floats is NaN, as both are here.
    "Mean": lambda case: case["input"].dtype.kind == "c" and case["input"].size == 0,
    # Its float64 error function of infinity is NaN.
    "Erf": lambda case: case["x"].dtype == "float64" and np.isinf(case["x"]).any(),
    # It does not check the indices of rows that have no elements.
    **dict.fromkeys(["Gather", "GatherV2"], lambda case: case["params"].size == 0),
}


def test_every_public_array_op_has_random_cases():
    # These work on handles and lists, and have tests of their own.
    others = {"arrays.variables", "arrays.lists"}
    families = {name: family for name, (family, _) in INDEX.items() if not name.startswith("_")}
    wanted = {
        n for n, family in families.items() if family.startswith("arrays") and family not in others
    }
    assert wanted - CASES.keys() == {"NoOp"}


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = compare_graphs_with_eager_calls(name, CASES[name], Draw)
    assert accepted > len(SEEDS) / 4


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_result_or_refusal_is_tensorflows(tensorflow, name):
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        if name in KNOWN_DIFFERENCES and KNOWN_DIFFERENCES[name](case):
            continue
        expected = eager_outcome(tensorflow, name, case)
        assert_same(eager_outcome(tfops, name, case), expected, case, tolerance=1e-5)
