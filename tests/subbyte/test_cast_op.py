import itertools

import numpy as np
import pytest
from low_bit_oracle import sample
from numpy import inf, nan
from numpy.testing import assert_array_equal

import tfops

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
ORDINARY = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]


def check(result, expected, name):
    assert (result.dtype.name, list(result.shape)) == (name, list(np.shape(expected)))
    assert_array_equal(np.asarray(result.numpy()).astype(complex), np.array(expected, complex))


@pytest.mark.parametrize(
    ("source", "x", "target", "expected"),
    [
        ("float32", [1.9, -1.9, 2.5], "int32", [1, -1, 2]),
        ("float16", [1.9, -1.9], "int8", [1, -1]),
        ("int32", [300, -1], "uint8", [44, 255]),
        ("float32", [0.5, -0.0, nan], "bool", [True, False, True]),
        ("bool", [True, False], "bfloat16", [1, 0]),
        ("complex64", [1.5 + 2j], "float16", [1.5]),
        ("complex64", [2j, 3], "bool", [False, True]),
        ("bfloat16", [1.5], "complex128", [1.5]),
        ("float32", [65520, -1e10], "float16", [inf, -inf]),
        ("float32", [460, 470, -inf], "float8_e4m3fn", [448, nan, nan]),
        ("float32", [1e10, 9], "float8_e5m2", [inf, 8]),
        ("float8_e5m2", [1.75, inf], "float8_e4m3fn", [1.75, nan]),
        ("float64", [1.0625 + 2**-30], "float8_e4m3fn", [1.125]),
        ("float64", [1 + 2**-8 + 2**-30], "bfloat16", [1]),
        ("int32", [1, 9, -9, 300], "int4", [1, -7, 7, -4]),
        ("int4", [-8, 7], "uint8", [248, 7]),
        ("float32", 2.5, "bfloat16", 2.5),
        ("int64", 17, "uint4", 1),
        ("float32", np.zeros((0, 2)), "float16", np.zeros((0, 2))),
    ],
)
def test_values(lib, source, x, target, expected):
    check(lib.cast(np.array(x).astype(source), target), expected, target)


@pytest.mark.parametrize(
    ("source", "x", "target", "expected"),
    [
        ("float32", [2 - 2**-23, -1.1, inf], "bfloat16", [2 - 2**-7, -1.09375, inf]),
        ("float32", [65535, 1e10], "float16", [65504, inf]),
        ("float32", [470, 1.99], "float8_e4m3fn", [448, 1.875]),
        ("float16", 1.99, "float8_e5m2", 1.75),
        ("float64", [2 - 2**-40], "float32", [2 - 2**-23]),
        ("float64", [2 - 2**-40], "bfloat16", [2]),
        ("complex128", [2 - 2**-40], "complex64", [2 - 2**-23]),
        ("int32", [2**30 - 1], "float32", [2**30]),
    ],
)
def test_truncate_drops_mantissa_bits(lib, source, x, target, expected):
    check(lib.raw_ops.Cast(x=np.array(x, source), DstT=target, Truncate=True), expected, target)


def test_truncating_keeps_a_nan_whose_payload_is_low(lib):
    x = np.array([0x7F800001], np.uint32).view(np.float32)
    check(lib.raw_ops.Cast(x=x, DstT="bfloat16", Truncate=True), [nan], "bfloat16")


def test_literals_get_their_own_dtype_first(lib):
    check(lib.cast([1.1], lib.float64), [np.float32(1.1)], "float64")


def test_a_tensor_of_that_dtype_is_returned(lib):
    x = lib.constant(["a"])
    assert lib.cast(x, lib.string) is x


def test_quantized_dtypes_cast_as_their_integers(lib):
    check(lib.cast(lib.cast([-3.5], lib.qint8), lib.float16), [-3], "float16")


@pytest.mark.parametrize(("x", "dtype"), [(["1"], "int32"), ([1], "string")])
def test_strings_are_no_numbers(lib, x, dtype):
    with pytest.raises(lib.errors.UnimplementedError, match="string"):
        lib.cast(x, dtype)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int32"])
def test_the_result_does_not_follow_its_source(tf, dtype):
    x = np.ones(2, dtype)
    result = tf.cast(x, tf.float32)
    x[:] = 5
    check(result, [1, 1], "float32")


def test_every_numeric_dtype_casts_to_every_other(tf):
    dtypes = [tf.as_dtype(number) for number in range(1, 34) if number not in (7, 20, 21)]
    for source, target, truncate in itertools.product(dtypes, dtypes, (False, True)):
        result = tf.ops.cast(tf.cast([0, 1], source), target, truncate)
        assert result.dtype is target
        check(tf.cast(result, tf.int32), [0, 1], "int32")


@pytest.mark.tensorflow
@pytest.mark.parametrize("truncate", [False, True])
def test_random_values_cast_as_in_tensorflow(tensorflow, truncate):
    x = np.abs(sample(3000).astype(np.float64) / 3) % 127
    float8 = ["float8_e5m2", "float8_e4m3fn"]
    pairs = {*itertools.product(ORDINARY, repeat=2), *itertools.product(FLOATS + float8, repeat=2)}
    # TensorFlow truncates the wrong bits of a real number that becomes complex.
    for source, target in sorted(pairs - {("float64", "complex64")} if truncate else pairs):
        arguments = {"x": x.astype(source), "DstT": target, "Truncate": truncate}
        ours, theirs = (lib.raw_ops.Cast(**arguments).numpy() for lib in (tfops, tensorflow))
        assert ours.tobytes() == theirs.tobytes(), (source, target)
