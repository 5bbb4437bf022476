"""Which code each value gets, and which value each code has."""

import numpy as np
import pytest
from low_bit_oracle import (
    E8M0,
    FORMATS,
    SMALL_FLOATS,
    SMALL_INTEGERS,
    assert_same_codes,
    codes_of,
    every_code,
    expected_cast,
    quietly,
)
from numpy import inf, nan
from numpy.testing import assert_array_equal

from tfops import subbyte

pytestmark = pytest.mark.usefixtures("each_instruction_set")


def codes(x, name, **options):
    return codes_of(subbyte.cast(x, name, **options)).tolist()


def boundaries(name):
    """Each pair of neighbouring values of one sign, nearer zero first, and the tie between."""
    values = quietly(every_code(name), np.float64)
    values = np.unique(values[np.isfinite(values)])
    inner = np.where(values[:-1] < 0, values[1:], values[:-1])
    outer = np.where(values[:-1] < 0, values[:-1], values[1:])
    return inner, (inner + outer) / 2, outer


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("wide", [np.float32, np.float64])
def test_every_code_decodes_as_in_ml_dtypes(name, wide):
    actual, expected = subbyte.cast(every_code(name), wide), quietly(every_code(name), wide)
    assert actual.dtype == wide
    assert_array_equal(actual, expected)
    assert_array_equal(np.signbit(actual), np.signbit(expected))


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("saturate", [True, False])
def test_every_upper_half_of_a_float32_encodes_as_in_ml_dtypes(name, saturate):
    upper = np.arange(2**16, dtype=np.uint32)[:, None] << 16
    x = (upper | np.array([0, 1, 0x8000, 0xFFFF], np.uint32)).view(np.float32)
    assert_same_codes(subbyte.cast(x, name, saturate=saturate), expected_cast(x, name, saturate))


@pytest.mark.parametrize("name", SMALL_FLOATS + SMALL_INTEGERS)
@pytest.mark.parametrize("source", [np.float32, np.float64])
def test_values_round_once_around_every_tie(name, source):
    inner, ties, outer = boundaries(name)
    ties = ties.astype(source)
    inner_is_even = codes_of(inner.astype(np.float32).astype(name)) % 2 == 0
    for x, expected in (
        (np.nextafter(ties, 0), inner),
        (ties, np.where(inner_is_even, inner, outer)),
        (np.nextafter(ties, np.copysign(source(inf), ties)), outer),
    ):
        assert_array_equal(subbyte.cast(x, name).astype(np.float64), expected)


@pytest.mark.parametrize("source", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_round_once(source):
    inner, ties, outer = boundaries("bfloat16")
    limits = np.iinfo(source)
    chosen = (np.abs(ties) > 2**10) & (ties > limits.min) & (ties < limits.max)
    exact, away = ties[chosen].astype(source), np.sign(ties[chosen]).astype(source)
    assert_array_equal(subbyte.cast(exact + away, "bfloat16").astype(float), outer[chosen])
    assert_array_equal(subbyte.cast(exact - away, "bfloat16").astype(float), inner[chosen])


@pytest.mark.parametrize("source", FORMATS)
def test_any_format_casts_to_any_other(source):
    x = every_code(source)[:: 1 if np.dtype(source).itemsize == 1 else 7]
    for name in set(FORMATS) - {source}:
        assert_same_codes(subbyte.cast(x, name), expected_cast(quietly(x, np.float32), name))


@pytest.mark.parametrize("name", FORMATS)
def test_cast_to_the_same_format_copies_the_codes(name):
    x = every_code(name)
    copy = subbyte.cast(x, name)
    assert_same_codes(copy, x)
    assert not np.shares_memory(copy, x)


@pytest.mark.parametrize(
    ("name", "x", "saturated", "overflowed"),
    [
        ("float8_e4m3fn", [460, 500, -500, inf, nan], "7e7efe7e7f", "7e7fff7f7f"),
        ("float8_e4m3fn", [464, 465, 480, 495], "7e7e7e7e", "7e7f7f7f"),
        ("float8_e5m2", [1e5, inf, 61439, 61440, nan], "7b7b7b7b7f", "7c7c7b7c7f"),
        ("float8_e4m3fnuz", [inf, -inf, -0.0, 1, -1e-9], "7fff004000", "8080004000"),
        ("float4_e2m1fn", [100, -inf], "070f", "070f"),
        ("float16", [65520, -1e300], "007c00fc", "007c00fc"),
        ("bfloat16", [1e39, 1e-300], "807f0000", "807f0000"),
        (E8M0, [0, 1e-300, 2.0**127, 2e38, inf, nan], "0000fefefeff", "fffffeffffff"),
    ],
)
def test_overflow(name, x, saturated, overflowed):
    assert subbyte.cast(x, name).tobytes().hex() == saturated
    assert subbyte.cast(x, name, saturate=False).tobytes().hex() == overflowed


@pytest.mark.parametrize(
    ("round_mode", "expected"),
    [
        ("up", [127, 129, 129, 126, 128, 128]),
        ("down", [127, 128, 128, 125, 127, 127]),
        ("nearest", [127, 128, 129, 125, 127, 127]),
    ],
)
def test_powers_of_two_round_as_told(round_mode, expected):
    x = [1, 2.25, 3.5, 0.3, 1 + 2**-52, 1.5 - 2**-52]
    assert codes(x, E8M0, round_mode=round_mode) == expected
    exact = every_code(E8M0)[:-1].astype(np.float32)
    around = np.stack([np.nextafter(ties, to) for ties in (exact, exact * 1.5) for to in (0, ties)])
    for x in (around, -np.nextafter(around, inf)):
        actual = subbyte.cast(x, E8M0, round_mode=round_mode)
        assert_same_codes(actual, expected_cast(x, E8M0, True, round_mode))


def test_integers_round_to_even_and_clip():
    assert subbyte.cast([1.5, 2.5, 9, -9, nan], "int4").tolist() == [2, 2, 7, -8, 0]
    assert subbyte.cast(np.array([2**63 - 1, -(2**63)]), "int2").tolist() == [1, -2]
    assert subbyte.cast(np.array([2**64 - 1], np.uint64), "uint4").tolist() == [15]
    assert subbyte.cast([True, False], "uint2").tolist() == [1, 0]


@pytest.mark.parametrize("name", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_as_targets_round_and_clip_too(name):
    limits = np.iinfo(name)
    x = np.array([2.5, 3.5, -1, nan, inf, -inf, limits.max + 1.0], np.float32)
    expected = [2, 4, max(-1, limits.min), 0, limits.max, limits.min, limits.max]
    assert subbyte.cast(x, name).tolist() == expected


def test_float64_to_float32_is_numpys():
    x = np.array([1 + 2**-24, 1 + 2**-24 + 2**-52, 1e-45, 1e39, -1e-60])
    assert_same_codes(subbyte.cast(x, np.float32), quietly(x, np.float32))


def test_flushing_subnormals_elsewhere_changes_nothing():
    torch = pytest.importorskip("torch")
    x = np.array([2.0**-133, 2.0**-127])
    torch.set_flush_denormal(True)
    try:
        assert codes(x, "bfloat16") == [1, 0x40]
    finally:
        torch.set_flush_denormal(False)
