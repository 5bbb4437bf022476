import threading

import numpy as np
import pytest
from support import assert_tensor, i64


def static(lib, keys=("ash", "elm"), values=(4, 9), default=-1):
    initializer = lib.lookup.KeyValueTensorInitializer(list(keys), i64(values))
    return lib.lookup.StaticHashTable(initializer, default)


def vocabulary(lib, keys, buckets, **options):
    initializer = lib.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)))
    return lib.lookup.StaticVocabularyTable(initializer, buckets, **options)


def mutable(lib, kind, key_dtype="string", value_dtype="int64", default=-1):
    dtypes = lib.as_dtype(key_dtype), lib.as_dtype(value_dtype)
    if kind == "mutable":
        return lib.lookup.experimental.MutableHashTable(*dtypes, default)
    sentinels = ("<empty>", "<deleted>") if key_dtype == "string" else (-1, -2)
    return lib.lookup.experimental.DenseHashTable(*dtypes, default, *sentinels, 8)


def filled(lib, kind):
    if kind == "static":
        return static(lib)
    table = mutable(lib, kind)
    table.insert(["ash", "elm"], [4, 9])
    return table


every_kind = pytest.mark.parametrize("kind", ["static", "mutable", "dense"])
mutable_kinds = pytest.mark.parametrize("kind", ["mutable", "dense"])


@every_kind
def test_what_every_table_has(lib, kind):
    table, keys = filled(lib, kind), lib.constant(["elm", "oak"])
    assert_tensor(table.lookup(keys), [9, -1], "int64")
    assert_tensor(table[keys], [9, -1])
    assert_tensor(table.size(), 2, "int64")
    assert_tensor(lib.raw_ops.LookupTableSizeV2(table_handle=table.resource_handle), 2)
    assert (table.key_dtype, table.value_dtype) == (lib.string, lib.int64)
    assert type(table.export()) is tuple
    assert {4, 9} <= set(table.export()[1].numpy().flat)


@every_kind
@pytest.mark.parametrize("hold", [list, tuple, np.array, lambda keys: np.array(keys, object)])
def test_plain_inputs_are_converted(tf, kind, hold):
    assert np.asarray(filled(tf, kind).lookup(hold(["elm", "oak"]))).tolist() == [9, -1]


@every_kind
def test_membership_and_repr(tf, kind):
    table = filled(tf, kind)
    assert [key in table for key in ("elm", b"ash", "oak", "<empty>", 3, None)] == [1, 1] + [0] * 4
    assert "string to int64, 2 entries, default -1" in repr(table)
    with pytest.raises(TypeError, match="one key"):
        _ = ["elm"] in table
    with pytest.raises(TypeError):
        iter(table)


def test_membership_compares_numbers_by_value(tf):
    table = vocabulary(tf, i64([5]), 3, lookup_key_dtype=tf.int32)
    keys = [tf.constant(5), np.int8(5), 5.0, 5.5, 2**70, "5"]
    assert [key in table for key in keys] == [True] * 3 + [False] * 3


def test_objects_that_are_integers_are_keys(lib):
    table = mutable(lib, "mutable", "int64")
    table.insert(np.array([1, 2], object), [3, 4])
    assert_tensor(table.lookup([2]), [4])


def test_ragged_values_must_lie_where_their_keys_do(tf):
    table, keys = mutable(tf, "mutable"), tf.ragged.constant([["a", "b"], ["c"]])
    table.insert(keys, keys.with_values(i64([1, 2, 3])))
    for call in (table.insert, table.accumulate, table.lookup):
        with pytest.raises(tf.errors.InvalidArgumentError, match="lie where"):
            call(keys, tf.ragged.constant([[7], [8, 9]], tf.int64))
    assert table.lookup(keys).to_list() == [[1, 2], [3]]


def test_unusable_arguments_are_named(tf):
    with pytest.raises(TypeError, match=r"`initializer`.*\{'a': 1\}"):
        tf.lookup.StaticHashTable({"a": 1}, -1)
    with pytest.raises(TypeError, match="num_oov_buckets"):
        vocabulary(tf, ["a"], 2.5)
    endless = np.broadcast_to(1, 2**50)
    for call in (mutable(tf, "mutable", "int64").lookup, tf.constant):
        with pytest.raises(tf.errors.ResourceExhaustedError):
            call(endless)


def test_static_table_keeps_ragged_and_sparse_structure(lib):
    table = static(lib)
    ragged = lib.ragged.constant([["elm", "oak"], [], ["ash"]])
    assert table.lookup(ragged).to_list() == [[9, -1], [], [4]]
    found = table.lookup(lib.SparseTensor([[0, 1], [2, 0]], ["elm", "oak"], [3, 2]))
    assert_tensor(lib.sparse.to_dense(found), [[0, 9], [0, 0], [-1, 0]])


@every_kind
def test_ragged_keys_of_any_depth(tf, kind):
    keys = tf.ragged.constant([[["elm"], []], [["oak", "ash"]]])
    assert filled(tf, kind).lookup(keys).to_list() == [[[9], []], [[-1, 4]]]


def test_static_table_refuses_other_dtypes_and_shapes(lib):
    for table in (static(lib), vocabulary(lib, ["a"], 1)):
        with pytest.raises(TypeError):
            table.lookup(lib.constant([1]))
    with pytest.raises(ValueError, match=r"(?i)shape"):
        static(lib, default=[1])


def test_unknown_keys_get_tensorflows_buckets(lib):
    table = vocabulary(lib, ["ash", "elm", "fir"], 1000)
    words = lib.constant(["elm", "oak", "", "yew" * 7, "pine" * 20, "é"])
    assert_tensor(table.size(), 1003, "int64")
    assert_tensor(table.lookup(words), [1, 577, 266, 950, 199, 28], "int64")
    numbers = vocabulary(lib, i64([10, 20, 30]), 1000)
    assert_tensor(numbers.lookup(lib.constant(i64([20, 40, -5]))), [1, 611, 819])
    narrow = vocabulary(lib, i64([7]), 1000003, lookup_key_dtype=lib.int32)
    assert_tensor(narrow.lookup(lib.constant([[400], [-1], [7]])), [[638056], [285649], [0]])


def test_key_stored_as_minus_one_is_hashed_and_no_vocabulary_hashes_all(lib):
    initializer = lib.lookup.KeyValueTensorInitializer(["a", "pear"], i64([0, -1]))
    pear = lib.ragged.constant([["pear"]])
    assert lib.lookup.StaticVocabularyTable(initializer, 1000003)[pear].to_list() == [[782923]]
    hashed = lib.lookup.StaticVocabularyTable(None, 1000003)
    assert (hashed[pear].to_list(), hashed.resource_handle) == ([[782921]], None)


def test_vocabulary_table_checks_its_arguments(lib):
    with pytest.raises(ValueError, match="num_oov_buckets"):
        vocabulary(lib, ["a"], 0)
    for keys, values in [(["a"], [0]), ([1], i64([0]))]:
        with pytest.raises(TypeError):
            lib.lookup.StaticVocabularyTable(lib.lookup.KeyValueTensorInitializer(keys, values), 1)


@pytest.mark.tensorflow
@pytest.mark.parametrize("dtype", [np.int64, "S"])
def test_large_vocabulary_lookup_equals_tensorflows(every_kernel, tensorflow, dtype):
    import tfops

    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 50_000).astype(dtype)
    ours, theirs = (
        vocabulary(lib, keys[::3], 97)[lib.constant(keys)] for lib in (tfops, tensorflow)
    )
    np.testing.assert_array_equal(ours, theirs)


def from_file(lib, path, **options):
    index = lib.lookup.TextFileIndex
    columns = {"key_index": index.WHOLE_LINE, "value_index": index.LINE_NUMBER}
    dtypes = {"key_dtype": lib.string, "value_dtype": lib.int64}
    return lib.lookup.TextFileInitializer(str(path), **{**columns, **dtypes, **options})


def test_text_file_initializer(lib, tmp_path):
    (tmp_path / "words").write_text("ash\nelm\nfir\n")
    initializer = from_file(lib, tmp_path / "words", vocab_size=2, value_index_offset=10)
    assert_tensor(
        lib.lookup.StaticHashTable(initializer, -1)[lib.constant(["elm", "fir"])], [11, -1]
    )


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("", {}),
        ("a", {"key_index": -3}),
        ("a", {"key_index": -1}),
        ("a", {"value_dtype": "int32"}),
        ("a", {"value_index": -2, "value_dtype": "float32"}),
        ("a", {"vocab_size": 0}),
    ],
)
def test_text_file_initializer_checks_its_arguments(lib, path, options):
    with pytest.raises(ValueError):  # noqa: PT011
        from_file(lib, path, **options)


def test_each_table_reads_the_file_anew(tf, tmp_path):
    tables, path = [], tmp_path / "words"
    for text in ("ash\nelm\n", "elm\nash\nfir\n"):
        path.write_text(text)
        tables.append(tf.lookup.StaticHashTable(from_file(tf, path), -1))
    assert [table[["ash", "fir"]].numpy().tolist() for table in tables] == [[0, -1], [1, 2]]


@mutable_kinds
def test_insert_and_remove(lib, kind):
    table = mutable(lib, kind, "int64", "float32", 0.5)
    table.insert([1, 2], np.array([1.5, 2.5]))
    table.remove(lib.constant([1], lib.int64))
    assert_tensor(table.lookup([1, 2]), [0.5, 2.5], "float32")
    with pytest.raises(TypeError):
        table.remove(lib.constant([2]))
    with pytest.raises(ValueError, match="int32"):
        table.lookup(lib.constant([2]))


def test_dense_table_has_both_names(lib):
    table = mutable(lib, "dense")
    table.insert_or_assign(["a", "b"], [1, 2])
    table.erase(lib.constant(["a"]))
    assert (int(table.size()), table.export()[0].shape) == (1, [8, 1])


def test_vector_default_makes_a_vector_table_with_defaults_by_key(lib):
    table = mutable(lib, "mutable", "int64", default=[0, 0])
    table.insert([7], [[1, 2]])
    defaults = lib.constant([[10, 11], [20, 21], [30, 31]], lib.int64)
    assert_tensor(table.lookup([7, 8, 9], defaults), [[1, 2], [20, 21], [30, 31]])
    assert_tensor(table.size(), 1)


@mutable_kinds
def test_cast_that_would_change_a_key_is_refused(tf, kind):
    table = mutable(tf, kind, "int32", default=[0, 0])
    with pytest.raises(ValueError, match=r"HashTable: `keys`.*4294967297"):
        table.insert(np.array([2**32 + 1]), [[5, 5]])
    with pytest.raises(TypeError, match=r"`keys`.*1\.5"):
        table.insert(np.array([1.5]), [[5, 5]])
    table.insert([], [])
    table.insert(np.array([1], np.uint8), [[5, 6]])
    table.remove([2])
    assert_tensor(table.lookup([1, 2]), [[5, 6], [0, 0]])


@mutable_kinds
def test_find_tells_a_stored_default_from_a_miss(tf, kind):
    table = mutable(tf, kind, "int64")
    table.insert([3], [-1])
    values, found = table.find([3, 4])
    assert_tensor(values, [-1, -1])
    assert_tensor(found, [True, False], "bool")
    assert table.find(tf.ragged.constant([[4, 3], []], tf.int64))[1].to_list() == [
        [False, True],
        [],
    ]


@mutable_kinds
@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float32", "complex128"])
def test_accumulate_starts_from_zero(tf, kind, dtype):
    scalars, vectors = (mutable(tf, kind, "int64", dtype, default) for default in (7, [7] * 9))
    scalars.accumulate([8, 8, 9], [1, 2, 5])
    vectors.accumulate([8, 8], [range(9), [1] * 9])
    assert_tensor(scalars.lookup([8, 9, 10]), [3, 5, 7], dtype)
    assert_tensor(vectors.lookup([8]), [list(range(1, 10))])


def test_accumulate_needs_numbers(tf):
    with pytest.raises(tf.errors.UnimplementedError, match="string"):
        mutable(tf, "mutable", "int64", "string", "").accumulate([1], ["a"])


def test_accumulate_from_threads_loses_nothing(tf):
    table = mutable(tf, "mutable", "int64")

    def add():
        for _ in range(2000):
            table.accumulate([1], [1])
        table.accumulate([1] * 8000, [1] * 8000)

    threads = [threading.Thread(target=add) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_tensor(table.lookup(1), 40_000)
