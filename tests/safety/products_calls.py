"""Calls of matrix products, alone and fused."""

import numpy as np
from support import failing

import tfops as tf
from tfops import errors, ops


def products():
    x, wide = np.ones((2, 13, 4), np.float32), np.ones((30, 250), np.float32)
    weights, bias = np.ones((1, 2, 4, 4), np.float32), np.ones(4, np.float32)

    @tf.function(input_signature=[tf.TensorSpec([None, None, 4])])
    def layers(x):
        blocks = tf.expand_dims(ops.space_to_batch_nd(x, [2], [[1, 0]]), 1)
        y = tf.squeeze(ops.conv2d(blocks, weights, [1, 1, 1, 1], "VALID"), [1])
        y = tf.nn.relu(ops.batch_to_space_nd(y, [2], [[0, 0]]) + bias)
        return tf.nn.relu(tf.transpose(y, [0, 2, 1]) @ y + bias)

    items = np.arange(32768, 0, -1, np.float32)[None]
    search = tf.function(lambda x: tf.math.top_k(x @ items, 2))

    return [
        lambda: search(wide[:1, :1]),
        lambda: layers(x),
        lambda: tf.matmul(wide, wide, transpose_b=True),
        lambda: tf.einsum("abc,acb->a", x, x.mT),
        lambda: tf.math.top_k(wide[:2], 3),
        failing(errors.InvalidArgumentError, lambda: layers(x[:, 1:])),
    ]


FAMILIES = [products]
