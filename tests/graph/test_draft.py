"""What a fusion may rely on."""

import pytest
from pass_support import ops_run

import tfops as tf
from tfops._graph.passes import PASSES

X = tf.constant([[1, 2], [3, 4]])


@pytest.fixture
def outcomes():
    """Fuses the first and the last ReverseV2 into a Reshape to 2 by 2, as if they cancelled."""
    found = []

    def fuse(draft):
        first, *_, last = draft.nodes("ReverseV2")
        arguments = {"tensor": first.tensor, "shape": tf.constant([2, 2])}
        found.append(draft.fuse([first, last], "Reshape", last.outputs, **arguments) is not None)

    PASSES.insert(0, fuse)
    yield found
    PASSES.remove(fuse)


def flip(x):
    return tf.reverse(x, [1])


def twice():
    return tf.function(lambda x: flip(flip(x)), input_signature=[tf.TensorSpec(None, tf.int32)])


def test_a_fused_node_runs_in_the_place_of_its_nodes(outcomes):
    function = twice()
    assert ops_run(function, X) == {"Reshape": 1}
    assert function(X).numpy().tolist() == [[1, 2], [3, 4]]
    assert outcomes == [True]


def test_its_nodes_run_if_it_throws(outcomes):
    function = twice()
    assert ops_run(function, X[:1]) == {"ReverseV2": 2}
    assert function(X[:1]).numpy().tolist() == [[1, 2]]


def test_an_error_is_that_of_its_nodes(outcomes):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"^ReverseV2: "):
        twice()(X[0])


def test_nodes_are_not_fused_across_a_write(outcomes):
    variable = tf.Variable(0)

    def function(x):
        flipped = flip(x)
        variable.assign(1)
        return flip(flipped)

    tf.function(function)(X)
    assert outcomes == [False]


def test_nodes_are_not_fused_if_a_value_between_them_is_needed(outcomes):
    tf.function(lambda x: [flipped := flip(x), flip(flipped)])(X)
    assert outcomes == [False]
