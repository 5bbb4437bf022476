import copy
import pickle

import numpy as np
import pytest

import tfops
from tfops._base.dtype import BY_ENUM

NAMES = [dtype.name for dtype in BY_ENUM.values()]


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        (9, "int64"),
        (1, "float32"),
        ("half", "float16"),
        ("double", "float64"),
        (np.int32, "int32"),
        (np.dtype("U3"), "string"),
        (np.str_, "string"),
        (object, "string"),
        (float, "float32"),
        (bool, "bool"),
        ("float4_e2m1fn", "float4_e2m1fn"),
    ],
)
def test_as_dtype_takes_every_spelling(lib, spelling, name):
    assert lib.as_dtype(spelling).name == name


@pytest.mark.parametrize("spelling", [str, int, "foo", None, 99, np.datetime64])
def test_as_dtype_refuses_the_rest(lib, spelling):
    with pytest.raises(TypeError):
        lib.as_dtype(spelling)


def test_dtype_compares_with_its_spellings_and_prints(lib):
    assert [lib.int32 == other for other in ("int32", np.int32, 3, None, "x")] == [1, 1, 1, 0, 0]
    assert (repr(lib.int32), str(lib.int32)) == ("tf.int32", "<dtype: 'int32'>")
    assert (lib.int8.min, lib.uint16.max, lib.float16.max) == (-128, 65535, 65504)


@pytest.mark.parametrize("name", NAMES)
def test_dtype_stays_one_object(name):
    dtype = getattr(tfops, name)
    assert pickle.loads(pickle.dumps(dtype)) is copy.deepcopy(dtype) is dtype
    assert not dtype.is_numpy_compatible or tfops.as_dtype(dtype.as_numpy_dtype) is dtype


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", NAMES)
def test_dtype_agrees_with_tensorflow(tensorflow, name):
    ours, theirs = tfops.as_dtype(name), tensorflow.as_dtype(name)
    traits = "as_datatype_enum size is_bool is_integer is_floating is_complex is_quantized"
    for trait in [*traits.split(), "is_unsigned", "is_numeric", "is_numpy_compatible"]:
        assert getattr(ours, trait) == getattr(theirs, trait), trait
    assert not ours.is_numpy_compatible or ours.as_numpy_dtype == theirs.as_numpy_dtype


def test_tensor_shape(lib):
    shape = lib.TensorShape([2, None])
    assert (repr(shape), str(shape), shape.rank) == ("TensorShape([2, None])", "(2, None)", 2)
    assert (shape[0], shape[1:], shape + [3]) == (2, [None], [2, None, 3])  # noqa: RUF005
    assert (shape.num_elements(), shape.is_fully_defined()) == (None, False)
    assert shape.merge_with([None, 4]).num_elements() == 8
    assert [shape.is_compatible_with(other) for other in ([2, 5], [3, 5], None)] == [1, 0, 1]
    assert str(lib.TensorShape(None)) == "<unknown>"
    assert pickle.loads(pickle.dumps(shape)) == shape
    with pytest.raises(ValueError, match=r"-1"):
        lib.TensorShape([-1])
    with pytest.raises(ValueError, match="unknown"):
        lib.TensorShape(None).as_list()


ERRORS = """
    Cancelled Unknown InvalidArgument DeadlineExceeded NotFound AlreadyExists PermissionDenied
    ResourceExhausted FailedPrecondition Aborted OutOfRange Unimplemented Internal Unavailable
    DataLoss Unauthenticated
"""


@pytest.mark.parametrize(("code", "name"), list(enumerate(ERRORS.split(), start=1)))
def test_error_classes(lib, code, name):
    cls = getattr(lib.errors, name + "Error")
    error = pickle.loads(pickle.dumps(cls(None, None, "why")))
    assert (type(error), error.error_code, error.message, str(error)) == (cls, code, "why", "why")
    assert cls.__mro__[1:3] == (lib.errors.OpError, Exception)
