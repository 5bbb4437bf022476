"""Calls of the sparse ops, the crosses and Bucketize, good and bad."""

import numpy as np
from support import failing

import tfops as tf
from tfops.errors import InvalidArgumentError


def sparse_tensors():
    words = tf.SparseTensor([[2, 0], [0, 1]], ["ash", "élan" * 9], [3, 2])
    numbers, outside = tf.sparse.from_dense([[1, 0], [0, 2]]), tf.SparseTensor([[9]], [1], [2])
    return [
        lambda: tf.sparse.to_dense(tf.sparse.reorder(words)),
        lambda: tf.sparse.concat(1, [words, words]),
        lambda: tf.sparse.slice(words, [0, 1], [2, 2]),
        lambda: tf.sparse.fill_empty_rows(words, "none"),
        lambda: tf.sparse.reshape(words, [-1]),
        lambda: tf.sparse.reduce_sum(numbers, 1),
        lambda: tf.ops.sparse_bincount(numbers.indices, numbers.values, [2, 2], 3, []),
        lambda: tf.ops.bucketize([0.5, 2.0], [0, 1]),
        failing(InvalidArgumentError, lambda: tf.sparse.to_dense(outside)),
        failing(InvalidArgumentError, lambda: tf.sparse.concat(0, [numbers, outside])),
        failing(InvalidArgumentError, lambda: tf.ops.bucketize([0.5], [1, 0])),
    ]


def crosses():
    words, ids = tf.ragged.constant([["ash", "elm"], []]), tf.constant(np.array([[1], [2]]))
    sparse, wide = words.to_sparse(), tf.zeros([1, 64], tf.int64)
    return [
        lambda: tf.sparse.cross([sparse, ids]),
        lambda: tf.sparse.cross_hashed([sparse, ids], 10),
        lambda: tf.ragged.cross([ids, words]),
        failing(InvalidArgumentError, lambda: tf.ragged.cross([words, wide])),
        failing(InvalidArgumentError, lambda: tf.sparse.cross([wide] * 6)),
    ]


def row_sums():
    table, short = tf.Variable(np.ones((4, 3), np.float32)), tf.ones([4, 3], tf.float16)
    ids = tf.ragged.constant([[3, 1], [], [3]])
    weights, matrix = ids.with_values([1.0, 2.0, 3.0]), tf.sparse.from_dense(tf.ones([2, 4]))

    def gradient():
        with tf.GradientTape() as tape:
            found = tf.nn.safe_embedding_lookup_sparse(table, ids, weights)
        return tape.gradient(found, table)

    return [
        gradient,
        lambda: tf.nn.embedding_lookup_sparse(short, ids, None),
        lambda: tf.sparse.sparse_dense_matmul(matrix, table),
        failing(InvalidArgumentError, lambda: tf.sparse.segment_sum(table, [4], [0])),
    ]


FAMILIES = [sparse_tensors, crosses, row_sums]
