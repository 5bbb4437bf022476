import itertools
import re
import string

import numpy as np
import pytest
from support import assert_tensor

import tfops
from tfops._ops import ops

WORDS = ["up", "down", "up down"]
TEXTS = ["up down up", "?!", "down"]


def test_ids_are_padded_to_the_longest_text(layers):
    layer = layers.TextVectorization(vocabulary=WORDS)
    assert_tensor(layer(TEXTS), [[2, 3, 2], [0, 0, 0], [3, 0, 0]], "int64")
    assert_tensor(layer([["U.P.\tand"], ["down"]]), [[2, 1], [3, 0]])
    assert_tensor(layer("down up"), [3, 2])
    assert_tensor(layer(["", "..."]), [[], []], "int64")
    assert layer.get_vocabulary() == ["", "[UNK]", *WORDS]


def test_ids_are_cut_or_padded_to_a_length(layers):
    layer = layers.TextVectorization(vocabulary=WORDS, output_sequence_length=2)
    assert_tensor(layer(TEXTS), [[2, 3], [0, 0], [3, 0]])
    assert_tensor(layer("up"), [2, 0])
    layer = layers.TextVectorization(vocabulary=WORDS, output_sequence_length=2, ragged=True)
    assert layer(TEXTS).to_list() == [[2, 3], [], [3]]


def test_ngrams_follow_the_words(layers):
    layer = layers.TextVectorization(vocabulary=WORDS, ngrams=2, ragged=True)
    assert layer(TEXTS).to_list() == [[2, 3, 2, 4, 1], [], [3]]
    layer = layers.TextVectorization(vocabulary=WORDS, ngrams=(2, 1), output_sequence_length=3)
    assert_tensor(layer(TEXTS), [[4, 1, 2], [0, 0, 0], [3, 0, 0]])


@pytest.mark.parametrize(
    ("standardize", "tokens"),
    [
        ("lower_and_strip_punctuation", ["Étés", "a\u00a0b"]),
        ("lower", ["Été's", "a\u00a0b"]),
        ("strip_punctuation", ["ÉTés", "A\u00a0b"]),
        (None, ["ÉTé's", "A\u00a0b"]),
    ],
)
def test_only_ascii_is_lowered_stripped_and_split_at(layers, standardize, tokens):
    layer = layers.TextVectorization(standardize=standardize)
    layer.adapt(["ÉTé's\v A\u00a0b"])
    assert layer.get_vocabulary(False) == tokens


def test_other_splits(lib, layers):
    characters = layers.TextVectorization(split="character", vocabulary=["é", " "])
    assert_tensor(characters(["é x!", ""]), [[2, 3, 1], [0, 0, 0]])
    whole = layers.TextVectorization(split=None, vocabulary=WORDS, output_sequence_length=3)
    assert_tensor(whole([["Up down", ""], ["up", "x"]]), [[4, 0, 0], [2, 1, 0]])
    own = layers.TextVectorization(
        standardize=lambda texts: lib.strings.regex_replace(texts, "<.*?>", ""),
        split=lambda texts: lib.strings.split(texts, ","),
        vocabulary=WORDS,
    )
    assert_tensor(own(lib.constant(["<b>up down</b>,,up"])), [[4, 0, 2]])


def test_vectors_have_no_place_for_padding(lib, layers):
    counts = layers.TextVectorization(vocabulary=WORDS, output_mode="count", ngrams=2, sparse=True)
    assert_tensor(
        lib.sparse.to_dense(counts(TEXTS)), [[1, 2, 1, 1], [0] * 4, [0, 0, 1, 0]], "int64"
    )
    seen = layers.TextVectorization(5, output_mode="binary", pad_to_max_tokens=True)
    seen.adapt(TEXTS)
    assert_tensor(seen("up up"), [0, 1, 0, 0, 0])


def test_each_text_is_a_document(layers):
    layer = layers.TextVectorization(output_mode="tf_idf")
    layer.adapt(["rye rye oat", "rye", "rye oat spelt"])
    weights = np.log([1 + 3 / 4, 1 + 3 / 3, 1 + 3 / 2])
    assert layer.get_vocabulary() == ["[UNK]", "rye", "oat", "spelt"]
    expected = [[weights.mean(), *weights * [2, 0, 1]]]
    np.testing.assert_allclose(layer(["spelt rye corn rye"]), expected, 1e-6)


def test_adapt_takes_batches_with_labels_and_starts_anew(layers):
    layer = layers.TextVectorization(max_tokens=4)
    layer.adapt(["old old old"])
    layer.adapt(iter([(["a b", "c"], [0, 1]), (["b"], [1]), (["z z z"], [0])]), steps=2)
    assert layer.get_vocabulary(False) == ["b", "c"]


def test_state_is_updated_batch_by_batch(layers):
    layer = layers.TextVectorization()
    layer.update_state(["forgotten"])
    layer.reset_state()
    layer.update_state(["a b"])
    layer.update_state(["a"])
    layer.finalize_state()
    assert layer.get_vocabulary(False) == ["a", "b"]


@pytest.mark.parametrize(
    "options",
    [
        {"standardize": "upper"},
        {"split": ","},
        {"output_mode": "ids"},
        {"output_sequence_length": 2, "output_mode": "count"},
        {"ragged": True, "output_mode": "count"},
        {"sparse": True},
        {"colour": "red"},
    ],
    ids=str,
)
def test_bad_argument_is_named(layers, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        layers.TextVectorization(**options)


def test_misuse_is_refused(lib, layers):
    with pytest.raises(TypeError, match="ngrams"):
        layers.TextVectorization(ngrams="two")
    with pytest.raises(ValueError, match="shape"):
        layers.TextVectorization(vocabulary=WORDS)([["up", "down"]])
    with pytest.raises(lib.errors.FailedPreconditionError):
        layers.TextVectorization()(TEXTS)
    with pytest.raises(ValueError, match="adapt"):
        layers.TextVectorization(vocabulary=WORDS).adapt(TEXTS)


def test_errors_name_the_layer(tf):
    layer = tf.keras.layers.TextVectorization
    with pytest.raises(ValueError, match="TextVectorization: `ngrams` must be from 1 to 1024"):
        layer(ngrams=10**12)
    with pytest.raises(ValueError, match="TextVectorization: `vocabulary` repeats"):
        layer(vocabulary=["a", "a"])
    with pytest.raises(TypeError, match="TextVectorization: `inputs`"):
        layer(vocabulary=WORDS)([1, 2])
    with pytest.raises(ValueError, match=r"TextVectorization: `standardize\(inputs\)`"):
        layer(vocabulary=WORDS, standardize=lambda texts: None)(TEXTS)


def test_failed_adapt_leaves_the_vocabulary(tf):
    layer = tf.keras.layers.TextVectorization()
    layer.adapt(["kept"])
    with pytest.raises(TypeError, match="`data`"):
        layer.adapt(iter([["lost"], [3]]))
    assert layer.get_vocabulary(False) == ["kept"]


PIECES = [b"up", b"Down", b"\xc3\x89", b"\xff", b"\xe2\x82", b"\0", b"'", b"[", b"x" * 30]
PIECES += [b" ", b" ", b" ", b"\n", b"\x1c"]


def random_texts(count, longest, seed=0):
    random = np.random.default_rng(seed)
    lengths = random.integers(0, longest, count) * (random.random(count) < 0.9)
    return [b"".join(PIECES[n] for n in random.integers(len(PIECES), size=k)) for k in lengths]


@pytest.mark.usefixtures("every_kernel")
@pytest.mark.parametrize(("count", "longest"), [(3000, 60), (3, 60000), (20000, 2)])
def test_large_batch_equals_plain_python(count, longest):
    texts, marks = random_texts(count, longest), re.escape(string.punctuation).encode()
    rows = [re.sub(b"[%s]" % marks, b"", text.lower()).split() for text in texts]
    rows = [row + list(map(b" ".join, itertools.pairwise(row))) for row in rows]
    known = sorted({token for row in rows for token in row})[::2]
    numbers = {token: number + 2 for number, token in enumerate(known)}
    expected = [[numbers.get(token, 1) for token in row] for row in rows]

    def vectorized(**options):
        return tfops.keras.layers.TextVectorization(vocabulary=known, ngrams=2, **options)(texts)

    assert vectorized(ragged=True).to_list() == expected
    for length in (None, 9):
        width = length or max(map(len, expected))
        padded = [(row + [0] * width)[:width] for row in expected]
        assert vectorized(output_sequence_length=length).numpy().tolist() == padded


OUTPUTS = [
    {},
    {"output_sequence_length": 4},
    {"ragged": True, "ngrams": (3, 1)},
    {"ragged": True, "output_sequence_length": 2},
    {"output_mode": "count", "ngrams": 2, "sparse": True},
    {"output_mode": "multi_hot"},
    {"output_mode": "tf_idf", "pad_to_max_tokens": True},
]
STEPS = [{}, {"standardize": None}, {"split": "character", "standardize": "lower"}, {"split": None}]


def contents(lib, result):
    if isinstance(result, lib.RaggedTensor):
        return "ragged", result.to_tensor(-1).numpy()
    if isinstance(result, lib.SparseTensor):
        return "sparse", lib.sparse.to_dense(result).numpy()
    return "dense", result.numpy()


@pytest.mark.tensorflow
@pytest.mark.parametrize("output", OUTPUTS, ids=str)
@pytest.mark.parametrize("steps", STEPS, ids=str)
def test_adapted_layer_equals_keras(tensorflow, steps, output):
    learnt, asked = random_texts(25, 12), random_texts(20, 12, seed=1)
    results = []
    for lib in (tfops, tensorflow):
        layer = lib.keras.layers.TextVectorization(30, **steps, **output)
        layer.adapt(lib.constant(learnt))
        inputs = [asked, [[text] for text in asked], *[asked[1]] * ("split" not in steps)]
        results.append([contents(lib, layer(lib.constant(each))) for each in inputs])
    for ours, theirs in zip(*results, strict=True):
        assert ours[0] == theirs[0]
        np.testing.assert_allclose(ours[1], theirs[1], rtol=1e-6, strict=True)


@pytest.mark.parametrize("output", OUTPUTS, ids=str)
@pytest.mark.parametrize("steps", STEPS, ids=str)
def test_trace_gives_what_an_eager_call_does(steps, output):
    layer, texts = tfops.keras.layers.TextVectorization(30, **steps, **output), random_texts(9, 9)
    layer.adapt(texts)
    for value in (tfops.constant(texts), tfops.constant(texts)[:, None]):
        spec = tfops.TensorSpec([None, *value.shape[1:]], tfops.string)
        traced = tfops.function(layer).get_concrete_function(spec)
        np.testing.assert_equal(contents(tfops, traced(value)), contents(tfops, layer(value)))
        assert traced.structured_outputs.shape.is_compatible_with(layer(value).shape)


@pytest.mark.parametrize("split", ["whitespace", "character", None])
def test_trace_knows_the_length(lib, layers, split):
    layer = layers.TextVectorization(vocabulary=WORDS, split=split, output_sequence_length=7)
    traced = lib.function(layer).get_concrete_function(lib.TensorSpec([None, 1], lib.string))
    assert traced.structured_outputs.shape.as_list() == [None, 7]


@pytest.mark.usefixtures("every_kernel")
def test_slice_of_an_arrow_column_is_read_in_place():
    pyarrow = pytest.importorskip("pyarrow")
    layer, texts = tfops.keras.layers.TextVectorization(), random_texts(4000, 30)
    layer.adapt(texts[:50])
    found = layer(pyarrow.array(texts)[7:])
    np.testing.assert_array_equal(found.numpy(), layer(texts[7:]).numpy())


def test_batch_without_texts_and_a_length_beyond_memory(tf):
    layer = tf.keras.layers.TextVectorization
    assert layer(vocabulary=WORDS, output_sequence_length=3)([]).shape == [0, 3]
    assert layer(vocabulary=WORDS, output_mode="count")([]).shape == [0, 4]
    with pytest.raises((tf.errors.ResourceExhaustedError, tf.errors.InvalidArgumentError)):
        layer(vocabulary=WORDS, output_sequence_length=2**61)(TEXTS)


def test_fused_op_refuses_another_table(tf):
    """A graph from another process may hold any arguments."""
    for make in (tf.ops.anonymous_mutable_hash_table, tf.ops.anonymous_hash_table):
        with pytest.raises(tf.errors.InvalidArgumentError, match="table from one string"):
            ops._TextToPaddedIds(make(tf.string, tf.int32), TEXTS, True, True, [1], 1, -1)
