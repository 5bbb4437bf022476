"""`sparse.cross`, `ragged.cross` and their hashed forms."""

import numpy as np
import pytest
from support import assert_tensor, i64

import tfops


def rows_of(crossed):
    rows = [[] for _ in range(int(crossed.dense_shape[0]))]
    for (row, _), value in zip(crossed.indices.numpy(), crossed.values.numpy(), strict=True):
        rows[row].append(value)
    return rows


def test_sparse_inputs_come_first_and_the_last_changes_fastest(lib):
    tags = lib.sparse.from_dense([["a", "b"], ["", ""], ["", "c"]])
    crossed = lib.sparse.cross([lib.constant([[1, -2]] * 3), tags], separator="|")
    assert rows_of(crossed) == [[b"a|1", b"a|-2", b"b|1", b"b|-2"], [], [b"c|1", b"c|-2"]]
    assert_tensor(crossed.indices[:, 1], [0, 1, 2, 3, 0, 1])
    assert_tensor(crossed.dense_shape, [3, 4])


def test_ragged_cross_keeps_the_order_of_its_inputs(lib):
    ragged, sparse = lib.ragged.constant([[1, 2], [3]]), lib.sparse.from_dense([["s"], [""]])
    crossed = lib.ragged.cross([[["d"], ["e"]], ragged, sparse])
    assert crossed.to_list() == [[b"d_X_1_X_s", b"d_X_2_X_s"], []]


def test_hashes_are_those_of_keras_hashed_crossing(lib):
    colours, numbers = lib.constant([["red"], ["tan"]]), lib.constant(i64([[4], [-4]]))
    for inputs, expected in [
        ([colours, numbers], [708, 453]),
        ([numbers, colours], [360, 386]),
        ([colours, lib.as_string(numbers)], [601, 831]),
        ([colours, lib.cast(numbers, "int8")], [708, 453]),
    ]:
        assert_tensor(lib.sparse.cross_hashed(inputs, 1000).values, expected, "int64")
        assert_tensor(lib.ragged.cross_hashed(inputs, 1000).values, expected, "int64")


def test_hash_key_of_zero_is_the_default_only_for_sparse(lib):
    inputs = [lib.constant([[1]])]
    default = int(lib.sparse.cross_hashed(inputs).values[0])
    assert int(lib.sparse.cross_hashed(inputs, hash_key=0).values[0]) == default
    assert int(lib.ragged.cross_hashed(inputs, hash_key=0).values[0]) != default
    assert_tensor(lib.ragged.cross_hashed(inputs, hash_key=2**63 + 5).values, [6654161660650149983])


def test_extreme_integers_are_written_in_full(lib):
    crossed = lib.sparse.cross([lib.constant(i64([[-(2**63)]])), lib.constant(i64([[2**63 - 1]]))])
    assert_tensor(crossed.values, [b"-9223372036854775808_X_9223372036854775807"])


def test_inputs_that_cannot_be_crossed_are_refused(lib):
    one_row, nested = lib.constant([[1]]), lib.ragged.constant([[[1]]])
    for cross in (lib.sparse.cross, lib.ragged.cross_hashed):
        with pytest.raises(TypeError):
            cross(one_row)
        for other in ([[1], [2]], [1]):
            with pytest.raises(lib.errors.InvalidArgumentError):
                cross([one_row, lib.constant(other)])
    with pytest.raises(TypeError):
        lib.sparse.cross([lib.ragged.constant([[1]])])
    for feature in (nested, [[1.5]]):
        with pytest.raises(ValueError, match=r"rank|inputs\[0\]"):
            lib.ragged.cross([feature])


@pytest.mark.parametrize(("row", "fault"), [(0, "out of order"), (2, "outside"), (-1, "outside")])
def test_entry_that_tensorflow_would_drop_is_refused(tf, row, fault):
    sparse = tf.SparseTensor([[1, 0], [row, 0]], ["a", "b"], [2, 1])
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"input 0 .* element 1 .* {fault}"):
        tf.sparse.cross([sparse])


@pytest.mark.parametrize("splits", [[1, 2], [0, 3], [0, 2, 1, 2], []])
def test_row_splits_are_checked(tf, splits):
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"row.splits"):
        tf.ops.ragged_cross(
            [i64([1, 2])], [i64(splits)], *[[]] * 4, "R", True, 0, 0, "int64", "int64"
        )


@pytest.mark.parametrize("order", ["", "S", "DD", "d"])
def test_input_order_must_fit_the_inputs(tf, order):
    with pytest.raises(tf.errors.InvalidArgumentError, match="`input_order`"):
        tf.ops.ragged_cross(*[[]] * 5, [i64([[1]])], order, True, 0, 0, "int64", "int64")


def test_cross_over_the_limits_is_refused(tf):
    wide, long = np.zeros((1, 2**16), np.int64), tf.constant([["x" * 2**20]])
    for inputs, what in [
        ([wide] * 2, "values"),
        ([wide] * 9, "values"),  # Their number wraps to 0 in 64 bits.
        ([np.zeros((2**12, 2**10), np.int64)] * 2, "values"),
        ([wide, long], "text"),
        ([tf.SparseTensor([[0, 0]], [1], [2**40, 1])], "rows"),
        ([np.zeros((2**40, 0), np.int64)], "rows"),
    ]:
        for cross in (tf.sparse.cross, tf.ragged.cross):
            with pytest.raises(tf.errors.InvalidArgumentError, match=f"{what}.* the limit of"):
                cross(inputs)
    assert tf.ragged.cross([*[wide] * 9, wide[:, :0]]).to_list() == [[]]


def test_trace_knows_the_number_of_rows():
    @tfops.function
    def program(x):
        sparse, ragged = tfops.sparse.cross_hashed([x, x], 10), tfops.ragged.cross([x, x])
        assert sparse.shape == ragged.shape == [2, None]
        return ragged

    assert program(tfops.constant([["a"], ["b"]])).to_list() == [[b"a_X_a"], [b"b_X_b"]]
