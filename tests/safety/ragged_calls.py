"""Calls on ragged tensors, good and bad, that leave no state behind."""

import numpy as np
from support import failing

import tfops as tf
from tfops.errors import InvalidArgumentError

WORDS = [["ash", "a word that is too long for one wide copy"], [], ["élan"]]


def ragged_ops():
    words, numbers = tf.ragged.constant(WORDS), tf.ragged.constant([[[1, 2], []], [], [[3]]])
    make, pairs = tf.RaggedTensor, np.ones((2, 2))
    return [
        lambda: make.from_value_rowids(words, [0, 0, 2], 4),
        lambda: make.from_tensor(pairs, [1, 2]),
        lambda: words.to_tensor("?", shape=[4, 3]),
        numbers.to_tensor,
        numbers.to_sparse,
        lambda: tf.gather(words, [[2, 0]]),
        lambda: numbers[:, :1],
        lambda: words[:, ::-1],
        lambda: tf.ops.ragged_bincount([0, 2], [1, 1], 2, []),
        failing(InvalidArgumentError, lambda: make.from_row_splits(pairs, [0, 3])),
        failing(InvalidArgumentError, lambda: tf.gather(words, [3])),
    ]


def ragged_arithmetic():
    rows, column = tf.ragged.constant([[1.0, 2.0], [], [3.0]]), tf.ones([3, 1])
    backwards = rows[::-1]
    return [
        lambda: rows + 1,
        lambda: rows * column,
        lambda: tf.reduce_max(rows, 1),
        lambda: tf.reduce_sum(rows, 0),
        lambda: tf.cumsum(rows, 1),
        lambda: tf.concat([rows, column], 1),
        failing(InvalidArgumentError, lambda: rows + backwards),
    ]


def arrow_export():
    words, flags = tf.ragged.constant(WORDS), tf.constant([[True, False]])
    binary, _ = words.__arrow_c_array__()
    return [
        words.__arrow_c_array__,
        flags.__arrow_c_array__,
        lambda: words.__arrow_c_array__(binary),
        failing(TypeError, tf.constant(1).__arrow_c_array__),
    ]


FAMILIES = [ragged_ops, ragged_arithmetic, arrow_export]
