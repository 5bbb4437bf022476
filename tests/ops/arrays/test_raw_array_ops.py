"""The array ops on random arguments: eagerly, traced, and against TensorFlow."""

import os

import numpy as np
import pytest
from array_cases import CASES, Draw

import tfops
from tfops._dispatch.op_index import INDEX

SEEDS = range(int(os.environ.get("TFOPS_SEEDS", 40)))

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


def is_input(value):
    is_list = isinstance(value, list) and value and is_input(value[0])
    return is_list or isinstance(value, np.ndarray | np.generic)


def each_array(function, value):
    return [function(each) for each in value] if isinstance(value, list) else function(value)


def inputs_and_attributes(lib, case):
    def convert(array):
        return lib.constant(array, lib.string if array.dtype == object else None)

    inputs = {name: each_array(convert, value) for name, value in case.items() if is_input(value)}
    return inputs, {name: value for name, value in case.items() if name not in inputs}


def as_list(result):
    return [] if result is None else list(result) if isinstance(result, list | tuple) else [result]


def outcome(lib, call):
    """The outputs as a list, or the name of the error's class."""
    try:
        result = call()
    except lib.errors.OpError as error:
        return type(error).__name__
    return as_list(result)


def eager_outcome(lib, name, case):
    inputs, attributes = inputs_and_attributes(lib, case)
    return outcome(lib, lambda: getattr(lib.raw_ops, name)(**inputs, **attributes))


def assert_same(found, expected, case, tolerance=0):
    if isinstance(found, str) or isinstance(expected, str):
        assert found == expected, case
        return
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.dtype.name, list(ours.shape)) == (theirs.dtype.name, list(theirs.shape)), case
        if tolerance and (ours.dtype.is_floating or ours.dtype.is_complex):
            bound = tolerance * (500 if ours.dtype.name == "float16" else 1)
            np.testing.assert_allclose(
                ours.numpy(), theirs.numpy(), bound, bound, err_msg=str(case)
            )
        else:
            np.testing.assert_array_equal(ours.numpy(), theirs.numpy(), str(case))


def spec_knowing(known):
    def spec(tensor):
        shapes = {"shape": tensor.shape, "rank": [None] * tensor.ndim, "dtype": None}
        return tfops.TensorSpec(shapes[known], tensor.dtype)

    return spec


def traced_outcome(name, case, known):
    """Also checks that whatever the trace says of the outputs is true."""
    inputs, attributes = inputs_and_attributes(tfops, case)
    # Small integers stay constants unless nothing is to be known, as they do in real programs.
    passed = dict(list(inputs.items())[: 1 if known == "shape" else None])
    symbols = []

    def program(passed):
        result = getattr(tfops.raw_ops, name)(**{**inputs, **passed}, **attributes)
        symbols[:] = as_list(result)
        return result

    specs = {key: each_array(spec_knowing(known), value) for key, value in passed.items()}
    results = outcome(tfops, lambda: tfops.function(program, [specs])(passed))
    for symbol, result in zip(symbols, () if isinstance(results, str) else results, strict=False):
        assert tfops.TensorSpec.from_tensor(symbol).is_compatible_with(result), case
    return results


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
    accepted = 0
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        expected = eager_outcome(tfops, name, case)
        accepted += not isinstance(expected, str)
        for known in ("shape", "rank", "dtype"):
            assert_same(traced_outcome(name, case, known), expected, (case, known))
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
