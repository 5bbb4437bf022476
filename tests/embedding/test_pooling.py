"""Pooled lookups with weights, offsets and padding, and their gradients."""

import numpy as np
import pytest
from embedding_helpers import KEY_DTYPES, contents, keys_for, pooled_by_numpy, random_bags
from support import assert_tensor

import tfops
from tfops import errors
from tfops._native import host
from tfops._ops import ops
from tfops.lookup import EmbeddingTable
from tfops.optimizers import SGD

COMBINERS = ["sum", "mean", "sqrtn"]
KEYS = tfops.ragged.constant([[7, 8], [], [8, 0, 7]], tfops.int64)
WEIGHTS = KEYS.with_values(np.float32([3, 4, 1, 9, 0]))
REVERSED = np.arange(5)[::-1]


def shuffled(ragged):
    sparse = ragged.to_sparse()
    parts = sparse.indices.numpy()[REVERSED], sparse.values.numpy()[REVERSED]
    return tfops.SparseTensor(*parts, sparse.dense_shape)


LAYOUTS = {
    "ragged": (KEYS, WEIGHTS, None),
    "sparse": (shuffled(KEYS), shuffled(WEIGHTS), None),
    "padded": (KEYS.to_tensor(), WEIGHTS.to_tensor(), None),
    "offsets": (KEYS.values, WEIGHTS.values, np.int32([0, 2, 2])),
}


@pytest.fixture
def table():
    table = EmbeddingTable("int64", 2, initializer=1, optimizer=SGD(1))
    table.insert([7, 8], [[1, 2], [3, 4]])
    return table


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_weights_and_padding_mean_the_same_in_every_layout(tf, table, layout, traced):
    keys, weights, offsets = LAYOUTS[layout]

    def pool(keys, weights):
        with tf.GradientTape():
            options = {"weights": weights, "offsets": offsets, "padding_key": 0}
            return [table.lookup(keys, combiner, **options) for combiner in COMBINERS]

    weighted, plain = ((tf.function(pool) if traced else pool)(keys, w) for w in (weights, None))
    for found, divisor in zip(weighted, [1, 7, 5], strict=True):
        np.testing.assert_allclose(found, [[15 / divisor, 22 / divisor], [0, 0], [3, 4]], 1e-6)
    for found, divisor in zip(plain, [1, 2, 2**0.5], strict=True):
        np.testing.assert_allclose(found, np.array([[4, 6], [0, 0], [4, 6]]) / divisor, 1e-6)
    assert 0 not in table


def test_shapes_are_known_while_tracing(table):
    @tfops.function(input_signature=[tfops.TensorSpec([None, 3, 5], "int64")])
    def pool(keys):
        flat = tfops.reshape(keys, [-1])
        assert table.lookup(keys, "sum").shape.as_list() == [None, 3, 2]
        assert table.lookup(flat, "sum", offsets=[0, 1, 1, 4]).shape == [4, 2]
        assert table.lookup(KEYS, "sum").shape == [3, 2]
        return table.contains(keys)

    assert pool(np.zeros((1, 3, 5), np.int64)).shape == [1, 3, 5]


def test_weights_that_add_up_to_zero_give_zeros_and_no_gradient(table):
    weights = tfops.constant([[2.0, -2.0]])
    with tfops.GradientTape() as tape:
        tape.watch(weights)
        pooled = table.lookup([[7, 8]], "mean", weights=weights)
    of_table, of_weights = tape.gradient(pooled, [table, weights])
    assert not any(each.numpy().any() for each in (pooled, of_table.values, of_weights))


def test_unseen_keys_pool_their_first_rows_which_only_a_tape_keeps(table):
    assert_tensor(table.lookup([[7, 5, 5]], "sum"), [[3, 4]])
    assert_tensor(table.contains([[5, 7], [8, 9]]), [[False, True], [True, False]], "bool")
    with tfops.GradientTape():
        assert_tensor(table.lookup([[7, 5, 5]], "sum"), [[3, 4]])
    assert contents(table) == {5: [1, 1], 7: [1, 2], 8: [3, 4]}
    assert table.contains(KEYS).to_list() == [[True, True], [], [True, False, True]]


@pytest.mark.parametrize("is_watched", [False, True])
def test_pooling_uses_and_evicts_keys_as_a_plain_lookup_does(is_watched):
    left, weights = [], tfops.ones([1, 4])
    table = EmbeddingTable("int64", 1, max_size=3, on_evict=lambda keys, _: left.extend(keys))
    table.insert([1, 2, 3], np.zeros((3, 1)))
    table.lookup([[1, 3]], "sum", padding_key=3)
    with tfops.GradientTape() as tape:
        if is_watched:
            tape.watch(weights)
        table.lookup([[4, 5, 6, 4]], "sum", weights=weights)
    assert (list(map(int, left)), list(contents(table))) == ([2, 3, 1], [5, 6, 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offsets": [0, 2, 1]}, r"must not fall, but `offsets\[2\]` is 1 after 2"),
        ({"offsets": [0, -1]}, "must not fall"),
        ({"offsets": [1, 2]}, "must start at 0, but starts at 1"),
        ({"offsets": [0, 4]}, r"`offsets\[1\]` is 4, but there are only 3 keys"),
        ({"offsets": []}, "no bag for the 3 keys"),
        ({"offsets": [[0]]}, "`offsets` must be a vector"),
        ({"offsets": [0], "weights": [1, 2]}, r"`weights`.*\[3\], but is float32\[2\]"),
        ({"weights": 1}, "`weights` must be float32 of the shape"),
        ({"padding_key": [1, 2]}, "`padding_key` must be one key"),
    ],
)
def test_bad_bags_are_errors_that_change_nothing(tf, table, options, message):
    with tf.GradientTape(), pytest.raises(errors.InvalidArgumentError, match=message):
        table.lookup([1, 2, 3], "sum", **options)
    assert int(table.size()) == 2


def test_weights_and_offsets_must_suit_the_structure_of_the_keys(table):
    other = tfops.RaggedTensor.from_row_lengths(WEIGHTS.values, [1, 1, 3])
    nested = tfops.RaggedTensor.from_row_lengths(WEIGHTS, [1, 1, 1])
    refused = [
        (KEYS, {"weights": WEIGHTS.values}, "must be a RaggedTensor like `keys`, but is dense"),
        (KEYS, {"weights": other}, "`keys` and `weights`"),
        (KEYS, {"weights": nested}, "ragged axes"),
        (KEYS.to_sparse(), {"weights": other.to_sparse()}, "indices and the shape of `keys`"),
        (KEYS, {"offsets": [0]}, "need a vector of keys"),
        ([[1]], {"offsets": [0]}, "`keys` must be a vector"),
        ([1], {"offsets": [0.5]}, "offsets"),
    ]
    with tfops.GradientTape():
        for keys, options, message in refused:
            with pytest.raises((TypeError, ValueError, errors.InvalidArgumentError), match=message):
                table.lookup(keys, "sum", **options)
        with pytest.raises(ValueError, match="need a `combiner`"):
            table.lookup([1], weights=[1.0])
    assert int(table.size()) == 2


def test_no_keys_give_zeros_or_no_bags(table):
    assert table.lookup([], "sum", offsets=[]).shape == [0, 2]
    assert_tensor(table.lookup([], "sqrtn", offsets=[0, 0], weights=[]), [[0, 0], [0, 0]])


@pytest.mark.parametrize("dtype", KEY_DTYPES)
@pytest.mark.parametrize("dim", [3, 8, 61, 136])
def test_large_batches_agree_with_numpy_and_have_the_same_bits_everywhere(every_kernel, dtype, dim):
    numbers, weights, offsets = random_bags(dim)
    table, keys = EmbeddingTable(dtype, dim), keys_for(numbers, dtype)
    table.insert(keys[::9], np.random.default_rng(0).normal(size=(len(keys[::9]), dim)))
    options = {"weights": weights, "offsets": offsets, "padding_key": keys[0]}
    found = table.lookup(keys, "sqrtn", **options)
    used = weights * (numbers != numbers[0])
    expected = pooled_by_numpy(table.lookup(keys), used, offsets, "sqrtn")
    np.testing.assert_allclose(found, expected, atol=2e-5)
    host.allow_avx2(False)
    host.set_thread_count(1)
    with tfops.GradientTape():
        np.testing.assert_array_equal(found, table.lookup(keys, "sqrtn", **options))


@pytest.mark.parametrize("tracing", ["none", "inside", "around", "branch"])
@pytest.mark.parametrize("combiner", COMBINERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients_of_rows_and_weights_agree_with_finite_differences(
    table, layout, combiner, tracing
):
    keys, given, offsets = LAYOUTS[layout]
    random, shape = np.random.default_rng(0), getattr(given, "values", given).shape
    rows, rows_way = random.normal(size=(2, 2, 2)).astype(np.float32)
    weights, weights_way = random.uniform(0.5, 1.5, (2, *shape)).astype(np.float32)

    def plain(flat):
        shaped = flat if isinstance(given, tfops.Tensor) else given.with_values(flat)
        pooled = table.lookup(keys, combiner, weights=shaped, offsets=offsets, padding_key=0)
        return tfops.reduce_sum(tfops.tanh(pooled * 0.5 + 0.3))

    def branch(flat):
        return tfops.cond(tfops.reduce_sum(flat) > 0, lambda: plain(flat), lambda: 0.0)

    def slope(function):
        def along_both(flat):
            with tfops.GradientTape() as tape:
                tape.watch(flat)
                value = function(flat)
            of_rows, of_weights = tape.gradient(value, [table, flat])
            assert isinstance(of_weights, tfops.Tensor)
            by_rows = of_rows.values * tfops.gather(rows_way, of_rows.indices - 7)
            return tfops.reduce_sum(by_rows) + tfops.reduce_sum(of_weights * weights_way)

        return tfops.function(along_both) if tracing in ("around", "branch") else along_both

    def at(function, step):
        table.insert([7, 8], rows + step * rows_way)
        return float(function(tfops.constant(weights + step * weights_way)))

    loss = {"inside": tfops.function(plain), "branch": branch}.get(tracing, plain)
    for function in (loss, slope(loss)):
        expected = (at(function, 0.01) - at(function, -0.01)) / 0.02
        assert at(slope(function), 0) == pytest.approx(expected, rel=1e-2, abs=1e-4)


def test_gradient_of_weights_is_of_the_rows_as_they_were(table):
    weights = tfops.Variable([1.0, 1.0, 1.0])
    with tfops.GradientTape() as tape:
        pooled = table.lookup([8, 7, 8], "sum", weights=weights)
    table.remove([7, 8])
    assert_tensor(tape.gradient(pooled, weights), [7, 3, 7])


def test_numbers_and_gradients_are_those_of_torchs_bag():
    torch = pytest.importorskip("torch")
    numbers, weights, offsets = random_bags(0)
    rows = torch.randn(500, 5, generator=torch.manual_seed(0), requires_grad=True)
    theirs = torch.tensor(weights, requires_grad=True)
    arguments = torch.tensor(numbers), rows, torch.tensor(offsets)
    options = {"mode": "sum", "per_sample_weights": theirs, "padding_idx": 3}
    expected = torch.nn.functional.embedding_bag(*arguments, **options)
    expected.sin().sum().backward()

    table, ours = EmbeddingTable("int64", 5), tfops.Variable(weights)
    table.insert(np.arange(500), rows.detach())
    with tfops.GradientTape() as tape:
        found = table.lookup(arguments[0], "sum", weights=ours, offsets=arguments[2], padding_key=3)
    of_rows, of_weights = tape.gradient(found, [table, ours], expected.detach().cos().numpy())
    np.testing.assert_allclose(found, expected.detach(), atol=1e-3)
    np.testing.assert_allclose(of_weights, theirs.grad, atol=1e-4)
    np.testing.assert_allclose(of_rows.values, rows.grad[of_rows.indices.numpy()], atol=1e-4)


@pytest.mark.parametrize("bags", [[1.0, 0.0], ["a"], [True]])
def test_sorting_into_bags_that_are_not_integers_is_refused(bags):
    with pytest.raises(tfops.errors.InvalidArgumentError, match="segment_ids"):
        ops._SortIntoBags(bags, 2)
