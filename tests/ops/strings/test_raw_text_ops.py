"""The ops on text with random arguments: eagerly, traced, and against TensorFlow."""

import pytest
from op_twins import SEEDS, assert_same, compare_graphs_with_eager_calls, eager_outcome
from text_cases import CASES, Draw

import tfops


def depends_on_earlier_strings(case):
    """TensorFlow reads a byte-order mark only in the first string, and a mark alone as U+FFFF."""
    texts = case["input"].ravel().tolist()
    is_one_text = len(texts) == 1 and len(texts[0]) > 4
    return case["input_encoding"] in ("UTF-16", "UTF-32") and not is_one_text


# The cases in which TensorFlow answers otherwise, by op.
KNOWN_DIFFERENCES = {
    "UnicodeDecode": depends_on_earlier_strings,
    "UnicodeDecodeWithOffsets": depends_on_earlier_strings,
    # It does not pad the very largest numbers with zeros.
    "AsString": lambda case: case["fill"] == "0" and 1e300 in case["input"].ravel().tolist(),
}


def tensorflows_outcome(tensorflow, name, case):
    try:
        return eager_outcome(tensorflow, name, case)
    except UnicodeDecodeError:  # It cannot decode its own message, which quotes malformed text.
        return "InvalidArgumentError"


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = compare_graphs_with_eager_calls(name, CASES[name], Draw)
    assert accepted > len(SEEDS) / 4


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", CASES)
def test_result_or_refusal_is_tensorflows(tensorflow, name):
    for seed in range(5 * len(SEEDS)):
        case = CASES[name](Draw(seed))
        if name not in KNOWN_DIFFERENCES or not KNOWN_DIFFERENCES[name](case):
            expected = tensorflows_outcome(tensorflow, name, case)
            assert_same(eager_outcome(tfops, name, case), expected, case)
