"""The functions of `tf.sparse`, other than the crosses and `bincount`."""

import numpy as np
import pytest
from support import assert_tensor, i64

import tfops

DENSE = [[1, 0, 2], [0, 0, 0], [0, 3, 0]]
ROWS = [[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]]


def assert_dense(lib, sparse, expected):
    """`to_dense` also checks that the entries are in order."""
    assert_tensor(lib.sparse.to_dense(sparse), expected)


@pytest.fixture
def matrix(lib):
    return lib.sparse.from_dense(DENSE)


def test_from_dense_drops_zeros_falses_and_empty_strings(lib, matrix):
    assert_tensor(matrix.indices, [[0, 0], [0, 2], [2, 1]], "int64")
    assert_tensor(matrix.values, [1, 2, 3], "int32")
    assert_tensor(matrix.dense_shape, [3, 3], "int64")
    assert_tensor(lib.sparse.from_dense([b"", b"\0", b"\xff"]).values, [b"\0", b"\xff"])
    assert_tensor(lib.sparse.from_dense([False, True]).indices, [[1]])
    assert_tensor(lib.sparse.from_dense([-0.0, np.nan]).indices, [[1]])
    assert_dense(lib, lib.sparse.from_dense(np.zeros((2, 0))), [[], []])


def test_reshape_infers_one_length(lib, matrix):
    assert_dense(lib, lib.sparse.reshape(matrix, [1, -1]), [[1, 0, 2, 0, 0, 0, 0, 3, 0]])
    assert lib.sparse.reshape(matrix, lib.TensorShape([9])).shape == [9]
    for shape in ([2, -1], [-1, -1], [-3, -3], [8], [0, -1]):
        with pytest.raises(lib.errors.InvalidArgumentError):
            lib.sparse.reshape(matrix, shape)


def test_transpose_reorders(lib, matrix):
    assert_dense(lib, lib.sparse.transpose(matrix), np.transpose(DENSE))
    cube = np.arange(24).reshape(2, 3, 4) % 5
    turned = lib.sparse.transpose(lib.sparse.from_dense(cube), [2, 0, 1])
    assert_dense(lib, turned, cube.transpose(2, 0, 1))


@pytest.mark.parametrize("perm", [[0], [1, 1], [0, 2], [0, 1, 2], [0, 1, 1], [[0, 1]]])
def test_transpose_needs_each_axis_once(tf, perm):
    with pytest.raises(tf.errors.InvalidArgumentError, match="`perm`"):
        tf.sparse.transpose(tf.sparse.from_dense(DENSE), perm)


@pytest.mark.parametrize("axis", [None, 0, 1, 2, -1, -3])
def test_expand_dims(lib, matrix, axis):
    expected = np.expand_dims(DENSE, -1 if axis is None else axis)
    assert_dense(lib, lib.sparse.expand_dims(matrix, axis), expected)


@pytest.mark.parametrize("axis", [3, -5])
def test_expand_dims_refuses_an_axis_out_of_range(lib, matrix, axis):
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.sparse.expand_dims(matrix, axis)


def test_concat(lib, matrix):
    row = lib.sparse.from_dense([[0, 7]])
    assert_dense(lib, lib.sparse.concat(-1, [matrix, matrix]), np.hstack([DENSE, DENSE]))
    assert_dense(lib, lib.sparse.concat(0, [row, matrix], True), [[0, 7, 0], *DENSE])
    wide = [[0, 7, 1, 0, 2], [0] * 5, [0, 0, 0, 3, 0]]
    assert_dense(lib, lib.sparse.concat(-1, [row, matrix], expand_nonconcat_dims=True), wide)
    assert lib.sparse.concat(0, [row]) is row
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.sparse.concat(0, [row, matrix])


def test_slice_ends_where_the_tensor_does(lib, matrix):
    assert_dense(lib, lib.sparse.slice(matrix, [0, 1], [9, 9]), [[0, 2], [0, 0], [3, 0]])
    assert lib.sparse.slice(matrix, [5, 0], [1, 2]).shape == [0, 2]


def test_fill_empty_rows(lib, matrix):
    filled, was_empty = lib.sparse.fill_empty_rows(matrix, 9)
    assert_dense(lib, filled, [[1, 0, 2], [9, 0, 0], [0, 3, 0]])
    assert_tensor(was_empty, [False, True, False])


def test_retain(lib, matrix):
    assert_dense(lib, lib.sparse.retain(matrix, [True, False, True]), [[1, 0, 0], *DENSE[1:]])
    with pytest.raises(ValueError, match=r"[Ss]hape|Dimensions"):
        lib.sparse.retain(matrix, [True])


def test_map_values_finds_sparse_tensors_among_the_arguments(lib, matrix):
    twin = lib.sparse.from_dense(DENSE)
    total = lib.sparse.map_values(lambda parts, y: parts[0] * parts[1] + y, [matrix, 10], y=twin)
    assert_dense(lib, total, np.multiply(DENSE, 11))
    with pytest.raises(ValueError, match="SparseTensor"):
        lib.sparse.map_values(lib.abs, [1])
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.sparse.map_values(lib.add, matrix, lib.sparse.transpose(matrix))


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
def test_reduce_sum_dense_and_sparse(lib, axis, keepdims):
    cube = np.arange(24).reshape(2, 3, 4) % 4 // 2 * 3
    sparse, expected = lib.sparse.from_dense(cube), cube.sum(axis, keepdims=keepdims)
    assert_tensor(lib.sparse.reduce_sum(sparse, axis, keepdims), expected)
    sums = lib.sparse.reduce_sum(sparse, axis, keepdims, output_is_sparse=True)
    assert_tensor(sums.indices, np.argwhere(expected))
    assert_tensor(sums.values, expected[expected > 0])
    assert sums.shape == expected.shape


def test_sum_of_no_entries_is_zero(lib):
    nothing = lib.sparse.from_dense(np.zeros((2, 3)))
    assert_tensor(lib.sparse.reduce_sum(nothing, 1), [0, 0])
    assert_dense(lib, lib.sparse.reduce_sum(nothing, 1, output_is_sparse=True), [0, 0])


def test_long_float32_sum_keeps_its_small_terms(tf):
    values = np.ones(1001, np.float32)
    values[0] = 2**24
    assert float(tf.sparse.reduce_sum(tf.sparse.from_dense(values))) == 2**24 + 1000


def test_segments(lib):
    picks = ROWS, [2, 0, 1, 1, 1, 1], [0, 0, 2, 2, 2, 2]
    assert_tensor(lib.sparse.segment_sum(*picks), [[101, 202], [0, 0], [40, 80]])
    assert_tensor(lib.sparse.segment_mean(*picks, 4), [[50.5, 101], [0, 0], [10, 20], [0, 0]])
    assert_tensor(lib.sparse.segment_sqrt_n(*picks)[2], [20, 40])


def test_sparse_gradient_of_segments_has_each_row_once(lib):
    data = lib.constant(ROWS)
    with lib.GradientTape() as tape:
        tape.watch(data)
        means = lib.sparse.segment_mean(data, [0, 2, 2], [0, 0, 1], sparse_gradient=True)
    gradient = tape.gradient(means, data)
    assert_tensor(gradient.indices, [0, 2], "int32")
    assert_tensor(gradient.values, [[0.5, 0.5], [1.5, 1.5]])


@pytest.mark.parametrize("adjoint_b", [False, True])
@pytest.mark.parametrize("adjoint_a", [False, True])
def test_either_factor_may_be_the_sparse_one(lib, adjoint_a, adjoint_b):
    a, b = np.float32(DENSE), np.arange(9, dtype=np.float32).reshape(3, 3)
    expected = (a.T if adjoint_a else a) @ (b.T if adjoint_b else b)
    for factors in ((lib.sparse.from_dense(a), b), (a, lib.sparse.from_dense(b))):
        assert_tensor(lib.sparse.sparse_dense_matmul(*factors, adjoint_a, adjoint_b), expected)


def test_only_an_adjoint_is_conjugated(tf):
    a, b = np.array([[1j, 2]]), np.array([[3j], [1 + 1j]])
    assert_tensor(tf.sparse.sparse_dense_matmul(a, tf.sparse.from_dense(b)), a @ b)
    product = tf.sparse.sparse_dense_matmul(a.T, tf.sparse.from_dense(b), adjoint_a=True)
    assert_tensor(product, a.conj() @ b)


def test_shape_may_have_more_elements_than_int64_counts(tf):
    huge = tf.SparseTensor([[2**61, 1], [5, 2**61], [5, 0]], [1, 2, 3], [2**62, 2**62])
    assert_tensor(tf.sparse.reorder(huge).values, [3, 2, 1])
    assert_tensor(tf.sparse.transpose(huge).values, [3, 1, 2])
    assert_dense(tf, tf.sparse.slice(huge, [5, 0], [1, 2]), [[3, 0]])
    assert_tensor(tf.sparse.reduce_sum(huge), 6)
    assert_tensor(tf.sparse.reduce_sum(huge, 1, output_is_sparse=True).values, [5, 1])
    for call in (
        lambda: tf.sparse.reshape(huge, [-1]),
        lambda: tf.sparse.to_dense(huge),
        lambda: tf.sparse.concat(0, [huge, huge]),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match="not fit in int64"):
            call()
    for call in (lambda: tf.sparse.reduce_sum(huge, 1), lambda: tf.sparse.fill_empty_rows(huge, 0)):
        with pytest.raises(tf.errors.ResourceExhaustedError):
            call()


@pytest.mark.parametrize("index", [[1, 2], [-1, 0], [2**62, 2**62]])
def test_index_outside_the_shape_is_named(tf, index):
    outside = tf.SparseTensor([[0, 0], index], [1, 2], [2, 2])
    for call in (tf.sparse.to_dense, tf.sparse.reduce_sum, lambda x: tf.sparse.reshape(x, [4])):
        with pytest.raises(tf.errors.InvalidArgumentError, match=rf"element 1 .* is \[{index[0]},"):
            call(outside)


def test_lists_of_parts_must_be_equally_long(tf):
    index, shape = i64([[0]]), i64([1])
    with pytest.raises(tf.errors.InvalidArgumentError, match="lists of one length"):
        tf.ops.sparse_concat([index] * 3, [[1], [2]], [shape], 0)


@pytest.mark.parametrize("name", ["reorder", "transpose", "expand_dims", "reduce_sum", "to_dense"])
def test_dense_argument_is_a_type_error(tf, name):
    with pytest.raises(TypeError, match=f"sparse.{name}: `sp_input` must be a SparseTensor"):
        getattr(tf.sparse, name)(DENSE)


def test_default_value_is_not_written_to(tf):
    default = tf.constant(7)
    assert_tensor(tf.sparse.to_dense(tf.SparseTensor([[0]], [1], [1]), default), [1])
    assert int(default) == 7


PROGRAMS = {
    "reshape": (lambda x: tfops.sparse.reshape(x, [-1, 2]), [6, 2]),
    "transpose": (tfops.sparse.transpose, [4, 3]),
    "permute": (lambda x: tfops.sparse.transpose(x, [1, 0]), [4, 3]),
    "expand_dims": (lambda x: tfops.sparse.expand_dims(x, 1), [3, 1, 4]),
    "concat": (lambda x: tfops.sparse.concat(1, [x, x]), [3, 8]),
    "expanded concat": (lambda x: tfops.sparse.concat(1, [x, x], True), [3, 8]),
    "slice": (lambda x: tfops.sparse.slice(x, [1, 1], [9, 2]), [2, 2]),
    "fill": (lambda x: tfops.sparse.fill_empty_rows(x, 5)[0], [3, 4]),
    "retain": (lambda x: tfops.sparse.retain(x, x.values > 1), [3, 4]),
    "map_values": (
        lambda x: tfops.sparse.map_values(tfops.add, x, tfops.sparse.reorder(x)),
        [3, 4],
    ),
    "sum": (lambda x: tfops.sparse.reduce_sum(x, 0, output_is_sparse=True), [4]),
}


@pytest.mark.parametrize("shape", [[3, 4], [None, None], None])
@pytest.mark.parametrize("name", PROGRAMS)
def test_trace_gives_the_same_and_knows_the_shape_if_it_can(name, shape):
    (program, expected_shape), seen = PROGRAMS[name], []

    def run(dense):
        seen.append(program(tfops.sparse.from_dense(dense)))
        return tfops.sparse.to_dense(seen[-1])

    dense = np.pad(np.int32(DENSE), [(0, 0), (0, 1)])
    traced = tfops.function(run, [tfops.TensorSpec(shape, "int32")])
    assert_tensor(traced(dense), run(dense).numpy())
    assert seen[0].shape.is_compatible_with(expected_shape)
    assert shape != [3, 4] or seen[0].shape == expected_shape


def test_graph_checks_what_the_trace_cannot():
    def traced(program, dtype):
        spec = tfops.TensorSpec(None, dtype)
        return tfops.function(lambda x: program(tfops.sparse.from_dense(DENSE), x).values, [spec])

    def add(sparse, other):
        return tfops.sparse.map_values(tfops.add, sparse, tfops.sparse.from_dense(other))

    for program, dtype, argument in [
        (tfops.sparse.retain, "bool", [True]),
        (tfops.sparse.transpose, "int32", [1, 1]),
        (tfops.sparse.expand_dims, "int32", 3),
        (add, "int32", np.eye(3, dtype=np.int32)),
    ]:
        with pytest.raises(tfops.errors.InvalidArgumentError):
            traced(program, dtype)(argument)


def traced_on_any_shape(lib, function, dtype):
    return lib.function(function, input_signature=[lib.SparseTensorSpec(None, dtype)])


def test_shape_size_and_rank_describe_the_dense_form(lib, matrix):
    def measure(x):
        return lib.shape(x), lib.shape(x, lib.int64), lib.size(x), lib.rank(lib.identity(x))

    for function in measure, traced_on_any_shape(lib, measure, lib.int32):
        shape, wide, size, rank = function(matrix)
        assert_tensor(shape, [3, 3], "int32")
        assert_tensor(wide, [3, 3], "int64")
        assert_tensor(size, 9, "int32")
        assert_tensor(rank, 2, "int32")


@pytest.mark.parametrize("name", ["abs", "negative", "sign", "square", "sqrt", "tanh", "erf"])
def test_a_function_that_keeps_zero_works_on_the_values(lib, name):
    function, dense = getattr(lib.math, name), lib.constant([[0.0, 4.0], [0.25, 0.0]])
    result = lib.sparse.to_dense(function(lib.sparse.from_dense(dense)))
    np.testing.assert_allclose(result.numpy(), function(dense).numpy(), rtol=1e-6)


def test_a_function_that_changes_zero_refuses_a_sparse_tensor(tf):
    with pytest.raises(ValueError, match="is not taken here"):
        tf.exp(tf.sparse.from_dense([0.0, 1.0]))


@pytest.mark.parametrize("other", [2, [1, 2, 4], [[2], [5], [4]], [[8]], np.full((3, 3), 4)])
def test_a_dense_factor_or_divisor_broadcasts_to_the_entries(lib, matrix, other):
    def scale(x):
        return x * other, lib.constant(other, lib.int32) * x, x / other

    for function in scale, traced_on_any_shape(lib, scale, lib.int32):
        product, swapped, quotient = function(matrix)
        assert_dense(lib, product, np.multiply(DENSE, other).tolist())
        assert_dense(lib, swapped, np.multiply(DENSE, other).tolist())
        assert_tensor(lib.sparse.to_dense(quotient), np.divide(DENSE, other).tolist(), "float64")


@pytest.mark.parametrize("shape", [[2], [4, 1], [1, 3, 3]])
def test_a_factor_that_does_not_broadcast_is_refused(lib, matrix, shape):
    with pytest.raises(lib.errors.InvalidArgumentError, match="broadcast"):
        matrix * lib.ones(shape, lib.int32)


def test_a_product_with_a_dense_tensor_passes_gradients_to_both(lib, matrix):
    values, factors = lib.constant([1.0, 2.0, 3.0]), lib.constant([[10.0], [20.0], [30.0]])
    with lib.GradientTape() as tape:
        tape.watch([values, factors])
        product = (matrix.with_values(values) * factors).values
    of_values, of_factors = tape.gradient(product, [values, factors])
    assert_tensor(of_values, [10, 10, 30])
    assert_tensor(of_factors, [[3], [0], [3]])
