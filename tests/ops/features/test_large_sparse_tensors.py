"""Inputs that are large enough to be split over the pool, with each set of instructions."""

import itertools
import threading

import numpy as np
import pytest

import tfops as tf


def assert_equal(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.mark.parametrize("count", [0, 1, 64, 65, 128, 129, 1000])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_bucketize_is_a_search_from_the_right(every_kernel, dtype, count):
    random = np.random.default_rng(0)
    boundaries = np.sort(random.integers(-300, 300, count)).astype(np.float32)
    numbers = random.integers(-310, 310, 40_003).astype(dtype)
    if dtype != "int64":
        numbers[:3] = np.nan, np.inf, -np.inf
    expected = np.searchsorted(boundaries, numbers, "right").astype(np.int32)
    assert_equal(tf.ops.bucketize(numbers, boundaries), expected)


@pytest.mark.parametrize("width", [1, 7, 87])
def test_row_sums(every_kernel, width):
    """Small integers add exactly in any order. One segment is longer than a task."""
    random = np.random.default_rng(1)
    table = random.integers(-9, 9, (3000, width)).astype(np.float32)
    segments = np.repeat(np.arange(1001), [*random.integers(20, size=500), 20_000, *[9] * 500])
    rows, weights = random.integers(3000, size=(2, len(segments)))
    weights = (weights % 3).astype(np.float32)
    sums, weighted = np.zeros((2, 1001, width), np.float32)
    np.add.at(sums, segments, table[rows])
    np.add.at(weighted, segments, table[rows] * weights[:, None])
    assert_equal(tf.sparse.segment_sum(table, rows, segments), sums)
    for order in (slice(None), random.permutation(len(rows))):
        matrix = tf.SparseTensor(np.stack([segments, rows], 1)[order], weights[order], [1001, 3000])
        assert_equal(tf.sparse.sparse_dense_matmul(matrix, table), weighted)


def test_entries_move_as_the_dense_elements_do(every_kernel):
    dense = np.random.default_rng(2).integers(2, size=(60, 50, 40)) * np.arange(40)
    sparse, to_dense = tf.sparse.from_dense(dense), tf.sparse.to_dense
    assert_equal(to_dense(tf.sparse.transpose(sparse)), dense.T)
    assert_equal(to_dense(tf.sparse.reshape(sparse, [8, -1, 3])), dense.reshape(8, -1, 3))
    assert_equal(to_dense(tf.sparse.concat(1, [sparse, sparse])), np.hstack([dense, dense]))
    assert_equal(tf.sparse.reduce_sum(sparse, 1), dense.sum(1))


def test_crosses(every_kernel):
    random = np.random.default_rng(3)
    lengths = random.integers(4, size=(2, 5000))
    lengths[:, 2500] = 150
    features = [
        tf.RaggedTensor.from_row_lengths(random.integers(99, size=n.sum()), n) for n in lengths
    ]
    rows = zip(*(each.to_list() for each in features), strict=True)
    pairs = np.array([pair for row in rows for pair in itertools.product(*row)])
    assert tf.ragged.cross(features).values.numpy().tolist() == [b"%d_X_%d" % (*e,) for e in pairs]
    crossed = tf.sparse.cross_hashed([each.to_sparse() for each in features])
    one_a_row = tf.ragged.cross_hashed([pairs[:, :1], pairs[:, 1:]])
    assert_equal(crossed.values, one_a_row.values.numpy())
    assert_equal(crossed.indices, tf.ragged.cross(features).to_sparse().indices.numpy())


@pytest.mark.racy
def test_indices_that_change_during_a_call_stay_within_memory():
    indices = np.stack(np.divmod(np.arange(20_000), 10), 1)
    values, shape, table = np.ones(len(indices)), [2000, 10], np.ones((10, 4))
    good, done, outcomes = indices.copy(), threading.Event(), []

    def scribble():
        while not done.is_set():
            indices[::7], indices[:] = 2**40, good

    calls = [
        lambda: tf.ops.sparse_to_dense(indices, shape, values, 0.0),
        lambda: tf.ops.sparse_reorder(indices, values, shape),
        lambda: tf.ops.sparse_fill_empty_rows(indices, values, shape, 0.0),
        lambda: tf.ops.sparse_slice(indices, values, shape, [0, 0], shape),
        lambda: tf.ops.sparse_tensor_dense_mat_mul(indices, values, shape, table),
    ]
    thread = threading.Thread(target=scribble)
    thread.start()
    try:
        for call in calls * 10:
            try:
                outcomes.append(call())
            except tf.errors.InvalidArgumentError as error:
                outcomes.append(error)
    finally:
        done.set()
        thread.join()
    assert len(outcomes) == 50
