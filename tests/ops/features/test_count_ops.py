import numpy as np
import pytest
from support import assert_tensor, i64

PLAIN = {"weights": [], "binary_output": False}


def dense(lib, values, **options):
    return lib.raw_ops.DenseCountSparseOutput(values=values, **{**PLAIN, **options})


def ragged(lib, splits, values, **options):
    return lib.raw_ops.RaggedCountSparseOutput(splits=splits, values=values, **{**PLAIN, **options})


def sparse(lib, indices, values, shape, **options):
    return lib.raw_ops.SparseCountSparseOutput(
        indices=indices, values=values, dense_shape=shape, **{**PLAIN, **options}
    )


def assert_counts(result, indices, values, shape, dtype="float32"):
    assert_tensor(result.output_indices, np.reshape(indices, (-1, len(shape))), "int64")
    assert_tensor(result.output_values, values, dtype)
    assert_tensor(result.output_dense_shape, shape, "int64")


@pytest.mark.parametrize(
    ("options", "indices", "values", "width"),
    [
        ({}, [1, 3], [2, 1], 4),
        ({"minlength": 10}, [1, 3], [2, 1], 10),
        ({"minlength": 10, "maxlength": 2}, [1], [2], 2),
        ({"maxlength": 10}, [1, 3], [2, 1], 10),
        ({"maxlength": 0}, [], [], 0),
        ({"binary_output": True, "weights": [5.0, 6, 7]}, [1, 3], [1, 1], 4),
        ({"weights": [0.5, 2, -0.5]}, [1, 3], [0, 2], 4),
    ],
)
def test_vector(lib, options, indices, values, width):
    assert_counts(dense(lib, [1, 3, 1], **options), indices, values, [width])


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_weights_set_the_dtype_even_when_empty(lib, dtype):
    assert_counts(dense(lib, [2, 2], weights=np.zeros((0, 3), dtype)), [2], [2], [3], dtype)
    assert_counts(dense(lib, [2, 2], weights=np.array([3, 4], dtype)), [2], [7], [3], dtype)


def test_rows(lib):
    assert_counts(dense(lib, [[4, 1], [1, 1]]), [[0, 1], [0, 4], [1, 1]], [1, 1, 2], [2, 5])
    assert_counts(dense(lib, np.zeros((2, 0), np.int64)), [], [], [2, 1])
    assert_counts(dense(lib, i64([]), minlength=0), [], [], [1])
    assert_counts(ragged(lib, [0, 2, 2, 3], [1, 1, 4]), [[0, 1], [2, 4]], [2, 1], [3, 5])
    assert_counts(ragged(lib, np.uint8([0, 1]), [1]), [[0, 1]], [1], [1, 2])


def test_sparse_entries_come_in_any_order_and_rank(lib):
    indices = [[2, 0, 1], [0, 1, 1], [2, 0, 1]]
    result = sparse(lib, indices, [5, 1, 5], [4, 2, 2], weights=[1.0, 2, 4])
    assert_counts(result, [[0, 1], [2, 5]], [2, 5], [4, 6])
    assert_counts(sparse(lib, [[3], [0]], [2, 2], [4]), [2], [2], [3])


def test_cost_does_not_grow_with_the_width(lib):
    assert_counts(dense(lib, [2**40, 3, 2**40]), [3, 2**40], [1, 2], [2**40 + 1])


@pytest.mark.parametrize(
    "call",
    [
        lambda lib: dense(lib, [2, -1, 2]),
        lambda lib: dense(lib, [2, -1], maxlength=1),
        lambda lib: dense(lib, [1.0]),
        lambda lib: dense(lib, np.int16([1])),
        lambda lib: dense(lib, 1),
        lambda lib: dense(lib, [[[1]]]),
        lambda lib: dense(lib, [1, 2, 3], weights=[1, 2]),
        lambda lib: dense(lib, [1], weights=np.float16([1])),
        lambda lib: ragged(lib, [0, 5], [1, 2]),
        lambda lib: ragged(lib, [1, 2], [1, 2]),
        lambda lib: ragged(lib, i64([]), [1, 2]),
        lambda lib: sparse(lib, [[2, 0]], [1], [2, 1]),
        lambda lib: sparse(lib, [[-1, 0]], [1], [2, 1]),
        lambda lib: sparse(lib, [[0, 0]], [1, 2], [2, 1]),
        lambda lib: sparse(lib, [[0, 0]], [1], [2]),
        lambda lib: sparse(lib, [[1, 0], [0, 0]], [-1, 2], [2, 1]),
    ],
)
def test_bad_input_is_refused(lib, call):
    with pytest.raises(lib.errors.InvalidArgumentError):
        call(lib)


def test_inputs_of_the_wrong_type(lib):
    with pytest.raises(ValueError, match="None"):
        dense(lib, [1], weights=None)
    with pytest.raises(TypeError):
        ragged(lib, [0.0, 1.0], [1])
    with pytest.raises(ValueError, match="int32"):
        ragged(lib, lib.constant([0, 1]), [1])


def test_fractional_split_is_refused(tf):
    with pytest.raises(TypeError, match=r"`splits`.*1\.9"):
        ragged(tf, np.array([0, 1.9]), [1])


def test_float32_totals_are_rounded_once(tf):
    assert_counts(dense(tf, np.zeros(2**24 + 10, np.int32)), [0], [16777226], [1])
    assert_counts(dense(tf, [0, 0, 0], weights=[2.0**24, 1, 1]), [0], [16777218], [1])


def test_width_beyond_int64_is_refused_unless_the_value_is_dropped(tf):
    with pytest.raises(tf.errors.InvalidArgumentError, match="overflow"):
        dense(tf, [2**63 - 1])
    assert_counts(dense(tf, [2**63 - 1, 1], maxlength=2**63 - 1), [1], [1], [2**63 - 1])


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_only_a_final_total_can_overflow(tf, dtype):
    top = np.iinfo(dtype).max
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"value 1 overflows {dtype}"):
        dense(tf, [1, 1], weights=np.array([top, 1], dtype))
    assert_counts(dense(tf, [1] * 3, weights=np.array([top, 1, -1], dtype)), [1], [top], [2], dtype)


@pytest.mark.parametrize(
    ("splits", "values"),
    [
        ([0, 2, 1, 3], [1] * 3),
        ([0, 5, 3], [1] * 3),
        ([0, -1, 3], [1] * 3),
        ([[0, 3]], [1] * 3),
        ([0, 1], [[1]]),
    ],
)
def test_splits_are_a_rising_vector_over_a_vector(tf, splits, values):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"`splits`|`values`"):
        ragged(tf, splits, values)


@pytest.mark.parametrize("rows", [2**30, 2**32 + 2, 2**62])
def test_empty_rows_cost_nothing(tf, rows):
    assert_counts(sparse(tf, [[rows - 1, 0]], [3], [rows, 1]), [rows - 1, 3], [1], [rows, 4])
    assert_counts(dense(tf, np.zeros((rows >> 8, 0), np.int32)), [], [], [rows >> 8, 1])


def test_no_rows_give_an_empty_result(tf):
    assert_counts(dense(tf, np.zeros((0, 2), np.int64), minlength=3), [], [], [0, 3])
    assert_counts(ragged(tf, [0], i64([])), [], [], [0, 1])
    assert_counts(sparse(tf, np.zeros((0, 2), np.int64), i64([]), [0, 2]), [], [], [0, 1])


@pytest.mark.parametrize("shape", [(200_000,), (2000, 100)])
def test_first_negative_value_is_the_one_named(every_kernel, tf, shape):
    values = np.ones(200_000, np.int64)
    values[[150_000, 199_999]] = -7, -8
    with pytest.raises(tf.errors.InvalidArgumentError, match="element 150000 is -7"):
        dense(tf, values.reshape(shape))
