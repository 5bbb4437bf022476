import numpy as np
import pytest
from embedding_helpers import contents
from support import assert_tensor

import tfops
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD


def rows_by_key(gradient):
    return list(
        zip(gradient.indices.numpy().tolist(), gradient.values.numpy().tolist(), strict=True)
    )


@pytest.fixture
def table():
    table = EmbeddingTable("int64", 2, initializer="zeros", optimizer=SGD(0.25))
    table.insert([7, 8], [[1, 2], [3, 4]])
    return table


def test_gradient_has_one_summed_row_per_key_and_a_step_applies_it(tf, table):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(table.lookup([7, 7]))
    gradient = tape.gradient(loss, table)
    assert rows_by_key(gradient) == [(7, [2, 2])]
    table.apply_gradients(gradient)
    assert contents(table) == {7: [0.5, 1.5], 8: [3, 4]}


def test_lookups_of_any_shape_are_summed_beside_variables(tf, table):
    weight, unused = tf.Variable(2.0), EmbeddingTable(tf.string, 3)
    keys = np.array([[7, 9], [8, 7]])
    with tf.GradientTape(persistent=True) as tape:
        loss = tf.reduce_sum(table.lookup(keys)) * weight + tf.reduce_sum(table.lookup(8))
    keys[:] = 0
    found = tape.gradient(loss, {"table": table, "rest": [weight, unused]})
    assert sorted(rows_by_key(found["table"])) == [(7, [4, 4]), (8, [3, 3]), (9, [2, 2])]
    assert (float(found["rest"][0]), found["rest"][1]) == (13, None)
    assert tape.gradient(loss, unused, unconnected_gradients="zero").values.shape == [0, 3]


def test_tape_that_watches_nothing_needs_to_be_told(table):
    with tfops.GradientTape(watch_accessed_variables=False) as tape:
        before = table.lookup([7])
        tape.watch(table)
        loss = before + table.lookup([8])
    assert rows_by_key(tape.gradient(loss, table)) == [(8, [1, 1])]


@pytest.mark.parametrize("form", ["plain", "function", "loop", "branch"])
@pytest.mark.parametrize("tape_is_traced", [False, True])
def test_traced_lookups_create_and_train_only_under_a_tape(tf, table, form, tape_is_traced):
    def plain(keys):
        return tf.reduce_sum(table.lookup(keys) + table.lookup(keys))

    def loop(keys):
        def turn(i, total):
            return i + 1, total + tf.reduce_sum(table.lookup(keys))

        return tf.while_loop(lambda i, _: i < 2, turn, [0, 0.0])[1]

    def branch(keys):
        return tf.cond(keys[0] > 0, lambda: plain(keys), lambda: plain(-keys))

    inner = {"plain": plain, "function": tf.function(plain), "loop": loop, "branch": branch}[form]
    model, keys = tf.function(inner), tf.constant([7, 9, 7], tf.int64)

    def step(keys):
        with tf.GradientTape() as tape:
            loss = (inner if tape_is_traced else model)(keys)
        size, gradient = table.size(), tape.gradient(loss, table)
        table.apply_gradients(gradient)
        return size, gradient

    assert (float(model(keys)), int(table.size())) == (12, 2)
    size, gradient = (tf.function(step) if tape_is_traced else step)(keys)
    assert (int(size), rows_by_key(gradient)) == (3, [(7, [4, 4]), (9, [2, 2])])
    assert contents(table) == {7: [0, 1], 8: [3, 4], 9: [-0.5, -0.5]}
    model(keys + 100)
    assert int(table.size()) == 3


RAGGED = tfops.ragged.constant([[7, 8, 7], [], [8]], tfops.int64)
POOLED = {
    "ragged": RAGGED,
    "sparse": RAGGED.to_sparse(),
    "unordered": tfops.SparseTensor(
        [[2, 0], [0, 5], [0, 1], [0, 2]], np.array([8, 7, 8, 7]), [3, 9]
    ),
}


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("name", POOLED)
def test_rows_are_pooled_by_sum_or_mean(tf, table, name, traced):
    look_up = tf.function(table.lookup) if traced else table.lookup
    assert_tensor(look_up(POOLED[name], "sum"), [[5, 8], [0, 0], [3, 4]], "float32")
    np.testing.assert_allclose(look_up(POOLED[name], "mean"), [[5 / 3, 8 / 3], [0, 0], [3, 4]])


def test_pooling_takes_the_last_axis_of_any_structure(tf, table):
    nested = tf.RaggedTensor.from_row_lengths(RAGGED, [2, 1])
    assert table.lookup(nested, "sum").to_list() == [[[5, 8], [0, 0]], [[3, 4]]]
    assert_tensor(table.lookup(nested.to_sparse(), "sum"), [[[5, 8], [0, 0]], [[3, 4], [0, 0]]])
    pairs = tf.RaggedTensor.from_row_lengths(np.array([[7, 8]]), [0, 1])
    assert table.lookup(pairs, "mean").to_list() == [[], [[2, 3]]]
    assert_tensor(table.lookup(tf.SparseTensor([[4]], np.array([8]), [5]), "mean"), [3, 4])
    assert_tensor(table.lookup([[7, 8], [8, 8]], "mean"), [[2, 3], [3, 4]])
    assert_tensor(table.lookup(np.zeros((1, 0), np.int64), "mean"), [[0, 0]])
    assert table.lookup(RAGGED).to_list() == [[[1, 2], [3, 4], [1, 2]], [], [[3, 4]]]


def test_literal_ragged_keys_fit_an_int64_table(table):
    assert_tensor(table.lookup(tfops.ragged.constant([[7, 8], []]), "sum"), [[4, 6], [0, 0]])


def test_bad_pooling_creates_no_rows(tf, table):
    outside = tf.SparseTensor([[3, 0]], np.array([1]), [3, 1])
    with tf.GradientTape():
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[3, 0\], which is outside"):
            table.lookup(outside, "sum")
        with pytest.raises(ValueError, match="need a `combiner`"):
            table.lookup(outside)
        with pytest.raises(ValueError, match=r"`combiner`.*'max'"):
            table.lookup([1], "max")
        with pytest.raises(ValueError, match="scalar"):
            table.lookup(1, "sum")
    assert int(table.size()) == 2


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("combiner", ["sum", "mean"])
@pytest.mark.parametrize("name", [*POOLED, "dense"])
def test_first_and_second_gradients_agree_with_finite_differences(table, name, combiner, traced):
    keys = POOLED.get(name, [[7, 8], [7, 7]])
    point, direction = np.random.default_rng(0).normal(size=(2, 2, 2)).astype(np.float32)

    def loss():
        return tfops.reduce_sum(tfops.tanh(table.lookup(keys, combiner) * 0.5 + 0.3))

    def slope(function):
        def along_direction():
            with tfops.GradientTape() as tape:
                value = function()
            gradient = tape.gradient(value, table)
            return tfops.reduce_sum(gradient.values * tfops.gather(direction, gradient.indices - 7))

        return along_direction

    def at(function, step):
        table.insert([7, 8], point + step * direction)
        return float((tfops.function(function) if traced else function)())

    for function in (loss, slope(loss)):
        expected = (at(function, 0.01) - at(function, -0.01)) / 0.02
        assert abs(expected) > 0.01
        assert at(slope(function), 0) == pytest.approx(expected, rel=5e-3)
