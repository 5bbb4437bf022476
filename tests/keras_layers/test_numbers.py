import numpy as np
import pytest
from support import assert_tensor

import tfops

SAMPLES = np.random.default_rng(0).normal([0, 50, -3], [1, 20, 0.01], (1200, 3))


def test_boundary_belongs_to_the_bin_above(lib, layers):
    layer = layers.Discretization([0, 0.1, 2])
    assert_tensor(layer(np.array([[-1, 0], [0.1, np.inf]])), [[0, 1], [2, 3]], "int32")
    assert_tensor(layer(np.uint8([0, 1, 2])), [1, 2, 3])
    assert layer(lib.ragged.constant([[3.0], []])).to_list() == [[3], []]


def test_floats_are_rounded_to_float32_first(layers):
    below = np.array([1 - 1e-12])
    assert_tensor(layers.Discretization([1])(below), [1])
    assert_tensor(layers.Discretization([1], dtype="float64")(below), [1])


def test_adapt_finds_equally_full_bins(layers):
    layer = layers.Discretization(num_bins=4)
    layer.adapt(np.arange(100))
    assert layer.bin_boundaries == pytest.approx([24, 49, 74], 1e-5)
    layer.adapt(iter([(np.arange(4), "label"), (np.arange(4, 8), "label"), np.ones(99)]), steps=2)
    assert layer.bin_boundaries == [1, 3, 5]
    layer.reset_state()
    layer.update_state(np.arange(0, 80, 10))
    layer.finalize_state()
    assert layer.bin_boundaries == [10, 30, 50]


def test_discretization_is_used_in_order(layers):
    for options in ({}, {"num_bins": 2, "bin_boundaries": [0]}):
        with pytest.raises(ValueError, match="bin_boundaries"):
            layers.Discretization(**options)
    with pytest.raises(ValueError, match="adapt"):
        layers.Discretization(num_bins=2)(np.ones(1))
    with pytest.raises(ValueError, match="num_bins"):
        layers.Discretization([0]).adapt(np.ones(1))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda layers: layers.Discretization([1, 0]), "ascending"),
        (lambda layers: layers.Discretization([[1]]), "list of numbers"),
        (lambda layers: layers.Discretization(num_bins=2, epsilon=0), "`epsilon`"),
        (lambda layers: layers.Discretization(num_bins=2).adapt(np.array([1, np.nan])), "NaN"),
        (lambda layers: layers.Discretization(num_bins=2).adapt(iter([])), "no numbers"),
        (lambda layers: layers.Discretization([0])(["a"]), "`inputs` must hold real numbers"),
        (lambda layers: layers.Normalization().adapt(np.ones((0, 2))), "no samples"),
        (lambda layers: layers.Normalization(None, 0, 1).adapt(SAMPLES), "cannot adapt"),
        (lambda layers: layers.Normalization((1, -1))(SAMPLES), "without repeats"),
        (lambda layers: layers.Normalization(-1, [0, 0], [1, 1])(SAMPLES), r"shape \(2,\)"),
        (lambda layers: layers.Normalization().build([1, 2**40]), "over 67,108,864 features"),
        (lambda layers: layers.Normalization()(tfops.ragged.constant([[1.0], []])), "length"),
    ],
)
def test_what_would_give_nonsense_is_refused(attempt, message):
    with pytest.raises((TypeError, ValueError), match=message):
        attempt(tfops.keras.layers)


@pytest.mark.tensorflow
@pytest.mark.parametrize(
    "options",
    [{"num_bins": n} for n in (1, 7, 49, 300)] + [{"num_bins": 10, "epsilon": 0.003}],
    ids=str,
)
def test_learnt_boundaries_have_keras_s_bits(tensorflow, options):
    for data in (
        SAMPLES,
        SAMPLES[:2],
        SAMPLES.round(),
        np.split(SAMPLES, 8),
        SAMPLES[:130].tolist(),
    ):
        ours, theirs = (lib.keras.layers.Discretization(**options) for lib in (tfops, tensorflow))
        ours.adapt(data)
        theirs.adapt(data)
        assert ours.bin_boundaries == theirs.bin_boundaries


def test_constant_column_is_divided_by_epsilon(layers):
    layer = layers.Normalization()
    layer.adapt(np.array([[1e6 - 1, 5], [1e6 + 1, 5]]))
    assert_tensor(layer(np.array([[1e6 + 2, 6]])), [[2, 1e7]], "float32")
    assert_tensor(layer.mean, [[1e6, 5]])
    assert [each.tolist() for each in layer.get_weights()] == [[1e6, 5], [1, 0], 0]


def test_given_moments_are_broadcast(lib, layers):
    assert_tensor(layers.Normalization(None, 1, 4)(np.array([3, 5])), [1, 2], "float32")
    inverse = layers.Normalization((0, 1), [1, 2], [4, 9], invert=True)
    assert_tensor(inverse(np.ones((2, 2))), [[3, 5], [3, 5]])
    ragged = lib.ragged.constant([[3.0, 5], []])
    assert layers.Normalization(None, 1, 4)(ragged).to_list() == [[1, 2], []]


def test_layer_that_has_not_adapted_changes_nothing_until_it_gets_weights(layers):
    layer = layers.Normalization()
    assert_tensor(layer(np.float32([[3, 4]])), [[3, 4]])
    layer.set_weights([np.ones(2), np.full(2, 4.0), np.array(0)])
    layer.finalize_state()
    assert_tensor(layer(np.float32([[3, 4]])), [[1, 1.5]])


def test_batches_of_any_sizes_give_the_moments_of_the_whole(layers):
    layer = layers.Normalization()
    layer.adapt((batch, "label") for batch in np.split(SAMPLES, [1, 700]))
    np.testing.assert_allclose(layer.mean, [SAMPLES.mean(0)], 1e-5)
    np.testing.assert_allclose(layer.variance, [SAMPLES.var(0)], 1e-4)
    with pytest.raises(ValueError, match="shape"):
        layer.adapt(SAMPLES[:, :2])


def test_nested_list_is_one_value_and_an_empty_batch_counts_for_nothing(tf):
    layer = tf.keras.layers.Normalization()
    for data in (
        [[1e6 - 1, 5], [1e6 + 1, 5]],
        [np.ones((0, 2)), np.array([[1e6 - 1, 5], [1e6 + 1, 5]])],
    ):
        layer.adapt(data)
        assert_tensor(layer([[1e6 + 2, 6]]), [[2, 1e7]])


@pytest.mark.parametrize(
    "options",
    [{"mean": 1}, {"mean": [1], "variance": [1, 2]}, {"axis": None, "mean": [1], "variance": [1]}],
    ids=str,
)
def test_moments_must_fit(layers, options):
    with pytest.raises(ValueError, match=r"mean|variance"):
        layers.Normalization(**options)


def test_normalization_is_built_in_a_trace_and_has_a_gradient(lib, layers):
    layer, x = layers.Normalization(mean=[1, 2], variance=[4, 16]), lib.constant([[3.0, 4]])
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = lib.function(layer, input_signature=[lib.TensorSpec([None, 2])])(x)
    assert_tensor(y, [[1, 0.5]])
    assert_tensor(tape.gradient(y, x), [[0.5, 0.25]])


@pytest.mark.tensorflow
@pytest.mark.parametrize("dtype", ["float32", "float64", "mixed_float16"])
@pytest.mark.parametrize("options", [{}, {"axis": None}, {"axis": (2, 1), "invert": True}], ids=str)
def test_normalized_array_has_keras_s_bits(tensorflow, options, dtype):
    for data in (SAMPLES.reshape(-1, 2, 3), SAMPLES.reshape(-1, 2, 3).astype(np.float32)):
        results = []
        for lib in (tfops, tensorflow):
            layer = lib.keras.layers.Normalization(**options, dtype=dtype)
            layer.adapt(data)
            results.append(layer(data).numpy())
        np.testing.assert_array_equal(*results, strict=True)
