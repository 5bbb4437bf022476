import collections
import tracemalloc

import numpy as np
import pytest

import tfops
from tfops.lookup import IntegerLookup, StringLookup

LAYOUTS = ["dense", "ragged", "sparse", "unordered sparse"]


def learnt(cls, data):
    lookup = cls()
    lookup.adapt(data)
    return set(lookup.get_vocabulary(False))


@pytest.mark.parametrize(
    "batch",
    [
        ([5, 6], [0, 1]),
        [np.array([5, 6]), np.array([0, 1])],
        [tfops.constant([5, 6]), [0, 1], [0.5, 0.5]],
        [[5, 6], np.array([0, 1])],
        [tfops.ragged.constant([[5, 6], []]), [0, 1]],
        [np.array([5, 6])],
        [5, 6],
        [np.int64(5), np.int64(6)],
        [[5], [6]],
        [(5,), (6,)],
    ],
)
def test_only_the_features_of_a_batch_are_learnt(batch):
    assert learnt(IntegerLookup, iter([batch, []])) == {5, 6}


@pytest.mark.parametrize("labels", [[0, 1, 0], ["spam", "ham", "spam"]])
@pytest.mark.parametrize(("cls", "tokens"), [(IntegerLookup, [5, 6, 7]), (StringLookup, [*"abc"])])
def test_labels_of_a_data_loader_are_not_learnt(cls, tokens, labels):
    loader = pytest.importorskip("torch.utils.data").DataLoader
    assert learnt(cls, loader(list(zip(tokens, labels, strict=True)), 2)) == set(tokens)
    assert learnt(cls, loader(tokens, 2)) == set(tokens)


def test_names_of_columns_are_not_learnt():
    columns = {"tree": ["ash"], "bird": ["wren"]}
    for data in (columns, iter([columns]), iter([(columns, [0])])):
        with pytest.raises(TypeError, match=r"^StringLookup: `data`: .* \['tree', 'bird'\]"):
            StringLookup().adapt(data)


def laid_out(matrix, layout):
    if layout == "dense":
        return matrix
    ragged = tfops.RaggedTensor.from_row_lengths(matrix.ravel(), [matrix.shape[1]] * len(matrix))
    if layout == "ragged":
        return ragged
    sparse, step = ragged.to_sparse(), 1 if layout == "sparse" else -1
    return tfops.SparseTensor(sparse.indices[::step], sparse.values[::step], sparse.dense_shape)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 100_000), (7000, 30)])
def test_counts_of_long_data_are_exact(shape, layout):
    matrix = np.random.default_rng(0).zipf(1.5, shape) % 500
    lookup = IntegerLookup(output_mode="tf_idf")
    lookup.adapt(laid_out(matrix, layout))
    counts = collections.Counter(matrix.ravel().tolist())
    tokens = sorted(counts, key=lambda token: (counts[token], token), reverse=True)
    assert lookup.get_vocabulary(False) == tokens
    holders = collections.Counter(token for row in matrix.tolist() for token in set(row))
    weights = [np.log(1 + len(matrix) / (1 + holders[token])) for token in tokens]
    np.testing.assert_allclose(lookup.idf_weights[1:], weights, 1e-6)


def test_sparse_row_outside_the_shape_is_refused():
    with pytest.raises(tfops.errors.InvalidArgumentError, match="outside its 2 rows"):
        IntegerLookup(output_mode="tf_idf").adapt(tfops.SparseTensor([[2, 0]], [1], [2, 1]))


def peak_of_adapting(data, mode):
    """In the memory of NumPy and Python. The tables' own is tested with them."""
    lookup = IntegerLookup(output_mode=mode)
    tracemalloc.start()
    try:
        lookup.adapt(data)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lookup.vocabulary_size() == 1001
    return peak


@pytest.mark.parametrize("mode", ["int", "tf_idf"])
@pytest.mark.parametrize("layout", ["dense", "ragged"])
@pytest.mark.parametrize("dtype", ["int64", "int32"])
def test_memory_follows_the_distinct_tokens(dtype, layout, mode):
    matrix = np.arange(3_000_000, dtype=dtype).reshape(-1, 100) % 1000
    assert peak_of_adapting(laid_out(matrix, layout), mode) < 8e6
