"""RaggedTensor and the functions that take one, with the values written out."""

import pickle

import numpy as np
import pytest
from support import assert_tensor, i64

import tfops

ROWS = [[3, 1, 4], [], [1, 5]]
VALUES = [3, 1, 4, 1, 5]
NESTED = [[[1, 2], [3]], [], [[], [4, 5, 6]]]


def test_every_partition_gives_the_same_rows(lib):
    cls = lib.RaggedTensor
    made = [
        cls.from_row_splits(VALUES, [0, 3, 3, 5], validate=False),
        cls.from_row_starts(VALUES, [0, 3, 3]),
        cls.from_row_limits(VALUES, [3, 3, 5]),
        cls.from_value_rowids(VALUES, [0, 0, 0, 2, 2]),
        cls.from_nested_row_splits(VALUES, [[0, 3, 3, 5]]),
        cls.from_tensor([[3, 1, 4], [9, 9, 9], [1, 5, 9]], padding=9),
        cls.from_tensor([[3, 1, 4], [9, 9, 9], [1, 5, 9]], [7, -1, 2]),
        cls.from_sparse(lib.ragged.constant(ROWS).to_sparse()),
    ]
    assert [each.to_list() for each in made] == [ROWS] * len(made)
    assert cls.from_value_rowids(VALUES, [0, 0, 0, 2, 2], 4).to_list() == [*ROWS, []]


def test_nested_partitions_go_out_and_come_back(lib):
    cls, x = lib.RaggedTensor, lib.ragged.constant(NESTED)
    assert cls.from_nested_row_lengths(x.flat_values, x.nested_row_lengths()).to_list() == NESTED
    assert cls.from_nested_value_rowids(x.flat_values, x.nested_value_rowids()).to_list() == NESTED
    assert cls.from_tensor(x.to_tensor(), x.nested_row_lengths()).to_list() == NESTED
    assert x.row_lengths(2).to_list() == [[2, 1], [], [0, 3]]
    assert_tensor(x.bounding_shape([0, 2], out_type=lib.int32), [3, 3], "int32")
    assert x.merge_dims(1, 2).to_list() == [[1, 2, 3], [], [4, 5, 6]]
    assert_tensor(x.merge_dims(0, -1), [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize(
    ("error", "make"),
    [
        ("InvalidArgumentError", lambda cls: cls.from_value_rowids([1, 2], [1, 0])),
        ("InvalidArgumentError", lambda cls: cls.from_row_lengths([1, 2], [3, -1])),
        ("InvalidArgumentError", lambda cls: cls.from_row_starts([1, 2], [1])),
        ("InvalidArgumentError", lambda cls: cls.from_row_limits([1, 2], [3])),
        (ValueError, lambda cls: cls.from_value_rowids([1, 2], [0, 1], 1)),
        (ValueError, lambda cls: cls.from_value_rowids([1, 2], [0])),
        (ValueError, lambda cls: cls.from_row_splits([1, 2], [0, 2]).with_values([1])),
        (ValueError, lambda cls: cls.from_row_splits([1, 2], [0, 2]).merge_dims(1, 0)),
        (ValueError, lambda cls: cls.from_row_splits([1, 2], [0, 2])[:, 0]),
        (ValueError, lambda cls: cls.from_tensor([1, 2])),
        (ValueError, lambda cls: cls.from_tensor([[1]], [1], 0)),
        (ValueError, lambda cls: cls.from_tensor([[1]], padding=[0, 0])),
        (ValueError, lambda cls: cls.from_nested_value_rowids([1], [[0]], [1, 1])),
        (TypeError, lambda cls: cls.from_sparse([[1]])),
    ],
)
def test_bad_partition_is_refused(lib, error, make):
    with pytest.raises(getattr(lib.errors, error) if isinstance(error, str) else error):
        make(lib.RaggedTensor)


def test_sparse_rows_must_have_no_gaps(lib):
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.RaggedTensor.from_sparse(lib.SparseTensor([[0, 1]], [1], [1, 2]))


def test_error_names_what_was_called(tf):
    invalid, x = tf.errors.InvalidArgumentError, tf.ragged.constant(ROWS)
    with pytest.raises(invalid, match=r"^RaggedTensor: 5 values do not fill 2 rows"):
        tf.RaggedTensor.from_uniform_row_length(VALUES, 2)
    with pytest.raises(invalid, match=r"^AddV2: .* row 0 has the lengths 3 and 2"):
        x + x[::-1]
    with pytest.raises(invalid, match=r"^Mul: `[xy]`: is"):
        x * tf.constant(0.5)


def test_splits_that_were_not_validated_are_still_checked_by_ops(tf):
    x = tf.RaggedTensor.from_row_splits([1, 2], [0, 9], validate=False)
    uses = x.to_tensor, x.to_sparse, x.__arrow_c_array__, lambda: tf.reduce_sum(x, 1)
    for use in (*uses, lambda: tf.gather(x, [0]), lambda: x[:, :5]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            use()


def test_uniform_axis_keeps_its_length(lib):
    x = lib.RaggedTensor.from_uniform_row_length(lib.ragged.constant([*ROWS, [9]]), 2)
    assert (x.shape, int(x.uniform_row_length), x.values.uniform_row_length) == (
        [2, 2, None],
        2,
        None,
    )
    assert x[:, 1].to_list() == [[], [9]]
    assert x[1:].shape == [1, 2, None]
    assert lib.function(lambda x: x * 2)(x).shape == [2, 2, None]
    assert lib.RaggedTensor.from_uniform_row_length([], 0, 2).to_list() == [[], []]


def test_uniform_axis_survives_pickling_and_having_no_rows():
    x = tfops.RaggedTensor.from_tensor(np.ones((2, 3)))
    assert pickle.loads(pickle.dumps(x)).shape == [2, 3]
    assert x[:0].to_tensor().shape == [0, 3]


def test_uniform_axis_may_become_ragged_in_a_branch_or_a_loop(tf):
    def program(x, flag):
        _, grown = tf.while_loop(
            lambda turn, _: turn < 2,
            lambda turn, y: (turn + 1, tf.concat([y, y[-1:, 1:] * 2], 0)),
            (0, x),
        )
        return grown, tf.cond(flag, lambda: x, lambda: grown)

    for run in (program, tf.function(program)):
        for result in run(tf.RaggedTensor.from_tensor([[1, 2, 3]]), tf.constant(False)):
            assert (result.to_list(), result.shape) == ([[1, 2, 3], [4, 6], [12]], [3, None])


def test_to_tensor_with_a_shape(lib):
    x = lib.ragged.constant(ROWS)
    assert_tensor(x.to_tensor(shape=[None, 2]), [[3, 1], [0, 0], [1, 5]])
    assert_tensor(x.to_tensor(-1, shape=[1, lib.constant(4)]), [[3, 1, 4, -1]])
    assert_tensor(x.to_tensor(shape=lib.constant([4, 1])), [[3], [0], [1], [0]])
    assert_tensor(x.to_tensor(shape=lib.TensorShape([1, None])), [[3, 1, 4]])
    traced = lib.function(lambda x: x.to_tensor(shape=[None, 8])).get_concrete_function(x)
    assert traced.structured_outputs.shape == [3, 8]


def test_slices_with_traced_bounds(lib):
    def cut(x, start, step):
        return x[start:, start::step], x[..., :start], x[start]

    x = lib.ragged.constant(ROWS)
    for start, step in [(1, 1), (-2, -1), (0, 2)]:
        both, heads, row = lib.function(cut)(x, lib.constant(i64(start)), lib.constant(i64(step)))
        assert both.to_list() == [each[start::step] for each in ROWS[start:]]
        assert heads.to_list() == [each[:start] for each in ROWS]
        assert_tensor(row, ROWS[start])


def test_slice_beyond_any_length(tf):
    x = tf.ragged.constant(ROWS)
    assert x[:, -(10**30) : 10**30].to_list() == ROWS
    assert x[:, :: -(10**30)].to_list() == [[4], [], [5]]


def test_arithmetic_broadcasts_from_either_side(lib):
    x, column = lib.ragged.constant(ROWS), np.array([[10], [20], [30]], np.int32)
    expected = [[7, 9, 6], [], [29, 25]]
    for left in (column.tolist(), lib.constant(column), lib.Variable(column)):
        assert (left - x).to_list() == expected
    assert (1 - x).to_list() == [[-2, 0, -3], [], [0, -4]]
    assert (x / 2).to_list() == [[1.5, 0.5, 2], [], [0.5, 2.5]]
    assert lib.where(x > 2, x, -1).to_list() == [[3, -1, 4], [], [-1, 5]]
    assert (x == x[::-1]) is False
    assert (x != x[::-1]) is True


def test_array_on_the_left_gives_a_ragged_tensor(tf):
    assert (np.array([[10], [20], [30]]) - tf.ragged.constant(ROWS)).to_list() == [
        [7, 9, 6],
        [],
        [29, 25],
    ]


@pytest.mark.parametrize("other", [[1, 2, 3], [[1], [2]], [[1, 2], [3, 4], [5, 6]]])
def test_operand_that_does_not_broadcast_is_refused(lib, other):
    with pytest.raises((ValueError, lib.errors.InvalidArgumentError)):
        lib.ragged.constant(ROWS) + other


def test_graph_compares_rows_even_if_only_the_values_are_used(tf):
    spec, x = tf.RaggedTensorSpec([None, None], tf.int32), tf.ragged.constant(ROWS)
    total = tf.function(lambda x, y: tf.reduce_sum(x * y), [spec, spec])
    assert_tensor(total(x, x), 52)
    with pytest.raises(tf.errors.InvalidArgumentError, match="same rows"):
        total(x, x[::-1])


def test_reductions_of_empty_rows(lib):
    x = lib.ragged.constant(ROWS)
    assert_tensor(lib.reduce_sum(x, 1), [8, 0, 6])
    assert_tensor(lib.reduce_prod(x, 0), [3, 5, 4])
    assert_tensor(lib.reduce_max(x, -1), [4, -(2**31), 5])
    np.testing.assert_array_equal(lib.reduce_mean(x, 1), [8 / 3, np.nan, 3])
    assert_tensor(lib.reduce_all(x > 1, 1), [False, True, False])
    assert_tensor(lib.reduce_any(x > 4, 1, keepdims=True), [[False], [False], [True]])
    assert_tensor(lib.math.bincount(x, axis=-1, maxlength=4), [[0, 1, 0, 1], [0] * 4, [0, 1, 0, 0]])
    assert_tensor(lib.math.bincount(x, x * 2), [0, 4, 0, 6, 8, 10])


def test_softmax_of_each_row(lib):
    x = lib.ragged.constant([[1e3, 1e3], [], [5.0]])
    assert lib.nn.softmax(x).to_list() == lib.nn.softmax(x, 1).to_list() == [[0.5, 0.5], [], [1]]


def test_composed_functions_take_ragged_tensors(tf):
    x = tf.ragged.constant([[0.0, 2.0], [1.0]])
    for function in (
        tf.nn.gelu,
        tf.nn.silu,
        tf.nn.leaky_relu,
        tf.math.reciprocal_no_nan,
        tf.identity,
    ):
        assert_tensor(function(x).values, function(x.values).numpy())
    assert tf.math.xlogy(x, 1.0).to_list() == [[0, 0], [0]]
    assert_tensor(tf.math.count_nonzero(x, 1), [1, 1])
    assert_tensor(tf.boolean_mask(x, x > 0), [2, 1])
    assert tf.boolean_mask(x, [False, True]).to_list() == [[1]]
    np.testing.assert_allclose(tf.reduce_logsumexp(x, 1), [np.logaddexp(0, 2), 1], 1e-6)


def test_gather(lib):
    x, picks = lib.ragged.constant(ROWS), lib.ragged.constant([[2, 0], [], [1]])
    assert lib.gather(x, [2, 1, 2]).to_list() == [[1, 5], [], [1, 5]]
    assert lib.gather(["a", "b", "c"], picks).to_list() == [[b"c", b"a"], [], [b"b"]]
    assert lib.gather(x, picks, batch_dims=1).to_list() == [[4, 3], [], [5]]
    assert_tensor(lib.gather_nd(x, [[2, 1], [0, 0]]), [5, 3])
    assert lib.gather_nd(lib.ragged.constant(NESTED), [[2, 1], [0, 1]]).to_list() == [
        [4, 5, 6],
        [3],
    ]


def test_gather_of_no_rows(tf):
    assert tf.gather(tf.ragged.constant(ROWS), []).shape == [0, None]


def test_gather_with_a_negative_count_of_batch_axes(tf):
    x, picks = tf.ragged.constant(ROWS), tf.ragged.constant([[2, 0], [], [1]])
    assert tf.gather(x, picks, axis=1, batch_dims=-1).to_list() == [[4, 3], [], [5]]


def test_index_never_reaches_into_the_next_row(tf):
    x = tf.ragged.constant(ROWS)
    with pytest.raises(tf.errors.InvalidArgumentError, match="0 for row 1, which has the length 0"):
        tf.gather(x, [0], axis=1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="3 for row 0"):
        tf.gather_nd(x, [[0, 3]])


def test_joining(lib):
    x = lib.ragged.constant(ROWS)
    assert lib.concat([[[0]] * 3, x], 1).to_list() == [[0, 3, 1, 4], [0], [0, 1, 5]]
    assert lib.concat([x, x[:1]], 0).to_list() == [*ROWS, ROWS[0]]
    assert lib.ragged.stack([[1, 2], [3]]).to_list() == [[1, 2], [3]]
    assert lib.stack([x, x[:1]]).to_list() == [ROWS, ROWS[:1]]
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.concat([x, x[:1]], 1)


def test_one_ragged_tensor_is_no_list_of_rows_to_join(tf):
    assert tf.concat(tf.ragged.constant(ROWS), 0).to_list() == ROWS


def test_running_sum_of_a_row_knows_nothing_of_other_rows(tf):
    assert tf.cumsum(tf.ragged.constant([[np.inf], [1, 2]]), 1).to_list() == [[np.inf], [1, 3]]


def test_map_flat_values(lib):
    x = lib.ragged.constant(ROWS)
    assert lib.ragged.map_flat_values(lib.add_n, [x, x]).to_list() == [[6, 2, 8], [], [2, 10]]
    assert lib.ragged.map_flat_values(lib.subtract, 5, y=x).to_list() == [[2, 4, 1], [], [4, 0]]
    with pytest.raises(ValueError, match="values"):
        lib.ragged.map_flat_values(lambda values: values[1:], x)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.ragged.map_flat_values(lib.add, x, x[::-1])


def test_range_and_segment_ids(lib):
    assert lib.ragged.range([2, 0, 1]).to_list() == [[0, 1], [], [0]]
    assert lib.ragged.range([0, 2], 1, [0.5, -1]).to_list() == [[0, 0.5], [2]]
    assert_tensor(lib.ragged.row_splits_to_segment_ids([0, 2, 2, 3]), [0, 0, 2], "int64")
    assert_tensor(lib.ragged.segment_ids_to_row_splits([0, 0, 2], 4), [0, 2, 2, 3, 3], "int64")
    assert_tensor(lib.ragged.segment_ids_to_row_splits(lib.constant([1])), [0, 0, 1], "int32")


def test_gradient_of_a_ragged_target_and_source(lib):
    x = lib.ragged.constant([[1.0, 0.0, 3.0], [], [2.0, 2.0]])
    with lib.GradientTape(persistent=True) as tape:
        tape.watch(x)
        targets = x * x, lib.reduce_prod(x, 1), lib.reduce_max(x, 1), x[:, 1:]
    assert [tape.gradient(each, x).to_list() for each in targets] == [
        [[2, 0, 6], [], [4, 4]],
        [[0, 3, 0], [], [2, 2]],
        [[0, 0, 1], [], [0.5, 0.5]],
        [[0, 1, 1], [], [0, 1]],
    ]


def test_ragged_tensor_does_not_pass_for_a_dense_one(tf):
    even = tf.ragged.constant([[1], [2]])
    for use in (
        tf.constant,
        tf.transpose,
        lambda x: tf.constant([x]),
        lambda x: tf.reshape(x, [2]),
    ):
        with pytest.raises(ValueError, match="ragged"):
            use(even)


def test_cumsum_of_one_long_row_among_many_short_ones_pads_nothing(tf):
    count = 300_000
    rows = tf.RaggedTensor.from_row_lengths(np.ones(2 * count, np.int32), [count] + [1] * count)
    sums = tf.cumsum(rows, 1).values.numpy()
    assert sums.tolist() == [*range(1, count + 1), *[1] * count]


@pytest.mark.parametrize(
    ("exclusive", "reverse", "slopes"),
    [(False, False, [3, 2, 1, 1]), (True, False, [2, 1, 0, 0]), (True, True, [0, 1, 2, 0])],
)
def test_cumsum_passes_gradients_within_each_row(tf, exclusive, reverse, slopes):
    values = tf.ones([4])
    with tf.GradientTape() as tape:
        tape.watch(values)
        sums = tf.cumsum(tf.RaggedTensor.from_row_lengths(values, [3, 0, 1]), 1, exclusive, reverse)
    assert tape.gradient(sums.values, values).numpy().tolist() == slopes
