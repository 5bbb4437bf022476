"""Pickles of what is not a table. They outlive a release, so they name no private module."""

import copy
import io
import pickle

import numpy as np
import pytest
import stored_objects
from support import ROOT, assert_tensor, private_modules_in, run_python, run_script

import tfops as tf

STORED = ROOT / "tests" / "storage" / "stored" / "v1" / "objects.pickle"


class Model:
    @tf.function
    def double(self, x):
        return x * 2


def rounded(x):
    return x // 1, lambda upstream: upstream


class Rounder:
    __call__ = staticmethod(rounded)


@tf.function(input_signature=[tf.TensorSpec([])])
def tripled(x, factor=3):
    return x * factor


@tf.function
@tf.custom_gradient
def floored(x):
    return rounded(x)


@pytest.mark.parametrize("is_stored", [True, False], ids=["version 1", "new"])
def test_objects_come_back_whole(is_stored):
    data = STORED.read_bytes() if is_stored else pickle.dumps(stored_objects.make())
    assert private_modules_in(data) == []
    found, expected = pickle.loads(data), stored_objects.make()
    assert {name: repr(each) for name, each in found.items() if name != "initializer"} == {
        name: repr(each) for name, each in expected.items() if name != "initializer"
    }
    assert list(map(type, found.values())) == list(map(type, expected.values()))
    assert not found["variable"].trainable
    assert (found["error"].op, found["error"].error_code) == ("Mine", tf.errors.NOT_FOUND)
    assert_tensor(found["function"](3), 9, "float32")
    assert_tensor(tf.lookup.StaticHashTable(found["initializer"], -1)["ash"], 4)


def test_tensor_pickles_by_public_names_that_were_never_used():
    script = "import pickle, tfops; print(pickle.dumps(tfops.raw_ops.Neg(x=1)).hex())"
    assert private_modules_in(bytes.fromhex(run_script(script).stdout)) == []


class RefusesLowBitDTypes(pickle.Pickler):
    def reducer_override(self, value):
        assert not isinstance(value, np.dtype) or value.type.__module__ == "numpy"
        return NotImplemented


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
@pytest.mark.parametrize("name", ["bfloat16", *tf.dtypes.experimental.__all__])
def test_low_bit_tensor_pickles_without_the_state_of_its_numpy_dtype(name, shape, protocol):
    """Loading that state would change the dtype for the whole process."""
    tensor, file = tf.cast(tf.ones(shape), name), io.BytesIO()
    RefusesLowBitDTypes(file, protocol).dump(tensor)
    found = pickle.loads(file.getvalue())
    assert (found.dtype, found.shape) == (tensor.dtype, shape)
    assert found.numpy().tobytes() == tensor.numpy().tobytes()


def test_object_whose_method_was_traced_pickles():
    model = Model()
    model.double(tf.constant(1))
    data = pickle.dumps(model)
    assert private_modules_in(data) == []
    assert_tensor(pickle.loads(data).double(tf.constant(2)), 4)


@pytest.mark.parametrize("protocol", [2, 5])
def test_decorated_function_pickles(protocol):
    data = pickle.dumps((tripled, floored, Model.double), protocol)
    assert private_modules_in(data) == []
    triple, floor, double = pickle.loads(pickle.dumps(pickle.loads(data), protocol))
    assert_tensor(triple(2), 6, "float32")
    assert_tensor(pickle.loads(pickle.dumps(copy.copy(tripled), protocol))(2), 6, "float32")
    assert_tensor(floor(tf.constant(2.5)), 2)
    assert_tensor(double(None, tf.constant(2)), 4)


def test_decorated_function_of_a_script_reaches_another_process(tmp_path):
    (tmp_path / "script.py").write_text(
        "import multiprocessing, tfops\n"
        "@tfops.function\n"
        "def double(x):\n"
        "    return x * 2\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        print(int(pool.apply(double, [tfops.constant(2)])))\n"
    )
    assert run_python(tmp_path / "script.py").stdout == "4\n"


def test_cloudpickle_sends_the_code_of_a_script_s_function():
    pytest.importorskip("ray")
    run_script("""
        import pickle, tfops
        from ray import cloudpickle

        @tfops.function
        def power(x, n):
            return x * power(x, n - 1) if n else tfops.ones_like(x)

        data = cloudpickle.dumps(power)
        del power
        assert int(pickle.loads(data)(tfops.constant(2), 3)) == 8
    """)


def test_custom_gradient_of_a_callable_object_pickles():
    data = pickle.dumps(tf.custom_gradient(Rounder()))
    assert private_modules_in(data) == []
    assert_tensor(pickle.loads(data)(tf.constant(2.5)), 2)


def test_base_error_keeps_its_code():
    assert pickle.loads(pickle.dumps(tf.errors.OpError(None, None, "why", 7))).error_code == 7
