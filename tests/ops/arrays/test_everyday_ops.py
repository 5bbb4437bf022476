"""Each expression gives the same eagerly and traced, and the shapes that tracing claims hold."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import assert_tensor

import tfops

INPUTS = {
    "m": np.float32([[1, -2, 3], [4, 0.5, -6]]),
    "v": np.float32([2, 4, -1]),
    "i": np.int32([7, -7, 0, 7]),
    "s": np.array([b"b", b"", b"b", b"a\0"], object),
}
INF = float("inf")
RESULTS = [
    ("m + v", [[3, 2, 2], [6, 4.5, -7]], "float32"),
    ("1 - v * 2", [-3, -7, 3], "float32"),
    ("np.float64([1, 2, 3]) / v", [0.5, 0.5, -3], "float32"),
    ("v / 0", [INF, INF, -INF], "float32"),
    ("i / 2", [3.5, -3.5, 0, 3.5], "float64"),
    ("tf.cast(i, 'int8') / 2", [3.5, -3.5, 0, 3.5], "float32"),
    (
        "tf.stack([i // 2, i % 4, abs(-i) ** 2])",
        [[3, -4, 0, 3], [3, 1, 0, 3], [49, 49, 0, 49]],
        "int32",
    ),
    ("i * 2**30", [-(2**30), 2**30, 0, -(2**30)], "int32"),
    ("s + '!'", [b"b!", b"!", b"b!", b"a\0!"], "string"),
    ("(v > 2) | ~(v >= 0) ^ (v < 3) & (v <= 2)", [True, True, False], "bool"),
    ("s == 'b'", [True, False, True, False], "bool"),
    ("tf.maximum(v, tf.minimum(m, 3.5))", [[2, 4, 3], [3.5, 4, -1]], "float32"),
    ("tf.sqrt(tf.square(v)) + tf.math.log(tf.exp(v * 0))", [2, 4, 1], "float32"),
    ("tf.stack([tf.sigmoid(v * 1e3), tf.tanh(v * 1e3)])", [[1, 1, 0], [1, 1, -1]], "float32"),
    ("tf.math.softplus(v * 1e3)", [2e3, 4e3, 0], "float32"),
    ("tf.cast(v, 'bfloat16') * 2 + 1", [5, 9, -1], "bfloat16"),
    ("tf.where(m > 0, m, 0)", [[1, 0, 3], [4, 0.5, 0]], "float32"),
    ("tf.where(m < 0)", [[0, 1], [1, 2]], "int64"),
    ("m @ v[:, None]", [[-9], [16]], "float32"),
    ("tf.matmul(m, m[None], transpose_b=True)", [[[14, -15], [-15, 52.25]]], "float32"),
    ("tf.reduce_sum(m, -1, keepdims=True)", [[2], [-1.5]], "float32"),
    ("tf.reduce_sum(i, [])", [7, -7, 0, 7], "int32"),
    ("tf.reduce_mean(m, 0)", [2.5, -0.75, -1.5], "float32"),
    ("tf.reduce_mean(-i)", -1, "int32"),
    ("tf.reduce_max(m[:0], 0)", [-INF] * 3, "float32"),
    ("tf.reduce_min(i)", -7, "int32"),
    ("[tf.reduce_any(m > 3, 1), tf.reduce_all(m > -3, 1)]", [[False, True], [True, False]], "bool"),
    ("tf.reshape(m, [tf.shape(v)[0], -1])", [[1, -2], [3, 4], [0.5, -6]], "float32"),
    ("tf.transpose(tf.reshape(s, [2, 2]))", [[b"b", b"b"], [b"", b"a\0"]], "string"),
    ("tf.squeeze(tf.expand_dims(v, -1))", [2, 4, -1], "float32"),
    ("tf.concat([v, [5], m[1, 1:]], -1)", [2, 4, -1, 5, 0.5, -6], "float32"),
    ("tf.stack(tf.unstack(m, 2), 1)", [[1, 4], [-2, 0.5], [3, -6]], "float32"),
    ("m[i[2], i[0] - 6 :]", [-2, 3], "float32"),
    ("m[m > 2]", [3, 4], "float32"),
    ("tf.gather(m, [[2], [0]], axis=-1)", [[[3], [1]], [[-6], [4]]], "float32"),
    ("tf.gather(m, [2, 0], None, 1)", [[3, 1], [-6, 4]], "float32"),
    ("tf.gather(m, [2, 0], batch_dims=1)", [3, 4], "float32"),
    ("tf.gather(m, [[2, 2], [0, 1]], batch_dims=-1)", [[3, 3], [4, 0.5]], "float32"),
    (
        "tf.gather(tf.stack([m, -m]), [[2], [0]], axis=2, batch_dims=1)",
        [[[3], [-6]], [[-1], [-4]]],
        "float32",
    ),
    ("tf.gather(tf.stack([m, -m]), [1, 0], batch_dims=1)", [[4, 0.5, -6], [-1, 2, -3]], "float32"),
    ("tf.gather(tf.reshape(s, [2, 2]), [1, 1], batch_dims=1)", [b"", b"a\0"], "string"),
    ("tf.stack([tf.stack(v), tf.concat(v, 0)])", [[2, 4, -1]] * 2, "float32"),
    ("tf.stack([])", [], "float32"),
    (
        "tf.transpose(tf.cast(v[None], 'complex64') * 1j, None, True)",
        [[-2j], [-4j], [1j]],
        "complex64",
    ),
    ("tf.transpose(i, conjugate=True)", [7, -7, 0, 7], "int32"),
    (
        "[i & 3, 8 | i, i ^ i[1], ~i]",
        [[3, 1, 0, 3], [15, -7, 8, 15], [-2, 0, -7, -2], [-8, 6, -1, -8]],
        "int32",
    ),
    ("~tf.cast(i[2:], 'uint8')", [255, 248], "uint8"),
    ("tf.logical_and(v > 0, tf.logical_not(v > 2))", [True, False, False], "bool"),
    ("tf.math.logical_xor(v > 0, tf.logical_or(v > 2, v < 0))", [True, False, True], "bool"),
    ("tf.gather(s, 3)", b"a\0", "string"),
    ("tf.unique(s).y", [b"b", b"", b"a\0"], "string"),
    ("tf.unique(i, tf.int64).idx", [0, 1, 2, 0], "int64"),
    ("tf.math.unsorted_segment_sum(i, [1, -1, 0, 1], 3)", [0, 14, 0], "int32"),
    ("tf.shape(m, tf.int64)", [2, 3], "int64"),
    ("tf.size(m)", 6, "int32"),
    ("tf.zeros(tf.shape(v), tf.string)", [b""] * 3, "string"),
    ("tf.ones([]) + tf.ones_like(v) + tf.zeros_like(i, tf.float32)[0]", [2] * 3, "float32"),
    ("tf.ones([1], tf.bool) & ~tf.zeros_like(v > 0)", [True] * 3, "bool"),
    ("tf.fill([i[0] - 5], True)", [True] * 2, "bool"),
    ("tf.range(i[0], 0, -3)", [7, 4, 1], "int32"),
    ("tf.range(0, 1, 0.25)", [0, 0.25, 0.5, 0.75], "float32"),
    ("tf.identity(s)[-1]", b"a\0", "string"),
]


def evaluate(lib, expression, shapes):
    def f(m, v, i, s):
        return lib.convert_to_tensor(eval(expression, {"tf": lib, "np": np, **locals()}))

    tensors = list(map(lib.constant, INPUTS.values()))
    if shapes == "eager":
        return f(*tensors)
    hide = {"known": list, "ranks": lambda shape: [None] * len(shape), "unknown": lambda _: None}
    specs = [lib.TensorSpec(hide[shapes](each.shape), each.dtype) for each in tensors]
    concrete = lib.function(f).get_concrete_function(*specs)
    result = concrete(*tensors)
    if lib is tfops:
        assert concrete._graph.output_specs[0].is_compatible_with(result)
    return result


@pytest.mark.parametrize(("expression", "expected", "dtype"), RESULTS, ids=[e[0] for e in RESULTS])
def test_result(lib, expression, expected, dtype):
    for shapes in ["eager", "known", "ranks", "unknown"][: 4 if lib is tfops else 1]:
        assert_tensor(evaluate(lib, expression, shapes), expected, dtype)


REFUSALS = [
    ("v + i", "int32"),
    ("m + m[:, :2]", "broadcast"),
    ("i // 0", "zero"),
    ("i % i", "zero"),
    ("i ** -1", "negative"),
    ("tf.sqrt(i)", "int32"),
    ("(v > 0) + (v > 0)", "bool"),
    ("m @ m", "columns"),
    ("tf.reduce_sum(m, 2)", "axis"),
    ("tf.reduce_sum(m, [1, -1])", "twice"),
    ("tf.reshape(m, [4, -1])", "shape"),
    ("tf.reshape(m, [-2, -3])", "negative"),
    ("tf.transpose(m, [0, 0])", "perm"),
    ("tf.concat([m, v], 0)", "shapes"),
    ("tf.stack([v, m[0, :2]])", "shapes"),
    ("tf.broadcast_to(m[:1], [3])", "broadcast"),
    ("tf.zeros([-1])", "negative"),
    ("tf.zeros([[2]])", "vector"),
    ("v[3]", "out of range"),
    ("v[::0]", "zero"),
    ("tf.gather(v, [0, -1])", "element 1 of `indices` is -1"),
    ("tf.math.unsorted_segment_sum(v, [0, 1, 2], 2)", "segment_ids"),
    ("tf.gather(m, [3, 0], batch_dims=1)", "element 0 of `indices` is 3"),
    ("tf.gather(m, [0, 0, 0], batch_dims=1)", "differ within `batch_dims`"),
    ("tf.gather(m, [0, 0], axis=1, batch_dims=2)", "`batch_dims` is 2"),
    ("tf.logical_and(i, i)", "int32"),
    ("tf.unique(m).y", "vector"),
    ("tf.range(5, 1)", "delta"),
]


@pytest.mark.parametrize(("expression", "words"), REFUSALS)
def test_refusal(lib, expression, words):
    for shapes in ["eager", "known", "unknown"][: 3 if lib is tfops else 1]:
        with pytest.raises(lib.errors.InvalidArgumentError, match=words if lib is tfops else None):
            evaluate(lib, expression, shapes)


def test_literal_is_never_truncated(tf):
    with pytest.raises(TypeError, match=r"Less: `y`.*1\.5"):
        tf.less(tf.constant(1), 1.5)
    with pytest.raises(ValueError, match="300"):
        tf.constant(1, tf.int8) + 300


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        *[(f"{name}(1, bad)", "y") for name in ("add", "less", "maximum")],
        *[(f"{name}(bad)", "input") for name in ("shape", "size", "squeeze", "ones_like")],
        ("add(bad, 1)", "x"),
        ("matmul([[1]], bad)", "b"),
        ("expand_dims(bad, 0)", "input"),
        ("fill([1], bad)", "value"),
        ("range(0, bad)", "limit"),
        ("unstack(bad)", "value"),
        ("gather(bad, [[0]], batch_dims=1)", "params"),
        ("Variable(bad)", "initial_value"),
        ("IndexedSlices([1.0], bad)", "indices"),
        ("switch_case(0, bad)", "branch_fns"),
        ("custom_gradient(bad)", "f"),
    ],
)
def test_error_names_the_unreadable_argument(tf, call, argument):
    with pytest.raises((TypeError, ValueError), match=f": `{argument}`"):
        eval(f"tf.{call}", {"tf": tf, "bad": object()})


def test_huge_tensor_is_an_error(tf):
    with pytest.raises(tf.errors.OpError, match="Fill"):
        tf.zeros([2**31 - 1] * 2)


def test_length_beyond_int64_is_an_error(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"Reshape: `shape`.*{2**63}"):
        tf.reshape(tf.zeros([0]), np.uint64([0, 2**63]))


@pytest.mark.parametrize("expression", ["tf.matmul(m, v)", "v @ tf.transpose(m)"])
def test_vector_in_a_matrix_product_is_an_op_error_only_in_a_running_graph(lib, expression):
    def product(m, v):
        return eval(expression, {"tf": lib, "m": m, "v": v})

    m, v = lib.constant(INPUTS["m"]), lib.constant(INPUTS["v"])
    for run in (product, lib.function(product)):
        with pytest.raises(ValueError, match="rank 2"):
            run(m, v)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.function(product, [lib.TensorSpec(None)] * 2)(m, v)


def test_sums_of_short_floats_do_not_stall(tf):
    for dtype in (tf.float16, tf.bfloat16):
        assert_tensor(tf.reduce_sum(tf.ones([4096, 2], dtype), 0), [4096] * 2, dtype.name)


def test_results_never_share_a_callers_array(tf):
    array = np.float32([[1, 2]])
    same = [tf.identity, tf.transpose, tf.squeeze, tf.stop_gradient, lambda x: tf.reshape(x, [-1])]
    same += [lambda x: tf.concat([x], 0), lambda x: tf.reduce_sum(x, []), tf.Variable]
    results = [f(array) for f in same]
    array[:] = 0
    assert {tuple(np.ravel(each)) for each in results} == {(1, 2)}


UFUNCS = {"add": np.add, "multiply": np.multiply, "minimum": np.minimum, "less": np.less}


@given(st.data(), st.sampled_from(list("bBhHiIlLefd")), st.sampled_from(sorted(UFUNCS)))
def test_direct_loops_agree_with_numpy(data, code, name):
    shapes = data.draw(
        arrays.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=40, max_dims=2)
    )
    x, y = (data.draw(arrays.arrays(code, shape)) for shape in shapes.input_shapes)
    with np.errstate(all="ignore"):
        expected = UFUNCS[name](x, y)
    result = getattr(tfops, name)(tfops.constant(x), tfops.constant(y))
    np.testing.assert_array_equal(result.numpy(), expected, strict=True)


@given(st.data(), arrays.array_shapes(min_dims=0, min_side=0))
def test_slices_and_their_traced_shapes_agree_with_numpy(data, shape):
    array, key = (
        np.arange(np.prod(shape, dtype=int)).reshape(shape),
        data.draw(arrays.basic_indices(shape, allow_newaxis=True)),
    )
    concrete = tfops.function(lambda x: x[key]).get_concrete_function(array)
    assert concrete._graph.output_specs[0].shape == array[key].shape
    assert_tensor(concrete(array), array[key])


def test_unstack_checks_a_length_that_tracing_did_not_know(lib):
    pair = lib.function(lambda x: lib.unstack(x, 2), [lib.TensorSpec([None], lib.string)])
    assert [each.numpy() for each in pair(["a", "b"])] == [b"a", b"b"]
    with pytest.raises(lib.errors.InvalidArgumentError):
        pair(["a", "b", "c"])
    with pytest.raises(ValueError, match="num"):
        lib.function(lambda x: lib.unstack(x, -1), [lib.TensorSpec([None])])([1.0])


def test_flattening_an_empty_batch_keeps_its_width(lib):
    def flatten(x):
        return lib.reshape(x, [lib.shape(x)[0], -1])

    for run in (flatten, lib.function(flatten, [lib.TensorSpec([None, 2, 3])])):
        assert run(lib.zeros([0, 2, 3])).shape == (0, 6)


def test_squeeze_of_no_axes_removes_them_all(lib):
    assert lib.squeeze(lib.zeros([1, 2, 1]), []).shape == (2,)


def test_variable_is_an_index_and_a_single_bool_is_not(lib):
    x, place = lib.constant([4, 5, 6]), lib.Variable(1)
    assert_tensor(x[place], 5)
    assert_tensor(x[place:], [5, 6])
    for mask in (True, lib.constant(False)):
        with pytest.raises(ValueError, match="mask"):
            x[mask]


def test_traced_segment_count_of_the_wrong_rank_is_named(tf):
    add = tf.function(lambda x: tf.unsorted_segment_sum(x, [0, 1], [2, 2]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="num_segments"):
        add(tf.constant([1.0, 2.0]))


def test_where_keeps_a_root_of_zero_or_less_out_of_the_gradient(lib):
    x = lib.constant([0.0, -1.0, 4.0])
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = lib.where(x > 0, lib.sqrt(x), 0)
    assert_tensor(tape.gradient(y, x), [0, 0, 0.25])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_floor_division_of_floats_rounds_the_quotient_first(lib, dtype):
    assert_tensor(lib.constant([0.5, 1, 2, 6], dtype) // 0.1, [5, 10, 20, 60])


@pytest.mark.parametrize("other", [-1, 256, 0.5, 2**70, [1, 2, 300], np.array([-1, 2, 3])])
def test_comparison_with_a_number_that_does_not_fit_is_never_one_bool(tf, other):
    small = tf.constant([1, 2, 3], tf.uint8)
    for compare in (operator.eq, operator.ne):
        with pytest.raises((TypeError, ValueError), match="Equal: `y`"):
            compare(small, other)


def test_float16_products_add_up_in_float32(lib):
    row = lib.ones([1, 4096], lib.float16)
    assert_tensor(lib.matmul(row, row, transpose_b=True), [[4096]], "float16")


@pytest.mark.parametrize(("dims", "value"), [([2, -1], 0), ([[2]], 0), ([2], [1, 2])])
def test_error_of_fill_names_fill(tf, dims, value):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"^Fill: `(dims|value)`"):
        tf.fill(dims, value)
