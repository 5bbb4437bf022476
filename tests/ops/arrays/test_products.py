"""Our own float32 product, under MatMul, Einsum and Conv2D, and the TopKV2 that follows it."""

import itertools

import numpy as np
import pytest

import tfops as tf
from tfops._native import host

# Around the edges of vectors, strips, wide tiles, bands and runs.
ROWS = [1, 2, 3, 4, 5, 6, 7, 9, 25]
COLUMNS = [1, 2, 7, 8, 9, 16, 17, 23, 24, 33, 49, 64, 70, 72, 128, 135]
DEPTHS = [1, 7, 8, 13, 257]
FLIPS = list(itertools.product([False, True], repeat=2))


def whole_numbers(random, *shape):
    """Their sums are exact in any order."""
    return random.integers(-4, 5, shape).astype(np.float32)


def floats(random, *shape):
    return random.standard_normal(shape, np.float32)


def product(a, b, flips):
    a, b = (
        np.ascontiguousarray(e.mT) if flip else e for e, flip in zip((a, b), flips, strict=True)
    )
    return tf.matmul(a, b, *flips).numpy()


def bits_with(compute, avx2, threads):
    had_avx2 = host.uses_avx2()
    host.allow_avx2(had_avx2 and avx2)
    host.set_thread_count(threads)
    try:
        return np.asarray(compute()).tobytes()
    finally:
        host.allow_avx2(had_avx2)
        host.set_thread_count(0)


@pytest.mark.parametrize("flips", FLIPS)
def test_small_products_of_every_shape_are_exact(every_width, flips):
    random = np.random.default_rng(0)
    for rows, depth, columns in itertools.product(ROWS, DEPTHS, COLUMNS):
        a, b = whole_numbers(random, rows, depth), whole_numbers(random, depth, columns)
        assert np.array_equal(product(a, b, flips), a @ b), (rows, depth, columns)


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(1, 530, 3001), (8, 300, 771), (3, 9, 6149), (50, 513, 389), (3001, 530, 1), (2000, 70, 5)],
)
def test_large_products_are_exact(every_kernel, every_width, rows, depth, columns):
    random = np.random.default_rng(1)
    a, b = whole_numbers(random, rows, depth), whole_numbers(random, depth, columns)
    expected = a @ b
    for flips in FLIPS:
        assert np.array_equal(product(a, b, flips), expected), flips


@pytest.mark.parametrize(
    ("first", "second"),
    [((700, 9, 20), (700, 20, 17)), ((3, 1, 90, 200), (2, 200, 130)), ((40, 30), (5, 2, 30, 4))],
)
def test_batches_broadcast_and_are_shared_among_threads(every_kernel, first, second):
    random = np.random.default_rng(2)
    a, b = whole_numbers(random, *first), whole_numbers(random, *second)
    for flips in FLIPS:
        assert np.array_equal(product(a, b, flips), a @ b), flips


@pytest.mark.parametrize("flips", FLIPS)
@pytest.mark.parametrize("shape", [(7, 300, 19), (1, 2100, 11), (11, 2100, 1), (1, 600, 100)])
def test_the_portable_twin_gives_the_same_bits(every_width, flips, shape):
    random, (rows, depth, columns) = np.random.default_rng(3), shape
    a, b = floats(random, rows, depth), floats(random, depth, columns)
    found = {bits_with(lambda: product(a, b, flips), avx2, 1) for avx2 in (True, False)}
    assert len(found) == 1


@pytest.mark.skipif(not host.uses_avx2(), reason="large products go to BLAS")
@pytest.mark.parametrize("shape", [(200, 300, 193), (1, 700, 2049), (2049, 700, 1)])
def test_the_bits_do_not_depend_on_the_thread_count(shape):
    random, (rows, depth, columns) = np.random.default_rng(4), shape
    a, b = floats(random, rows, depth), floats(random, depth, columns)
    for flips in FLIPS:
        found = {bits_with(lambda e=flips: product(a, b, e), True, n) for n in (1, 2, 5)}
        assert len(found) == 1, flips


@pytest.mark.skipif(not host.uses_avx2(), reason="large products go to BLAS")
@pytest.mark.parametrize("columns", [1, 5, 300])
def test_a_row_of_a_dense_layer_does_not_depend_on_its_batch(columns):
    random = np.random.default_rng(5)
    x, weights = floats(random, 40, 600), floats(random, 600, columns)
    assert np.array_equal(tf.matmul(x[17:18], weights), tf.matmul(x, weights)[17:18])


def test_a_long_sum_stays_accurate():
    tenths = np.full((2, 500_000), 0.1, np.float32)
    np.testing.assert_allclose(tf.matmul(tenths, tenths, transpose_b=True), 5000, rtol=1e-4)


@pytest.mark.parametrize("flips", FLIPS)
@pytest.mark.parametrize("columns", [1, 3, 19])
def test_nan_reaches_only_its_own_row_and_column(every_width, flips, columns):
    a, b = np.ones((9, 11), np.float32), np.ones((11, columns), np.float32)
    a[4, 0], b[10, -1] = np.nan, np.inf
    expected = np.full((9, columns), 11, np.float32)
    expected[:, -1], expected[4] = np.inf, np.nan
    np.testing.assert_array_equal(product(a, b, flips), expected)


def test_einsum_multiplies_axes_in_any_order(every_kernel):
    random = np.random.default_rng(6)
    for _ in range(150):
        lengths = dict(zip("bcijklmn", random.choice([1, 2, 3, 9], 8), strict=True))
        batch, rows, summed, columns = (
            each[: random.integers(each == "kl", 3)] for each in ("bc", "ij", "kl", "mn")
        )
        x, y, output = (
            "".join(random.permutation(list(each)))
            for each in (batch + rows + summed, batch + summed + columns, batch + rows + columns)
        )
        a, b = (whole_numbers(random, *map(lengths.get, each)) for each in (x, y))
        equation = f"{x},{y}->{output}"
        np.testing.assert_array_equal(
            tf.einsum(equation, a, b), np.einsum(equation, a, b), equation, strict=True
        )


@pytest.mark.parametrize(
    ("equation", "first", "second"),
    [
        ("...ij,...jk->...ik", (2, 1, 3, 4), (5, 4, 9)),
        ("ij...,jk...->ik...", (3, 4, 1), (4, 9, 2, 5)),
        ("...j,...j->...", (5, 1, 9), (3, 9)),
        ("bij,bjk->bik", (2, 3, 0), (2, 0, 4)),
        ("bij,bjk->bki", (0, 3, 2), (0, 2, 4)),
    ],
)
def test_einsum_broadcasts_and_takes_empty_factors(lib, equation, first, second):
    random = np.random.default_rng(7)
    a, b = whole_numbers(random, *first), whole_numbers(random, *second)
    np.testing.assert_array_equal(lib.einsum(equation, a, b), np.einsum(equation, a, b))


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int32"])
def test_einsum_walks_no_axis_of_an_empty_tensor(dtype):
    empty = np.zeros((2**40, 2, 0), dtype)
    assert tf.einsum("abc->b", empty).numpy().tolist() == [0, 0]
    assert tf.einsum("abc,abc->b", empty, empty).numpy().tolist() == [0, 0]
    assert tf.einsum("abc,abc->c", empty, empty).shape == (0,)


@pytest.mark.parametrize(("batch", "groups"), [(1, 1), (70, 1), (70, 2)])
def test_a_convolution_in_many_blocks_is_exact(every_kernel, batch, groups):
    random = np.random.default_rng(8)
    images, filter = whole_numbers(random, batch, 1, 52, 80), whole_numbers(random, 1, 3, 80, 90)
    filter = filter[:, :, : 80 // groups]
    found = tf.raw_ops.Conv2D(input=images, filter=filter, strides=[1] * 4, padding="VALID")
    parts = zip(np.split(images, groups, 3), np.split(filter, groups, 3), strict=True)
    expected = [sum(x[:, :, tap : tap + 50] @ w[0, tap] for tap in range(3)) for x, w in parts]
    assert np.array_equal(found, np.concatenate(expected, 3))


@pytest.mark.parametrize("length", [31, 32, 33, 64, 500, 5000])
def test_top_k_of_floats_is_a_stable_sort(every_kernel, length):
    random = np.random.default_rng(9)
    rows = floats(random, 9, length)
    rows[1], rows[2], rows[3] = np.round(rows[1] * 4), np.sort(rows[2]), 7
    rows[4, ::3], rows[5, 2:], rows[6, 3:] = np.nan, np.nan, -np.inf
    rows[7] = np.where(rows[7] > 1.5, np.copysign(0, rows[0]), -1)
    rows[8, 5::32] += 100
    order = np.argsort(-rows, axis=1, kind="stable")
    for k in (k for k in (1, 10, 16, 17, 100, 128, 129) if k <= length):
        values, places = tf.math.top_k(rows, k)
        np.testing.assert_array_equal(places, order[:, :k])
        assert values.numpy().tobytes() == np.take_along_axis(rows, order[:, :k], 1).tobytes()


@pytest.mark.parametrize("shape", [(3, 9, 4), (300, 70, 5), (2, 17, 32), (2, 3, 33)])
def test_batch_and_time_change_places(every_kernel, shape):
    x = floats(np.random.default_rng(10), *shape)
    assert np.array_equal(tf.transpose(x, [1, 0, 2]), x.transpose(1, 0, 2))
