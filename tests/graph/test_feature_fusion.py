"""The passes for text and features give what the ops that they replace give, errors included."""

import numpy as np
import pytest
from feature_idioms import (
    bins,
    element,
    first_column,
    gather,
    row_ids_of,
    rows_of,
    safe_lookup,
    splits_of,
    through_floats,
    token_ids,
    wrapped,
)
from pass_support import assert_same_both_ways, without_passes

import tfops as tf
from tfops import ops
from tfops._ops import ops as private_ops

TEXTS = ["The cat, the HAT!", "", " ?! ", "on the\tmat the cat", "é cat's"]
WORDS = ["the", "cat", "hat", "the cat", "cats", ""]


def traced(function, *arguments):
    """Knows the rank of each argument, and all its lengths but the first."""
    tensors = list(map(tf.constant, arguments))
    specs = [tf.TensorSpec([None, *e.shape[1:]] if e.ndim else [], e.dtype) for e in tensors]
    return tf.function(function, specs), *tensors


def run(function, *arguments, tolerance=0):
    """The ops that ran."""
    return set(assert_same_both_ways(*traced(function, *arguments), tolerance=tolerance))


def assert_same_error(function, *arguments):
    call, *tensors = traced(function, *arguments)
    with pytest.raises(tf.errors.InvalidArgumentError) as found:
        call(*tensors)
    with without_passes(), pytest.raises(tf.errors.InvalidArgumentError) as expected:
        call(*tensors)
    assert str(found.value) == str(expected.value)


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def integers(limit, *shape, lowest=0):
    return np.random.default_rng(shape).integers(lowest, limit, shape)


def vocabulary():
    ids = np.arange(2, 2 + len(WORDS))
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(WORDS, ids), -1)


def test_op_whose_attributes_choose_its_kernel_runs_natively():
    def edit(texts):
        return (
            ops.string_upper(texts),
            ops.string_lower(texts, "utf-8"),
            ops.static_regex_replace(texts, "cat", r"<\0>"),
            ops.regex_replace(texts, r"\s+", "_"),
            ops.static_regex_full_match(texts, ".*cat.*"),
            ops.regex_full_match(texts, " \\?! "),
            ops.static_regex_replace(texts, "a|e", ""),
        )

    chosen = {"_AsciiCase", "_UnicodeCase", "_ReplaceLiteral", "_ReplaceClass", "_MatchSequence"}
    assert run(edit, TEXTS) == {*chosen, "_MatchLiteral", "StaticRegexReplace"}
    assert_same_error(lambda texts: ops.static_regex_replace(texts, "(", ""), TEXTS)
    assert_same_error(lambda texts: ops.string_lower(texts, "latin1"), TEXTS)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: private_ops._JoinFeatures([x], "EE", [], []),
        lambda x: private_ops._Chain([x], "", 1, False, []),
    ],
)
def test_op_that_trusts_its_attributes_can_be_neither_called_nor_traced(call):
    with pytest.raises(RuntimeError):
        call(tf.constant([1]))
    with pytest.raises(NotImplementedError, match="cannot be traced"):
        tf.function(call)(tf.constant([1]))


def checked(x):
    ops._assert(tf.reduce_min(x) > -5, [x])
    return ops.check_numerics(ops.ensure_shape(x, [2, None]), "here")


def test_checks_that_pass_run_natively():
    assert run(checked, floats(2, 3)) >= {"_Holds", "_OfShape", "_Finite"}


@pytest.mark.parametrize("x", [[[-9.0], [0]], [[1.0]], [[np.inf], [0]]])
def test_check_that_fails_says_why(x):
    assert_same_error(checked, x)


@pytest.mark.parametrize("widths", [None, [1, 2], [3]])
@pytest.mark.parametrize("shape", [[-1, 3], [-1, 0], -1])
@pytest.mark.parametrize("texts", [TEXTS, [[each] for each in TEXTS], [""], np.zeros(0, "S")])
def test_text_becomes_padded_ids_in_one_op(texts, shape, widths):
    table = vocabulary()

    def vectorize(texts):
        ids, *rows = token_ids(texts, table, widths)
        return ops.ragged_tensor_to_tensor(shape, ids, 0, *rows)

    assert run(vectorize, texts) == {"_TextToPaddedIds"}


def test_ids_that_are_counted_stay_ragged():
    table = vocabulary()

    def count(texts):
        ids, (splits,), _ = token_ids(texts, table, [1, 2])
        return ops.cast(ops.ragged_bincount(splits, ids, 5, np.zeros(0, np.int64)), tf.float32)

    assert run(count, TEXTS * 2000) == {"_TextToRaggedIds", "RaggedBincount"}


@pytest.mark.parametrize(
    ("options", "shape", "padding"),
    [({"pattern": "[,!]"}, -1, 0), ({"mask": "cat"}, -1, 0), ({}, [2, 3], 0), ({}, -1, 7)],
)
def test_text_steps_that_only_resemble_keras_keep_their_meaning(options, shape, padding):
    table = vocabulary()

    def vectorize(texts):
        ids, *rows = token_ids(texts, table, **options)
        return ops.ragged_tensor_to_tensor(shape, ids, padding, *rows)

    assert "StringSplitV2" not in run(vectorize, TEXTS)


def test_text_is_looked_up_in_a_mutable_table_too():
    table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    table.insert(["cat"], [9])
    for texts in (TEXTS * 500, np.zeros(0, "S")):
        assert run(lambda texts: token_ids(texts, table)[0], texts) == {"_TextToRaggedIds"}


def test_split_keeps_indices_that_are_used():
    assert "StringSplitV2" in run(lambda x: ops.string_split_v2(x, "").indices[:, 1], TEXTS)


def test_bytes_of_a_text_get_their_splits_at_once():
    def split(texts):
        indices, tokens, shape = ops.string_split(texts, "")
        return tokens, splits_of(first_column(indices), element(shape, 0))

    assert run(split, TEXTS) == {"_SplitToBytes"}


@pytest.mark.parametrize(
    ("row_ids", "is_usual"), [([0, 0, 2], True), ([], True), ([2, 0], False), ([0, 7], False)]
)
def test_row_ids_become_splits(row_ids, is_usual):
    ran = run(splits_of, np.array(row_ids, np.int64), np.int64(4))
    assert ("_SplitsOfRowIds" in ran) == is_usual


@pytest.mark.parametrize(
    ("splits", "is_usual"), [([0, 2, 2, 5], True), ([0], True), ([1, 3], False), ([0, 3, 1], False)]
)
def test_splits_become_row_ids(splits, is_usual):
    assert (run(row_ids_of, np.array(splits)) == {"_RowOfEachValue"}) == is_usual


def test_only_unknown_keys_are_hashed():
    table = vocabulary()

    def look_up(keys, first):
        ids = table.lookup(keys)
        fast = ops.string_to_hash_bucket_fast(keys, 5) + first
        strong = ops.string_to_hash_bucket_strong(keys, 7, [3, -4]) + first
        return ops.select_v2(ids != -1, ids, fast), ops.select_v2(ids == -1, strong, ids)

    assert run(look_up, [*WORDS, *TEXTS], np.int64(100)) == {"LookupTableFindV2", "_ToBuckets"}


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integers_are_hashed_without_a_tensor_of_text(dtype):
    keys = np.array([[0, -1], [np.iinfo(dtype).min, np.iinfo(dtype).max]], dtype)
    hashed = ops.string_to_hash_bucket_fast
    assert run(lambda x: hashed(ops.as_string(x), 1000), keys) == {"_ToBuckets"}
    assert "AsString" in run(lambda x: hashed(ops.as_string(x, width=5), 1000), keys)


@pytest.mark.parametrize("rows", [0, 3])
def test_cross_of_dense_features_stays_dense(rows):
    def cross(*dense):
        indices, ids, shape = ops.sparse_cross([], [], [], dense, True, 50, 9, tf.int64, tf.int64)
        return ops.sparse_to_dense(indices, shape, ids, 0)

    words = np.array(WORDS, "S").reshape(3, 2)[:rows]
    assert run(cross, integers(9, rows, 3), words) == {"_CrossToDense"}


def test_crosses_with_constant_options_run_natively():
    def cross(x, separator):
        inputs = [], [], [], [x, x]
        hashed = ops.sparse_cross_hashed(*inputs, 50, True, [1, 2])
        return hashed, ops.sparse_cross_v2(*inputs, "+"), ops.sparse_cross_v2(*inputs, separator)

    assert run(cross, integers(9, 3, 2), "-") == {"_CrossToSparse", "SparseCrossV2"}


@pytest.mark.parametrize("splits_type", [tf.int32, tf.int64])
def test_ragged_cross_runs_natively(splits_type):
    def cross(values, splits, dense):
        lists = [values], [splits], [], [], [], [dense]
        return ops.ragged_cross(*lists, "DR", False, 0, 0, tf.string, splits_type)

    assert run(cross, WORDS, [0, 4, 4, 6], integers(9, 3, 2)) == {"_CrossToRagged"}


@pytest.mark.parametrize(
    ("dense", "missing", "is_fused"),
    [
        ([["a", "", "bc"], ["", "", "d"]], "", True),
        ([[""]], "", True),
        (np.zeros((0, 2), "S"), "", True),
        (integers(3, 40, 2, 5, lowest=-1), -1, True),
        (np.int32([4, 0, 4]), 4, True),
        (["a", "", "b"], "a", False),
    ],
)
def test_missing_values_are_left_out_in_one_op(dense, missing, is_fused):
    def to_sparse(x):
        indices = ops.where(x != missing)
        return indices, ops.gather_nd(x, indices)

    assert (run(to_sparse, dense) == {"_PresentEntries"}) == is_fused


def test_negative_indices_are_wrapped_only_if_there_are_any():
    table = floats(6, 2)

    def embed(ids):
        return gather(table, wrapped(through_floats(ids), 6))

    assert run(embed, np.array([5, 0])) == {"_GatherInRange"}
    assert "SelectV2" in run(embed, np.array([5, -2]))
    assert_same_error(embed, np.array([6]))
    assert "Cast" in run(lambda ids: gather(table, ops.cast(ids, tf.int32)), np.array([2**32 + 1]))


def test_cast_that_rounds_an_index_of_a_long_table_is_kept():
    table = np.zeros(2**24 + 2, np.int8)
    table[-1] = 1
    call, *tensors = traced(lambda ids: gather(table, through_floats(ids)), np.array([2**24 + 1]))
    assert call(*tensors).numpy().tolist() == [0]


@pytest.mark.parametrize(
    ("height", "width", "shape"), [(9, 1, (2, 1)), (9, 87, (3, 2, 19)), (3000, 64, (90, 40))]
)
@pytest.mark.parametrize("reduce", [tf.reduce_mean, tf.reduce_sum])
def test_rows_are_pooled_without_being_gathered(height, width, shape, reduce, every_kernel):
    table, ids = tf.Variable(floats(height, width)), integers(height, *shape)

    def pool(ids, weights):
        plain = reduce(gather(table, wrapped(ids, height)), -2)
        return plain, reduce(weights * tf.gather(table, ids), len(shape) - 1)

    ran = run(pool, ids, floats(*shape, 1), tolerance=1e-5)
    assert ran - {"ReadVariableOp"} == {"_PoolRows"}


def test_masked_row_adds_nothing_even_if_it_is_not_finite():
    table = np.float32([[np.nan, np.inf], [1, 2], [10, 20]])

    def pool(ids, mask):
        return tf.reduce_sum(ops.select_v2(mask, gather(table, ids), 0.0), 1)

    ids = np.array([[1, 2, 0], [0, 0, 0]])
    assert run(pool, ids, ids[..., None] != 0) == {"_PoolRows"}
    assert_same_error(pool, ids + 3, np.zeros((2, 3, 1), bool))


def test_pooling_that_is_unusual_keeps_its_meaning():
    table = floats(9, 4)
    pool = lambda ids: tf.reduce_mean(gather(table, wrapped(ids, 9)), 1)  # noqa: E731
    assert "Mean" in run(pool, np.array([[1, -1]]))
    assert "Mean" in run(pool, np.zeros((2, 0), np.int64))
    assert_same_error(pool, np.array([[1, 9]]))
    ids = integers(9, 3, 4)
    assert "_PoolRows" not in run(lambda x: tf.reduce_sum(gather(table, x), 2), ids)
    assert "_PoolRows" not in run(
        lambda x, w: tf.reduce_sum(gather(table, x) * w, 1), ids, floats(1, 4, 1)
    )


def parts_of(height, count, width=5):
    table = floats(height, width)
    return [tf.Variable(each) for each in np.array_split(table, count)]


@pytest.mark.parametrize("strategy", ["div", "mod"])
@pytest.mark.parametrize(("height", "count"), [(10, 2), (11, 3), (13, 5), (130, 64)])
def test_rows_come_straight_from_their_parts(height, count, strategy):
    parts = parts_of(height, count)
    look_up = lambda ids: rows_of(parts, ids, strategy)  # noqa: E731
    assert run(look_up, np.arange(height)[::-1]) - {"ReadVariableOp"} == {"_GatherFromParts"}
    assert_same_error(look_up, np.array([0, height]))
    assert_same_error(look_up, np.array([-1]))


def sparse_ids(height, rows, longest):
    indices = np.argwhere(np.arange(longest) < integers(longest + 1, rows, 1))
    return indices, integers(height, len(indices), lowest=-2), np.array([rows, longest])


def with_known_rank(look_up):
    return lambda indices, ids, shape: look_up(indices, ids, ops.reshape(shape, [2]))


@pytest.mark.parametrize(
    "combine", [ops.sparse_segment_sum, ops.sparse_segment_mean, ops.sparse_segment_sqrt_n]
)
@pytest.mark.parametrize(("height", "count", "rows"), [(11, 1, 9), (11, 3, 9), (40_000, 2, 900)])
def test_sparse_lookup_is_one_op_with_the_same_bits(combine, height, count, rows, every_kernel):
    parts = parts_of(height, count)
    look_up = with_known_rank(lambda *sparse: safe_lookup(parts, *sparse, combine))
    ran = run(look_up, *sparse_ids(height, rows, 30))
    assert ran - {"ReadVariableOp", "Reshape"} == {"_CombineSparseRows"}


def test_two_lookups_of_one_feature_share_nothing_that_must_run():
    deep, wide = parts_of(11, 2), parts_of(11, 1, width=1)
    both = with_known_rank(lambda *sparse: (safe_lookup(deep, *sparse), safe_lookup(wide, *sparse)))
    assert run(both, *sparse_ids(11, 5, 4)) - {"ReadVariableOp", "Reshape"} == {
        "_CombineSparseRows"
    }


def test_sparse_lookup_that_is_unusual_keeps_its_meaning():
    parts, shape = parts_of(11, 1), np.array([3, 2])
    look_up = with_known_rank(lambda *sparse: safe_lookup(parts, *sparse))
    assert "Unique" in run(look_up, np.array([[2, 0], [0, 1]]), np.array([1, 2]), shape)
    run(look_up, np.zeros((0, 2), np.int64), np.zeros(0, np.int64), shape)
    run(look_up, np.zeros((0, 2), np.int64), np.zeros(0, np.int64), np.array([0, 0]))
    assert_same_error(look_up, np.array([[0, 0]]), np.array([11]), shape)
    assert_same_error(look_up, np.array([[0, 2]]), np.array([-1]), shape)


def test_lookup_sees_the_assignment_before_it_and_not_the_one_after():
    table = tf.Variable(floats(4, 2))

    @tf.function
    def pool(ids):
        table.assign(np.ones((4, 2), np.float32))
        rows = tf.gather(table, ids)
        table.assign(np.zeros((4, 2), np.float32))
        return tf.reduce_sum(rows, 1)

    assert pool(tf.constant([[0, 3, 1]])).numpy().tolist() == [[3, 3]]


def test_rows_that_are_used_twice_are_not_read_again_after_an_assignment():
    table = tf.Variable(np.ones((4, 2), np.float32))

    @tf.function
    def weigh(ids, weights):
        rows = ops.resource_gather(table.handle, ids, tf.float32)
        table.assign(np.zeros((4, 2), np.float32))
        return rows, ops.segment_sum(rows * weights, [0, 0])

    assert weigh(tf.constant([0, 3]), tf.ones([2, 1]))[1].numpy().tolist() == [[2, 2]]


@pytest.mark.parametrize("count", [1, 2])
def test_segments_need_no_distinct_ids(count):
    parts = parts_of(11, count)

    def combine(ids, segments, weights):
        distinct, places = ops.unique(ids)
        rows = rows_of(parts, distinct)
        return ops.sparse_segment_mean(rows, places, segments)

    def weigh(ids, segments, weights):
        distinct, places = ops.unique(ids)
        return ops.segment_sum(gather(rows_of(parts, distinct), places) * weights, segments)

    ids, segments = integers(11, 40), np.sort(integers(7, 40, lowest=2))
    for function in (combine, weigh):
        assert run(function, ids, segments, floats(40, 1)) - {"ReadVariableOp"} == {
            "_CombineSegments"
        }
        assert_same_error(function, ids, segments[::-1], floats(40, 1))


TABLE = floats(7, 3)


def joined(numbers, ids):
    rows = gather(TABLE, wrapped(ids, 7))
    features = [
        numbers,
        bins(through_floats(ids), 5),
        ops.cast(bins(ids, np.int64(6), np.int64, binary=True), tf.float32),
        ops.cast(ops.one_hot(ids[:, 0], 4, 1, 0), tf.float32),
        tf.reduce_sum(ops.one_hot(ids - 1, 4, 1.0, 0.0), -2),
        gather(TABLE, ids[:, 1]),
        ops.reshape(rows, ops.pack([element(ops.shape(rows), 0), 9])),
    ]
    return ops.concat_v2(features, -1)


@pytest.mark.parametrize("rows", [1, 5000])
def test_features_are_written_straight_into_their_matrix(rows, every_kernel):
    ran = run(joined, floats(rows, 2), integers(7, rows, 3))
    assert "_JoinFeatures" in ran
    assert ran.isdisjoint(
        ["DenseBincount", "OneHot", "GatherV2", "_GatherInRange", "Cast", "ConcatV2", "Sum"]
    )


def test_features_that_are_unusual_keep_their_meaning():
    assert "ConcatV2" in run(joined, floats(0, 2), integers(7, 0, 3))
    assert_same_error(joined, floats(1, 2), np.array([[0, 7, 1]]))
    assert_same_error(joined, floats(1, 2), np.array([[0, 1, -1]]))
    assert_same_error(joined, floats(2, 2), np.array([[0, 1, 1]]))
    count = lambda x, ids: ops.concat_v2([x, bins(through_floats(ids), 3)], 1)  # noqa: E731
    assert_same_error(count, floats(1, 2), np.array([[2**40]]))
    other_values = lambda x, ids: ops.concat_v2([x, ops.one_hot(ids, 3, 1.0, -1.0)], 1)  # noqa: E731
    assert "OneHot" in run(other_values, floats(2, 2), np.array([0, 2]))
