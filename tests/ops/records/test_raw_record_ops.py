"""The ops that parse records, on random arguments: eager, traced, and on TensorFlow."""

import pytest
from op_twins import SEEDS, assert_same, eager_outcome, inputs_and_attributes, spec_knowing
from record_cases import CASES, Draw

import tfops


def flat(outcome):
    """Most of these ops have outputs that are lists."""
    return outcome if isinstance(outcome, str) else tfops.nest.flatten(outcome)


def traced_outcome(name, case, known):
    """Also checks that whatever the trace says of the outputs is true."""
    inputs, attributes = inputs_and_attributes(tfops, case)
    symbols = []

    def program(inputs):
        symbols[:] = flat(getattr(tfops.raw_ops, name)(**inputs, **attributes))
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
    accepted = 0
    for seed in SEEDS:
        case = CASES[name](Draw(seed))
        expected = flat(eager_outcome(tfops, name, case))
        accepted += not isinstance(expected, str)
        for known in ("shape", "rank", "dtype"):
            assert_same(traced_outcome(name, case, known), expected, (case, known))
    assert accepted > len(SEEDS) / 2


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_bits_or_refusal_are_tensorflows(tensorflow, name):
    for seed in range(5 * len(SEEDS)):
        case = CASES[name](Draw(seed))
        found = flat(eager_outcome(tfops, name, case))
        try:
            expected = flat(eager_outcome(tensorflow, name, case))
        except UnicodeDecodeError:  # Its message quotes a key that is not UTF-8.
            expected = "InvalidArgumentError"
        assert_same(found, expected, case)
        for ours, theirs in zip(found, expected, strict=True):
            if not isinstance(found, str) and ours.dtype.is_floating:  # Signs of zeros, and NaNs.
                assert ours.numpy().tobytes() == theirs.numpy().tobytes(), case
