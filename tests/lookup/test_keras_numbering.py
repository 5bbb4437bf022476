import inspect

import numpy as np
import pytest
from support import assert_tensor

import tfops

TREES = ["ash", "elm", "fir"]


@pytest.fixture
def layers(lib):
    return lib.lookup if lib is tfops else lib.keras.layers


def test_string_numbering(layers):
    assert_tensor(layers.StringLookup(vocabulary=TREES[:2])(["elm", "oak", "ash"]), [2, 0, 1])
    masked = layers.StringLookup(vocabulary=TREES, mask_token="", num_oov_indices=2)
    assert_tensor(masked([["", "elm"], ["pear", "oak"]]), [[0, 4], [1, 1]], "int64")
    assert masked.get_vocabulary() == ["", "[UNK]", "[UNK]", *TREES]
    assert masked.get_vocabulary(include_special_tokens=False) == TREES
    assert (masked.vocabulary_size(), masked.mask_token, masked.invert) == (6, "", False)
    inverse = layers.StringLookup(
        vocabulary=masked.get_vocabulary(), mask_token="", num_oov_indices=2, invert=True
    )
    assert_tensor(inverse([0, 1, 4, 99]), [b"", b"[UNK]", b"elm", b"[UNK]"])


def test_integer_numbering(lib, layers):
    lookup = layers.IntegerLookup(vocabulary=[10, 20], num_oov_indices=3)
    assert_tensor(lookup(lib.constant([20, 41, -5, 10])), [4, 2, 1, 3], "int64")
    assert lookup.get_vocabulary() == [-1, -1, -1, 10, 20]
    assert_tensor(layers.IntegerLookup(vocabulary=[10, 20], invert=True)([2, 0]), [20, -1])


def test_unknown_token_without_an_index_is_refused(lib, layers):
    lookup = layers.StringLookup(vocabulary=TREES, num_oov_indices=0)
    assert_tensor(lookup(["ash"]), [0])
    with pytest.raises(lib.errors.InvalidArgumentError, match="oak"):
        lookup(["ash", "oak"])


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("multi_hot", [[1, 0, 1, 0], [0, 1, 0, 0]]),
        ("count", [[1, 0, 2, 0], [0, 1, 0, 0]]),
        ("tf_idf", [[3, 0, 4, 0], [0, 1, 0, 0]]),
    ],
)
def test_encodings_drop_the_mask(layers, mode, expected):
    weights = [1, 2, 6.0] if mode == "tf_idf" else None
    lookup = layers.StringLookup(
        vocabulary=TREES, mask_token="", output_mode=mode, idf_weights=weights
    )
    assert_tensor(lookup([["elm", "oak", "elm"], ["ash", "", ""]]), expected)


def test_one_hot(layers):
    lookup = layers.StringLookup(vocabulary=TREES[:2], output_mode="one_hot")
    assert_tensor(lookup([["elm"], ["oak"]]), [[0, 0, 1], [1, 0, 0]], "int64")


def test_adapt_orders_by_count_and_then_by_falling_token(layers):
    lookup = layers.StringLookup(max_tokens=5, mask_token="")
    lookup.adapt(["b", "a", "", "", "c", "[UNK]", "a", "d"])
    assert lookup.get_vocabulary() == ["", "[UNK]", "a", "d", "c"]


def test_adapt_learns_weights_from_batches(layers):
    lookup = layers.StringLookup(output_mode="tf_idf")
    lookup.adapt(iter([["a", "a", "b"], ["a"], ["never"]]), steps=2)
    weights = np.log([1 + 2 / 3, 1 + 2 / 2])
    np.testing.assert_allclose(
        lookup([["a", "b", "b", "z"]])[0], [weights.mean(), *weights * [1, 2]], 1e-6
    )


def test_vocabulary_file(layers, tmp_path):
    (tmp_path / "words").write_text("ash\n[PAD]\nelm\n")
    lookup = layers.StringLookup(vocabulary=str(tmp_path / "words"), mask_token="[PAD]")
    assert_tensor(lookup(["elm", "[PAD]", "oak"]), [4, 0, 1])
    assert lookup.get_vocabulary() == ["[PAD]", "[UNK]", "ash", "[PAD]", "elm"]


@pytest.mark.parametrize(
    "options",
    [
        {"max_tokens": 1},
        {"pad_to_max_tokens": True},
        {"num_oov_indices": -1},
        {"output_mode": "foo"},
        {"output_mode": "count", "invert": True},
        {"sparse": True},
        {"salt": [1, 2, 3]},
        {"vocabulary": []},
        {"vocabulary": ["a", "a"]},
        {"vocabulary": "no such file"},
        {"vocabulary": ["a", ""], "mask_token": ""},
        {"vocabulary": ["a", "[UNK]"], "invert": True},
        {"vocabulary": TREES, "max_tokens": 3},
        {"vocabulary": TREES, "output_mode": "tf_idf"},
        {"vocabulary": TREES, "idf_weights": [1, 2, 3]},
        {"vocabulary": TREES, "output_mode": "tf_idf", "idf_weights": [1]},
    ],
    ids=str,
)
def test_bad_arguments_are_refused(layers, options):
    with pytest.raises(ValueError):  # noqa: PT011
        layers.StringLookup(**options)


def test_order_of_use_is_checked(lib, layers):
    with pytest.raises(ValueError, match="adapt"):
        layers.StringLookup(vocabulary=TREES).adapt(TREES)
    with pytest.raises(RuntimeError, match="vocabulary"):
        layers.StringLookup(output_mode="count")(TREES)
    with pytest.raises(lib.errors.FailedPreconditionError):
        layers.StringLookup()(TREES)


def test_special_tokens_are_not_recognised_among_bytes(lib, layers):
    assert_tensor(layers.StringLookup(vocabulary=[b"[UNK]", b"a"])(["a"]), [2])
    masked = layers.StringLookup(vocabulary=np.array([b"", b"[UNK]", b"a"]), mask_token="")
    assert_tensor(masked(["a", ""]), [4, 0])
    assert_tensor(layers.StringLookup(vocabulary=lib.constant(["[UNK]", "a"]))(["a"]), [1])


def test_labels_beside_the_features_are_not_learnt(lib, layers):
    pairs = [("a", "spam"), ("b", "ham"), ("a", "ham")]
    lookup = layers.StringLookup()
    if lib is tfops:
        lookup.adapt(iter(pairs))
    else:
        lookup.adapt(
            lib.data.Dataset.from_tensor_slices(tuple(map(list, zip(*pairs, strict=True))))
        )
    assert lookup.get_vocabulary(False) == ["a", "b"]


def test_adapt_while_tracing_needs_data_that_is_known(tf):
    lookup = tf.lookup.StringLookup()
    with pytest.raises(TypeError, match=r"StringLookup: `data`.* only when the function runs"):
        tf.function(lookup.adapt)(tf.constant(["a"]))
    tf.function(lambda: lookup.adapt(tf.concat([["a"], ["b", "b"]], 0)))()
    assert lookup.get_vocabulary(False) == ["b", "a"]


@pytest.mark.parametrize(
    "options", [{"max_tokens": 2.5}, {"salt": "ab"}, {"encoding": "nope"}], ids=str
)
def test_unusable_argument_is_named(options):
    with pytest.raises((TypeError, ValueError), match=f"StringLookup: `{next(iter(options))}`"):
        tfops.lookup.StringLookup(**options)


def test_settings_and_integers_cannot_change_silently():
    lookup = tfops.lookup.IntegerLookup(vocabulary=[-2])
    with pytest.raises(AttributeError, match="mask_token"):
        lookup.mask_token = 0
    with pytest.raises(ValueError, match="out of range"):
        lookup(tfops.constant([2**64 - 2], tfops.uint64))


def test_membership_repr_and_tokens_that_are_not_utf8(tf):
    lookup = tf.lookup.StringLookup(vocabulary=[b"caf\xe9", "a\0"], mask_token="")
    assert [token in lookup for token in (b"caf\xe9", "a\0", "a", "", 3)] == [1, 1, 0, 0, 0]
    assert lookup.get_vocabulary(False) == [b"caf\xe9", "a\0"]
    assert repr(lookup) == "<StringLookup 'string_lookup': 4 ids, mode 'int'>"


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["StringLookup", "IntegerLookup"])
def test_signature_is_that_of_keras(tensorflow, name):
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(cls.__init__).parameters.values()]
        for cls in (getattr(tfops.lookup, name), getattr(tensorflow.keras.layers, name))
    )
    assert ours == theirs


def as_array(lib, result):
    if isinstance(result, lib.RaggedTensor):
        result = result.to_tensor()
    if isinstance(result, lib.SparseTensor):
        result = lib.sparse.to_dense(result, validate_indices=False)
    return result.numpy()


@pytest.mark.tensorflow
@pytest.mark.parametrize("mode", ["int", "one_hot", "multi_hot", "count", "tf_idf"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_oov_indices": 5, "mask_token": 0, "max_tokens": 20},
        {"num_oov_indices": 3, "salt": 7, "oov_method": "farmhash", "max_tokens": 12},
        {
            "num_oov_indices": 3,
            "oov_method": "farmhash",
            "max_tokens": 99,
            "pad_to_max_tokens": True,
        },
        {"sparse": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("text", [False, True])
def test_adapted_lookup_equals_keras(tensorflow, text, options, mode):
    numbers = np.random.default_rng(0).zipf(1.4, (2, 12, 6)) % 50 - 1
    learned, asked = numbers.astype(str) if text else numbers
    options = {**options, "output_mode": mode}
    options["sparse"] = "sparse" in options and mode in ("multi_hot", "count", "one_hot")
    if text:
        options.pop("oov_method", None)
        options["mask_token"] = "0" if "mask_token" in options else None
    inputs = [lambda lib: asked, lambda lib: asked[0], lambda lib: asked[:, :1]]
    inputs.append(lambda lib: lib.constant(asked[0, 0]))
    if not options["sparse"]:
        inputs.append(lambda lib: asked.reshape(4, 3, 6))
    if mode == "int" or (mode in ("multi_hot", "count") and not options["sparse"]):
        inputs.append(lambda lib: lib.RaggedTensor.from_row_splits(asked[0], [0, 1, 1, 6]))
    results = []
    for lib, layers in [(tfops, tfops.lookup), (tensorflow, tensorflow.keras.layers)]:
        lookup = (layers.StringLookup if text else layers.IntegerLookup)(**options)
        lookup.adapt(learned)
        results.append([lookup.get_vocabulary(), *(as_array(lib, lookup(x(lib))) for x in inputs)])
    assert results[0][0] == results[1][0]
    for ours, theirs in zip(results[0][1:], results[1][1:], strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, strict=True)


@pytest.mark.parametrize("options", [{}, {"invert": True}, {"mask_token": "elm"}], ids=str)
def test_repeated_token_is_named(options):
    with pytest.raises(ValueError, match="`vocabulary` repeats b'elm'"):
        tfops.lookup.StringLookup(vocabulary=[b"ash", b"elm", b"fir", b"elm"], **options)


def test_set_vocabulary_replaces_the_old_one_unless_it_is_refused():
    lookup = tfops.lookup.StringLookup(vocabulary=["ash"])
    lookup.set_vocabulary(["elm", "ash"])
    with pytest.raises(ValueError, match="repeats"):
        lookup.set_vocabulary(["fir", "fir"])
    assert lookup(["ash", "elm", "fir"]).numpy().tolist() == [2, 1, 0]
