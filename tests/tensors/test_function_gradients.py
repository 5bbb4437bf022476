"""The gradients of the composed functions: against finite differences, and at their corners."""

import numpy as np
import pytest

import tfops

MATRIX = np.float64([[0.3, -1.2, 2.1], [1.4, 0.6, -0.8]])
# Functions of `x`, which is MATRIX.
SMOOTH = [
    "tf.math.log_sigmoid(x)",
    "tf.math.xlogy(x, x * x) + tf.math.xlog1py(x, x * x)",
    "tf.nn.gelu(x)",
    "tf.nn.gelu(x, approximate=True)",
    "tf.nn.silu(x, x[0, 0])",
    "tf.nn.softmax(x, 0)",
    "tf.nn.sigmoid_cross_entropy_with_logits(tf.sigmoid(x[0]), x[1])",
    "tf.nn.weighted_cross_entropy_with_logits(tf.sigmoid(x[0]), x[1], x[0, 0])",
    "tf.nn.softmax_cross_entropy_with_logits(tf.nn.softmax(x * x, 0), x, 0)",
    "tf.nn.sparse_softmax_cross_entropy_with_logits([2, 0], x)",
    "tf.nn.embedding_lookup(x, [[1, 1, 0]], max_norm=2)",
    "tf.nn.embedding_lookup([x, x * x], [3, 0, 3])",
    "tf.nn.batch_normalization(x, *tf.nn.moments(x, [0]), x[0], x[1], 0.1)",
    "tf.reduce_logsumexp(x, 1)",
    "tf.math.reduce_std(x, 0)",
    "tf.math.unsorted_segment_mean(x, [1, 1], 2)",
    "tf.norm(x) + tf.norm(x, 1) + tf.norm(x, 3, 0) + tf.norm(x, np.inf, (0, 1))",
    "tf.math.l2_normalize(x, 1)",
    "tf.clip_by_value(x, x[0, 0] - 1, 1)",
    "tf.clip_by_norm(x, 2, [1])",
    "tf.clip_by_global_norm([x, x * x], 2)[0][1]",
    "tf.sort(x) + tf.sort(x, 0, 'DESCENDING')",
    "tf.linspace(x[0], x[1, 0], 4)",
    "tf.meshgrid(x[0], x[1])[1]",
    "tf.repeat(x, 2, 1)",
    "tf.repeat(x, [2, 0, 1], 1)",
    "tf.roll(x, 1, 1)",
    "tf.pad(x, [[1, 0], [2, 1]], 'REFLECT')",
    "tf.boolean_mask(x, [[True, False, True], [False, False, True]])",
    "tf.gather_nd(x, [[2], [0]], 1)",
    "tf.tensor_scatter_nd_sub(x, [[0], [0]], x * x)",
    "tf.tensordot(x, x * x, [[1], [1]])",
    "tf.einsum('ij,kj,k->i', x, x, x[:, 0])",
]


def weighted(expression, lib, x):
    result = lib.reshape(eval(expression, {"tf": lib, "np": np, "x": x}), [-1])
    return lib.reduce_sum(result * lib.sin(lib.cast(lib.range(lib.size(result)) + 1, x.dtype)))


def gradient(lib, function, values):
    x = lib.convert_to_tensor(values)
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return lib.convert_to_tensor(tape.gradient(y, x))


def differences(function):
    steps = np.eye(MATRIX.size).reshape(-1, *MATRIX.shape) * 1e-6
    slopes = [float(function(MATRIX + e) - function(MATRIX - e)) / 2e-6 for e in steps]
    return np.reshape(slopes, MATRIX.shape)


@pytest.mark.parametrize("expression", SMOOTH)
def test_gradient_matches_finite_differences_eagerly_and_traced(expression):
    def value(x):
        return weighted(expression, tfops, tfops.convert_to_tensor(x))

    def slope(x):
        return gradient(tfops, value, x)

    traced = tfops.function(slope, [tfops.TensorSpec([None, None], tfops.float64)])
    for found in slope(MATRIX), traced(MATRIX):
        np.testing.assert_allclose(found, differences(value), atol=1e-6)


@pytest.mark.parametrize("expression", SMOOTH)
def test_second_gradient_matches_finite_differences(expression):
    def value(x):
        slope = gradient(tfops, lambda x: weighted(expression, tfops, x) ** 2, x)
        return weighted("x", tfops, slope)

    np.testing.assert_allclose(gradient(tfops, value, MATRIX), differences(value), 1e-5, 1e-5)


def slopes(lib, expression, x):
    return gradient(lib, lambda x: eval(expression, {"tf": lib, "x": x}), np.float32(x)).numpy()


@pytest.mark.parametrize(
    ("expression", "x", "expected"),
    [
        ("tf.math.log_sigmoid(x)", [-1e4, 0, 1e4], [1, 0.5, 0]),
        ("tf.nn.silu(x)", [-1e4, 0, 1e4], [0, 0.5, 1]),
        ("tf.nn.gelu(x)", [-1e4, 0, 1e4], [0, 0.5, 1]),
        ("tf.nn.gelu(x, approximate=True)", [-1e4, 0, 1e4], [0, 0.5, 1]),
        ("tf.nn.sigmoid_cross_entropy_with_logits([1.0] * 3, x)", [-1e4, 0, 1e4], [-1, -0.5, 0]),
        ("tf.nn.softmax_cross_entropy_with_logits([1, 0], x)", [-1e4, 1e4], [-1, 1]),
        ("tf.nn.sparse_softmax_cross_entropy_with_logits(0, x)", [0, -np.inf, 0], [-0.5, 0, 0.5]),
        ("tf.reduce_logsumexp(x)", [1e4, -np.inf, 1e4], [0.5, 0, 0.5]),
        ("tf.clip_by_norm(x, 1)", [0, 0], [1, 1]),
        ("tf.clip_by_value(x, 0, 1)", [-1, 0, 1, 2], [0, 1, 1, 0]),
        ("tf.math.l2_normalize(x, epsilon=0.25)", [0, 0], [2, 2]),
        ("tf.math.xlogy(0.0, x)", [0, 1], [0, 0]),
    ],
)
def test_gradient_at_an_extreme(lib, expression, x, expected):
    np.testing.assert_allclose(slopes(lib, expression, x), expected, atol=1e-6)


@pytest.mark.parametrize("expression", ["tf.norm(x - 2)", "tf.math.reduce_std(x)"])
def test_root_of_zero_has_the_gradient_zero(tf, expression):
    assert slopes(tf, expression, [2, 2]).tolist() == [0, 0]


def test_class_that_is_masked_out_adds_no_loss(tf):
    expression, logits = "tf.nn.softmax_cross_entropy_with_logits([1, 0, 0], x)", [0, -np.inf, 0]
    assert float(eval(expression, {"tf": tf, "x": logits})) == pytest.approx(np.log(2))
    assert slopes(tf, expression, logits).tolist() == [-0.5, 0, 0.5]


def test_small_losses_keep_their_digits(lib):
    losses = lib.nn.sigmoid_cross_entropy_with_logits([1.0, 0.0], [30.0, -30.0])
    np.testing.assert_allclose(losses, [np.exp(-30)] * 2, rtol=1e-5)


def test_embedding_gradient_stays_sparse_through_clipping(lib):
    table = lib.Variable(np.ones([5, 4], np.float32))
    with lib.GradientTape() as tape:
        rows = lib.nn.embedding_lookup(table, [3])
    slices = tape.gradient(rows, table)
    for clipped in (
        lib.clip_by_norm(slices, 1),
        lib.clip_by_value(slices, 0, 0.5),
        lib.clip_by_global_norm([slices], 1)[0][0],
        lib.scalar_mul(0.5, slices),
    ):
        assert clipped.indices.numpy().tolist() == [3]
        assert clipped.values.numpy().tolist() == [[0.5] * 4]
