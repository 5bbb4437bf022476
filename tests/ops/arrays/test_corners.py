"""What random arguments rarely meet: ties, NaN, empty segments, zeros in gradients, huge sizes."""

import numpy as np
import pytest
from support import assert_tensor, i64

NAN, INF = np.nan, np.inf


def gradient(lib, function, x):
    x = lib.constant(x)
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


def test_first_of_equal_elements_wins_and_nan_never_does(lib):
    raw = lib.raw_ops
    assert_tensor(raw.ArgMax(input=[NAN, 3.0, 1, 3, NAN], dimension=0), 1, "int64")
    assert_tensor(raw.ArgMin(input=[[NAN, 2.0], [1, 2], [1, NAN]], dimension=0), [1, 0])
    assert_tensor(raw.TopKV2(input=[0.0, -0.0, 1, 0.0], k=3).indices, [2, 0, 1], "int32")


def test_top_k_puts_nan_last(tf):
    assert_tensor(tf.raw_ops.TopKV2(input=[NAN, -INF, 3, NAN], k=4).indices, [2, 1, 0, 3])
    mostly_nan = [NAN] * 200 + [-INF, 1.0]
    assert_tensor(tf.raw_ops.TopKV2(input=mostly_nan, k=3).indices, [201, 200, 0])


def test_index_dtype_must_hold_every_place(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"`index_type` is int16.*39999"):
        tf.raw_ops.TopKV2(input=np.zeros(40_000), k=1, index_type=tf.int16)


@pytest.mark.parametrize("name", ["Round", "Rint"])
def test_halves_round_to_even(lib, name):
    assert_tensor(getattr(lib.raw_ops, name)(x=[0.5, 1.5, 2.5, -2.5, 2.51]), [0, 2, 2, -2, 3])


@pytest.mark.parametrize(
    ("dtype", "largest"), [("float16", 65504), ("bfloat16", 255 * 2.0**120), ("int8", 127)]
)
def test_empty_unsorted_segment_is_finite_and_an_empty_sorted_one_is_zero(lib, dtype, largest):
    data = lib.cast([3, 2], dtype)
    found = lib.raw_ops.UnsortedSegmentMin(data=data, segment_ids=[1, -1], num_segments=2)
    assert_tensor(lib.cast(found, lib.float64), [largest, 3])
    found = lib.raw_ops.SegmentMin(data=data, segment_ids=[1, 1])
    assert_tensor(lib.cast(found, lib.float64), [0, 2])


def test_integer_division_truncates_and_never_traps(lib):
    assert_tensor(lib.raw_ops.Div(x=[-7, 7, -(2**31)], y=[2, -2, -1]), [-3, -3, -(2**31)])


def test_shift_is_clamped_to_the_width(lib):
    assert_tensor(lib.raw_ops.LeftShift(x=[1, 1], y=[-1, 40]), [1, -(2**31)])
    assert_tensor(lib.raw_ops.RightShift(x=[-8, 8], y=[40, 40]), [-1, 0])


def test_softmax_of_large_and_masked_logits(lib):
    logits = [[1000.0, 1000.0, -INF]]
    assert_tensor(lib.raw_ops.Softmax(logits=logits), [[0.5, 0.5, 0]])
    assert_tensor(lib.raw_ops.LogSoftmax(logits=[[0.0, -1000.0]]), [[0, -1000]])


def test_complex_numbers_pass_where_tensorflow_takes_them(lib):
    z, raw = lib.constant([3 + 4j, 0], lib.complex64), lib.raw_ops
    np.testing.assert_allclose(raw.Sign(x=z), [0.6 + 0.8j, 0], 1e-6)
    np.testing.assert_allclose(raw.Rsqrt(x=z[:1]), [0.4 - 0.2j], 1e-6)
    np.testing.assert_allclose(raw.Sigmoid(x=z), 1 / (1 + np.exp([-3 - 4j, 0])), 1e-6)
    np.testing.assert_allclose(raw.DivNoNan(x=z, y=z), [1, 0], 1e-6)
    assert_tensor(raw.SquaredDifference(x=z, y=z * 2), [25, 0], "complex64")


def test_weights_of_bins_add_up_exactly(lib):
    bins = lib.raw_ops.Bincount(arr=[1, 1, 9], size=2, weights=i64([2**60, 1, 5]))
    assert_tensor(bins, [0, 2**60 + 1], "int64")


def test_bounds_of_a_range_take_the_dtype_of_a_tensor_among_them(lib):
    found = lib.raw_ops.Range(start=0, limit=lib.constant(3, lib.int64), delta=1)
    assert_tensor(found, [0, 1, 2], "int64")


def test_gradient_of_a_product_is_right_at_zeros(lib):
    slopes = gradient(lib, lambda x: lib.raw_ops.Prod(input=x, axis=1), [[2.0, 0, 3], [0, 0, 5]])
    assert_tensor(slopes, [[0, 6, 0], [0, 0, 0]])


def test_gradient_of_a_running_product_is_right_at_zeros(tf):
    slopes = gradient(tf, lambda x: tf.raw_ops.Cumprod(x=x, axis=0), [2.0, 0, 3, 0, 5])
    assert_tensor(slopes, [1, 8, 0, 0, 0])


def test_equal_extremes_of_a_segment_share_the_gradient(lib):
    def largest(x):
        return lib.raw_ops.UnsortedSegmentMax(data=x, segment_ids=[0, 0, 0, -1], num_segments=2)

    assert_tensor(gradient(lib, largest, [4.0, 1, 4, 0]), [0.5, 0, 0.5, 0])


@pytest.mark.parametrize("traced", [False, True])
def test_rows_of_a_variable_are_picked_and_get_their_gradient(lib, traced):
    variable = lib.Variable([[1.0, 2], [3, 4], [5, 6]])

    def pick(indices, batch_dims):
        return lib.raw_ops.ResourceGather(
            resource=variable.handle, indices=indices, dtype=lib.float32, batch_dims=batch_dims
        )

    def slopes(indices):
        with lib.GradientTape() as tape:
            tape.watch(variable)
            rows = pick(indices, 0)
            squares = rows * rows
        return tape.gradient(squares, variable)

    wrap = lib.function if traced else lambda function: function
    assert_tensor(wrap(pick)(lib.constant([1, 0, 1]), 1), [2, 3, 6])
    found = wrap(slopes)(lib.constant([2, 2]))
    assert_tensor(found.indices, [2, 2])
    assert_tensor(found.values, [[10, 12], [10, 12]])
    with pytest.raises(lib.errors.InvalidArgumentError, match="3"):
        pick([3], 0)


def test_elements_picked_from_each_row_of_a_variable_get_their_gradient(tf):
    variable = tf.Variable([[1.0, 2], [3, 4]])
    with tf.GradientTape() as tape:
        picked = tf.ops.resource_gather(variable.handle, [[1, 1], [0, 1]], tf.float32, 1)
    assert_tensor(tape.gradient(picked, variable), [[0, 2], [1, 1]])


def test_checks_run_in_a_graph_although_nothing_uses_them(lib):
    @lib.function
    def checked(x):
        lib.raw_ops.NoOp()
        lib.raw_ops.Assert(condition=x[0] > 0, data=[lib.constant("positive"), x], summarize=1)
        lib.raw_ops.CheckNumerics(tensor=x, message="finite")
        return x

    assert_tensor(checked(lib.constant([1.0, 2])), [1, 2])
    with pytest.raises(lib.errors.InvalidArgumentError, match=r"\[positive\] \[-1.5\.\.\.\]"):
        checked(lib.constant([-1.5, 2]))
    with pytest.raises(lib.errors.InvalidArgumentError, match="finite : Tensor had Inf and NaN"):
        checked(lib.constant([INF, NAN]))


def test_lists_to_stitch_must_be_equally_long(lib):
    with pytest.raises(ValueError, match="data"):
        lib.raw_ops.DynamicStitch(indices=[[0], [1], [2]], data=[lib.constant([1])])


ABSURD = {
    "Fill": {"dims": i64([2**40, 2**10]), "value": 1},
    "Tile": {"input": ["word"], "multiples": i64([2**50])},
    "Range": {"start": i64(0), "limit": i64(2**50), "delta": i64(1)},
    "OneHot": {"indices": [0] * 2**14, "depth": 2**31 - 1, "on_value": "a", "off_value": ""},
    "ScatterNd": {"indices": [[0]], "updates": [1.0], "shape": i64([2**50])},
    "SegmentMax": {"data": [1.0], "segment_ids": i64([2**50])},
    "UnsortedSegmentMin": {"data": [1.0], "segment_ids": [0], "num_segments": i64(2**50)},
    "DenseBincount": {"input": i64([[0], [1]]), "size": i64(2**62), "weights": []},
    "Bincount": {"arr": [0], "size": i64(2**50), "weights": []},
}


@pytest.mark.unsanitized("asks for more memory than a sanitizer's allocator allows")
@pytest.mark.parametrize("name", ABSURD)
def test_absurd_size_is_refused(tf, name):
    with pytest.raises(tf.errors.ResourceExhaustedError, match=name):
        getattr(tf.raw_ops, name)(**ABSURD[name])


def test_shape_of_more_elements_than_int64_counts_is_invalid(lib):
    with pytest.raises(lib.errors.InvalidArgumentError, match=r"more than 2\*\*63 - 1 elements"):
        lib.raw_ops.Fill(dims=[2**30] * 3, value=1)
