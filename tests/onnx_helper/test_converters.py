"""The part of the helper that needs no onnx."""

import numpy as np
import pytest
from low_bit_oracle import codes_of, every_code, expected_cast, quietly
from numpy import inf, nan
from numpy.testing import assert_array_equal
from support import run_script

from tfops.onnx import helper, numpy_helper

FLOAT8 = [
    ("float8_e4m3fn", "float8e4m3", {}),
    ("float8_e4m3fnuz", "float8e4m3", {"uz": True}),
    ("float8_e5m2", "float8e5m2", {}),
    ("float8_e5m2fnuz", "float8e5m2", {"fn": True, "uz": True}),
]


@pytest.mark.parametrize(("name", "suffix", "options"), FLOAT8)
@pytest.mark.parametrize("saturate", [True, False])
def test_float8_encoders_agree_with_ml_dtypes(name, suffix, options, saturate):
    x = (np.arange(2**13, dtype=np.uint32) << 19).view(np.float32)
    encode = getattr(helper, f"float32_to_{suffix}")
    actual = [encode(value, saturate=saturate, **options) for value in x.tolist()]
    assert actual == codes_of(expected_cast(x, name, saturate)).tolist()
    assert {type(code) for code in actual} == {int}


@pytest.mark.parametrize(
    ("value", "rounded", "truncated"),
    [
        (-2.0, 0xC000, 0xC000),
        (1.1, 0x3F8D, 0x3F8C),
        (np.float32(1.1), 0x3F8D, 0x3F8C),
        (1, 0x3F80, 0x3F80),
        (nan, 0x7FC0, 0x7FC0),
        (-nan, 0x7FC0, 0xFFC0),
        (3.4e38, 0x7F80, 0x7F7F),
        (1e39, 0x7F80, 0x7F80),
        (-inf, 0xFF80, 0xFF80),
    ],
)
def test_bfloat16(value, rounded, truncated):
    assert helper.float32_to_bfloat16(value) == rounded
    assert helper.float32_to_bfloat16(value, truncate=True) == truncated


def test_scalars_are_divided_and_then_narrowed_to_float32():
    assert helper.float32_to_float8e4m3(8.0, 4.0) == helper.float32_to_float8e4m3(2.0) == 0x40
    assert helper.float32_to_float8e5m2(-8.0, scale=4.0) == 0xC0
    assert helper.float32_to_float8e4m3(1.0625 + 2**-40) == 0x38
    assert helper.float32_to_bfloat16(2 + 2**-7 + 2**-38) == 0x4000


def test_formats_that_do_not_exist_are_refused():
    for call in (
        lambda: helper.float32_to_float8e4m3(1.0, fn=False),
        lambda: helper.float32_to_float8e5m2(1.0, fn=True),
        lambda: numpy_helper.float8e4m3_to_float32(1, fn=False),
        lambda: numpy_helper.float8e5m2_to_float32(1, uz=True),
    ):
        with pytest.raises(NotImplementedError, match="fn="):
            call()


@pytest.mark.parametrize("value", ["1", None, np.ones(2)])
def test_an_encoder_takes_one_number(value):
    with pytest.raises(TypeError, match="float32_to_float8e4m3: takes one real number"):
        helper.float32_to_float8e4m3(value)


@pytest.mark.parametrize(
    ("values", "signed", "packed"),
    [
        ([1, -2, 3], True, [225, 3]),
        ([[2.7, -3.6], [11, -20]], True, [0xC3, 0x87]),
        ([2.7, -3.6, 11, 20], False, [0x03, 0xFB]),
        ([2.5 + 2**-30, nan], True, [3]),
        ([], True, []),
    ],
)
def test_packing_to_four_bits(values, signed, packed):
    for given in (values, np.array(values)):
        result = helper.pack_float32_to_4bit(given, signed)
        assert (result.dtype, result.tolist()) == (np.uint8, packed)


@pytest.mark.parametrize(("name", "suffix", "options"), [*FLOAT8, ("bfloat16", "bfloat16", {})])
def test_decoders_take_codes_in_any_integer_type(name, suffix, options):
    decode = getattr(numpy_helper, f"{suffix}_to_float32")
    values = every_code(name)
    expected = quietly(values, np.float32)
    signed = values.view(f"i{values.itemsize}")
    for codes in (values, codes_of(values), signed, codes_of(values).astype(np.int32)):
        assert_array_equal(decode(codes, **options), expected, strict=True)
    assert_array_equal(decode(signed, (2, -1), **options), expected.reshape(2, -1))
    assert decode(np.int32(64), **options) == expected[64]


def test_decoders_refuse_what_is_no_code():
    with pytest.raises(ValueError, match="float8e5m2_to_float32: `data` holds 256"):
        numpy_helper.float8e5m2_to_float32(np.array([256]))
    with pytest.raises(TypeError, match=r"bfloat16_to_float32: `data` .* float64"):
        numpy_helper.bfloat16_to_float32(np.array([1.0]))


def test_unpacking_four_bits():
    data = np.array([225, 3], np.int32)
    assert_array_equal(numpy_helper.unpack_int4(data, 3, True), np.float32([1, -2, 3]), strict=True)
    assert numpy_helper.unpack_int4(data, (2, -1), False).tolist() == [[1, 14], [3, 0]]
    with pytest.raises(ValueError, match="unpack_int4: `data` has 2 bytes, but `dims` is 5"):
        numpy_helper.unpack_int4(data, 5, True)


def test_complex_pairs():
    assert helper.split_complex_to_pairs([1 + 2j, 3]) == [1, 2, 3, 0]
    assert numpy_helper.combine_pairs_to_complex([1, 2, 3, 0]) == [1 + 2j, 3]


def test_without_onnx_the_converters_work_and_the_rest_name_the_extra():
    run_script(r"""
        import sys
        sys.modules["onnx"] = None
        import pytest
        import tfops.onnx
        from tfops.onnx import helper, numpy_helper

        assert helper.float32_to_float8e5m2(-2.0) == 0xC0
        assert numpy_helper.float8e5m2_to_float32(0xC0) == -2
        for use in (
            lambda: helper.make_node,
            lambda: numpy_helper.to_array,
            tfops.onnx.restore_removed_names,
        ):
            with pytest.raises(ImportError, match=r"tfops\[onnx\]"):
                use()
        assert not hasattr(helper, "no_such_name")
    """)
