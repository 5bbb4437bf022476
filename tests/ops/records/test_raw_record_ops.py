"""The ops that parse records, on random arguments: eager, traced, and on TensorFlow."""

import pytest
from op_twins import (
    SEEDS,
    as_list,
    assert_same,
    compare_graphs_with_eager_calls,
    eager_outcome,
    inputs_and_attributes,
    spec_knowing,
)
from record_cases import CASES, Draw

import tfops


def traced_outcome(name, case, known):
    """Unlike the usual one, keeps no input as a constant."""
    inputs, attributes = inputs_and_attributes(tfops, case)
    symbols = []

    def program(inputs):
        symbols[:] = as_list(getattr(tfops.raw_ops, name)(**inputs, **attributes))
        return symbols

    specs = tfops.nest.map_structure(spec_knowing(known), inputs)
    try:
        results = tfops.function(program, [specs])(inputs)
    except tfops.errors.OpError as error:
        return type(error).__name__
    for symbol, result in zip(symbols, results, strict=True):
        assert tfops.TensorSpec.from_tensor(symbol).is_compatible_with(result), case
    return results


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = compare_graphs_with_eager_calls(name, CASES[name], Draw, traced_outcome)
    assert accepted > len(SEEDS) / 2


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_bits_or_refusal_are_tensorflows(tensorflow, name):
    for seed in range(5 * len(SEEDS)):
        case = CASES[name](Draw(seed))
        found = eager_outcome(tfops, name, case)
        try:
            expected = eager_outcome(tensorflow, name, case)
        except UnicodeDecodeError:  # Its message quotes a key that is not UTF-8.
            expected = "InvalidArgumentError"
        assert_same(found, expected, case)
        for ours, theirs in zip(found, expected, strict=True):
            if not isinstance(found, str) and ours.dtype.is_floating:  # Signs of zeros, and NaNs.
                assert ours.numpy().tobytes() == theirs.numpy().tobytes(), case
