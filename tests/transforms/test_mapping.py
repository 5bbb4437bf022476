import numpy as np
import pytest
from support import assert_tensor


@pytest.fixture(params=["eager", "traced", "traced for any length"])
def run(request):
    def call(lib, body, *tensors):
        if request.param == "eager":
            return body(*tensors)
        specs = [lib.TensorSpec([None, *each.shape[1:]], each.dtype) for each in tensors]
        return lib.function(body, None if request.param == "traced" else specs)(*tensors)

    return call


def test_results_of_the_rows_are_stacked(lib, run):
    rows = lib.constant([[1, 2], [3, 4], [5, 6]])
    assert_tensor(run(lib, lambda x: lib.map_fn(lib.reduce_sum, x), rows), [3, 7, 11], "int32")


def test_arrays_and_variables_have_rows_too(lib):
    assert_tensor(lib.map_fn(lambda x: x + 1, np.arange(2)), [1, 2], "int64")
    assert_tensor(lib.map_fn(lambda x: x + 1, lib.Variable([1, 2])), [2, 3])


def test_fn_takes_and_returns_the_structure_of_elems(lib, run):
    def body(a, b):
        return lib.map_fn(lambda row: {"a": -row["a"], "b": [row["b"][0]]}, {"b": [b], "a": a})

    result = run(lib, body, lib.constant([1, 2]), lib.constant(["x", "y"]))
    assert_tensor(result["a"], [-1, -2])
    assert_tensor(result["b"][0], [b"x", b"y"])


@pytest.mark.parametrize("keyword", ["fn_output_signature", "dtype"])
def test_signature_gives_the_result_another_structure(lib, run, keyword):
    def body(x):
        signature = {keyword: (lib.bool, lib.TensorSpec([2], lib.int32))}
        return lib.map_fn(lambda n: (n > 1, lib.stack([n, n])), x, **signature)

    large, pairs = run(lib, body, lib.constant([1, 2]))
    assert_tensor(large, [False, True])
    assert_tensor(pairs, [[1, 1], [2, 2]])


def test_no_rows_give_the_shape_of_the_signature(lib, run):
    def body(x):
        return lib.map_fn(lambda row: row[:2], x, fn_output_signature=lib.TensorSpec([2]))

    assert run(lib, body, lib.zeros([0, 3])).shape == [0, 2]


def test_only_tracing_finds_the_shape_of_no_results(lib):
    def body():
        return lib.map_fn(lambda row: row * 2, lib.zeros([0, 3]))

    assert (body().shape, lib.function(body)().shape) == ([0], [0, 3])


@pytest.mark.parametrize("count", [4, None])
def test_tracing_knows_the_shape_of_the_result(lib, count):
    traced = lib.function(lambda x: lib.map_fn(lambda row: row[0], x))
    result = traced.get_concrete_function(lib.TensorSpec([count, 2, 3])).structured_outputs
    assert result.shape.as_list() == [count, 3]


def test_gradient_reaches_the_rows_and_what_fn_uses(lib, run):
    weight = lib.Variable(3.0)

    def slopes(x):
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = lib.map_fn(lambda row: lib.map_fn(lambda each: weight * each * each, row), x)
        return tape.gradient(y, [x, weight])

    by_x, by_weight = run(lib, slopes, lib.constant([[1.0, 2.0], [3.0, 4.0]]))
    assert_tensor(by_x, [[6, 12], [18, 24]])
    assert_tensor(by_weight, 30)


def test_gradient_passes_by_rows_that_have_none(lib, run):
    def slope(x, ids, words):
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = lib.map_fn(lambda e: (e[0] * lib.cast(e[1], "float32"), *e[1:]), (x, ids, words))
        return tape.gradient(y[0], x)

    found = run(lib, slope, lib.ones([2]), lib.constant([3, 4]), lib.constant(["a", "b"]))
    assert_tensor(found, [3, 4])


def test_no_gradient_passes_in_a_trace_without_back_prop(lib):
    @lib.function
    def slope(x):
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = x + lib.map_fn(lib.square, x, back_prop=False)
        return tape.gradient(y, x)

    assert_tensor(slope(lib.constant([3.0])), [1])


def test_rows_are_visited_in_order(lib, run):
    total = lib.Variable(0)

    def body(x):
        return lib.map_fn(lambda n: total.assign_add(n) + 0, x, parallel_iterations=1)

    assert_tensor(run(lib, body, lib.constant([1, 2, 3])), [1, 3, 6])


@pytest.mark.parametrize("is_traced", [False, True])
def test_ragged_rows_give_a_ragged_or_a_dense_result(lib, is_traced):
    def body(flat, deep):
        sums = lib.map_fn(lib.reduce_sum, flat, fn_output_signature=lib.int32)
        return sums, lib.map_fn(lambda row: row[:1], flat), lib.map_fn(lambda row: row[1:], deep)

    flat = lib.ragged.constant([[1, 2], [], [3]])
    deep = lib.ragged.constant([[[1], [2, 3], []], [], [[4], [5]]])
    sums, firsts, rests = (lib.function(body) if is_traced else body)(flat, deep)
    assert_tensor(sums, [3, 0, 3])
    assert firsts.to_list() == [[1], [], [3]]
    assert rests.to_list() == [[[2, 3], []], [], [[5]]]


def test_ragged_rows_need_a_signature_to_become_scalars(tf):
    with pytest.raises(ValueError, match=r"returns int32\[\].*`fn_output_signature`"):
        tf.map_fn(tf.reduce_sum, tf.ragged.constant([[1, 2], [3]]))


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda lib, x: lib.map_fn(abs, [1, 2]), ValueError),
        (lambda lib, x: lib.map_fn(abs, []), ValueError),
        (lambda lib, x: lib.map_fn(lambda e: e, (x, x[1:])), ValueError),
        (lambda lib, x: lib.map_fn(lambda e: (e, e), x), ValueError),
        (lambda lib, x: lib.map_fn(lambda e: list(e), (x, x)), TypeError),
        (lambda lib, x: lib.map_fn(lib.range, x), ValueError),
        (lambda lib, x: lib.map_fn(abs, x, fn_output_signature="colour"), TypeError),
        (lambda lib, x: lib.map_fn(lambda e: 1.5, x), "InvalidArgumentError"),
        (lambda lib, x: lib.map_fn(lib.range, x, infer_shape=False), "InvalidArgumentError"),
    ],
)
def test_bad_call_raises_tensorflows_error(lib, call, error):
    with pytest.raises(getattr(lib.errors, error) if isinstance(error, str) else error):
        call(lib, lib.constant([1, 2]))
