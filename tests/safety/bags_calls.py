"""Calls of pooled lookups and of frozen tables."""

import numpy as np
from support import failing

import tfops as tf
from tfops import errors
from tfops._embedding.features import pool_features, step_features
from tfops._native.embedding import Bags
from tfops._ops.tables.embedding_rows import Access


def pooled_lookups():
    keys, offsets, rows = ["ash", "", "elm" * 20], np.array([0, 2]), np.ones((3, 9), np.float32)
    table = tf.lookup.EmbeddingTable("string", 9, optimizer=tf.optimizers.SGD(0), max_size=3)
    frozen, weights = tf.lookup.FrozenEmbeddingTable(keys, rows, "int4"), tf.Variable([1.0, 2, 3])
    tensor, gradient = tf.constant([keys]), tf.ones([1, 9])

    def differentiate():
        with tf.GradientTape() as tape:
            pooled = table.lookup(keys, "sqrtn", weights=weights, offsets=offsets, padding_key="")
        return tape.gradient(pooled, [table, weights])

    return [
        differentiate,
        lambda: table.contains(keys),
        lambda: frozen.lookup(keys, "mean", offsets=offsets),
        lambda: pool_features([table._rows, frozen._rows], [Bags(tensor, 0)] * 2, Access.CREATE),
        lambda: step_features([table._rows] * 2, [Bags(tensor, 1)] * 2, [gradient] * 2),
        lambda: table.freeze("int8").export(),
        failing(errors.InvalidArgumentError, lambda: table.lookup(keys, "sum", offsets=[0, 2, 1])),
        failing(errors.InvalidArgumentError, lambda: type(frozen)([1, 2, 1], rows)),
    ]


def rows_that_wait_and_expire():
    options = {"optimizer": tf.optimizers.Ftrl(), "admit_after": 2, "steps_to_live": 1}
    table = tf.lookup.EmbeddingTable("string", 9, on_evict=lambda *_: None, **options)
    rows = np.ones((2, 9), np.float32)
    first, second = (tf.IndexedSlices(rows, [key, key * 20]) for key in ("ash", "elm"))
    return [
        lambda: [table.apply_gradients(each) for each in (first, first, second, second)],
        lambda: table.remove(["ash"]),
        table._store,
    ]


FAMILIES = [pooled_lookups, rows_that_wait_and_expire]
