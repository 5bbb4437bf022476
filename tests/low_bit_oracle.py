"""What the low-bit formats should give, worked out with NumPy and ml_dtypes alone."""

import ml_dtypes
import numpy as np

FLOAT8 = [
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e4m3b11fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
]
SMALL_FLOATS = ["float16", "bfloat16", *FLOAT8, "float6_e2m3fn", "float6_e3m2fn", "float4_e2m1fn"]
SMALL_INTEGERS = ["int2", "uint2", "int4", "uint4", "int8", "uint8", "int16", "uint16"]
E8M0 = "float8_e8m0fnu"
FORMATS = [*SMALL_FLOATS, E8M0, *SMALL_INTEGERS]


def width(name):
    return (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(np.dtype(name)).bits


def codes_of(array):
    return array.view(f"u{array.itemsize}")


def every_code(name):
    return np.arange(2 ** width(name), dtype=f"u{np.dtype(name).itemsize}").view(name)


def quietly(array, dtype):
    with np.errstate(all="ignore"):
        return array.astype(dtype)


def _powers_of_two(x, saturate, round_mode):
    magnitude = np.abs(quietly(x, np.float64))
    fraction, exponent = np.frexp(magnitude)
    raised = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[round_mode]
    codes = exponent + 126 + raised
    codes[magnitude < 2.0**-127] = 0 if saturate else 255
    codes[magnitude > 2.0**127] = 254 if saturate else 255
    codes[np.isnan(magnitude)] = 255
    return codes.astype(np.uint8).view(E8M0)


def expected_cast(x, name, saturate=True, round_mode="up"):
    """For a float32 array of at least one axis."""
    if name == E8M0:
        return _powers_of_two(x, saturate, round_mode)
    with np.errstate(all="ignore"):
        if "int" in name:
            limits = ml_dtypes.iinfo(np.dtype(name))
            clipped = np.clip(np.rint(np.where(np.isnan(x), 0, x)), limits.min, limits.max)
            return clipped.astype(np.int32).astype(name)
        if saturate and name in FLOAT8:
            largest = np.float32(ml_dtypes.finfo(np.dtype(name)).max)
            x = np.where(np.abs(x) > largest, np.copysign(largest, x), x)
        result = x.astype(name)
    # Of several NaN codes, tfops gives one.
    nan, negative = np.isnan(x), np.signbit(x)
    if name == "bfloat16":
        codes_of(result)[nan] = 0x7FC0
    elif name == "float16":
        codes_of(result)[nan] = np.where(negative[nan], 0xFE00, 0x7E00)
    elif name == "float8_e5m2":
        codes_of(result)[nan] = np.where(negative[nan], 0xFF, 0x7F)
    return result


def expected_bytes(array):
    """The array's codes as one little-endian stream of bits."""
    bytes_of_each = np.ascontiguousarray(array).view(np.uint8).reshape(array.size, array.itemsize)
    bits = np.unpackbits(bytes_of_each, axis=1, bitorder="little")[:, : width(array.dtype.name)]
    return np.packbits(bits, bitorder="little")


def assert_same_codes(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(codes_of(actual), codes_of(expected))


def sample(shape, seed=0):
    """float32 numbers from well under to well over the range of a float8."""
    rng = np.random.default_rng(seed)
    return np.array(rng.standard_normal(shape) * 2.0 ** rng.integers(-9, 10, shape), np.float32)
