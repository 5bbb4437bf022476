"""Products and convolutions take in their Transposes, dilations, biases and Relus."""

import numpy as np
import pytest
from pass_support import assert_same_both_ways, without_passes

import tfops as tf
from tfops import errors, ops
from tfops._native import host

ONES = [1, 1, 1, 1]


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def traced(function, *arguments):
    """With an unknown batch."""
    specs = [tf.TensorSpec([None, *each.shape[1:]], each.dtype) for each in arguments]
    return tf.function(function, input_signature=specs)


def ops_of(function, *arguments):
    return assert_same_both_ways(traced(function, *arguments), *arguments)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(1, 5, 3), (7, 300, 19), (20, 30, 1), (1, 300, 300), (90, 300, 200), (0, 4, 3), (3, 0, 9)],
)
def test_a_dense_layer_is_one_op_with_the_same_bits(every_kernel, rows, depth, columns):
    weights, bias = floats(depth, columns), floats(columns)
    x = floats(rows, depth)
    x[-1:, -1:] = np.nan
    assert ops_of(lambda x: tf.nn.relu(tf.nn.bias_add(x @ weights, bias)), x) == {"_Contract": 1}


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: floats(1, 1, 9) + x @ floats(4, 9),
        lambda x: tf.nn.relu(x @ floats(4, 9)),
        lambda x: x @ floats(4, 9) + floats(3, 9),
        lambda x: tf.matmul(x, floats(1, 9, 4), transpose_b=True) + floats(9),
        lambda x: tf.einsum("abc,cde->abde", x, floats(4, 2, 5)) + floats(2, 5),
        lambda x: tf.nn.relu(tf.einsum("abc,cde->abde", x, floats(4, 2, 5)) + floats(5)),
        lambda x: tf.einsum("abc,adc->dba", x, x),
        lambda x: tf.nn.relu(tf.einsum("abc,dbc->adb", x, floats(5, 3, 4)) + floats(3)),
        lambda x: x @ tf.transpose(x, [0, 2, 1]),
        lambda x: ops.batch_mat_mul(tf.transpose(x, [0, 2, 1]), x),
        lambda x: tf.transpose(x @ floats(4, 9), [1, 0, 2]) + floats(9),
        lambda x: tf.transpose(x @ floats(4, 9), [0, 2, 1]) + floats(3),
    ],
)
def test_other_products_are_one_op(layer):
    assert ops_of(layer, floats(2, 3, 4)) == {"_Contract": 1}


def test_attention_needs_no_transposes():
    def attend(q, k, v):
        q, k, v = (tf.transpose(each, [0, 2, 1, 3]) for each in (q, k, v))
        return tf.transpose(tf.matmul(q, k, transpose_b=True) @ v, [0, 2, 1, 3])

    q = floats(2, 11, 3, 8)
    assert ops_of(attend, q, q + 1, q * 2) == {"_Contract": 2}


def test_a_bias_is_taken_in_through_reshapes():
    def heads(x):
        split = tf.expand_dims(tf.reshape(x @ floats(4, 10), [-1, 3, 2, 5]), 1)
        return tf.nn.relu(split + floats(2, 5))

    found = ops_of(heads, floats(2, 3, 4))
    assert found["_Contract"] == 1
    assert set(found) <= {"_Contract", "Reshape", "ExpandDims"}


@pytest.mark.parametrize(
    "layer",
    [
        lambda x: x @ floats(4, 3) + floats(3, 1),
        lambda x: x @ floats(4, 3) + floats(1, 1, 1, 3),
        lambda x: x @ floats(4, 1) + floats(3),
        lambda x: tf.nn.bias_add(x @ floats(4, 3), floats(3), "NCHW"),
        lambda x: tf.reshape(x @ floats(4, 6), [-1, 9]) + floats(9),
        lambda x: ((y := x @ floats(4, 3)), y + floats(3)),
        lambda x: (y := x @ floats(4, 3)) + y,
        lambda x: tf.cast(x, tf.float64) @ np.ones((4, 3)) + np.ones(3),
    ],
)
def test_what_is_no_bias_stays_apart(layer):
    assert "_Contract" not in ops_of(layer, floats(2, 3, 4))


def test_factors_that_do_not_fit_get_the_error_of_the_product():
    layer = tf.function(
        lambda x: x @ floats(4, 3) + floats(3), input_signature=[tf.TensorSpec([None, None])]
    )
    with pytest.raises(errors.InvalidArgumentError, match=r"MatMul.*gives 5 columns"):
        layer(floats(2, 5))


@pytest.mark.parametrize(("rows", "is_transposed"), [(1, True), (3, False), (129, True)])
def test_a_search_of_many_scores_is_one_op(every_kernel, rows, is_transposed):
    items = np.round(floats(32769, 9) * 2) / 3  # Many scores tie.
    items[::700], items[-1] = np.nan, 9
    queries = np.round(floats(rows, 9))
    queries[1:2], queries[2:3] = 0, np.nan
    stored = items if is_transposed else items.T.copy()

    def search(x):
        return tuple(tf.math.top_k(tf.matmul(x, stored, transpose_b=is_transposed), 16))

    assert set(ops_of(search, queries)) == (
        {"_TopOfProduct"} if host.uses_avx2() else {"MatMul", "TopKV2"}
    )


def test_transposes_that_undo_each_other_go():
    def there_and_back(x):
        turned = tf.transpose(x, [1, 2, 0])
        return tf.transpose(tf.transpose(turned, [2, 0, 1]), [0, 1, 2]) + 1, tf.shape(turned)

    assert "Transpose" not in ops_of(there_and_back, floats(2, 3, 4))
    twice = ops_of(lambda x: tf.transpose(tf.transpose(x, [1, 2, 0]), [1, 2, 0]), floats(2, 3, 4))
    assert "Transpose" in twice


@pytest.mark.parametrize(("channels", "outputs"), [(4, 9), (2, 6), (1, 8)])
def test_a_convolution_takes_in_its_bias_and_relu(every_kernel, channels, outputs):
    def layer(x):
        filter = floats(1, 3, channels, outputs)
        y = ops.conv2d(tf.expand_dims(x, 1), filter, [1, 1, 2, 1], "SAME")
        return tf.nn.relu(tf.nn.bias_add(tf.squeeze(y, [1]), floats(outputs)))

    assert ops_of(layer, floats(3, 10, 4)) == {"ExpandDims": 1, "_Convolve": 1, "Squeeze": 1}


def dilated(paddings, crops):
    def layer(x):
        block = [2, 3][-len(paddings) :]
        x = ops.space_to_batch_nd(x, block, paddings)
        if len(block) == 2:
            y = ops.conv2d(x, floats(2, 3, 4, 9), ONES, "VALID")
        else:
            y = ops.conv2d(tf.expand_dims(x, -3), floats(1, 3, 4, 9), ONES, "VALID")
            y = tf.squeeze(y, [-3])
        return tf.nn.relu(ops.batch_to_space_nd(y, block, crops) + floats(9))

    return layer


@pytest.mark.parametrize(
    ("lengths", "paddings", "crops"),
    [
        ([10], [[3, 5]], [[0, 2]]),
        ([9], [[0, 0]], [[0, 0]]),
        ([5, 7], [[1, 2], [4, 4]], [[1, 0], [2, 1]]),
    ],
)
def test_a_convolution_in_blocks_becomes_a_dilated_one(lengths, paddings, crops):
    assert ops_of(dilated(paddings, crops), floats(2, *lengths, 4)) == {"_ConvolveInBlocks": 1}


def test_blocks_that_are_no_plain_dilation_run_as_they_are():
    assert "SpaceToBatchND" in ops_of(dilated([[0, 0]], [[1, 0]]), floats(2, 12, 4))
    layer = tf.function(
        dilated([[0, 0]], [[0, 0]]), input_signature=[tf.TensorSpec([None, None, 4])]
    )
    with pytest.raises(errors.InvalidArgumentError) as fused:
        layer(floats(2, 10, 4))
    with without_passes(), pytest.raises(errors.InvalidArgumentError) as plain:
        layer(floats(2, 10, 4))
    assert str(fused.value) == str(plain.value)


def test_convolutions_that_share_their_blocks_are_each_dilated():
    layer = dilated([[0, 0]], [[0, 0]])

    def gated(x):
        blocks = tf.expand_dims(ops.space_to_batch_nd(x, [3], [[0, 0]]), -3)
        gates = tf.squeeze(ops.conv2d(blocks, floats(1, 2, 4, 1), ONES, "VALID"), [1])
        return layer(x), ops.batch_to_space_nd(gates, [3], [[0, 0]])

    assert ops_of(gated, floats(2, 12, 4)) == {"_ConvolveInBlocks": 2}
