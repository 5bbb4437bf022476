"""The float32 loops of our own: curves, folds of rows, and broadcasts over short rows."""

import math

import numpy as np
import pytest

import tfops as tf
from tfops import ops

# Each curve in float64, and its largest error in units of the last place.
CURVES = {
    "exp": (np.exp, 1.1),
    "log": (np.log, 1),
    "log1p": (np.log1p, 1.5),
    "tanh": (np.tanh, 2.6),
    "sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 2.6),
    "softplus": (lambda x: np.logaddexp(x, 0), 2),
    "elu": (lambda x: np.where(x < 0, np.expm1(x), x), 2),
    "erf": (np.vectorize(math.erf), 2.6),
    "erfc": (np.vectorize(math.erfc), 6),
}


def floats_of_every_size():
    spread = np.arange(0, 2**32, 214_741).astype(np.uint32).view(np.float32)
    ends = [0.0, -0.0, 1, -1, np.inf, -np.inf, np.nan, 1e-45, -1e-45, 88.72, 88.73, 3.4e38]
    usual = np.concatenate([ends, np.linspace(-110, 110, 5001), np.linspace(-5, 5, 5001)])
    return np.concatenate([spread, usual.astype(np.float32)])


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_is_accurate_for_floats_of_every_size(name):
    reference, ulps = CURVES[name]
    x = floats_of_every_size()
    found = getattr(ops, name)(x).numpy()
    with np.errstate(all="ignore"):
        exact = reference(x.astype(np.float64))
        rounded = exact.astype(np.float32)
        bound = ulps * np.spacing(np.abs(rounded)).astype(np.float64)
    if name == "sigmoid":
        bound[x < -87] = 2.0**-126
    finite = np.isfinite(rounded)
    np.testing.assert_array_equal(found[~finite], rounded[~finite])
    assert x[finite][~(np.abs(found[finite] - exact[finite]) <= bound[finite])].tolist() == []
    np.testing.assert_array_equal(np.signbit(found[x == 0]), np.signbit(rounded[x == 0]))


def test_curves_reach_their_limits_exactly():
    x = np.array([-np.inf, -200, 0, 200, np.inf], np.float32)
    assert ops.sigmoid(x).numpy().tolist() == [0, 0, 0.5, 1, 1]
    assert ops.tanh(x).numpy().tolist() == ops.erf(x).numpy().tolist() == [-1, -1, 0, 1, 1]
    assert ops.erfc(x).numpy().tolist() == [2, 2, 1, 0, 0]
    assert ops.exp(x).numpy().tolist() == [0, 0, 1, np.inf, np.inf]


def many_results():
    x = floats_of_every_size()
    rows = np.random.default_rng(0).normal(0, 3, (700, 3, 43)).astype(np.float32)
    curves = [getattr(ops, name)(x) for name in CURVES]
    folds = [tf.reduce_sum(rows, axis) for axis in (0, 1, 2)]
    return [each.numpy() for each in (*curves, *folds, ops.softmax(rows), ops.log_softmax(rows))]


@pytest.fixture(scope="module")
def usual_results():
    return many_results()


def test_bits_depend_on_neither_threads_nor_instructions(usual_results, every_kernel, every_width):
    for found, expected in zip(many_results(), usual_results, strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("width", [1, 3, 8, 21, 128, 135])
@pytest.mark.parametrize("axis", [0, 1, 2, (0, 1), (1, 2), (0, 2)])
def test_folds_take_every_element_and_keep_a_nan(width, axis):
    x = np.random.default_rng(width).integers(-99, 99, (70, 9, width)).astype(np.float32)
    x[3, 4, width // 2] = x[5, 8, -1] = np.nan
    for ours, numpys in [(tf.reduce_sum, np.sum), (tf.reduce_max, np.max), (tf.reduce_min, np.min)]:
        np.testing.assert_array_equal(ours(x, axis), numpys(x, axis))


@pytest.mark.parametrize("dtype", ["int8", "int16", "float32", "int64", "complex128"])
@pytest.mark.parametrize("width", [2, 5, 13, 127])
def test_operands_broadcast_over_short_rows(dtype, width):
    random = np.random.default_rng(width)
    shapes = [(90, 7, width), (width,), (7, width), (90, 7, 1), (90, 1, width), (7, 1)]
    operands = [random.integers(-50, 50, shape).astype(dtype) for shape in shapes]
    for x in operands:
        for y in operands:
            np.testing.assert_array_equal(tf.subtract(x, y), x - y, strict=True)
            np.testing.assert_array_equal(tf.equal(x, y), x == y, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("axis", [(1, 3), (1, 3, 4), (0, 3), (0, 2, 3)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_folds_take_the_last_axes_and_others_apart_from_them(dtype, axis, keepdims):
    x = np.random.default_rng(0).integers(-9, 9, (3, 7, 4, 5, 1)).astype(dtype)
    for ours, numpys in [(tf.reduce_sum, np.sum), (tf.reduce_max, np.max)]:
        expected = numpys(x, axis, keepdims=keepdims).astype(dtype)
        np.testing.assert_array_equal(ours(x, axis, keepdims), expected, strict=True)
