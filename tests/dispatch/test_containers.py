"""Named tables and variables, which live in a container."""

import pytest
from support import assert_tensor, unique_name

import tfops
from tfops._dispatch.containers import Container
from tfops._native import tables
from tfops._native.resources import resource_of


def named_table():
    return tfops.ops.mutable_hash_table_v2("int32", "int32", shared_name="counts")


def count_up():
    table = named_table()
    tfops.ops.lookup_table_insert_v2(table, 0, tfops.ops.lookup_table_find_v2(table, 0, 0) + 1)
    return tfops.ops.lookup_table_find_v2(table, 0, 0)


def graph_in_its_own_container():
    with Container().as_current():
        return tfops.function(count_up).get_concrete_function()


def test_two_containers_share_nothing_under_one_name():
    first, second = graph_in_its_own_container(), graph_in_its_own_container()
    assert [int(each()) for each in (first, first, second, count_up)] == [1, 2, 1, 1]


def test_graph_keeps_its_container_inside_another_function():
    own = graph_in_its_own_container()
    own()
    assert list(map(int, tfops.function(lambda: (own(), count_up()))())) == [2, 1]


def test_tables_are_freed_with_their_container():
    before, graph = tables.live_count(), graph_in_its_own_container()
    graph()
    assert tables.live_count() == before + 1
    del graph
    assert tables.live_count() == before


def test_variable_is_found_by_its_name(lib):
    ops, name = lib.raw_ops, unique_name()
    handle, again = (ops.VarHandleOp(dtype="float32", shape=[2], shared_name=name) for _ in "ab")
    assert not ops.VarIsInitializedOp(resource=handle)
    with pytest.raises(lib.errors.FailedPreconditionError, match="ReadVariableOp"):
        ops.ReadVariableOp(resource=handle, dtype="float32")
    ops.AssignVariableOp(resource=handle, value=[1.0, 2.0])
    ops.AssignAddVariableOp(resource=again, value=[3.0, 3.0])
    ops.AssignSubVariableOp(resource=again, value=[1.0, 0.0])
    assert_tensor(ops.ReadVariableOp(resource=handle, dtype="float32"), [3, 5])
    with pytest.raises(lib.errors.InvalidArgumentError, match="int32"):
        ops.ReadVariableOp(resource=handle, dtype="int32")


def test_one_name_cannot_mean_a_table_and_a_variable():
    named_table()
    with pytest.raises(tfops.errors.InvalidArgumentError, match="names a <mutable table"):
        tfops.ops.var_handle_op("int32", [], shared_name="counts")


def test_handle_of_the_wrong_resource_is_refused(tf):
    with pytest.raises((TypeError, tf.errors.InvalidArgumentError), match="handle of a variable"):
        tf.ops.read_variable_op(named_table(), "int32")
    with pytest.raises(tf.errors.InvalidArgumentError, match="handle of a table"):
        tf.ops.lookup_table_size_v2(tf.ops.var_handle_op("int32", []))


def test_snapshot_of_each_kind_of_resource_outlasts_a_change():
    variable, embedding = tfops.Variable([1.0]), tfops.lookup.EmbeddingTable("int32", 1)
    count_up()
    embedding.insert([0], [[1.0]])
    handles = variable._gradient_handle, named_table(), embedding._gradient_handle
    snapshots = [resource_of(each).snapshot() for each in handles]
    variable.assign([2.0])
    count_up()
    embedding.insert([0], [[2.0]])
    assert [float(each[-1]) for each in snapshots] == [1, 1, 1]
