"""The sparse ops, crosses and Bucketize on random arguments: eager, traced, and on TensorFlow."""

import numpy as np
import pytest
from op_twins import SEEDS, assert_same, compare_graphs_with_eager_calls, eager_outcome
from sparse_cases import CASES, Draw
from support import assert_tensor

import tfops


@pytest.mark.parametrize("name", CASES)
def test_graph_gives_what_an_eager_call_does(name):
    accepted = compare_graphs_with_eager_calls(name, CASES[name], Draw)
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


def test_bucketize_compares_as_tensorflow_does(lib):
    def buckets(numbers, boundaries):
        return lib.raw_ops.Bucketize(input=numbers, boundaries=boundaries)

    assert_tensor(buckets([np.nan, 1, np.inf, -np.inf], [0, 1, 1, 2]), [4, 3, 4, 0], "int32")
    assert_tensor(buckets(np.float64([0.1, np.float32(0.1)]), [0.1]), [0, 1])
    assert_tensor(buckets([2**24 + 1, 2**24 + 3], [2**24 + 2, 2**24 + 4]), [0, 2])
    with pytest.raises(lib.errors.InvalidArgumentError, match="sorted"):
        buckets([1.0], [2, 1])
    with pytest.raises(lib.errors.InvalidArgumentError):
        buckets(np.float16([1]), [1])
    for boundaries in (1.0, ["a"], [[1.0]]):
        with pytest.raises(TypeError):
            buckets([1.0], boundaries)


def test_strong_hash_of_dense_integers_is_that_of_sparse_ones(tf):
    """TensorFlow crashes on the dense ones. It gives this hash for the sparse ones."""
    numbers, options = np.array([[5], [2**40 + 5]]), (0, True, [1, 2])
    dense = tf.ops.sparse_cross_hashed([], [], [], [numbers], *options)
    sparse = tf.ops.sparse_cross_hashed([[[0, 0], [1, 0]]], [numbers[:, 0]], [[2, 1]], [], *options)
    for crossed in (dense, sparse):
        assert_tensor(crossed.output_values, [112910862072883125] * 2)
