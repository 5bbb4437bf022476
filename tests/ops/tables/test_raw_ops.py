"""What all kinds of table share, and the rules of static, mutable and vector tables."""

import gc

import numpy as np
import pytest
from support import RawTable, assert_tensor, i64, unique_name

from tfops._base.dtype import BY_ENUM
from tfops._native import tables

scalar_kinds = pytest.mark.parametrize("kind", ["static", "mutable", "dense"])
NONE = np.int64(-1)


def filled(lib, kind):
    return RawTable(lib, kind).fill(i64([1, 2]), i64([10, 20]))


@scalar_kinds
def test_find_gives_values_or_the_default(lib, kind):
    table = filled(lib, kind)
    assert table.size() == 2
    assert_tensor(table.find(i64([2, 7, 1]), NONE), [20, -1, 10], "int64")
    assert_tensor(table.find(np.int64(2), NONE), 20)
    assert_tensor(table.find(i64([]), NONE), [])


@pytest.mark.parametrize("kind", ["static", "mutable"])
def test_keys_may_have_any_rank(lib, kind):
    assert_tensor(filled(lib, kind).find(i64([[[1], [3]]]), NONE), [[[10], [-1]]])


@scalar_kinds
@pytest.mark.parametrize(
    ("keys", "default"),
    [(np.int32([1]), NONE), (i64([1]), np.float32(0)), (i64([1, 2, 3]), i64([-1])), (["a"], NONE)],
)
def test_find_neither_casts_nor_broadcasts(lib, kind, keys, default):
    with pytest.raises(lib.errors.InvalidArgumentError):
        filled(lib, kind).find(keys, default)


@scalar_kinds
def test_default_may_differ_by_key(tf, kind):
    assert_tensor(filled(tf, kind).find([7, 1, 8], [-5, 0, -6]), [-5, 10, -6])
    assert_tensor(filled(tf, kind).find(i64([]), i64([])), [])


@scalar_kinds
def test_literals_take_the_tables_dtypes_when_exact(tf, kind):
    table = RawTable(tf, kind, "int32", "float16").fill([1, 2], [0.5, 2048])
    assert_tensor(table.find([1, 2, 3], -1), [0.5, 2048, -1], "float16")
    assert_tensor(table.find([], 0), [], "float16")
    for keys, default in [([2**32 + 1], 0), ([1.0], 0), ([True], 0), ([1], 2049), ([1], 1e6)]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="for this table"):
            table.find(keys, default)


def test_handle_must_be_a_table(tf):
    with pytest.raises(TypeError, match="table_handle"):
        tf.raw_ops.LookupTableSizeV2(table_handle="a")
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"table_handle.*int32"):
        tf.raw_ops.LookupTableSizeV2(table_handle=tf.constant(1))


@scalar_kinds
def test_export_with_other_dtypes_is_refused(tf, kind):
    table = filled(tf, kind)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"int32 and float32.*int64 to int64"):
        tf.raw_ops.LookupTableExportV2(table_handle=table.handle, Tkeys="int32", Tvalues="float32")
    assert table.size() == 2


@pytest.mark.parametrize("kind", ["static", "mutable", "vector", "dense"])
@pytest.mark.parametrize("key_dtype", ["int32", "int64", "string"])
def test_every_kind_holds_every_value_dtype(tf, kind, key_dtype):
    keys = ["a", "b", "c"] if key_dtype == "string" else [5, 6, 7]
    attrs = {"value_shape": [3]} if kind == "vector" else {}
    for dtype in filter(lambda dtype: dtype.is_numpy_compatible, BY_ENUM.values()):
        one, zero = (
            (b"one", b"") if dtype is tf.string else (True, False) if dtype.is_bool else (1, 0)
        )
        if attrs:
            one, zero = [one, zero, one], [zero, one, zero]
        table = RawTable(tf, kind, key_dtype, dtype, **attrs).fill(keys[:2], [one, zero])
        assert_tensor(table.find(keys, one), [one, zero, one], dtype.name)


@pytest.mark.parametrize(("key", "value"), [("float32", "int64"), ("int64", "resource")])
def test_pair_that_no_table_has_is_refused(lib, key, value):
    with pytest.raises(lib.errors.NotFoundError, match=r"(?is)float|resource"):
        RawTable(lib, "mutable", key, value)


def test_static_table_before_initialization(lib):
    table = RawTable(lib, "static")
    assert table.size() == 0
    with pytest.raises(lib.errors.FailedPreconditionError):
        table.find(i64([1]), NONE)
    with pytest.raises(lib.errors.AbortedError):
        table.export()
    table.import_(i64([[1], [2]]), i64([[10], [20]]))
    assert table.as_dict() == {1: 10, 2: 20}


@pytest.mark.parametrize(("keys", "values"), [([[1]], [[1]]), (1, 1), ([1, 2], [1])])
def test_initialize_takes_two_vectors_of_one_length(lib, keys, values):
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "static").initialize(i64(keys), i64(values))


def test_repeated_static_key_needs_an_equal_value(lib):
    assert RawTable(lib, "static").fill(i64([1, 1]), i64([5, 5])).size() == 1
    assert RawTable(lib, "static", "int64", "float32").fill(i64([1, 1]), [0.0, -0.0]).size() == 1
    for values in ([1.0, 2.0], [np.nan, np.nan]):
        with pytest.raises(lib.errors.FailedPreconditionError):
            RawTable(lib, "static", "int64", "float32").initialize(i64([1, 1]), values)


def test_static_table_cannot_change(lib):
    table = filled(lib, "static")
    assert table.initialize(i64([1, 2]), i64([10, 20])) is None
    with pytest.raises(lib.errors.FailedPreconditionError):
        table.initialize(i64([1]), i64([10]))
    with pytest.raises(lib.errors.UnimplementedError):
        table.insert(i64([3]), i64([30]))
    with pytest.raises(lib.errors.UnimplementedError):
        table.remove(i64([1]))
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "mutable").initialize(i64([1]), i64([10]))


def test_failed_initialization_leaves_nothing(tf):
    table = RawTable(tf, "static")
    with pytest.raises(tf.errors.FailedPreconditionError, match=r"key 1 .* positions 0 and 2"):
        table.initialize([1, 2, 1], [10, 20, 30])
    assert table.fill([3], [30]).as_dict() == {3: 30}


def test_second_initialization_compares_the_mapping(tf):
    table = filled(tf, "static").fill([2, 1, 2], [20, 10, 20])
    for keys, values in [([5, 6], [1, 2]), ([1, 2], [10, 21])]:
        with pytest.raises(tf.errors.FailedPreconditionError, match="already initialized"):
            table.initialize(keys, values)
    assert table.as_dict() == {1: 10, 2: 20}
    assert RawTable(tf, "static", "int64", "float32").fill([1], [np.nan]).fill([1], [np.nan]).size()


def test_static_table_may_be_empty(tf):
    table = RawTable(tf, "static", "string").fill([], [])
    assert_tensor(table.find(["a"], -1), [-1])
    assert table.as_dict() == {}


@pytest.mark.parametrize("kind", ["mutable", "dense"])
def test_insert_copies_and_the_last_duplicate_wins(lib, kind):
    values = i64([10, 20, 30])
    table = RawTable(lib, kind).fill(i64([1, 2, 1]), values)
    values[:] = 0
    table.remove(i64([2, 99]))
    assert_tensor(table.find(i64([1, 2]), NONE), [30, -1])
    with pytest.raises(lib.errors.InvalidArgumentError):
        table.insert(i64([5, 6]), i64([1]))
    assert table.size() == 1


def test_import_replaces_the_contents(lib):
    table = filled(lib, "mutable")
    table.import_(i64([3]), i64([30]))
    assert table.as_dict() == {3: 30}
    table.import_(i64([]), i64([]))
    assert table.size() == 0


def test_vector_table(lib):
    table = RawTable(lib, "vector", value_shape=[2])
    assert table.export().values.shape == [0, 2]
    table.insert(i64([[7]]), i64([[[1, 2]]]))
    assert_tensor(table.find(i64([7, 8]), i64([0, -1])), [[1, 2], [0, -1]])
    assert_tensor(table.find(i64([8, 7]), i64([[5, 6], [0, 0]])), [[5, 6], [1, 2]])
    assert table.as_dict() == {7: [1, 2]}


@pytest.mark.parametrize("dtype", ["int64", "string"])
def test_vectors_may_be_empty(tf, dtype):
    table = RawTable(tf, "vector", "int64", dtype, value_shape=[0]).fill([1], [[]])
    assert table.find([1, 2], []).shape == [2, 0]
    assert table.as_dict() == {1: []}


@pytest.mark.parametrize("shape", [[], [2, 2], [None]])
def test_vector_table_needs_a_known_shape_of_rank_one(lib, shape):
    with pytest.raises(lib.errors.InvalidArgumentError):
        RawTable(lib, "vector", value_shape=shape)


def named(lib, **attrs):
    table = RawTable(lib, "mutable")
    table.handle = lib.raw_ops.MutableHashTableV2(
        **{"key_dtype": "int64", "value_dtype": "int64", **attrs}
    )
    return table


def test_named_table_is_shared_and_outlives_its_handles(lib):
    name = unique_name()
    named(lib, shared_name=name).insert(i64([1]), i64([10]))
    gc.collect()
    assert named(lib, shared_name=name, container="localhost").size() == 1
    assert named(lib, shared_name=name, container="a.b-c/d").size() == 0
    with pytest.raises(lib.errors.InvalidArgumentError):
        named(lib, shared_name=name, value_dtype="float32")


@pytest.mark.parametrize(
    "attrs",
    [{"shared_name": "_a"}, {"container": "a_b"}, {"container": "-a"}, {"container": "a\n"}],
    ids=str,
)
def test_bad_table_name_is_refused(lib, attrs):
    with pytest.raises(lib.errors.InvalidArgumentError):
        named(lib, **{"shared_name": "a", **attrs})


def test_table_without_a_shared_name_is_new(tf):
    named(tf, name="a").insert([1], [10])
    named(tf, name="a", use_node_name_sharing=True).insert([1, 2], [10, 20])
    assert named(tf, name="a").size() == 0
    assert named(tf, name="a", use_node_name_sharing=True).size() == 2
    assert named(tf, name="b", use_node_name_sharing=True).size() == 0


def test_name_of_another_kind_or_shape_is_refused(tf):
    attrs = {"key_dtype": "int64", "value_dtype": "int64", "shared_name": "s"}
    tf.raw_ops.MutableHashTableOfTensorsV2(**attrs, value_shape=[2])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"mutable.*static"):
        tf.raw_ops.HashTableV2(**attrs)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\[2\].*\[3\]"):
        tf.raw_ops.MutableHashTableOfTensorsV2(**attrs, value_shape=[3])


def test_table_is_freed_with_its_last_handle(tf):
    before = tables.live_count()
    handle = filled(tf, "mutable").handle
    assert tables.live_count() == before + 1
    del handle
    assert tables.live_count() == before
