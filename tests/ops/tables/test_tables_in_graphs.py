import numpy as np
import pytest
from support import RawTable, assert_tensor, i64, unique_name

import tfops

INT64S = {"key_dtype": "int64", "value_dtype": "int64"}


@pytest.mark.parametrize("kind", ["static", "mutable", "vector", "dense"])
def test_every_kind_of_table_works_in_a_graph(lib, kind):
    row = [2] if kind == "vector" else []

    @lib.function
    def f(keys):
        table = RawTable(lib, kind, **({"value_shape": row} if row else {}))
        table.fill(i64([1, 2]), np.full([2, *row], 7))
        if kind != "static":
            table.remove(i64([2]))
            table.import_(*table.export())
        size = lib.raw_ops.LookupTableSizeV2(table_handle=table.handle)
        return table.find(keys, np.full(row, -1)), size

    found, size = f(lib.constant(i64([[1], [5]])))
    assert_tensor(found, [[np.full(row, 7)], [np.full(row, -1)]])
    assert int(size) == (2 if kind == "static" else 1)


def test_tracing_knows_the_dtypes_and_shapes_of_a_table(tf):
    table = RawTable(tf, "dense", empty_key=i64([0, 0]), deleted_key=i64([0, 1]), value_shape=[3])

    @tf.function
    def find(handle):
        found = tf.ops.lookup_table_find_v2(handle, [[4, 5]], [1, 2, 3])
        assert (found.shape, found.dtype) == ([1, 3], tf.int64)
        return found

    assert_tensor(find(table.handle), [[1, 2, 3]])


def count_calls(lib, handle, version="V2"):
    key = np.int64(0)
    find, insert = (getattr(lib.raw_ops, f"LookupTable{op}{version}") for op in ("Find", "Insert"))
    count = find(table_handle=handle, keys=key, default_value=key) + 1
    insert(table_handle=handle, keys=key, values=count)
    return count


@pytest.mark.parametrize("version", ["", "V2"])
def test_table_without_a_name_belongs_to_its_node(tf, version):
    make = getattr(tf.raw_ops, f"MutableHashTable{version}")
    both = tf.function(lambda: [count_calls(tf, make(**INT64S), version) for _ in range(2)])
    assert [list(map(int, both())) for _ in range(2)] == [[1, 1], [2, 2]]
    assert list(map(int, tf.function(lambda: both() + both())())) == [3, 3, 4, 4]


def test_anonymous_table_is_new_on_each_call(lib):
    count = lib.function(lambda: count_calls(lib, lib.raw_ops.AnonymousMutableHashTable(**INT64S)))
    assert [int(count()), int(count())] == [1, 1]


# TensorFlow's `function` does not keep V1 ops in order, so these two have no twin.
def test_v1_tables_are_shared_with_v2_by_name(tf):
    name = unique_name()

    @tf.function
    def f():
        handle = tf.raw_ops.MutableHashTable(**INT64S, use_node_name_sharing=True, name=name)
        return tf.identity(handle), count_calls(tf, handle, "")

    handle, count = f()
    assert_tensor(handle, [b"localhost", name.encode()])
    assert int(count) == 1
    assert int(count_calls(tf, tf.raw_ops.MutableHashTableV2(**INT64S, shared_name=name))) == 2


def test_v1_ops_fill_and_read_tables(tf, tmp_path):
    ops, path = tf.raw_ops, tmp_path / "words"
    path.write_text("a\nb\n")

    @tf.function
    def f():
        words = ops.HashTable(key_dtype="string", value_dtype="int64", shared_name=unique_name())
        ops.InitializeTableFromTextFile(
            table_handle=words, filename=str(path), key_index=-2, value_index=-1
        )
        ids = ops.LookupTableFind(table_handle=words, keys=["b"], default_value=np.int64(-1))
        static = ops.HashTable(**INT64S, shared_name=unique_name())
        ops.InitializeTable(table_handle=static, keys=ids, values=ids + 4)
        keys, values = ops.LookupTableExport(table_handle=static, Tkeys="int64", Tvalues="int64")
        rows = ops.MutableHashTableOfTensors(**INT64S, value_shape=[1], shared_name=unique_name())
        ops.LookupTableImport(table_handle=rows, keys=keys, values=values[:, None])
        found = ops.LookupTableFind(table_handle=rows, keys=ids, default_value=i64([0]))
        return found, ops.LookupTableSize(table_handle=words)

    found, size = f()
    assert_tensor(found, [[5]])
    assert_tensor(size, 2, "int64")


def test_v1_dense_table_has_no_deleted_key(tf):
    @tf.function
    def f(keys):
        table = tf.raw_ops.MutableDenseHashTable(empty_key=np.int64(-1), value_dtype="int64")
        tf.ops.lookup_table_insert(table, keys, keys * 2)
        return tf.ops.lookup_table_find(table, [-2, 0, 3], 9)

    assert_tensor(f(i64([-2, 0])), [-4, 0, 9])
    with pytest.raises(tf.errors.InvalidArgumentError, match="empty_key"):
        f(i64([-1, 0]))


@pytest.mark.parametrize(
    ("make", "version"), [("MutableHashTable", "V2"), ("MutableHashTableV2", "")]
)
def test_handle_of_the_other_version_is_refused(lib, make, version):
    with pytest.raises(TypeError, match="table_handle"):
        lib.function(lambda: count_calls(lib, getattr(lib.raw_ops, make)(**INT64S), version))()


def test_v1_handle_must_name_a_table(tf):
    size = tf.function(tf.ops.lookup_table_size)
    with pytest.raises(tf.errors.NotFoundError, match="nothing"):
        size(tf.constant(["", "nothing"]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="two strings"):
        size(tf.constant("nothing"))


def test_count_ops_work_in_a_graph(lib):
    @lib.function
    def f(values):
        rest = {"values": values, "weights": [], "binary_output": False}
        return (
            lib.raw_ops.DenseCountSparseOutput(**rest),
            lib.raw_ops.RaggedCountSparseOutput(splits=[0, 3], **rest),
            lib.raw_ops.SparseCountSparseOutput(indices=[[0], [1], [2]], dense_shape=[3], **rest),
        )

    for counts, shape in zip(f(lib.constant([1, 3, 1])), ([4], [1, 4], [4]), strict=True):
        assert_tensor(counts.output_values, [2, 1], "float32")
        assert_tensor(counts.output_dense_shape, shape)


def test_empty_weights_get_an_empty_gradient():
    weights = tfops.Variable([])
    with tfops.GradientTape() as tape:
        counts = tfops.ops.dense_count_sparse_output([1, 1], weights, False).output_values
    assert_tensor(tape.gradient(counts, weights), [])


def test_concrete_function_takes_a_table_whose_values_have_another_shape(tf):
    def shape_found(handle):
        return tf.shape(tf.ops.lookup_table_find_v2(handle, [5], [7]))

    scalars = tf.ops.mutable_hash_table_v2(tf.int32, tf.int32)
    vectors = tf.ops.mutable_hash_table_of_tensors_v2(tf.int32, tf.int32, value_shape=[1])
    concrete = tf.function(shape_found).get_concrete_function(scalars)
    assert_tensor(concrete(scalars), [1])
    assert_tensor(concrete(vectors), [1, 1])
    assert_tensor(tf.ops.partitioned_call([vectors], [tf.int32], concrete)[0], [1, 1])
