import inspect
import pickle
import threading

import numpy as np
import pytest
from support import RawTable, assert_tensor, i64

import tfops
from tfops._dispatch import registry
from tfops.context import context

COUNT = {"values": [1, 3, 1], "weights": [], "binary_output": False}
V1_OPS = [
    "HashTable",
    "MutableHashTable",
    "MutableHashTableOfTensors",
    "MutableDenseHashTable",
    "InitializeTable",
    "InitializeTableFromTextFile",
    "LookupTableInsert",
    "LookupTableImport",
    "LookupTableFind",
    "LookupTableSize",
    "LookupTableExport",
]


def test_raw_op_takes_known_keywords_only(lib):
    count = lib.raw_ops.DenseCountSparseOutput
    with pytest.raises(TypeError, match="keyword"):
        count([1], [], False)
    with pytest.raises(TypeError, match="weights"):
        count(values=[1], binary_output=False)
    with pytest.raises(TypeError, match="colour"):
        count(**COUNT, colour=1)


def test_snake_case_twin_takes_positionals(tf):
    count = tf.ops.dense_count_sparse_output
    assert_tensor(count([1, 3, 1], [], False, -1, 2, "mine").output_values, [2])
    assert_tensor(count([1], **{"".join("weights"): [], "binary_output": True})[1], [1])
    with pytest.raises(TypeError, match="multiple values for 'values'"):
        count([1], **COUNT)
    with pytest.raises(TypeError, match="at most 6"):
        count(*range(7))


def test_several_outputs_are_a_namedtuple_named_after_the_op(lib):
    result = lib.raw_ops.DenseCountSparseOutput(**COUNT, maxlength=None)
    assert type(result).__name__ == "DenseCountSparseOutput"
    assert result._fields == ("output_indices", "output_values", "output_dense_shape")


@pytest.mark.parametrize("attr", [{"binary_output": 1}, {"maxlength": "2"}], ids=str)
def test_attribute_of_the_wrong_type_is_refused(lib, attr):
    with pytest.raises(TypeError, match=next(iter(attr))):
        lib.raw_ops.DenseCountSparseOutput(**{**COUNT, **attr})


def test_attribute_under_its_minimum_is_refused(lib):
    with pytest.raises(lib.errors.InvalidArgumentError, match="minlength"):
        lib.raw_ops.DenseCountSparseOutput(**COUNT, minlength=-2)


@pytest.mark.parametrize(("length", "error"), [(2.9, TypeError), (2**63, ValueError)])
def test_attribute_is_never_truncated(tf, length, error):
    with pytest.raises(error, match=f"DenseCountSparseOutput: `maxlength`.*{length}"):
        tf.raw_ops.DenseCountSparseOutput(**COUNT, maxlength=length)


@pytest.mark.parametrize("dtype", ["int64", np.int64, 9])
def test_dtype_attribute_takes_every_spelling(lib, dtype):
    assert RawTable(lib, "mutable", dtype, dtype).export().keys.dtype == lib.int64


@pytest.mark.parametrize("dtype", [str, "foo"])
def test_unknown_dtype_attribute_is_refused(lib, dtype):
    with pytest.raises(TypeError, match="key_dtype"):
        RawTable(lib, "mutable", dtype)


@pytest.mark.parametrize("name", V1_OPS)
def test_v1_op_does_not_run_eagerly(lib, name):
    parameters = inspect.signature(getattr(tfops.raw_ops, name)).parameters
    with pytest.raises(RuntimeError, match="eager"):
        getattr(lib.raw_ops, name)(**dict.fromkeys(parameters))


def test_ops_look_like_functions():
    find = tfops.raw_ops.LookupTableFindV2
    assert str(inspect.signature(find)) == "(*, table_handle, keys, default_value, name=None)"
    assert find.__doc__.startswith("Returns the value")
    assert pickle.loads(pickle.dumps(find)) is find
    assert sum("Table" in name for name in tfops.raw_ops.__all__) == 27


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", tfops.raw_ops.__all__)
def test_signature_is_tensorflows(tensorflow, name):
    def defaults(library):
        parameters = inspect.signature(getattr(library.raw_ops, name)).parameters.values()
        return [(each.name, getattr(each.default, "name", each.default)) for each in parameters]

    assert defaults(tfops) == defaults(tensorflow)


def test_common_arguments_never_reach_the_fallback(monkeypatch):
    table = RawTable(tfops, "mutable", "string")
    monkeypatch.setattr(type(context()), "_convert", None)
    table.insert(["a", b"b"], i64([1, 2]))
    assert_tensor(table.find(tfops.constant(["b", "c"]), -1), [2, -1])
    assert_tensor(tfops.raw_ops.DenseCountSparseOutput(**COUNT, maxlength=2)[1], [2])
    monkeypatch.setattr(context(), "force_fallback", True)
    with pytest.raises(TypeError, match="not callable"):
        table.size()


def test_misspelt_setting_is_refused():
    with pytest.raises(AttributeError, match="operation_timeout_ms"):
        context().operation_timeout_ms = 5


def test_error_names_the_op_once(tf):
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.raw_ops.DenseCountSparseOutput(**{**COUNT, "values": [2, -7]})
    message = "DenseCountSparseOutput: `values` must be non-negative, but element 1 is -7"
    assert str(caught.value) == caught.value.message == message


def test_callback_sees_each_successful_call_once(tf):
    table, keys, calls = RawTable(tf, "mutable"), i64([1]), []

    def callback(call):
        table.size()
        calls.append(call)

    context().add_op_callback(callback)
    try:
        table.insert(keys, [5])
        with pytest.raises(tf.errors.InvalidArgumentError):
            table.insert(keys, [5, 6])
        tf.raw_ops.DenseCountSparseOutput(**COUNT, name="mine")
    finally:
        context().remove_op_callback(callback)
    table.size()
    keys[0] = 9
    insert, count = calls
    assert (insert.op_type, insert.outputs) == ("LookupTableInsertV2", ())
    assert_tensor(insert.inputs["keys"], [1])
    assert (count.name, len(count.outputs)) == ("mine", 3)
    assert count.attrs == {"binary_output": False, "minlength": -1, "maxlength": -1}


@pytest.mark.parametrize("name", ["/cpu:0", "CPU:0", "/device:CPU:0", "/job:localhost", "/gpu:0"])
def test_local_devices_mean_the_cpu(lib, name):
    with lib.device(name):
        assert lib.constant(1).device.endswith("CPU:0")


def test_device_scope_belongs_to_its_thread():
    seen = []
    with tfops.device("/cpu:0"):
        thread = threading.Thread(target=lambda: seen.append(context().device_name))
        thread.start()
        thread.join()
        seen.append(context().device_name)
    assert [*seen, context().device_name] == ["", tfops.constant(1).device, ""]


def test_unknown_device_is_refused():
    with pytest.raises(ValueError, match="foo"), tfops.device("foo"):
        pass
    with pytest.raises(tfops.errors.InvalidArgumentError, match="ps"), tfops.device("/job:ps"):
        pass


def test_thread_setting():
    threads = tfops.config.threading
    threads.set_intra_op_parallelism_threads(3)
    assert threads.get_intra_op_parallelism_threads() == 3
    threads.set_intra_op_parallelism_threads(0)
    with pytest.raises(ValueError, match="-1"):
        threads.set_intra_op_parallelism_threads(-1)


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", tfops.raw_ops.__all__)
def test_snake_case_name_and_outputs_are_tensorflows(tensorflow, name):
    from tensorflow.python.framework import op_def_registry

    ours = registry.find(name)
    assert ours.positional.__name__ == getattr(tensorflow.raw_ops, name).__wrapped__.__name__
    assert [(each.name, each.is_list) for each in ours.declaration.outputs] == [
        (each.name, bool(each.number_attr or each.type_list_attr))
        for each in op_def_registry.get(name).output_arg
    ]
