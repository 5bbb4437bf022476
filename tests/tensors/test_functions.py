"""The public array functions: their values, eagerly and however little a trace knows."""

import numpy as np
import pytest

import tfops

INF, NAN = float("inf"), float("nan")
INPUTS = {
    "m": np.float32([[1, -2, 3], [4, 0.5, -6]]),
    "v": np.float32([3, 0, -4]),
    "c": np.arange(12, dtype=np.int32).reshape(2, 3, 2),
    "i": np.int32([2, 0, 2, 1]),
    "s": np.array([b"b", b"", b"a"], object),
}
F, T = False, True
# Each is (expression, value, dtype).
RESULTS = [
    # Element by element.
    ("tf.round(m * 0.5)", [[0, -1, 2], [2, 0, -3]], "float32"),
    ("tf.round(i)", [2, 0, 2, 1], "int32"),
    ("tf.add_n([v, v, -v])", [3, 0, -4], "float32"),
    ("tf.math.divide_no_nan(i + 1, i)", [1.5, 0, 1.5, 2], "float64"),
    ("tf.math.reciprocal_no_nan(v)", [1 / 3, 0, -0.25], "float32"),
    ("tf.math.multiply_no_nan(1 / v, v)", [1, 0, 1], "float32"),
    ("tf.math.xlogy(v, tf.abs(v))", [3 * np.log(3), 0, -4 * np.log(4)], "float32"),
    ("tf.math.xlog1py(v, tf.abs(v) - 1)", [3 * np.log(3), 0, -4 * np.log(4)], "float32"),
    ("tf.math.squared_difference(v, 1)", [4, 1, 25], "float32"),
    ("tf.scalar_mul(2, v)", [6, 0, -8], "float32"),
    ("tf.bitwise.right_shift(tf.bitwise.left_shift(-i, 3), 2)", [-4, 0, -4, -2], "int32"),
    ("tf.bitcast(v, tf.int32)", [0x40400000, 0, -0x3F800000], "int32"),
    # Activations.
    ("tf.math.log_sigmoid(v * 100)", [0, -np.log(2), -400], "float32"),
    ("tf.nn.leaky_relu(i - 1, 0.5)", [1, -0.5, 1, 0], "float32"),
    ("tf.nn.gelu(v)", [2.99595, 0, -1.26685e-4], "float32"),
    ("tf.nn.gelu(v / 2, approximate=True)", [1.399572, 0, -0.0454023], "float32"),
    ("tf.nn.silu(v * 100)", [300, 0, 0], "float32"),
    ("tf.nn.swish(v, beta=0.0)", [1.5, 0, -2], "float32"),
    ("tf.nn.softmax(m * 100, 0)", [[0, 0, 1], [1, 1, 0]], "float32"),
    ("tf.nn.log_softmax(m * 100, -2)", [[-300, -250, 0], [0, 0, -900]], "float32"),
    ("tf.nn.bias_add(m, v)", [[4, -2, -1], [7, 0.5, -10]], "float32"),
    ("tf.nn.bias_add(m[..., None], v, 'NCW')[0]", [[4], [-2], [-1]], "float32"),
    # Losses.
    ("tf.nn.l2_loss(v)", 12.5, "float32"),
    ("tf.nn.sigmoid_cross_entropy_with_logits(v * 0 + 1, v * 1e3)", [0, np.log(2), 4e3], "float32"),
    (
        "tf.nn.weighted_cross_entropy_with_logits(v * 0 + 0.5, v * 1e3, 3)",
        [1.5e3, 2 * np.log(2), 6e3],
        "float32",
    ),
    (
        "tf.nn.softmax_cross_entropy_with_logits([[0, 1, 0], [0.5, 0, 0.5]], m * 100)",
        [500, 500],
        "float32",
    ),
    (
        "tf.nn.softmax_cross_entropy_with_logits(tf.one_hot(i[1:] // 2, 2, axis=0), m * 100, 0)",
        [300, 0, 0],
        "float32",
    ),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits(i[2:], m * 100)", [0, 350], "float32"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits(i[0], v * 100)", 700, "float32"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits(i[:0], m[:0])", [], "float32"),
    (
        "tf.nn.sparse_softmax_cross_entropy_with_logits([[1, 2]], tf.cast(m[None] * 64, 'half'))",
        [[320, 640]],
        "float16",
    ),
    # Reductions.
    ("tf.reduce_prod(m, 1, keepdims=True)", [[-6], [-12]], "float32"),
    ("tf.reduce_logsumexp(m * 1e3, 1)", [3e3, 4e3], "float32"),
    ("tf.reduce_logsumexp(m * 0)", np.log(6), "float32"),
    ("tf.reduce_logsumexp(v[:, None] - INF, 1, keepdims=True)", [[-INF]] * 3, "float32"),
    ("tf.reduce_logsumexp(m[:0], 0)", [-INF] * 3, "float32"),
    ("tf.math.reduce_variance(m + 1e4, 0)", [2.25, 1.5625, 20.25], "float32"),
    ("tf.math.reduce_std(m, 0, keepdims=True)", [[1.5, 1.25, 4.5]], "float32"),
    ("tf.math.reduce_variance(tf.cast(m, 'complex64') * 1j, 0)", [2.25, 1.5625, 20.25], "float32"),
    ("tf.stack(tf.nn.moments(m, [0]))", [[2.5, -0.75, -1.5], [2.25, 1.5625, 20.25]], "float32"),
    ("tf.nn.batch_normalization(v, 1.0, v * 0 + 3, 10.0, 4.0, 1)", [14, 8, 0], "float32"),
    ("tf.math.count_nonzero(s)", 2, "int64"),
    ("tf.argmax(m)", [1, 1, 0], "int64"),
    ("tf.argmin(-i, -1, tf.int32)", 0, "int32"),
    ("tf.cumsum(i, exclusive=True, reverse=True)", [3, 3, 1, 0], "int32"),
    ("tf.math.cumprod(m, 1)", [[1, -2, -6], [4, 2, -12]], "float32"),
    # Segments and counts.
    ("tf.math.segment_mean(v, [0, 0, 2])", [1.5, 0, -4], "float32"),
    ("tf.math.unsorted_segment_mean(m, [2, 2], 3)[1:]", [[0] * 3, [2.5, -0.75, -1.5]], "float32"),
    ("tf.math.unsorted_segment_mean(m, [[0, 0, 1], [1, -1, 1]], 2)", [-0.5, 1 / 3], "float32"),
    ("tf.math.unsorted_segment_sqrt_n(v, [0, 0, 1], 2)", [3 / 2**0.5, -4], "float32"),
    ("tf.math.bincount(i)", [1, 1, 2], "int32"),
    ("tf.math.bincount(i[:0], minlength=2)", [0, 0], "int32"),
    ("tf.math.bincount(i, maxlength=2, dtype=tf.float32)", [1, 1], "float32"),
    ("tf.math.bincount(i[:3], v)", [0, 0, -1], "float32"),
    ("tf.math.bincount(c % 2, binary_output=True)", [1, 1], "int32"),
    ("tf.math.bincount(tf.reshape(i, [2, 2]), axis=-1)", [[1, 0, 1], [0, 1, 1]], "int32"),
    ("tf.math.confusion_matrix(i, [2, 1, 2, 1])", [[0, 1, 0], [0, 1, 0], [0, 0, 2]], "int32"),
    # Norms and limits.
    ("tf.norm(v)", 5, "float32"),
    ("tf.norm(m, 1, axis=0, keepdims=True)", [[5, 2.5, 9]], "float32"),
    ("tf.norm(v, 3)", 91 ** (1 / 3), "float32"),
    ("tf.norm(m, INF, axis=-1)", [3, 6], "float32"),
    ("tf.norm(m, 1, axis=(0, 1))", 9, "float32"),
    ("tf.norm(m, INF, axis=[-2, -1])", 10.5, "float32"),
    ("tf.norm(m[None], 'fro', axis=(1, 2))", [66.25**0.5], "float32"),
    ("tf.norm(tf.cast(v, 'complex64') * 1j)", 5, "complex64"),
    ("tf.linalg.normalize(v)[0]", [0.6, 0, -0.8], "float32"),
    ("tf.math.reduce_euclidean_norm(i)", 3, "int32"),
    ("tf.math.l2_normalize(v[:, None], 1)", [[1], [0], [-1]], "float32"),
    ("tf.clip_by_value(m, v - 1, 2)", [[2, -1, 2], [2, 0.5, -5]], "float32"),
    ("tf.clip_by_norm(v, 1)", [0.6, 0, -0.8], "float32"),
    ("tf.clip_by_norm(v[:, None], 3.5, [1])", [[3], [0], [-3.5]], "float32"),
    ("tf.clip_by_global_norm([v, None, v * 2.4], 6.5)[0][0]", [1.5, 0, -2], "float32"),
    ("tf.clip_by_global_norm([v, 1 / v], 1)[0][0]", [NAN] * 3, "float32"),
    ("tf.clip_by_global_norm([v], INF)[0][0]", [3, 0, -4], "float32"),
    # Sorting.
    ("tf.sort(m)", [[-2, 1, 3], [-6, 0.5, 4]], "float32"),
    ("tf.sort(m, 0, 'DESCENDING')", [[4, 0.5, 3], [1, -2, -6]], "float32"),
    ("tf.sort(tf.cast(i, 'uint8') * 127)", [0, 127, 254, 254], "uint8"),
    ("tf.sort(v[:0])", [], "float32"),
    ("tf.argsort(i, stable=True)", [1, 3, 0, 2], "int32"),
    ("tf.argsort(i, direction='DESCENDING')", [0, 2, 3, 1], "int32"),
    ("tf.argsort(tf.where(i > 1, 2**31 - 1, i + -(2**31)))", [1, 3, 0, 2], "int32"),
    ("tf.math.top_k(m, 2).indices", [[2, 0], [0, 1]], "int32"),
    ("tf.math.in_top_k(i[2:], m, 1)", [T, F], "bool"),
    ("tf.math.in_top_k([5, 1], m * 0, 1)", [F, T], "bool"),
    ("tf.searchsorted([0.0, 3, 3], v)", [1, 0, 0], "int32"),
    ("tf.searchsorted(c, c[..., :1] * 0 + 4, 'right', tf.int64)[0]", [[2], [2], [1]], "int64"),
    # Making tensors.
    ("tf.linspace(v[0], v[2], 3)", [3, -0.5, -4], "float32"),
    ("tf.linspace(v, 1.0, i[0], axis=-1)", [[3, 1], [0, 1], [-4, 1]], "float32"),
    ("tf.linspace(v, 1.0, 1)", [[3, 0, -4]], "float32"),
    ("tf.linspace(v[0], 1.0, 0)", [], "float32"),
    ("tf.linspace(0, 1, i[0] + 1)", [0, 0.5, 1], "float64"),
    ("tf.one_hot(i[:2] - 1, 2)", [[0, 1], [0, 0]], "float32"),
    ("tf.one_hot(i[1:3], 2, 'y', 'n', axis=0)", [[b"y", b"n"], [b"n", b"n"]], "string"),
    ("tf.one_hot(i[3], 2, off_value=7)", [7, 1], "int32"),
    ("tf.sequence_mask(i[1:])", [[F, F], [T, T], [T, F]], "bool"),
    ("tf.sequence_mask(i[None, 2:], 1, tf.float32)", [[[1], [1]]], "float32"),
    ("tf.shape(tf.sequence_mask(i[:0]))", [0, 0], "int32"),
    ("tf.eye(i[0], 3, [1], tf.int32)", [[[1, 0, 0], [0, 1, 0]]], "int32"),
    ("tf.stack(tf.meshgrid(i[:3], i[2:]))", [[[2, 0, 2]] * 2, [[2] * 3, [1] * 3]], "int32"),
    ("tf.shape(tf.meshgrid(i, i[:2], i[:3], indexing='ij')[1])", [4, 2, 3], "int32"),
    # Rearranging.
    ("tf.repeat(s, 2)", [b"b", b"b", b"", b"", b"a", b"a"], "string"),
    ("tf.repeat(m, i[1:], 1)", [[-2, -2, 3], [0.5, 0.5, -6]], "float32"),
    ("tf.repeat(m[:, :1], [2], 0)", [[1], [1], [4], [4]], "float32"),
    ("tf.repeat(v, i[1])", [], "float32"),
    ("tf.repeat(v, [-1, 0, 2])", [-4, -4], "float32"),
    ("tf.repeat(v[0], 2)", [3, 3], "float32"),
    ("tf.concat([v[0]], 0)", 3, "float32"),
    ("tf.pad(i[:1], [[1, 0]], constant_values=0.0)", [0, 2], "int32"),
    ("tf.tile(s[:1], [2])", [b"b", b"b"], "string"),
    ("tf.pad(s[:1], [[1, 0]])", [b"", b"b"], "string"),
    ("tf.pad(v, [[0, 1]], constant_values=9)", [3, 0, -4, 9], "float32"),
    ("tf.pad(v, [[2, 0]], 'reflect')", [-4, 0, 3, 0, -4], "float32"),
    ("tf.pad(v, [[2, 0]], 'SYMMETRIC')", [0, 3, 3, 0, -4], "float32"),
    ("tf.roll(m, [1, -4], [0, -1])", [[0.5, -6, 4], [-2, 3, 1]], "float32"),
    ("tf.roll(v[:0], 1, 0)", [], "float32"),
    ("tf.split(m, 3, 1)[2]", [[3], [-6]], "float32"),
    ("tf.split(v, [1, -1])[1]", [0, -4], "float32"),
    ("tf.split(v, i[1:], num=3)[2]", [-4], "float32"),
    ("tf.slice(m, [1, 1], [1, -1])", [[0.5, -6]], "float32"),
    ("tf.strided_slice(m, [1, 0], [2, 2], shrink_axis_mask=1)", [4, 0.5], "float32"),
    ("tf.reverse(m, [0, 1])", [[-6, 0.5, 4], [3, -2, 1]], "float32"),
    ("tf.linalg.matrix_transpose(c)[1]", [[6, 8, 10], [7, 9, 11]], "int32"),
    ("tf.linalg.band_part(m, 0, -1)", [[1, -2, 3], [0, 0.5, -6]], "float32"),
    ("tf.broadcast_dynamic_shape(tf.shape(v[:, None]), tf.shape(i))", [3, 4], "int32"),
    # Picking.
    ("tf.boolean_mask(s, [True, False, True])", [b"b", b"a"], "string"),
    ("tf.boolean_mask(m, [True, False, True], axis=1)", [[1, 3], [4, -6]], "float32"),
    ("tf.boolean_mask(c, tf.reshape(m > 2, [2, 3]))", [[4, 5], [6, 7]], "int32"),
    ("tf.gather_nd(m, [[1, 2], [0, 0]])", [-6, 1], "float32"),
    ("tf.gather_nd(m, i[2:, None], batch_dims=1)", [3, 0.5], "float32"),
    ("tf.gather_nd(c, c[..., None] * 0 + 1, 2)[:, :, 0]", [[1, 3, 5], [7, 9, 11]], "int32"),
    ("tf.scatter_nd(i[:3, None], v, [4])", [0, 0, -1, 0], "float32"),
    ("tf.tensor_scatter_nd_update(m, [[1]], v[None])", [[1, -2, 3], [3, 0, -4]], "float32"),
    ("tf.tensor_scatter_nd_sub(v, [[0], [0]], [1, 2])", [0, 0, -4], "float32"),
    ("tf.dynamic_partition(s, i[:3], 3)[2]", [b"b", b"a"], "string"),
    ("tf.dynamic_stitch([[3, 1, 0], [2]], [v, v[:1] + 1])", [-4, 0, 4, 3], "float32"),
    ("tf.unique_with_counts(i).count", [2, 1, 1], "int32"),
    ("tf.nn.embedding_lookup(m, i[None, 1::2])", [[[1, -2, 3], [4, 0.5, -6]]], "float32"),
    ("tf.nn.embedding_lookup([m, v[None]], i[2:])", [[3, 0, -4], [4, 0.5, -6]], "float32"),
    ("tf.nn.embedding_lookup(v[None], i[1:2], max_norm=1.0)", [[0.6, 0, -0.8]], "float32"),
    # Products.
    ("tf.linalg.matvec(m, v)", [-9, 36], "float32"),
    ("tf.linalg.matvec(m, v[:2], transpose_a=True)", [3, -6, 9], "float32"),
    (
        "tf.matmul(*[tf.cast(v[:, None], 'complex64') * 1j] * 2, adjoint_a=True)",
        [[25]],
        "complex64",
    ),
    (
        "tf.matmul(*[tf.cast(v[None, None], 'complex64') * 1j] * 2, False, True)",
        [[[-25]]],
        "complex64",
    ),
    ("tf.matmul(*[tf.cast(i[:1, None] * 50, 'int8')] * 2, output_type=tf.int32)", [[1e4]], "int32"),
    ("tf.tensordot(m, v, 1)", [-9, 36], "float32"),
    ("tf.tensordot(i[2:], i[:2], 0)", [[4, 0], [2, 0]], "int32"),
    ("tf.tensordot(c, c, [[0, -2], [0, 1]])", [[220, 250], [250, 286]], "int32"),
    ("tf.tensordot(m, m, [0, 0])[0]", [17, 0, -21], "float32"),
    ("tf.tensordot(m[:0], m[:0], [0, 0])[0]", [0, 0, 0], "float32"),
    ("tf.einsum('ij, j', m, v)", [-9, 36], "float32"),
    ("tf.einsum('ji', m)", [[1, 4], [-2, 0.5], [3, -6]], "float32"),
    ("tf.einsum('...j,j', m[None], v)", [[-9, 36]], "float32"),
    ("tf.einsum('i,j,ki,kj->k', v, v, m, m)", [81, 1296], "float32"),
    ("tf.einsum('...i,i,...i->...', m, v, m)", [-33, -96], "float32"),
]
SHAPES = {
    "known": lambda array: array.shape,
    "any lengths": lambda array: [None] * array.ndim,
    "any rank": lambda array: None,
}


def evaluate(expression, lib, *inputs):
    names = dict(zip(INPUTS, inputs or map(lib.constant, INPUTS.values()), strict=True))
    return eval(expression, {"tf": lib, "np": np, "INF": INF, **names})


def trace(expression, lib, knowledge):
    specs = [lib.TensorSpec(SHAPES[knowledge](e), lib.as_dtype(e.dtype)) for e in INPUTS.values()]
    function = lib.function(lambda *inputs: evaluate(expression, lib, *inputs), autograph=False)
    return function.get_concrete_function(*specs)


def assert_close(tensor, expected, dtype):
    assert (tensor.dtype.name, tuple(tensor.shape)) == (dtype, np.shape(expected))
    if dtype == "string":
        assert tensor.numpy().tolist() == expected
    else:
        np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-5, atol=1e-6)


every_result = pytest.mark.parametrize(
    ("expression", "expected", "dtype"), RESULTS, ids=[each[0] for each in RESULTS]
)


@every_result
def test_eager_result(lib, expression, expected, dtype):
    assert_close(evaluate(expression, lib), expected, dtype)


@every_result
@pytest.mark.parametrize("knowledge", SHAPES)
def test_traced_result(expression, expected, dtype, knowledge):
    function = trace(expression, tfops, knowledge)
    assert_close(function(*map(tfops.constant, INPUTS.values())), expected, dtype)
    assert function.structured_outputs.shape.is_compatible_with(np.shape(expected))


@pytest.mark.tensorflow
@pytest.mark.parametrize("knowledge", ["known", "any lengths"])
def test_trace_knows_as_much_of_each_shape_as_tensorflow(tensorflow, knowledge):
    vaguer = []
    for expression, *_ in RESULTS:
        ours, theirs = (
            trace(expression, lib, knowledge).structured_outputs.shape
            for lib in (tfops, tensorflow)
        )
        if theirs.rank is not None and ours.merge_with(theirs.as_list()) != ours:
            vaguer.append(f"{expression}: {ours}, not {theirs}")
    assert vaguer == []


INVALID = "InvalidArgumentError"
# Each is (expression, the error's class, words of our message).
REFUSALS = [
    ("tf.add_n([])", "ValueError", "add_n: `inputs`"),
    ("tf.scalar_mul(v, v)", "ValueError", "`scalar` must have rank 0"),
    ("tf.nn.gelu(i)", "ValueError", "`features` must be floats, but is int32"),
    ("tf.nn.softmax(m, 2)", INVALID, "softmax: `axis` is 2"),
    ("tf.nn.bias_add(m, v, 'CN')", "ValueError", "'CN'"),
    ("tf.nn.sigmoid_cross_entropy_with_logits(v, m)", "ValueError", "(3,) and (2, 3)"),
    ("tf.nn.sigmoid_cross_entropy_with_logits(logits=m)", "ValueError", "`labels`"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits(i, m)", "ValueError", "but has (4,)"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits([0, 3], m)", INVALID, "`labels`"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits([0, -1], m)", INVALID, "-1"),
    ("tf.nn.sparse_softmax_cross_entropy_with_logits(v[:2], m)", INVALID, "float32"),
    ("tf.nn.embedding_lookup([], i)", "ValueError", "`params`"),
    ("tf.nn.embedding_lookup([m, m], [4])", INVALID, "indices"),
    ("tf.math.reduce_std(i)", "TypeError", "reduce_std: `input_tensor`"),
    ("tf.math.bincount(i - 1)", INVALID, "-1"),
    ("tf.math.bincount(i, v)", INVALID, "`weights` must have the shape (4,)"),
    ("tf.math.bincount(i, axis=1)", "ValueError", "`axis`"),
    ("tf.math.bincount(i, i, binary_output=True)", "ValueError", "`binary_output`"),
    ("tf.math.bincount(i, minlength=3, maxlength=2)", "ValueError", "`minlength`, 3"),
    ("tf.math.confusion_matrix(i, i, 2)", INVALID, "2"),
    ("tf.norm(v, 0)", "ValueError", "`ord` 0"),
    ("tf.norm(v, 'fro')", "ValueError", "`ord` 'fro'"),
    ("tf.norm(m, 3, (0, 1))", "ValueError", "`ord` 3"),
    ("tf.norm(m, axis=(0, 0))", "ValueError", "(0, 0)"),
    ("tf.norm(i)", "ValueError", "int32"),
    ("tf.math.l2_normalize(m, 0, dim=1)", "ValueError", "`dim`"),
    ("tf.clip_by_value(v, m, 9)", "ValueError", "(2, 3)"),
    ("tf.clip_by_norm(v, m)", "ValueError", "`clip_norm`"),
    ("tf.clip_by_global_norm(v, 1)", "TypeError", "`t_list`"),
    ("tf.sort(v, direction='UP')", "ValueError", "'UP'"),
    ("tf.sort(v, 1)", INVALID, "sort: `axis` is 1"),
    ("tf.sort(s)", INVALID, "string"),
    ("tf.searchsorted(v, v, 'middle')", "ValueError", "'middle'"),
    ("tf.searchsorted(v, 1.0)", INVALID, "need an axis"),
    ("tf.linspace(0.0, 1.0, 2.0)", "TypeError", "`num`"),
    ("tf.linspace(0.0, 1.0, -1)", INVALID, "-1"),
    ("tf.one_hot(i, 3, v[0], dtype=tf.int32)", "TypeError", "`on_value` must be int32"),
    ("tf.one_hot(i, 3, 'y')", "TypeError", "`off_value`"),
    ("tf.sequence_mask(i, [3])", "ValueError", "`maxlen`"),
    ("tf.eye(2.5)", "TypeError", "eye: `num_rows`"),
    ("tf.meshgrid(v, indexing='yx')", "ValueError", "'yx'"),
    ("tf.repeat(v, i)", "ValueError", "`repeats` of shape (4,)"),
    ("tf.repeat(v, 2, 1)", "ValueError", "repeat: `axis` is 1"),
    ("tf.repeat(v, v)", "TypeError", "float32"),
    ("tf.repeat(v, -1)", INVALID, "-1"),
    ("tf.pad(v, [[1, 1]], 'wrap')", "ValueError", "'wrap'"),
    ("tf.roll(m, [1, 1], [0])", INVALID, "`shift`"),
    ("tf.split(i, i[0])", "ValueError", "`num_or_size_splits`"),
    ("tf.linalg.matrix_transpose(v)", "ValueError", "(3,)"),
    ("tf.boolean_mask(v, True)", "ValueError", "`mask`"),
    ("tf.boolean_mask(m, v > 0)", "ValueError", "`mask` of shape (3,)"),
    ("tf.gather_nd(m, i[:2, None], 2)", "ValueError", "`batch_dims`"),
    ("tf.matmul(m, m, True, adjoint_a=True)", "ValueError", "`adjoint`"),
    ("tf.tensordot(v, v, 2)", "ValueError", "`axes` is 2"),
    ("tf.tensordot(m, m, [[0, 1], [0]])", "ValueError", "[[0, 1], [0]]"),
    ("tf.einsum('i,i', v)", "ValueError", "2 inputs, not 1"),
    ("tf.einsum('i->j', v)", "ValueError", "'i->j'"),
    ("tf.einsum('i+', v)", "ValueError", "'i+'"),
    ("tf.broadcast_static_shape(v.shape, i.shape)", "ValueError", "(3,) and (4,)"),
]


@pytest.mark.parametrize(("expression", "error", "words"), REFUSALS, ids=[e[0] for e in REFUSALS])
def test_refusal(lib, expression, error, words):
    with pytest.raises((ValueError, TypeError, lib.errors.OpError)) as caught:
        evaluate(expression, lib)
    assert caught.typename == error
    assert lib is not tfops or words in str(caught.value)


def test_spectral_norm_says_what_it_lacks(tf):
    with pytest.raises(tf.errors.UnimplementedError, match="singular values"):
        tf.norm(INPUTS["m"], 2, axis=(0, 1))


def test_traced_mask_must_be_as_long_as_its_axis(tf):
    function = tf.function(tf.boolean_mask, [tf.TensorSpec([None]), tf.TensorSpec([None], tf.bool)])
    with pytest.raises(tf.errors.InvalidArgumentError):
        function([1.0, 2.0], [True])


def test_linspace_ends_exactly_at_stop(lib):
    assert all(lib.linspace(0.1, 0.7, n).numpy()[-1] == np.float32(0.7) for n in range(2, 30))


def test_ragged_ids_keep_their_rows(lib):
    ids = lib.ragged.constant([[1], [], [0, 1]])
    assert lib.one_hot(ids, 2).to_list() == [[[0, 1]], [], [[1, 0], [0, 1]]]
    rows = lib.nn.embedding_lookup(lib.constant([[5], [6]]), ids)
    assert rows.to_list() == [[[6]], [], [[5], [6]]]


def test_variables_and_arrays_serve_as_tensors(lib):
    for make in lib.Variable, np.array:
        v = make(INPUTS["v"])
        assert_close(lib.sort(v), [-4, 0, 3], "float32")
        assert_close(lib.tensordot(v, v, 1), 25, "float32")
        assert_close(lib.clip_by_norm(v, 10), [3, 0, -4], "float32")


def test_static_values_and_shapes(lib):
    seen = []

    @lib.function(input_signature=[lib.TensorSpec([None, 3])])
    def function(x):
        seen.extend(map(lib.get_static_value, [x, lib.shape(x), lib.rank(x), 7]))
        seen.append(lib.broadcast_static_shape(x.shape, lib.TensorShape([2, 1, 1])).as_list())
        seen.append(lib.ensure_shape(x, [2, None]).shape.as_list())

    function(INPUTS["m"])
    assert seen == [None, None, 2, 7, [2, None, 3], [2, 3]]


def test_partial_static_value_has_the_known_lengths(tf):
    seen = []
    function = tf.function(lambda x: seen.extend(tf.get_static_value(tf.shape(x), partial=True)))
    function.get_concrete_function(tf.TensorSpec([None, 3]))
    assert seen == [None, 3]


def test_nan_sorts_last_in_both_directions(tf):
    assert_close(tf.sort([2, NAN, 1]), [1, 2, NAN], "float32")
    assert_close(tf.sort([1, NAN, 2], direction="DESCENDING"), [2, 1, NAN], "float32")


def test_is_tensor(lib):
    assert all(map(lib.is_tensor, [lib.constant(1), lib.Variable(1), lib.ragged.constant([[1]])]))
    assert not any(map(lib.is_tensor, [1, [lib.constant(1)], np.ones(1)]))
