"""Lengths, alignments, strides and the packed byte stream."""

import mmap
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from low_bit_oracle import FORMATS, assert_same_codes, expected_bytes, expected_cast, sample
from numpy.testing import assert_array_equal
from support import run_script

from tfops import subbyte


def at_offset(array, offset):
    """A copy that starts `offset` bytes past a multiple of 64."""
    memory = np.frombuffer(mmap.mmap(-1, array.nbytes + 64), np.uint8)
    moved = memory[offset : offset + array.nbytes].view(array.dtype)
    moved[...] = array
    return moved


def check_every_route(x, name):
    expected = expected_cast(x.astype(np.float32), name)
    assert_same_codes(subbyte.cast(x, name), expected)
    packed = expected_bytes(expected)
    assert_same_codes(subbyte.pack(x, name), packed)
    assert_same_codes(subbyte.pack(expected, name), packed)
    assert_same_codes(subbyte.unpack(packed, name, x.shape), expected)
    widened = subbyte.unpack(packed, name, x.shape, out_dtype=np.float32)
    assert widened.dtype == np.float32
    assert_array_equal(widened, expected.astype(np.float32))


@pytest.mark.parametrize(
    ("name", "x", "packed", "unpacked"),
    [
        ("int4", [2.7, -3.6, 11, -20], "c387", [3, -4, 7, -8]),
        ("uint4", [2.7, -3.6, 11, 20], "03fb", [3, 0, 11, 15]),
        ("int4", [1, -2, 3], "e103", [1, -2, 3]),
        ("float4_e2m1fn", [0.5, -1.5, 3, 100, -0.9], "b1750a", [0.5, -1.5, 3, 6, -1]),
        ("int2", [1, -2, 0, -1, -1], "c903", [1, -2, 0, -1, -1]),
        ("bfloat16", [1, -2], "803f00c0", [1, -2]),
    ],
)
def test_the_first_value_takes_the_lowest_bits(name, x, packed, unpacked):
    array = np.array(x, np.float32)
    assert subbyte.pack(array, name).tobytes().hex() == packed
    assert subbyte.unpack(bytes.fromhex(packed), name, len(x)).tolist() == unpacked
    assert_array_equal(array, np.array(x, np.float32))


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("name", FORMATS)
def test_every_length_around_a_vector_and_a_tile(name):
    for length in [*range(68), *range(1021, 1028), 2049]:
        check_every_route(sample(length, seed=length), name)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("name", ["bfloat16", "float16", "float8_e4m3fn", "int4", "uint2"])
def test_every_alignment(name):
    x = sample(75)
    expected = expected_cast(x, name)
    for offset in range(33):
        for source in (x, x.astype(np.float64)):
            assert_same_codes(subbyte.cast(at_offset(source, offset), name), expected)
        packed = at_offset(expected_bytes(expected), offset)
        values = subbyte.unpack(packed, name, 75, out_dtype=np.float32)
        assert_array_equal(values, expected.astype(np.float32))


@pytest.mark.usefixtures("every_kernel")
@pytest.mark.parametrize("name", ["bfloat16", "float8_e5m2", "float6_e2m3fn", "int4", "int2"])
def test_large_arrays_are_split_without_seams(name):
    x = sample((611, 647))
    check_every_route(x, name)
    check_every_route(x.T, name)


@given(st.data(), st.sampled_from(["<f4", ">f4", ">f8", "<f8", ">f2", ">i8", ">i2", "i1"]))
def test_any_view_converts_as_its_copy(data, source):
    shape = data.draw(arrays.array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=19))
    x = np.clip(sample(shape), -100, 100).astype(source)
    x = x[tuple(data.draw(st.slices(length)) for length in shape)]
    x = x.transpose(data.draw(st.permutations(range(x.ndim))))
    if data.draw(st.booleans()):
        x = np.broadcast_to(x[..., None], (*x.shape, 3))
    check_every_route(x, data.draw(st.sampled_from(["int4", "float8_e4m3fn", "bfloat16"])))


def test_byte_swapped_bfloat16_is_read():
    x = np.array([0x3F80, 0xC000], ">u2").view(np.dtype("bfloat16").newbyteorder(">"))
    assert subbyte.cast(x, np.float32).tolist() == [1, -2]


def test_scalars_keep_no_axes():
    assert_same_codes(subbyte.cast(2.6, "int4"), np.array(3, "int4"))
    assert_same_codes(subbyte.unpack(b"\x03", "int4", ()), np.array(3, "int4"))


def test_spare_bits_are_ignored():
    dirty = np.array([0xF1, 0x82, 0xFF], np.uint8).view("int4")
    assert subbyte.pack(dirty, "int4").tolist() == [0x21, 0x0F]
    assert subbyte.cast(dirty, np.int8).tolist() == [1, 2, -1]
    assert subbyte.unpack(b"\xf1", "int4", 1).tolist() == [1]


@pytest.mark.parametrize(
    "data",
    [
        bytearray(b"\x21\xf3"),
        memoryview(b"\x21\x00\xf3")[::2],
        np.array([[0x21], [-13]], np.int8),
        np.array([0xF3, 0x21], np.uint8)[::-1],
    ],
)
def test_packed_data_may_be_any_buffer_of_bytes(data):
    assert subbyte.unpack(data, "int4", (2, 2)).tolist() == [[1, 2], [3, -1]]


def test_nothing_is_read_past_the_end():
    run_script("""
        import ctypes, mmap
        import numpy as np
        from low_bit_oracle import FORMATS, width
        from tfops import subbyte
        from tfops._native import host

        pages = np.frombuffer(mmap.mmap(-1, 2 * mmap.PAGESIZE), np.uint8)
        second = ctypes.c_void_p(pages.ctypes.data + mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(second, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0

        def last(size):
            return pages[mmap.PAGESIZE - size : mmap.PAGESIZE]

        for avx2, avx512 in (True, True), (True, False), (False, False):
            host.allow_avx2(avx2)
            host.allow_avx512(avx512)
            for name in [*FORMATS, "float32", "float64", "int64"]:
                for n in range(1, 70):
                    x = last(n * np.dtype(name).itemsize).view(name)
                    assert not subbyte.pack(x, "uint4").any()
                    assert subbyte.quantize(x, "uint4", x).size == (n + 1) // 2
                    data = last((n * width(name) + 7) // 8)
                    assert not subbyte.unpack(data, name, n, out_dtype="uint4").any()
    """)


@pytest.mark.parametrize("source", ["float32", "float64", "float16"])
def test_no_array_is_made_but_the_result(source):
    x, scale = np.ones((1024, 1024), source), np.ones((1024, 32), "float8_e8m0fnu")
    packed = subbyte.pack(x, "int4")
    for convert in (
        lambda: subbyte.cast(x, "float8_e4m3fn"),
        lambda: subbyte.pack(x.T, "int4"),
        lambda: subbyte.quantize(x, "int4", scale, block_size=32),
        lambda: subbyte.dequantize(packed, "int4", x.shape, scale, block_size=32, out_dtype=source),
    ):
        tracemalloc.start()
        result = convert()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert result.nbytes <= peak < result.nbytes + 16_000
