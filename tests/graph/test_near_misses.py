"""Graphs that resemble what a pass looks for, and must keep their own answers and errors."""

import numpy as np
import pytest
from feature_idioms import safe_lookup
from pass_support import assert_same_both_ways

import tfops as tf
from tfops import errors
from tfops._ops import ops

X = tf.constant([[1.0, -2.0], [3.0, 4.0]])
ROWS = tf.TensorSpec([None, 2])


def called_loosely(function, loose_shape, x):
    """Once inlined, the function's nodes get an input whose shape is known better than theirs."""
    inner = tf.function(function).get_concrete_function(tf.TensorSpec(loose_shape))
    return ops.StatefulPartitionedCall([x], [tf.float32], inner)[0]


def test_a_reshape_that_fails_prevents_the_write_after_it():
    count = tf.Variable(0)

    @tf.function(input_signature=[ROWS])
    def layer(x):
        product = tf.reshape(tf.matmul(x, X), [3, 2])
        count.assign_add(1)
        return tf.nn.relu(product)

    with pytest.raises(errors.InvalidArgumentError, match="Reshape"):
        layer(X)
    assert count.numpy() == 0


def test_rows_that_a_fusion_also_takes_are_not_read_again_after_an_assignment():
    table = tf.Variable([[1.0], [2.0]])

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)])
    def squares(ids):
        rows = ops.ResourceGather(table.handle, ids, tf.float32)
        table.assign([[0.0], [0.0]])
        return ops.SegmentSum(rows * rows, [0, 0])

    assert squares(tf.constant([0, 1])).numpy().tolist() == [[5]]


def test_negative_zero_is_not_taken_for_zero():
    join = tf.function(lambda x, ids: tf.concat([x, ops.OneHot(ids, 2, 1.0, -0.0)], 1))
    assert np.signbit(join(X, tf.constant([0, 1])))[:, 2:].tolist() == [[0, 1], [1, 0]]


def test_a_softmax_may_follow_a_lookup_whose_width_a_pass_has_learnt():
    table = tf.Variable(X)

    @tf.function(
        input_signature=[tf.TensorSpec(each, tf.int64) for each in ([None, 2], [None], [2])]
    )
    def scores(indices, ids, shape):
        rows = safe_lookup([table], indices, ids, shape)
        return tf.nn.softmax(rows) * [2.0, 3.0]

    assert_same_both_ways(scores, *map(np.int64, ([[0, 0], [1, 0]], [1, 0], [2, 1])))


def test_a_softmax_may_be_inlined_where_its_width_is_known():
    function = tf.function(
        lambda x: called_loosely(tf.nn.softmax, [None, None], tf.tanh(x)), input_signature=[ROWS]
    )
    assert "Softmax" in assert_same_both_ways(function, X)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: ops.MatMul(ops.Transpose(x, [2, 1, 0]), X),
        lambda x: ops.Transpose(ops.MatMul(x, X), [1, 0]),
    ],
)
def test_a_product_that_is_inlined_with_a_wrong_rank_gives_its_own_error(function):
    outer = tf.function(lambda x: called_loosely(function, None, x))
    with pytest.raises((errors.InvalidArgumentError, ValueError), match="MatMul"):
        outer(tf.ones([2, 2, 2]))


@pytest.mark.parametrize("wrong", ["begin", "end", "strides"])
@pytest.mark.parametrize(
    ("bounds", "masks", "use"),
    [
        (
            [[0], [1], [1]],
            {"shrink_axis_mask": 1},
            lambda x, cut: tf.reshape(x, [cut(tf.shape(x)), 2]),
        ),
        (
            [[0, 0], [0, 1], [1, 1]],
            {"begin_mask": 1, "end_mask": 1},
            lambda x, cut: cut(tf.tanh(x)),
        ),
        (
            [[0, 0], [0, 1], [1, 1]],
            {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2},
            lambda x, cut: cut(ops.StringSplitV2(tf.strings.as_string(x[0]), ".")[0]),
        ),
    ],
)
def test_a_slice_whose_bound_is_no_vector_is_refused(bounds, masks, use, wrong):
    given = dict(zip(["begin", "end", "strides"], bounds, strict=True))
    given[wrong] = [given[wrong]]
    function = tf.function(
        lambda x: use(x, lambda each: ops.StridedSlice(each, **given, **masks)), [ROWS]
    )
    with pytest.raises(errors.InvalidArgumentError, match=f"`{wrong}` must be a vector"):
        function(X)


def test_a_convolution_may_be_its_own_filter():
    @tf.function
    def function(x):
        blocks = ops.SpaceToBatchND(x, [2, 1], [[0, 0], [0, 0]])
        product = ops.Conv2D(blocks, blocks, [1, 1, 1, 1], "VALID")
        return ops.BatchToSpaceND(product, [2, 1], [[0, 0], [0, 0]])

    assert_same_both_ways(function, tf.ones([1, 4, 2, 2]))


@pytest.mark.parametrize("shape", [[1, 2], [2, 2]])
def test_a_bias_that_is_no_vector_is_refused(shape):
    function = tf.function(lambda x: ops.BiasAdd(tf.matmul(x, X), tf.ones(shape)))
    with pytest.raises(errors.InvalidArgumentError, match="BiasAdd"):
        function(X)


def test_sizes_of_a_split_that_are_no_vector_are_refused():
    function = tf.function(lambda x: ops.SplitV(tf.tanh(x), [[1, 1]], 1, 2))
    with pytest.raises(errors.InvalidArgumentError, match="`size_splits` must be a vector"):
        function(X)
