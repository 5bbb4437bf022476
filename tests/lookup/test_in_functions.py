"""The table classes and the sparse and ragged containers, traced and differentiated."""

import os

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


def write_vocabularies(folder):
    paths = folder / "first", folder / "second"
    paths[0].write_text("ash\nelm\n")
    paths[1].write_text("elm\nfir\nash\n")
    return map(str, paths)


def test_table_is_made_from_a_path_that_is_an_argument(lib, tmp_path):
    @lib.function
    def number(path, words):
        lines = lib.lookup.TextFileInitializer(path, lib.string, -2, lib.int64, -1)
        return lib.lookup.StaticHashTable(lines, -1).lookup(words)

    first, second = map(lib.constant, write_vocabularies(tmp_path))
    words = lib.constant(["elm", "fir"])
    assert_tensor(number(first, words), [1, -1])
    if lib is tfops:  # TensorFlow's function has one table for all its calls.
        assert_tensor(number(second, words), [0, 1])
        assert number.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("skip_lines", [0, 1])
def test_vocabulary_table_made_in_each_run_equals_the_eager_one(tf, tmp_path, skip_lines):
    def number(path):
        lines = tf.lookup.TextFileInitializer(
            path, "string", -2, "int64", -1, skip_lines=skip_lines
        )
        table = tf.lookup.StaticVocabularyTable(lines, 1000)
        assert repr(table).startswith("<StaticVocabularyTable")
        return table.lookup(["elm", "fir", "oak"]), table.size()

    traced = tf.function(number)
    for path in map(tf.constant, write_vocabularies(tmp_path)):
        assert list(map(as_lists, traced(path))) == list(map(as_lists, number(path)))
    with pytest.raises(tf.errors.NotFoundError, match="missing"):
        traced(tf.constant(str(tmp_path / "missing")))


def test_table_is_made_from_entries_and_a_default_that_are_arguments(tf):
    @tf.function
    def find(keys, default):
        entries = tf.lookup.KeyValueTensorInitializer(keys, keys * 10)
        table = tf.lookup.StaticHashTable(entries, default)
        return table[[1, 3]], table.size(), tf.reduce_sum(table.export()[1])

    for keys, expected in [([1, 2], [[10, 7], 2, 30]), ([3, 4], [[7, 30], 2, 70])]:
        assert list(map(as_lists, find(tf.constant(keys), tf.constant(7)))) == expected


def test_table_from_a_constant_path_is_read_once(tf, tmp_path):
    path, _ = write_vocabularies(tmp_path)

    @tf.function
    def number():
        lines = tf.lookup.TextFileInitializer(tf.constant(path), "string", -2, "int64", -1)
        return tf.lookup.StaticHashTable(lines, -1)["elm"]

    number()
    os.unlink(path)
    assert_tensor(number(), 1)


def test_table_that_each_run_makes_cannot_be_saved(tf, tmp_path):
    @tf.function
    def save(keys):
        entries = tf.lookup.KeyValueTensorInitializer(keys, keys)
        tf.lookup.StaticHashTable(entries, 0).save(tmp_path / "table")

    with pytest.raises(TypeError, match=r"StaticHashTable.*only when the function runs"):
        save(tf.constant([1]))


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


def test_gradient_passes_through_padding(lib):
    values = lib.constant([1.0, 2, 3])
    with lib.GradientTape() as tape:
        tape.watch(values)
        rows = lib.RaggedTensor.from_row_lengths(values, [1, 2])
        loss = rows.to_tensor() * [[10.0, 20], [30, 40]]
    assert_tensor(lib.convert_to_tensor(tape.gradient(loss, values)), [10, 30, 40])


def test_padded_rows_of_an_embedding_table_train(tf):
    table = tf.lookup.EmbeddingTable("int32", 1, initializer=0, optimizer=tf.optimizers.SGD(1))
    with tf.GradientTape() as tape:
        loss = table[tf.ragged.constant([[1], [2, 1]])].to_tensor()
    table.apply_gradients(tape.gradient(loss, table))
    assert_tensor(table[[1, 2]], [[-2], [-1]])


@pytest.mark.parametrize("sparse", [False, True])
def test_number_of_values_needs_no_new_trace(lib, sparse):
    count = lib.function(lambda ids: lib.sparse.bincount(ids, axis=-1).values)
    for rows, counts in [([[1], []], [1]), ([[1, 1], [0]], [2, 1]), ([[], [0, 1]], [1, 1])]:
        ids = lib.ragged.constant(rows, lib.int64)
        ids = lib.SparseTensor(ids.to_sparse().indices, ids.values, [2, 2]) if sparse else ids
        assert_tensor(count(ids), counts)
    assert count.experimental_get_tracing_count() == 1


def as_lists(value):
    if hasattr(value, "dense_shape"):
        return [as_lists(each) for each in (value.indices, value.values, value.dense_shape)]
    return value.to_list() if hasattr(value, "to_list") else value.numpy().tolist()


@pytest.mark.parametrize(
    "expression",
    [
        "rows.to_tensor(9)",
        "rows.to_sparse()",
        "rows.bounding_shape()",
        "rows.value_rowids()",
        "rows[-1]",
        "rows[one + 1]",
        "rows[2, 0]",
        "rows[1:]",
        "rows[one:one]",
        "rows[:-1]",
        "type(rows).from_row_lengths(rows.values, rows.row_lengths())",
    ],
)
@pytest.mark.parametrize("ragged_rank", [1, 2])
def test_ragged_tensor_gives_the_same_when_traced(lib, expression, ragged_rank):
    def use(rows, one):
        return eval(expression, {"rows": rows, "one": one})

    nested = [[[1, 2]], [], [[3, 4], [5, 6]]]
    given = lib.ragged.constant(nested, ragged_rank=ragged_rank), lib.constant(1, lib.int64)
    ours = use(tfops.ragged.constant(nested, ragged_rank=ragged_rank), 1)
    assert as_lists(lib.function(use)(*given)) == as_lists(use(*given)) == as_lists(ours)


def test_traced_row_splits_are_checked(lib):
    first_row = lib.function(lambda splits: lib.RaggedTensor.from_row_splits([1, 2], splits)[0])
    assert_tensor(first_row(lib.constant([0, 1, 2], lib.int64)), [1])
    with pytest.raises(lib.errors.InvalidArgumentError):
        first_row(lib.constant([0, 3, 2], lib.int64))


@pytest.mark.parametrize("as_sparse", [False, True])
@pytest.mark.parametrize("mode", ["count", "multi_hot", "one_hot", "tf_idf"])
@pytest.mark.parametrize("shape", [(), (3,), (5, 3), (None, 3), (5, 3, 4)], ids=str)
def test_traced_shape_of_an_encoding_is_known_where_the_inputs_is(mode, shape, as_sparse):
    weights = {"idf_weights": [1.0, 2.0]} if mode == "tf_idf" else {}
    layer = tfops.lookup.StringLookup(
        vocabulary=["ash", "elm"], output_mode=mode, sparse=as_sparse, **weights
    )
    shapes = []
    traced = tfops.function(lambda words: shapes.append(layer(words).shape.as_list()))
    traced.get_concrete_function(tfops.TensorSpec(shape, tfops.string))
    eager = layer(tfops.fill([7 if n is None else n for n in shape], "ash")).shape
    assert shapes == [[None if n == 7 else n for n in eager]]
