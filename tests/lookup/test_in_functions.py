"""The table classes and the sparse and ragged containers, traced and differentiated."""

import numpy as np
import pytest
from support import assert_tensor, i64

import tfops


def test_tables_are_captured_by_a_function(lib):
    initializer = lib.lookup.KeyValueTensorInitializer(["ash", "elm"], i64([0, 1]))
    vocabulary = lib.lookup.StaticVocabularyTable(initializer, 1000003)
    last_seen = lib.lookup.experimental.MutableHashTable(lib.string, lib.int64, -1)

    @lib.function
    def number(words):
        ids = vocabulary.lookup(words)
        last_seen.insert(words.values, ids.values)
        return ids, lib.sparse.bincount(ids, axis=-1, maxlength=2)

    ids, counts = number(lib.ragged.constant([["elm", "pear", "elm"], []]))
    assert ids.to_list() == [[1, 782923, 1], []]
    assert_tensor(lib.sparse.to_dense(counts), [[0, 2], [0, 0]])
    assert_tensor(last_seen.lookup(["pear"]), [782923])


def test_table_made_while_tracing_is_made_once(tf):
    made = []

    @tf.function
    def tally(keys):
        if not made:
            made.append(tf.lookup.experimental.MutableHashTable("int32", "int32", tf.constant(0)))
        made[0].accumulate(keys, tf.ones_like(keys))
        return made[0].find(keys + 1)

    tally(tf.constant([1, 2]))
    values, found = tally(tf.constant([1, 2]))
    assert_tensor(values, [2, 0])
    assert_tensor(found, [True, False])


@pytest.mark.parametrize("mode", ["int", "one_hot", "multi_hot", "count", "tf_idf"])
@pytest.mark.parametrize("shape", [(6,), (3, 2), (1, 3, 2)])
def test_traced_encoding_equals_the_eager_one(mode, shape):
    lookup = tfops.lookup.StringLookup(output_mode=mode, num_oov_indices=2)
    lookup.adapt(["1", "2", "2"])

    def encode(numbers):
        return lookup(tfops.strings.as_string(numbers))

    numbers = tfops.constant([1, 2, 2, 2, 7, 1], shape=shape)
    spec = tfops.TensorSpec([None, *shape[1:]], tfops.int32)
    traced = tfops.function(encode, input_signature=[spec])
    np.testing.assert_array_equal(traced(numbers), encode(numbers), strict=True)


def test_gradient_reaches_weights_through_a_dense_count(tf):
    weights = tf.constant([1.0, 2, 3])
    with tf.GradientTape() as tape:
        tape.watch(weights)
        loss = tf.sparse.to_dense(tf.sparse.bincount([2, 0, 2], weights)) * [10.0, 20, 30]
    assert_tensor(tape.gradient(loss, weights), [30, 10, 30])


def test_cast_keeps_structure(lib):
    ragged = lib.cast(lib.ragged.constant([[1.5], []]), lib.int64)
    assert (ragged.to_list(), ragged.dtype) == ([[1], []], lib.int64)
