import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from low_bit_oracle import (
    E8M0,
    assert_same_codes,
    every_code,
    expected_bytes,
    expected_cast,
    quietly,
    sample,
)
from numpy.testing import assert_array_equal

from tfops import subbyte


def make_parameters(shape, name, axis, block_size, scale_dtype="float32"):
    """Scales, and zero points if the format is an integer."""
    if block_size:
        lengths = list(shape)
        lengths[axis] = -(-shape[axis] // block_size)
    else:
        lengths = [] if axis is None else [shape[axis]]
    rng = np.random.default_rng(1)
    scale = np.array(rng.uniform(0.3, 9, lengths), np.float32).astype(scale_dtype)
    return scale, np.array(rng.choice(every_code(name), lengths)) if "int" in name else None


def spread(parameters, shape, axis, block_size):
    parameters = parameters.astype(np.float32)
    if block_size:
        return parameters.take(np.arange(shape[axis]) // block_size, axis)
    if axis is None:
        return parameters
    return parameters.reshape(-1, *[1] * (len(shape) - 1 - axis % len(shape)))


def check_against_numpy(x, name, axis, block_size):
    scale, zero_point = make_parameters(x.shape, name, axis, block_size)
    scales, zero_points = spread(scale, x.shape, axis, block_size), np.float32(0)
    quotients = x / scales
    if zero_point is not None:
        zero_points = spread(zero_point, x.shape, axis, block_size)
        quotients = np.rint(quotients) + zero_points
    expected = expected_cast(quotients, name)

    options = {"axis": axis, "block_size": block_size}
    packed = subbyte.quantize(x, name, scale, zero_point, **options)
    assert_same_codes(packed, expected_bytes(expected))
    restored = subbyte.dequantize(packed, name, x.shape, scale, zero_point, **options)
    assert_same_codes(restored, (expected.astype(np.float32) - zero_points) * scales)


@given(st.data(), st.sampled_from(["int4", "uint4", "uint2", "int8", "float4_e2m1fn"]))
def test_each_element_gets_its_own_scale_and_zero_point(data, name):
    shape = data.draw(arrays.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=40))
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    check_against_numpy(sample(shape), name, axis, data.draw(st.integers(0, 45)))


@pytest.mark.usefixtures("every_kernel")
@pytest.mark.parametrize(
    ("shape", "axis", "block_size"),
    [
        ((300, 1024), 1, 32),
        ((301, 999), 1, 32),
        ((301, 999), 0, 32),
        ((101, 3001), 0, 7),
        ((101, 3001), 1, 2500),
        ((101, 3001), 1, 0),
        ((101, 3001), 0, 0),
        ((1001, 99, 3), 1, 10),
        ((1001, 99, 3), 1, 0),
        ((100_001, 3), 1, 0),
        ((300_001,), 0, 1),
        ((300_001,), None, 0),
    ],
)
def test_blocks_cross_tiles_and_threads(shape, axis, block_size):
    check_against_numpy(sample(shape), "uint4", axis, block_size)


def test_strided_values_and_scales():
    x, scale = sample((64, 48)), np.abs(sample((2, 48))).astype(">f4")
    expected = subbyte.quantize(x.T.copy(), "int4", scale.T.astype("<f4", "C"), block_size=32)
    assert_same_codes(subbyte.quantize(x.T, "int4", scale.T, block_size=32), expected)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_ties_round_before_the_zero_point_is_added(source):
    x = np.array([1, 3, -1, 1e30, -np.inf, np.nan], source)
    packed = subbyte.quantize(x, "uint4", 2, 7)
    assert subbyte.unpack(packed, "uint4", 6).tolist() == [7, 9, 7, 15, 0, 7]


def test_float64_is_divided_as_float64():
    assert subbyte.quantize([7.5 + 2**-40, 7.5], "int8", 3).tolist() == [3, 2]


def test_a_vector_needs_no_axis():
    packed = subbyte.quantize([2, 4, 30], "int8", [2, 10], block_size=2)
    assert packed.tolist() == [1, 2, 3]
    assert subbyte.dequantize(packed, "int8", 3, [2, 10], block_size=2).tolist() == [2, 4, 30]


def test_a_zero_scale_gives_the_ends_of_the_range():
    assert subbyte.quantize([0, 1, -1], "int8", 0).view(np.int8).tolist() == [0, 127, -128]


@pytest.mark.parametrize(
    ("scale_dtype", "out_dtype", "expected"),
    [
        ("float16", None, "float16"),
        ("bfloat16", None, "bfloat16"),
        (E8M0, None, "float32"),
        ("float64", None, "float32"),
        ("float16", "float32", "float32"),
        ("float32", "bfloat16", "bfloat16"),
    ],
)
def test_the_result_has_the_scales_dtype_or_the_one_asked_for(scale_dtype, out_dtype, expected):
    scale = np.array(0.5, scale_dtype)
    result = subbyte.dequantize(b"\xd2", "int4", 2, scale, out_dtype=out_dtype)
    assert_same_codes(result, np.array([1, -1.5], expected))


def run_reference(op_type, inputs, **attributes):
    onnx = pytest.importorskip("onnx", "1.24")
    from onnx.reference import ReferenceEvaluator

    feeds = {f"in{index}": value for index, value in enumerate(inputs) if value is not None}
    node = onnx.helper.make_node(op_type, list(feeds), ["out"], **attributes)
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(node).run(None, feeds)[0]


@pytest.mark.parametrize(
    "name",
    [
        *["int2", "uint2", "int4", "uint4", "int8", "uint8", "int16", "uint16", "float4_e2m1fn"],
        *["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"],
    ],
)
@pytest.mark.parametrize(
    ("source", "scale_dtype"),
    [
        *[(dtype, dtype) for dtype in ("float32", "float16", "bfloat16")],
        *[("float32", E8M0), ("float32", "float16"), ("float16", "float32"), ("int32", "float32")],
    ],
)
def test_results_equal_onnxs_reference(name, source, scale_dtype):
    helper = pytest.importorskip("onnx", "1.24").helper
    x = sample((6, 70, 5)).astype(source)
    for axis, block_size, saturate in [(None, 0, 1), (1, 0, 0), (1, 32, 1), (-1, 2, 0), (0, 4, 1)]:
        scale, zero_point = make_parameters(x.shape, name, axis, block_size, scale_dtype)
        options = {"axis": axis, "block_size": block_size}
        expected = run_reference(
            "QuantizeLinear",
            [x, scale, zero_point],
            output_dtype=helper.np_dtype_to_tensor_dtype(np.dtype(name)),
            saturate=saturate,
            **options,
        )
        packed = subbyte.quantize(x, name, scale, zero_point, saturate=saturate, **options)
        assert_same_codes(packed, expected_bytes(expected))

        restored = subbyte.dequantize(packed, name, x.shape, scale, zero_point, **options)
        expected = run_reference(
            "DequantizeLinear",
            [expected, scale, zero_point],
            output_dtype=1 if scale_dtype == E8M0 else None,
            **options,
        )
        assert restored.dtype == expected.dtype
        assert_array_equal(quietly(restored, np.float32), quietly(expected, np.float32))
