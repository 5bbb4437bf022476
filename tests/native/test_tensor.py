import copy
import gc
import operator
import pickle
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays
from support import RawTable, assert_tensor

import tfops
from tfops._base.dtype import BY_ENUM

VALUED = [dtype for dtype in BY_ENUM.values() if dtype.is_numpy_compatible]


def test_attributes_and_text(lib):
    tensor = lib.constant([1, 2])
    assert (tensor.shape, tensor.dtype, tensor.ndim, len(tensor)) == ([2], lib.int32, 1, 2)
    assert tensor.device == "/job:localhost/replica:0/task:0/device:CPU:0"
    assert repr(tensor) == "<tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 2], dtype=int32)>"
    assert str(tensor) == "tf.Tensor([1 2], shape=(2,), dtype=int32)"
    assert str(lib.constant("a")) == "tf.Tensor(b'a', shape=(), dtype=string)"
    assert f"{lib.constant(1.5):.2f}" == "1.50"


def test_scalars_become_python_numbers(lib):
    three = lib.constant(3)
    assert (int(three), float(three), bool(three), operator.index(three)) == (3, 3.0, True, 3)
    assert type(three.numpy()) is np.int32
    assert lib.constant("é").numpy() == b"\xc3\xa9"
    for refused in (len, iter, hash):
        with pytest.raises(TypeError):
            refused(three)
    with pytest.raises(ValueError, match="ambiguous"):
        bool(lib.constant([1, 2]))


def test_indexing(lib):
    tensor = lib.constant([[1, 2], [3, 4]])
    assert_tensor(tensor[-1], [3, 4])
    assert_tensor(tensor[lib.constant(0), ::-1], [2, 1])
    assert_tensor(tensor[None, ..., 1], [[2, 4]])
    assert_tensor(tensor[lib.constant([False, True])], [[3, 4]])
    assert [item.numpy() for item in lib.constant(["a", "b"])] == [b"a", b"b"]
    with pytest.raises(lib.errors.InvalidArgumentError):
        tensor[2]
    with pytest.raises(TypeError):
        tensor[0.5]


@given(arrays.basic_indices((3, 2, 4), allow_newaxis=True))
def test_strings_are_indexed_as_numpy_does(key):
    words = np.arange(24).astype("S").astype(object).reshape(3, 2, 4)
    assert_tensor(tfops.constant(words)[key], words[key], "string")


def test_equality_is_by_element(lib):
    assert_tensor(lib.constant([1, 2], lib.int64) == 2, [False, True], "bool")
    assert_tensor(lib.constant(["a", "b"]) != "a", [False, True])
    assert_tensor(lib.constant([1, 2]) == [1, 2, 3], False)
    assert (lib.constant(1) == None) is False  # noqa: E711


def test_numpy_gives_a_copy_and_asarray_a_read_only_view():
    tensor = tfops.constant([1, 2])
    tensor.numpy()[0] = 9
    np.array(tensor)[0] = 9
    view = np.asarray(tensor)
    assert np.shares_memory(view, np.asarray(memoryview(tensor)))
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True
    del tensor
    gc.collect()
    assert view.tolist() == [1, 2]


def test_views_leak_no_reference():
    tensor = tfops.constant([1, 2])
    before = sys.getrefcount(tensor)
    for _ in range(10):
        memoryview(tensor).release()
        tensor.__dlpack__(max_version=(1, 0))
        np.from_dlpack(tensor)
    assert sys.getrefcount(tensor) == before


@pytest.mark.parametrize("dtype", VALUED, ids=repr)
def test_every_dtype_reaches_numpy_and_survives_pickling(dtype):
    values = [b"a", b""] if dtype is tfops.string else [True, False] if dtype.is_bool else [1, 0]
    tensor = tfops.constant(values, dtype)
    assert np.asarray(tensor).tolist() == values
    assert repr(tensor[0]).startswith(f"<tf.Tensor: shape=(), dtype={dtype.name}")
    for twin in (pickle.loads(pickle.dumps(tensor)), copy.copy(tensor), copy.deepcopy(tensor)):
        assert_tensor(twin, values, dtype.name)


class OnlyDLPack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


@pytest.mark.parametrize("dtype", ["int64", "float16", "complex64", "bfloat16", "float8_e5m2"])
@pytest.mark.parametrize("values", [1, [], [[1, 2, 3], [4, 5, 6]]])
def test_dlpack_round_trip(dtype, values):
    assert_tensor(tfops.constant(OnlyDLPack(tfops.constant(values, dtype))), values, dtype)


def test_dlpack_with_numpy():
    assert np.from_dlpack(tfops.constant([[1, 2], [3, 4]])).tolist() == [[1, 2], [3, 4]]
    assert_tensor(tfops.constant(OnlyDLPack(np.arange(6)[::-2])), [5, 3, 1])
    with pytest.raises(BufferError, match="string"):
        tfops.constant("a").__dlpack__()


@pytest.mark.tensorflow
def test_tensors_cross_to_tensorflow_and_back(tensorflow):
    theirs = tensorflow.experimental.dlpack.from_dlpack(tfops.constant([1.5, 2]).__dlpack__())
    assert_tensor(tfops.constant(theirs), [1.5, 2], "float32")
    assert_tensor(tfops.constant(tensorflow.constant(["a"])), [b"a"])


def test_handle_has_no_value(lib):
    handle = RawTable(lib, "static").handle
    assert (handle.dtype, handle.shape) == (lib.resource, [])
    assert "resource" in repr(handle)
    with pytest.raises(lib.errors.InvalidArgumentError):
        handle.numpy()
