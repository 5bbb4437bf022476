import pickle

import ml_dtypes
import numpy as np
import pytest
from low_bit_oracle import assert_same_codes
from numpy.testing import assert_array_equal

import tfops
from tfops import subbyte
from tfops._native import host

FORMATS = {
    "int4": ("int4", "float32"),
    "uint4": ("uint4", "float32"),
    "int8": ("int8", "float32"),
    "mxfp4": ("float4_e2m1fn", "float8_e8m0fnu"),
    "mxfp8": ("float8_e4m3fn", "float8_e8m0fnu"),
    "nvfp4": ("float4_e2m1fn", "float8_e4m3fn"),
}
LARGEST = np.finfo(np.float32).max
every_scheme = pytest.mark.parametrize("scheme", FORMATS)


def weights(*shape):
    return (0.03 * np.random.default_rng(0).standard_t(5, shape)).astype(np.float32)


def full_scale(blocks):
    return blocks.scale.astype(np.float32) * (blocks.tensor_scale or np.float32(1))


def assert_same(found, expected):
    assert (found.scheme, found.shape) == (expected.scheme, expected.shape)
    assert (found.axis, found.block_size) == (expected.axis, expected.block_size)
    assert found.tensor_scale == expected.tensor_scale
    assert_same_codes(found.data, expected.data)
    assert_same_codes(found.scale, expected.scale)
    if expected.zero_point is not None:
        assert_same_codes(found.zero_point, expected.zero_point)


def row_errors(restored, w):
    return np.square(restored.astype(np.float64) - w).sum(axis=1)


def restore_by_usual_rules(rows, scheme):
    """Yields what other libraries make of the rows, with each as one block."""
    low = rows.min(axis=1, keepdims=True, initial=0)
    high = rows.max(axis=1, keepdims=True, initial=0)
    largest = np.maximum(-low, high)
    if scheme == "uint4":
        scale = (high - low) / 15
        zero_point = np.rint(-low / scale)
        yield np.clip(np.rint(rows / scale), -zero_point, 15 - zero_point) * scale
    elif scheme in ("int4", "int8"):
        steps = 8 if scheme == "int4" else 128
        scale = np.where(high > -low, high, low) / -steps
        yield np.clip(np.rint(rows / scale), -steps, steps - 1) * scale
    else:
        dtype = FORMATS[scheme][0]
        top = float(ml_dtypes.finfo(dtype).max)
        if scheme == "nvfp4":
            tensor_scale = largest.max() / (6 * 448)
            codes = np.clip(largest / 6 / tensor_scale, 2**-9, 448).astype("float8_e4m3fn")
            scales = [codes.astype(np.float32) * tensor_scale]
        else:
            floor = np.exp2(np.floor(np.log2(largest)) - np.floor(np.log2(top)))
            scales = [floor, 2 * floor]
        for scale in scales:
            yield np.clip(rows / scale, -top, top).astype(dtype).astype(np.float32) * scale


@every_scheme
def test_result_has_the_formats_and_shapes_of_its_scheme(scheme):
    blocks = subbyte.quantize_blocks(weights(3, 65), scheme)
    size = 16 if scheme == "nvfp4" else 32
    assert (blocks.scheme, blocks.shape, blocks.axis) == (scheme, (3, 65), 1)
    assert (blocks.dtype.name, blocks.scale.dtype.name) == FORMATS[scheme]
    assert (blocks.block_size, blocks.scale.shape) == (size, (3, 64 // size + 1))
    assert (blocks.data.dtype, blocks.data.shape) == (np.uint8, (195 if "8" in scheme else 98,))
    assert (blocks.zero_point is not None) == (scheme == "uint4")
    assert isinstance(blocks.tensor_scale, np.float32 if scheme == "nvfp4" else type(None))
    restored = blocks.dequantize()
    assert (restored.dtype, restored.shape) == (np.float32, (3, 65))


@every_scheme
@pytest.mark.parametrize("size", [1, 5, 32, 700])
def test_no_block_has_more_error_than_by_the_usual_rules(scheme, size):
    w = weights(500, size)
    w[::7] = np.abs(w[::7])
    w[1::7] = -np.abs(w[1::7]) - 0.2
    ours = row_errors(subbyte.quantize_blocks(w, scheme, block_size=size).dequantize(), w)
    for restored in restore_by_usual_rules(w, scheme):
        assert (ours <= row_errors(restored, w) * 1.0001 + 1e-13).all()


@pytest.mark.parametrize(
    ("scheme", "share"),
    [("int4", 0.97), ("uint4", 0.95), ("int8", 0.98), ("mxfp4", 0.96), ("nvfp4", 0.9)],
)
def test_choosing_among_scales_lowers_the_error(scheme, share):
    w = weights(2000, 16 if scheme == "nvfp4" else 32)
    usual = min(row_errors(each, w).sum() for each in restore_by_usual_rules(w, scheme))
    assert row_errors(subbyte.quantize_blocks(w, scheme).dequantize(), w).sum() < share * usual


@pytest.mark.parametrize("scheme", ["int4", "uint4", "int8"])
def test_integers_come_back_within_one_step(scheme):
    w = np.random.default_rng(0).uniform(-1, 1, (5000, 32)).astype(np.float32)
    blocks = subbyte.quantize_blocks(w, scheme)
    assert (np.abs(blocks.dequantize() - w) <= 1.0001 * np.abs(blocks.scale)).all()


@every_scheme
@pytest.mark.parametrize(
    ("shape", "axis", "size"),
    [
        ((1,), 0, 32),
        ((70,), 0, 32),
        ((9, 300), 1, 13),
        ((67, 21), 0, 32),
        ((5, 37, 3), -2, 8),
        ((3, 600, 9), 1, 290),
        ((10, 600), 1, 290),
        ((2, 2600), 1, 300),
        ((4, 11), 1, 2**40),
        # Several tasks, of which some would start in the middle of a byte.
        ((301, 333), 1, 32),
        ((3, 131, 257), 1, 7),
        # One task, whose steps are split.
        ((19, 15001), 0, 32),
    ],
)
def test_blocks_on_any_axis_are_quantised_as_rows_of_their_own(scheme, shape, axis, size):
    w = weights(*shape)
    blocks = subbyte.quantize_blocks(w, scheme, axis, size)
    scale = full_scale(blocks)
    data = subbyte.quantize(w, blocks.dtype, scale, blocks.zero_point, axis=axis, block_size=size)
    assert_same_codes(blocks.data, data)

    last = np.moveaxis(w, axis, -1)
    size = min(size, shape[axis])
    padded = np.pad(last, [(0, 0)] * (w.ndim - 1) + [(0, -shape[axis] % size)])
    rows = subbyte.quantize_blocks(padded.reshape(-1, size), scheme, block_size=size)
    assert_array_equal(np.moveaxis(scale, axis, -1).ravel(), full_scale(rows).ravel())
    restored = rows.dequantize().reshape(padded.shape)[..., : shape[axis]]
    assert_array_equal(np.moveaxis(blocks.dequantize(), axis, -1), restored)


@every_scheme
@pytest.mark.parametrize("axis", [0, 1])
def test_threads_and_instructions_change_no_bit(scheme, axis, every_width):
    w = weights(301, 333) * np.exp2(np.linspace(-140, 120, 301, dtype=np.float32))[:, None]
    expected, had_avx2 = subbyte.quantize_blocks(w, scheme, axis), host.uses_avx2()
    try:
        host.allow_avx2(False)
        for threads in (1, 3):
            host.set_thread_count(threads)
            assert_same(subbyte.quantize_blocks(w, scheme, axis), expected)
    finally:
        host.allow_avx2(had_avx2)
        host.set_thread_count(0)


@every_scheme
def test_zeros_stay_zeros_with_a_scale_of_one(scheme):
    w = weights(3, 64)
    w[1], w[2, ::2] = 0, 0
    for array in (w, 0 * w):
        blocks = subbyte.quantize_blocks(array, scheme)
        assert not blocks.dequantize()[array == 0].any()
        assert (blocks.scale[1] == 1).all()


@every_scheme
@pytest.mark.usefixtures("each_instruction_set")
def test_tiny_and_huge_blocks_keep_their_precision(scheme):
    patterns = [[1, -0.5, 0.25, 0, -1], [1] * 5, [-1] * 5, [1, 0.9, 0.97, 0.93, 0.1]]
    tiniest = 1e-36 if scheme.startswith("mx") else 1e-41
    for size in (tiniest, 1e-30, 1e-6, 3, 1e7, 1e30, 2e38, LARGEST):
        for pattern in patterns:
            w = np.float32(size) * np.array(pattern, np.float32)
            restored = subbyte.quantize_blocks(w, scheme).dequantize().astype(np.float64)
            share = {"int8": 0.01, "mxfp4": 0.25}.get(scheme, 0.13)
            assert np.abs(restored - w).max() <= share * float(size), (size, pattern)


@every_scheme
def test_any_finite_values_have_finite_results_and_scales_that_are_not_zero(scheme):
    rng = np.random.default_rng(0)
    tops = np.r_[1:200, 0x7F7FFFFF - np.arange(200), rng.integers(1, 0x7F7FFFFF, 600)]
    w = tops.astype(np.int32).view(np.float32)[:, None] * rng.uniform(-1, 1, (len(tops), 4))
    w[:, 0] = tops.astype(np.int32).view(np.float32)
    for array in (w, -w, w[:5], w[:199]):
        blocks = subbyte.quantize_blocks(array, scheme)
        assert full_scale(blocks).all()
        assert (np.abs(blocks.dequantize() - array) <= np.abs(array[:, :1])).all()


@every_scheme
@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("value", [np.nan, -np.nan, np.inf, -np.inf, 1e39])
def test_value_that_is_not_finite_is_named(scheme, value):
    for axis, index in [(0, (0, 0)), (1, (150, 17)), (1, (299, 250))]:
        w = np.ones((300, 251))
        w[index] = value
        with pytest.raises(ValueError, match=r"quantize_blocks: `w` must be finite") as error:
            subbyte.quantize_blocks(w, scheme, axis)
        assert str(error.value).endswith(f"holds {value} at {list(index)}")


@pytest.mark.parametrize("scheme", ["uint4", "nvfp4"])
def test_any_array_gives_what_its_float32_copy_gives(scheme):
    w = 100 * weights(701, 257)
    unaligned = np.frombuffer(b"\0" + w.tobytes(), np.float32, offset=1).reshape(w.shape)
    arrays = [w.astype(name) for name in ("float16", "bfloat16", "float64", "int32", "int8", ">f4")]
    arrays += [w.T, w[::-2, 1::3], arrays[1].T, np.broadcast_to(w[0], w.shape), unaligned]
    for array in (*arrays, w[:2].tolist(), tfops.constant(w)):
        copy = np.array(array, np.float32, order="C")
        for axis in (0, 1):
            found = subbyte.quantize_blocks(array, scheme, axis)
            assert_same(found, subbyte.quantize_blocks(copy, scheme, axis))


def test_torch_parameters_are_read():
    torch = pytest.importorskip("torch")
    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        parameter = torch.nn.Parameter(torch.from_numpy(weights(8, 40)).to(dtype))
        for tensor in (parameter, parameter.T):
            expected = subbyte.quantize_blocks(tensor.detach().float().numpy(), "int4")
            assert_same(subbyte.quantize_blocks(tensor, "int4"), expected)


@every_scheme
def test_flushing_subnormals_elsewhere_changes_nothing(scheme):
    torch = pytest.importorskip("torch")
    w = weights(4, 32) * np.float32(1e-37)
    expected = subbyte.quantize_blocks(w, scheme)
    torch.set_flush_denormal(True)
    try:
        found = subbyte.quantize_blocks(w, scheme)
        restored = found.dequantize()
    finally:
        torch.set_flush_denormal(False)
    assert_same(found, expected)
    assert_array_equal(restored, expected.dequantize())


@every_scheme
@pytest.mark.parametrize("shape", [(0,), (0, 40), (3, 0)])
def test_empty_array_has_empty_blocks(scheme, shape):
    for axis in (0, -1):
        blocks = subbyte.quantize_blocks(np.ones(shape), scheme, axis)
        assert (blocks.data.size, blocks.scale.size, blocks.dequantize().shape) == (0, 0, shape)


@every_scheme
def test_result_pickles_under_its_public_name(scheme):
    blocks = subbyte.quantize_blocks(weights(5, 33), scheme, axis=0, block_size=2)
    for protocol in (2, pickle.HIGHEST_PROTOCOL):
        stored = pickle.dumps(blocks, protocol)
        assert b"tfops.subbyte" in stored
        assert b"tfops._" not in stored
        assert_same(pickle.loads(stored), blocks)
        assert_array_equal(pickle.loads(stored).dequantize(), blocks.dequantize())


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"scheme": "int3"}, ValueError, "`scheme` must be one of 'int4', .* 'int3'"),
        ({"scheme": ["int4"]}, ValueError, "`scheme` must be one of"),
        ({"axis": 2}, ValueError, r"`axis` is 2, but `w` has the shape \[2, 3\]"),
        ({"axis": -3}, ValueError, "`axis` is -3"),
        ({"axis": None}, TypeError, "`axis` must be an integer"),
        ({"w": 1.5}, ValueError, r"`axis` is -1, but `w` has the shape \[\]"),
        ({"w": ["a"]}, TypeError, "`w` must hold real numbers"),
        ({"w": [1j]}, TypeError, "`w` must hold real numbers"),
        ({"block_size": 0}, ValueError, "`block_size` must be 1 to .* 0"),
        ({"block_size": 2**70}, ValueError, "`block_size` must be 1 to"),
        ({"block_size": 2.0}, TypeError, "`block_size` must be an integer"),
    ],
)
def test_bad_argument_is_named(changes, error, message):
    with pytest.raises(error, match=f"quantize_blocks: {message}"):
        subbyte.quantize_blocks(**{"w": np.ones((2, 3)), "scheme": "int4", **changes})
