import numpy as np
import pytest
from low_bit_oracle import assert_same_codes, codes_of, every_code, expected_bytes, quietly, sample
from numpy.testing import assert_array_equal

from tfops import subbyte
from tfops.onnx import helper, numpy_helper

onnx = pytest.importorskip("onnx")
T = onnx.TensorProto

LOW_BIT = {
    "FLOAT16": "float16",
    "BFLOAT16": "bfloat16",
    "FLOAT8E4M3FN": "float8_e4m3fn",
    "FLOAT8E4M3FNUZ": "float8_e4m3fnuz",
    "FLOAT8E5M2": "float8_e5m2",
    "FLOAT8E5M2FNUZ": "float8_e5m2fnuz",
    "INT4": "int4",
    "UINT4": "uint4",
    "FLOAT4E2M1": "float4_e2m1fn",
    "FLOAT8E8M0": "float8_e8m0fnu",
    "INT2": "int2",
    "UINT2": "uint2",
    "FLOAT6E2M3": "float6_e2m3fn",
    "FLOAT6E3M2": "float6_e3m2fn",
}
LOW_BIT = {getattr(T, name): dtype for name, dtype in LOW_BIT.items() if hasattr(T, name)}
PLAIN = [number for number in helper.get_all_tensor_dtypes() if number not in {*LOW_BIT, T.STRING}]
every_low_bit_type = pytest.mark.parametrize(("number", "name"), LOW_BIT.items())


def make(data_type, vals, **options):
    return helper.make_tensor("t", data_type, [len(vals)], vals, **options)


def finite_values(name):
    values = every_code(name)
    return values[np.isfinite(quietly(values, np.float32))][1:]  # An odd count, mostly.


def test_every_type_of_the_installed_onnx_is_known():
    assert set(helper.get_all_tensor_dtypes()) == set(onnx.helper.get_all_tensor_dtypes())


@pytest.mark.parametrize("number", PLAIN)
@pytest.mark.parametrize("count", [0, 5, 70_001])
def test_plain_types_give_the_bytes_that_onnx_gives(number, count):
    dtype = helper.tensor_dtype_to_np_dtype(number)
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = np.random.default_rng(0).integers(limits.min, limits.max, count, dtype, True)
    else:
        values = sample(count) > 0 if dtype.kind == "b" else sample(count).astype(dtype)
        values = values * (1 + 2j) if dtype.kind == "c" else values
    expected = onnx.helper.make_tensor("t", number, [count], values.tolist())
    for given in (values, values.tolist(), values.astype(dtype.newbyteorder())):
        assert make(number, given).SerializeToString() == expected.SerializeToString()
    raw = onnx.numpy_helper.from_array(values, "t")
    assert numpy_helper.from_array(values.astype(dtype.newbyteorder()), "t") == raw
    for given in (values, values.tobytes()):
        assert helper.make_tensor("t", number, [count], given, raw=True) == raw
    for tensor in (expected, raw):
        assert_array_equal(numpy_helper.to_array(tensor), values, strict=True)


@every_low_bit_type
def test_low_bit_types_give_the_bytes_that_onnx_gives(number, name):
    values = finite_values(name)
    exact = values.astype(np.float32)
    expected = onnx.helper.make_tensor("t", number, values.shape, exact)
    for given in (values, exact, exact.tolist()):
        assert make(number, given).SerializeToString() == expected.SerializeToString()
    onnx.checker.check_tensor(expected)
    assert_same_codes(numpy_helper.to_array(expected), values)


@every_low_bit_type
def test_raw_low_bit_data_is_packed(number, name):
    values = finite_values(name)
    packed = expected_bytes(values)
    tensor = numpy_helper.from_array(values, "t")
    assert (tensor.data_type, tensor.raw_data) == (number, packed.tobytes())
    onnx.checker.check_tensor(tensor)
    assert_same_codes(numpy_helper.to_array(tensor), values)
    for given in (packed.tobytes(), packed, values, codes_of(values), values.astype(np.float32)):
        assert helper.make_tensor("t", number, values.shape, given, raw=True) == tensor


@pytest.mark.parametrize(
    ("number", "name"), [*LOW_BIT.items(), (T.INT8, "int8"), (T.UINT8, "uint8"), (T.INT16, "int16")]
)
def test_what_quantize_returns_is_raw_data_at_any_length(number, name):
    for count in range(6):
        packed = subbyte.quantize(np.float32([1, -2, -1, 3, 0][:count]), name, 1.0)
        tensor = helper.make_tensor("w", number, [count], packed, raw=True)
        assert tensor.raw_data == packed.tobytes()


def test_raw_arrays_that_cannot_be_the_bytes_are_values():
    for vals in (np.int16([1, 254]), np.uint8([[1, 254]])):
        with pytest.raises(ValueError, match="254, out of range for INT8"):
            helper.make_tensor("w", T.INT8, vals.shape, vals, raw=True)
    assert helper.make_tensor("w", T.BOOL, [2], np.uint8([0, 7]), raw=True).raw_data == b"\0\1"
    assert helper.make_tensor("w", T.INT4, [1], np.uint8([0xFE]), raw=True).raw_data == b"\x0e"


@every_low_bit_type
def test_arrays_from_onnxs_own_to_array_go_back(number, name):
    tensor = make(number, [1, 1, 1])
    array = onnx.numpy_helper.to_array(tensor)
    assert helper.np_dtype_to_tensor_dtype(array.dtype) == number
    assert make(number, array) == tensor
    assert_same_codes(numpy_helper.to_array(numpy_helper.from_array(array)), np.ones(3, name))


@pytest.mark.parametrize(
    ("number", "vals", "stored"),
    [
        (T.FLOAT8E4M3FN, [1.0625 + 2**-30, 1e6], [0x39, 0x7E]),
        (T.FLOAT8E5M2, np.array([np.inf], "float8_e5m2"), [0x7B]),
        (T.BFLOAT16, [1 + 2**-8 + 2**-30, 1e39], [0x3F81, 0x7F80]),
        (T.INT4, [1.5, 2.5, 9, -9], [0x22, 0x87]),
        (T.BOOL, [2, 0.5, 0], [1, 1, 0]),
        (T.INT8, [-128, 3.0, True], [-128, 3, 1]),
        (T.INT8, np.array([-8, 7], "int4"), [-8, 7]),
        (T.UINT8, b"ab", [97, 98]),
    ],
)
def test_what_int32_data_holds(number, vals, stored):
    assert list(make(number, vals).int32_data) == stored


def test_integers_stay_exact():
    assert list(make(T.UINT64, [1, 2**64 - 1]).uint64_data) == [1, 2**64 - 1]
    assert list(make(T.INT64, [2**53 + 1, 2.0]).int64_data) == [2**53 + 1, 2]
    assert list(make(T.DOUBLE, [2**70]).double_data) == [2.0**70]


@pytest.mark.parametrize(
    ("dims", "vals"),
    [([2, 1], [[1], [2]]), ([], 1), ([], np.array(1)), ([1], np.float32(1)), ([2], range(1, 3))],
)
@pytest.mark.parametrize("number", [T.FLOAT, T.INT8, T.INT4, T.BFLOAT16])
def test_values_may_be_nested_or_scalar(number, dims, vals):
    array = numpy_helper.to_array(helper.make_tensor("t", number, dims, vals))
    assert array.tolist() == np.reshape(vals, dims).tolist()


def test_text_is_utf8_and_bytes_are_kept():
    tensor = make(T.STRING, ["é", b"b\0", "c\0", b"\xff"])
    assert list(tensor.string_data) == [b"\xc3\xa9", b"b\0", b"c\0", b"\xff"]
    assert numpy_helper.to_array(tensor).tolist() == ["é", "b\0", "c\0", b"\xff"]
    for dtype in ("U", "T", object):
        tensor = numpy_helper.from_array(np.array([["é", "b"]], dtype))
        assert (tensor.dims, tensor.string_data) == ([1, 2], [b"\xc3\xa9", b"b"])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((T.INT8, [1], [300]), ValueError, "holds 300, out of range for INT8"),
        ((T.UINT8, [1], [-1]), ValueError, "holds -1"),
        ((T.UINT32, [1], [2**32]), ValueError, "holds 4294967296"),
        ((T.INT32, [2], [1, 2**31]), ValueError, "holds 2147483648"),
        ((T.UINT64, [1], [-1]), ValueError, "holds -1"),
        ((T.INT64, [], 2**63), ValueError, "holds 9223372036854775808"),
        ((T.INT32, [1], [1.5]), TypeError, "holds 1.5"),
        ((T.INT32, [], np.float32("inf")), TypeError, "holds inf"),
        ((T.FLOAT, [1], ["1"]), TypeError, "<U1"),
        ((T.FLOAT, [1], [None]), TypeError, "holds None"),
        ((T.DOUBLE, [1], [10**400]), ValueError, "out of range for DOUBLE"),
        ((T.FLOAT, [1], [1j]), TypeError, "complex128"),
        ((T.FLOAT, [3], [[1], [2, 3]]), ValueError, "not an array"),
        ((T.FLOAT, [-1, -1], [1]), ValueError, "`dims` must not be negative"),
        ((T.FLOAT, [2], [1]), ValueError, "takes 2 values, but `vals` has 1"),
        ((T.INT4, [3], [1, 2, 3, 4]), ValueError, "takes 3 values"),
        ((T.INT4, [3], b"1", True), ValueError, "takes 2 bytes, but `vals` has 1"),
        ((T.INT4, [3], np.ones(4), True), ValueError, "take 3 values"),
        ((T.INT4, [3], np.ones(4, np.int8), True), ValueError, "take 3 values"),
        ((T.FLOAT, [1], [1.0], True), TypeError, "bytes or an array, not a list"),
        ((T.STRING, [1], b"a", True), TypeError, "STRING"),
        ((T.STRING, [1], [1]), TypeError, "str or bytes"),
        ((999, [1], [1]), KeyError, "`data_type` .* 999"),
    ],
)
def test_make_tensor_names_the_fault(arguments, error, message):
    with pytest.raises(error, match=f"make_tensor: .*{message}"):
        helper.make_tensor("t", *arguments)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({}, TypeError, "no element type"),
        ({"data_type": T.FLOAT, "dims": [2], "raw_data": b"1234"}, ValueError, "8, but it has 4"),
        ({"data_type": T.INT4, "dims": [5], "int32_data": [1]}, ValueError, "3, but it has 1"),
        ({"data_type": T.BFLOAT16, "dims": [2**60]}, ValueError, "but it has 0"),
        ({"data_type": T.FLOAT, "dims": [-1]}, ValueError, "negative"),
    ],
)
def test_to_array_refuses_a_broken_tensor(fields, error, message):
    with pytest.raises(error, match=f"to_array: tensor 'w'.*{message}"):
        numpy_helper.to_array(T(name="w", **fields))


def test_from_array_refuses_what_onnx_cannot_hold():
    with pytest.raises(TypeError, match=r"from_array: .* list"):
        numpy_helper.from_array([1])
    with pytest.raises(ValueError, match=r"from_array: .* float8_e4m3b11fnuz"):
        numpy_helper.from_array(np.ones(1, "float8_e4m3b11fnuz"))


def test_external_data_is_read_and_the_tensor_left_alone(tmp_path):
    (tmp_path / "weights.bin").write_bytes(b"\x00\xe1\x03")
    tensor = T(name="w", data_type=T.INT4, dims=[3], data_location=T.EXTERNAL)
    for key, value in {"location": "weights.bin", "offset": "1", "length": "2"}.items():
        tensor.external_data.add(key=key, value=value)
    before = tensor.SerializeToString()
    assert numpy_helper.to_array(tensor, str(tmp_path)).tolist() == [1, -2, 3]
    assert tensor.SerializeToString() == before


@pytest.mark.parametrize(
    ("number", "swapped"), [(T.BFLOAT16, "3f80"), (T.COMPLEX64, "3f80000000000000"), (T.INT4, "01")]
)
def test_convert_endian_swaps_each_number(number, swapped):
    tensor = make(number, np.ones(1), raw=True)
    numpy_helper.convert_endian(tensor)
    assert tensor.raw_data.hex() == swapped


def test_type_mappings_are_those_of_onnx_1_17():
    assert helper.tensor_dtype_to_np_dtype(T.BFLOAT16) == np.float32
    assert helper.tensor_dtype_to_np_dtype(T.FLOAT8E5M2) == np.float32
    assert helper.tensor_dtype_to_np_dtype(T.INT4) == np.int8
    assert helper.tensor_dtype_to_storage_tensor_dtype(T.FLOAT16) == T.UINT16
    assert helper.np_dtype_to_tensor_dtype(np.float32) == T.FLOAT
    assert helper.np_dtype_to_tensor_dtype(np.dtype("U3")) == T.STRING
    with pytest.raises(ValueError, match="datetime64"):
        helper.np_dtype_to_tensor_dtype(np.datetime64)
