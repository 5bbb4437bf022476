"""Calls of traced functions whose text and feature work is fused, good and bad."""

import numpy as np
from feature_idioms import bins, gather, rows_of, safe_lookup, token_ids, wrapped
from support import failing

import tfops as tf
from tfops import ops
from tfops.errors import InvalidArgumentError


def traced_first(calls):
    for call in calls:
        call()
    return calls


def fused_text():
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], np.int64([2])), 1)

    @tf.function
    def vectorize(texts):
        ids, *rows = token_ids(texts, table, [1, 2])
        present = ops.gather_nd(texts, ops.where(texts != ""))
        padded = ops.ragged_tensor_to_tensor([-1, 4], ids, 0, *rows)
        return padded, ops.static_regex_full_match(present, r".*\d")

    texts = tf.constant(["A b, c", ""])
    return traced_first([lambda: vectorize(texts)])


def fused_embeddings():
    parts = [tf.Variable(np.ones((2, 3), np.float32)) for _ in range(2)]
    indices, shape = tf.constant(np.int64([[0, 0], [1, 0]])), tf.constant(np.int64([3, 1]))

    @tf.function
    def embed(ids, indices, shape):
        column = ops.reshape(ids, [-1, 1])
        pooled = tf.reduce_mean(gather(parts[0], wrapped(column, 2)), 1)
        buckets = ops.string_to_hash_bucket_fast(ops.as_string(column), 4)
        joined = ops.concat_v2([pooled, bins(buckets, np.int64(4)), rows_of(parts, ids)], 1)
        return joined, safe_lookup(parts, indices, ids, shape)

    good, bad = tf.constant(np.int64([1, 0])), tf.constant(np.int64([9, 0]))
    return traced_first(
        [
            lambda: embed(good, indices, shape),
            failing(InvalidArgumentError, lambda: embed(bad, indices, shape)),
        ]
    )


def counting_and_scanning():
    ids = tf.constant([[1, 0], [2, 2]])
    return [
        lambda: ops.where(ids),
        lambda: ops.cumsum(ids, 1),
        lambda: ops.ones_like(ids),
        lambda: tf.range(5),
        lambda: ops.dense_bincount(ids, 3, []),
        failing(InvalidArgumentError, lambda: ops.bincount([-1], 3, [])),
    ]


FAMILIES = [fused_text, fused_embeddings, counting_and_scanning]
