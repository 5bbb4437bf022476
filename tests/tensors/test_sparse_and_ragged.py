import pickle

import numpy as np
import pytest
from support import assert_tensor

import tfops

ROWS = [[2, 2], [], [0, 5]]


def assert_sparse(sparse, indices, values, shape, dtype="int32"):
    assert_tensor(sparse.indices, np.reshape(indices, (-1, len(shape))), "int64")
    assert_tensor(sparse.values, values, dtype)
    assert_tensor(sparse.dense_shape, shape, "int64")


@pytest.mark.parametrize("sparse", [False, True])
def test_bincount_of_ragged_and_sparse_rows(lib, sparse):
    values = lib.ragged.constant(ROWS)
    weights = values.with_values([0.5, 0.25, 1, 2])
    if sparse:
        values, weights = values.to_sparse(), weights.to_sparse()
    count = lib.sparse.bincount
    assert_sparse(count(values, axis=-1), [[0, 2], [2, 0], [2, 5]], [2, 1, 1], [3, 6])
    assert_sparse(count(values), [0, 2, 5], [1, 2, 1], [6])
    assert_sparse(count(values, weights, None), [0, 2, 5], [1, 0.75, 2], [6], "float32")
    assert_tensor(count(values, weights, -1).values, [0.75, 1, 2])


def test_bincount_of_dense_values(lib):
    count = lib.sparse.bincount
    assert_sparse(count([1, 1, 4], minlength=6, maxlength=3), [1], [2], [3])
    assert_sparse(count([[[2, 2]], [[5, 2]]], binary_output=True), [2, 5], [1, 1], [6])
    assert_sparse(count([[2, 2, 5]], [[0.5, 0.25, 2]]), [2, 5], [0.75, 2], [6], "float32")
    assert_sparse(count(np.array([[1], [0]]), axis=-1), [[0, 1], [1, 0]], [1, 1], [2, 2], "int64")
    assert_sparse(count(3), [3], [1], [4])


def test_bincount_refuses_arguments_that_conflict(lib):
    ragged = lib.ragged.constant(ROWS)
    for arguments in [
        {"values": [1], "axis": 1},
        {"values": [1], "weights": [1], "binary_output": True},
        {"values": ragged, "weights": [1, 2, 3, 4]},
        {"values": ragged.to_sparse(), "weights": [1, 2, 3, 4]},
    ]:
        with pytest.raises(ValueError):  # noqa: PT011
            lib.sparse.bincount(**arguments)
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.sparse.bincount(ragged, lib.ragged.constant([[1], [1], [1, 1]]), axis=-1)


def test_bincount_of_nothing(tf):
    assert_sparse(tf.sparse.bincount([]), [], [], [1])
    assert_sparse(tf.sparse.bincount(tf.ragged.constant([[], []]), axis=-1), [], [], [2, 1])


def test_to_dense(lib):
    words = lib.SparseTensor([[0, 1], [1, 0]], ["a", "b"], [2, 2])
    assert_tensor(lib.sparse.to_dense(words), [[b"", b"a"], [b"b", b""]])
    numbers = words.with_values([1.5, 2.5])
    assert_tensor(lib.sparse.to_dense(numbers, -1), [[-1, 1.5], [2.5, -1]], "float32")
    assert (numbers.shape, numbers.dtype) == ([2, 2], lib.float32)
    assert_tensor(lib.sparse.to_dense(numbers, np.float64(0.5))[0], [0.5, 1.5], "float32")
    assert lib.SparseTensor([[0, 0]], [1], numbers.shape).shape == [2, 2]
    unordered = lib.SparseTensor([[1], [0]], [5, 6], [2])
    assert_tensor(lib.sparse.to_dense(unordered, validate_indices=False), [6, 5])


@pytest.mark.parametrize("indices", [[[1], [0]], [[1], [1]], [[0], [2]], [[-1], [0]]])
def test_to_dense_checks_the_indices(lib, indices):
    with pytest.raises(lib.errors.InvalidArgumentError):
        lib.sparse.to_dense(lib.SparseTensor(indices, [5, 6], [2]))


@pytest.mark.parametrize(("indices", "shape"), [([[0, 1]], [2, 2]), ([0, 1], [2])])
def test_sparse_parts_must_agree(lib, indices, shape):
    with pytest.raises(ValueError):  # noqa: PT011
        lib.SparseTensor(indices, [5, 6], shape)


def test_way_out_to_scipy():
    pytest.importorskip("scipy")
    matrix = tfops.sparse.bincount(tfops.ragged.constant(ROWS), axis=-1).to_scipy()
    assert matrix.toarray().tolist() == [[0, 0, 2, 0, 0, 0], [0] * 6, [1, 0, 0, 0, 0, 1]]


def test_ragged_tensor(lib):
    ragged = lib.ragged.constant(ROWS)
    assert repr(ragged) == "<tf.RaggedTensor [[2, 2], [], [0, 5]]>"
    assert (ragged.shape, ragged.dtype, int(ragged.nrows())) == ([3, None], lib.int32, 3)
    assert_tensor(ragged.row_splits, [0, 2, 2, 4], "int64")
    assert_tensor(ragged.row_lengths(), [2, 0, 2])
    assert_tensor(ragged.value_rowids(), [0, 0, 2, 2])
    assert_tensor(ragged.to_tensor(-1), [[2, 2], [-1, -1], [0, 5]])
    assert_tensor(ragged[-1], [0, 5])
    assert ragged[1:].to_list() == ROWS[1:]
    assert_tensor(ragged[2, 1], 5)
    assert_tensor(ragged.bounding_shape(), [3, 2], "int64")
    assert [row.tolist() for row in ragged.numpy()] == ROWS
    assert (ragged == 2).to_list() == [[True, True], [], [False, False]]
    assert (ragged != lib.ragged.constant([[2, 3], [], [0, 5]])).to_list()[0] == [False, True]
    with pytest.raises(IndexError):
        ragged[3]
    assert [len(row) for row in ragged] == [2, 0, 2]
    assert lib.RaggedTensor.from_row_lengths([2, 2, 0, 5], [2, 0, 2]).to_list() == ROWS


def test_ragged_tensor_of_more_dimensions(lib):
    nested = [[["a", "b"]], [], [["c", "d"], ["e", "f"]]]
    padded = [[[b"a", b"b"], [b""] * 2], [[b""] * 2] * 2, [[b"c", b"d"], [b"e", b"f"]]]
    for options, shape in [({}, None), ({"ragged_rank": 1}, 2), ({"inner_shape": (2,)}, 2)]:
        ragged = lib.ragged.constant(nested, **options)
        assert ragged.shape == [3, None, shape]
        assert_tensor(ragged.to_tensor(), padded)
        assert_tensor(lib.sparse.to_dense(ragged.to_sparse()), padded)
    assert_tensor(lib.ragged.constant([1, 2]), [1, 2])
    assert lib.ragged.constant([np.array([1]), np.array([2, 3])]).to_list() == [[1], [2, 3]]


def test_bad_ragged_input_is_refused(lib):
    with pytest.raises(ValueError, match=r"dep|deep"):
        lib.ragged.constant([[1], 2])
    for splits in ([0, 3], [1, 2], [0, 2, 1, 2]):
        with pytest.raises(lib.errors.InvalidArgumentError):
            lib.RaggedTensor.from_row_splits([1, 2], splits)


def test_list_that_holds_itself_is_refused():
    loop = [[]]
    loop += [loop, loop]
    with pytest.raises(ValueError, match=r"deep"):
        tfops.ragged.constant(loop)


def test_containers_survive_pickling():
    ragged = tfops.ragged.constant([[["a"], []], []])
    for value in (ragged, ragged.to_sparse()):
        assert repr(pickle.loads(pickle.dumps(value))) == repr(value)


def test_long_first_row_does_not_count_for_every_row():
    ragged = tfops.ragged.constant([[1] * 50_000] + [[2]] * 50_000)
    assert (ragged.shape[0], ragged.values.shape) == (50_001, [100_000])


def test_rows_over_the_limit_are_refused_wherever_they_stand():
    doubled = [1]
    for _ in range(60):
        doubled = [doubled, doubled]
    for row in (doubled, range(2**40), np.broadcast_to(0, (2**20, 2**20))):
        with pytest.raises(ValueError, match="limit"):
            tfops.ragged.constant([[], row])
