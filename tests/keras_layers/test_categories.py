import numpy as np
import pytest
from support import assert_tensor, i64

import tfops

LETTERS = [["A"], ["B"], ["C"], ["D"], ["E"]]


def test_hashing_with_and_without_a_salt(layers):
    assert_tensor(layers.Hashing(3)(LETTERS), [[1], [0], [1], [1], [2]], "int64")
    assert_tensor(layers.Hashing(3, salt=[133, 137])(LETTERS), [[1], [2], [1], [0], [2]])
    assert_tensor(layers.Hashing(3, salt=133, dtype="int32")(LETTERS), [[0], [0], [2], [1], [0]])


def test_mask_value_has_a_bin_of_its_own(lib, layers):
    layer = layers.Hashing(3, mask_value="")
    assert_tensor(layer(["A", "B", "", "C", "D"]), [1, 1, 0, 2, 2])
    assert layer(lib.ragged.constant([["A", ""], []])).to_list() == [[1, 0], []]
    assert_tensor(layers.Hashing(1, mask_value=7)([7, 8]), [0, 0])


def test_numbers_are_hashed_as_the_text_of_integers(layers):
    layer = layers.Hashing(10**9)
    expected = layer(["-4", "17"]).numpy().tolist()
    assert_tensor(layer(i64([-4, 17])), expected)
    assert_tensor(layer(np.float32([-4.9, 17.5])), expected)


def test_crossing_depends_on_order_and_dtype(layers):
    layer, colours = layers.HashedCrossing(1000), np.array([["red"], ["tan"]])
    assert_tensor(layer((colours, i64([[4], [-4]]))), [[708], [453]], "int64")
    assert_tensor(layer((i64([[4], [-4]]), colours)), [[360], [386]])
    assert_tensor(layer((colours, np.array([["4"], ["-4"]]))), [[601], [831]])
    assert_tensor(layer((colours[:, 0], np.int32([4, -4]))), [708, 453])
    again = layer((layer((colours, i64([[4], [-4]]))).numpy(), colours))
    assert_tensor(again, layer((i64([[708], [453]]), colours)).numpy())


def test_crossing_of_scalars_as_one_hot(lib, layers):
    found = layers.HashedCrossing(1000, "one_hot")([lib.constant("red"), lib.constant(4)])
    assert_tensor(found, [np.eye(1000)[708]], "float32")


@pytest.mark.parametrize(
    "columns", [[[1]], [[1], [1, 2]], [[[1, 2]], [[1, 2]]], [[1.5], [1]]], ids=str
)
def test_crossing_refuses_other_columns(layers, columns):
    with pytest.raises(ValueError, match="inputs"):
        layers.HashedCrossing(10)(list(map(np.array, columns)))


@pytest.mark.parametrize(
    ("mode", "ids", "expected"),
    [
        ("one_hot", [2, 7, -1], [[0, 0, 1], [0, 0, 0], [0, 0, 0]]),
        ("one_hot", [[2], [0]], [[0, 0, 1], [1, 0, 0]]),
        ("multi_hot", [[1, 1], [0, 7]], [[0, 1, 0], [1, 0, 0]]),
        ("count", [1, 1, 2], [0, 2, 1]),
        ("count", [[[1, 0], [1, -1]]], [[[0, 2, 0], [1, 0, 0]]]),
    ],
)
def test_encodings_leave_out_ids_beyond_the_tokens(layers, mode, ids, expected):
    assert_tensor(layers.CategoryEncoding(3, mode)(np.array(ids)), expected, "float32")


def test_counts_are_weighted_and_have_a_gradient(lib, layers):
    layer, weights = layers.CategoryEncoding(3, "count"), lib.constant([[0.5, 0.25, 2]])
    assert_tensor(layer(i64([[1, 1, 2]]), count_weights=weights), [[0, 0.75, 2]])
    deep = layer(i64([[[1], [1]]]), count_weights=np.float32([[[1], [3]]]))
    assert_tensor(deep, [[[0, 4, 0]]])
    with pytest.raises(ValueError, match="count_weights"):
        layers.CategoryEncoding(3)(i64([[1, 1, 2]]), count_weights=weights)
    if lib is tfops:
        with lib.GradientTape() as tape:
            tape.watch(weights)
            total = layer([[1, 9, 2]], weights) * [1.0, 2, 3]
        assert_tensor(tape.gradient(total, weights), [[2, 0, 3]])


def test_negative_id_cannot_be_counted(lib, layers):
    with pytest.raises(lib.errors.InvalidArgumentError, match="negative"):
        layers.CategoryEncoding(3)(i64([[1, -1]]))


@pytest.mark.parametrize(
    ("name", "options", "argument"),
    [
        ("Hashing", {"num_bins": 0}, "num_bins"),
        ("Hashing", {"num_bins": None}, "num_bins"),
        ("Hashing", {"num_bins": 2, "salt": [1]}, "salt"),
        ("Hashing", {"num_bins": 2, "dtype": "float32"}, "dtype"),
        ("Hashing", {"num_bins": 2, "sparse": True}, "sparse"),
        ("HashedCrossing", {"num_bins": 2, "output_mode": "count"}, "output_mode"),
        ("CategoryEncoding", {}, "num_tokens"),
        ("CategoryEncoding", {"num_tokens": 2, "output_mode": "int"}, "output_mode"),
    ],
)
def test_bad_argument_is_named(layers, name, options, argument):
    with pytest.raises(ValueError, match=argument):
        getattr(layers, name)(**options)


def dense(lib, result):
    if isinstance(result, lib.RaggedTensor):
        return result.to_tensor().numpy()
    return (lib.sparse.to_dense(result) if isinstance(result, lib.SparseTensor) else result).numpy()


@pytest.mark.tensorflow
@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("mode", ["one_hot", "multi_hot", "count"])
@pytest.mark.parametrize(
    ("name", "first"), [("Hashing", 7), ("CategoryEncoding", 7), ("Discretization", [2, 3, 6.5])]
)
def test_encodings_equal_keras_eagerly_and_traced(tensorflow, name, first, mode, sparse):
    ids = np.random.default_rng(0).integers(0, 9, (4, 5))
    inputs = [lambda lib, each=each: lib.constant(each) for each in (ids, ids[0], ids[:, :1])]
    if not sparse:
        inputs.append(lambda lib: lib.constant(ids.reshape(2, 5, 2)))
    if mode != "one_hot":
        inputs.append(lambda lib: lib.RaggedTensor.from_row_splits(ids[0], [0, 2, 2, 5]))
    ours, theirs = (
        getattr(lib.keras.layers, name)(first, output_mode=mode, sparse=sparse)
        for lib in (tfops, tensorflow)
    )
    for make in inputs:
        expected = theirs(make(tensorflow))
        for call in (ours, tfops.function(ours)):
            found = call(make(tfops))
            assert isinstance(found, tfops.SparseTensor) == sparse
            np.testing.assert_array_equal(
                dense(tfops, found), dense(tensorflow, expected), strict=True
            )


def test_column_of_uneven_lists_is_a_ragged_input():
    pyarrow, layers = pytest.importorskip("pyarrow"), tfops.keras.layers
    words, numbers = [["b", "a b"], [], ["b"]], [[3, 1], [], [3]]
    for make, rows in (
        (layers.StringLookup, words),
        (lambda: layers.StringLookup(output_mode="tf_idf"), words),
        (layers.IntegerLookup, numbers),
        (lambda: layers.TextVectorization(split=None, ragged=True), words),
        (lambda: layers.Hashing(9), words),
        (lambda: layers.Discretization(num_bins=2), numbers),
    ):
        results = []
        for given in (pyarrow.array(rows), tfops.ragged.constant(rows)):
            layer = make()
            if hasattr(layer, "adapt"):
                layer.adapt(given)
            results.append(repr(layer(given)))
        assert results[0] == results[1]
