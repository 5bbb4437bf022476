"""Tensors that are large enough for blocks, lanes and the pool, against NumPy."""

import itertools

import numpy as np
import pytest

import tfops as tf

SHAPES = [
    (150_001,),
    (301, 517),
    (50_021, 3),
    (3, 50_021),
    (15_013, 10),
    (37, 61, 67),
    (700, 9, 17),
    (9_001, 2, 9),
]
DTYPES = ["float32", "float64", "int8", "int64"]
every_layout = pytest.mark.parametrize("shape", SHAPES, ids=str)


def numbers(shape, dtype, spread=100):
    return np.random.default_rng(0).integers(-spread, spread, shape).astype(dtype)


@every_layout
@pytest.mark.parametrize("dtype", [*DTYPES, "float16", "complex128"])
def test_transpose(shape, dtype):
    x = numbers(shape, dtype)
    for order in itertools.permutations(range(x.ndim)):
        np.testing.assert_array_equal(tf.ops.transpose(x, order), x.transpose(order))


@every_layout
@pytest.mark.parametrize("dtype", DTYPES)
def test_concat(shape, dtype):
    x = numbers(shape, dtype)
    for axis in range(x.ndim):
        parts = [x, x.take([0], axis), -x]
        np.testing.assert_array_equal(tf.ops.concat_v2(parts, axis), np.concatenate(parts, axis))


@every_layout
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["Sum", "Max", "Min", "ArgMax", "ArgMin"])
def test_reduction(name, shape, dtype):
    x = numbers(shape, dtype)
    for axis in range(x.ndim):
        given = {"dimension" if name.startswith("Arg") else "axis": axis}
        found = getattr(tf.raw_ops, name)(input=x, **given).numpy()
        np.testing.assert_array_equal(found, getattr(x, name.lower())(axis).astype(found.dtype))


@every_layout
@pytest.mark.parametrize("name", ["Max", "Min"])
def test_nan_wins_a_reduction_and_loses_a_search(name, shape):
    x = numbers(shape, "float32", spread=10**6)
    x.flat[np.random.default_rng(1).choice(x.size, 20, replace=False)] = np.nan
    for axis in range(x.ndim):
        found = getattr(tf.raw_ops, name)(input=x, axis=axis)
        np.testing.assert_array_equal(found, getattr(x, name.lower())(axis))
        found = getattr(tf.raw_ops, f"Arg{name}")(input=x, dimension=axis)
        np.testing.assert_array_equal(found, getattr(np, f"nanarg{name.lower()}")(x, axis))


@every_layout
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("ascends", [False, True])
def test_top_k(shape, dtype, ascends):
    x = np.sort(numbers(shape, dtype)) if ascends else numbers(shape, dtype)
    order = np.argsort(-x, kind="stable")
    for k in {min(k, shape[-1]) for k in (1, 10, 40, 1000, 10**6)}:
        values, indices = tf.ops.top_kv2(x, k)
        np.testing.assert_array_equal(indices, order[..., :k])
        np.testing.assert_array_equal(values, np.take_along_axis(x, order[..., :k], -1))


@every_layout
@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 1e-5), ("float64", 1e-13)])
def test_softmax(shape, dtype, tolerance):
    x = numbers(shape, dtype, spread=600) / 8
    shifted = x.astype(np.float64) - x.max(-1, keepdims=True)
    logs = shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))
    np.testing.assert_allclose(tf.ops.softmax(x), np.exp(logs), tolerance, 1e-37)
    np.testing.assert_allclose(tf.ops.log_softmax(x), logs, tolerance, tolerance)


@every_layout
def test_segments(shape):
    x = numbers(shape, "float32")
    ids = np.sort(np.abs(numbers(shape[:1], "int32", spread=3000)))
    sums = np.zeros((ids[-1] + 1, *shape[1:]), x.dtype)
    np.add.at(sums, ids, x)
    np.testing.assert_array_equal(tf.ops.segment_sum(x, ids), sums)
    np.testing.assert_array_equal(tf.ops.unsorted_segment_sum(x[::-1], ids[::-1], len(sums)), sums)


@every_layout
def test_segments_longer_than_a_piece_of_work(shape):
    x, cut = numbers(shape, "float32"), shape[0] - 2
    ids = np.where(np.arange(shape[0]) < cut, 0, 2)
    expected = [x[:cut].sum(0), 0 * x[0], x[cut:].sum(0)]
    np.testing.assert_array_equal(tf.ops.segment_sum(x, ids), expected)
    np.testing.assert_array_equal(tf.ops.segment_max(x, ids)[2], x[cut:].max(0))


def test_softmax_is_accurate_down_to_the_smallest_normal_float():
    logits = np.linspace(-87, -20, 100_001, dtype=np.float32)
    pairs = np.stack([logits, 0 * logits], 1)
    np.testing.assert_allclose(tf.ops.softmax(pairs)[:, 0], np.exp(logits.astype(float)), 3e-7)
    assert tf.ops.softmax([-np.inf, -1e30, -100.0, 3.0]).numpy().tolist() == [0, 0, 0, 1]


def test_large_einsum_goes_through_a_matrix_product_and_gives_the_same():
    x, y = numbers((5, 40, 3, 30), "float64"), numbers((5, 50, 3, 30), "float64")
    equation = "bqhd,bkhd->bhqk"
    np.testing.assert_array_equal(tf.ops.einsum([x, y], equation), np.einsum(equation, x, y))


def test_bounds_in_long_rows():
    rows, values = np.sort(numbers((3, 1001), "float32")), numbers((3, 9000), "float32", 120)
    for op, side in ((tf.ops.lower_bound, "left"), (tf.ops.upper_bound, "right")):
        expected = [row.searchsorted(each, side) for row, each in zip(rows, values, strict=True)]
        np.testing.assert_array_equal(op(rows, values), expected)
