"""The functions of tf.strings on each form of input: eagerly, traced, and against TensorFlow."""

import numpy as np
import pytest
from support import assert_tensor

import tfops

FORMS = {
    "scalar": lambda lib: lib.constant("Ab  é,c"),
    "vector": lambda lib: lib.constant([" Ab c", "", b"\xff,\0"]),
    "no strings": lambda lib: lib.constant([], lib.string),
    "matrix": lambda lib: lib.constant([["a b", "", "Cé"], ["", "d,e", "f"]]),
    "cube": lambda lib: lib.constant([[["a b", "c"]], [["", "D é"]]]),
    "ragged": lambda lib: lib.ragged.constant([["", "a b", "C"], [], ["é,d"]]),
    "nested": lambda lib: lib.ragged.constant([[["a b"], []], [], [["c", "", "D"], ["é"]]]),
    "ragged pairs": lambda lib: lib.ragged.constant(
        [[["a", "b c"], ["", "d"]], [], [["é", "F"]]], ragged_rank=1
    ),
}
CALLS = {
    "lower": lambda s, x: s.lower(x),
    "upper": lambda s, x: s.upper(x, "utf-8"),
    "strip": lambda s, x: s.strip(x),
    "length": lambda s, x: s.length(x, "UTF8_CHAR"),
    "substr": lambda s, x: s.substr(x, 0, 2, unit="UTF8_CHAR"),
    "replace": lambda s, x: s.regex_replace(x, r"(\w) ", r"\1_"),
    "match": lambda s, x: s.regex_full_match(x, "[a-z ]+"),
    "numbers": lambda s, x: s.to_number(s.as_string(s.length(x)), "int64"),
    "split": lambda s, x: s.split(x),
    "split once": lambda s, x: s.split(x, ",", 1),
    "bytes": lambda s, x: s.bytes_split(x),
    "characters": lambda s, x: s.unicode_split(x, "UTF-8"),
    "characters and offsets": lambda s, x: s.unicode_split_with_offsets(x, "UTF-8", "ignore"),
    "decode": lambda s, x: s.unicode_decode(x, "UTF-8", replace_control_characters=True),
    "decode with offsets": lambda s, x: s.unicode_decode_with_offsets(x, "UTF-8"),
    "encode": lambda s, x: s.unicode_encode(s.unicode_decode(x, "UTF-8"), "UTF-16-BE"),
    "encode lengths": lambda s, x: s.unicode_encode(s.length(x), "UTF-8"),
    "join": lambda s, x: s.join([x, "-", x], "/"),
    "join all": lambda s, x: s.reduce_join(x, separator="+"),
    "join all and keep": lambda s, x: s.reduce_join(x, keepdims=True),
    "join last": lambda s, x: s.reduce_join(x, -1, separator="+"),
    "join first": lambda s, x: s.reduce_join(x, 0, True, "+"),
    "join second": lambda s, x: s.reduce_join(x, 1, separator="+"),
    "join two": lambda s, x: s.reduce_join(x, [0, -1], separator="+"),
    "pairs": lambda s, x: s.ngrams(x, [1, 2]),
    "padded": lambda s, x: s.ngrams(s.split(x), 3, "|", ("<", ">"), 1),
    "short": lambda s, x: s.ngrams(s.split(x), 4, preserve_short_sequences=True),
}
KNOWN_DIFFERENCES = {
    ("pairs", "ragged pairs"),  # TensorFlow refuses values with dense axes.
    ("join all and keep", "ragged pairs"),  # Its result has one axis too many.
}


def described(result):
    if isinstance(result, tuple):
        return tuple(map(described, result))
    is_ragged = hasattr(result, "row_splits")
    items = result.to_list() if is_ragged else np.asarray(result.numpy(), object).tolist()
    return is_ragged, result.dtype.name, result.shape.as_list(), items


def without_shape(found):
    """A ragged axis that happens to be uniform may be known as such only in an eager call."""
    return (*found[:2], found[3]) if found[0] is True else found


def outcome(lib, function, form):
    try:
        return described(function(FORMS[form](lib)))
    except (ValueError, lib.errors.OpError):
        return "refused"


@pytest.mark.parametrize("name", CALLS)
def test_graph_gives_what_an_eager_call_does(name):
    def call(x):
        return CALLS[name](tfops.strings, x)

    expected = [outcome(tfops, call, form) for form in FORMS]
    found = [outcome(tfops, tfops.function(call), form) for form in FORMS]
    assert list(map(without_shape, found)) == list(map(without_shape, expected))
    assert expected.count("refused") <= 3


@pytest.mark.tensorflow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CALLS)
def test_result_or_refusal_is_tensorflows(tensorflow, name, form):
    ours = outcome(tfops, lambda x: CALLS[name](tfops.strings, x), form)
    theirs = outcome(tensorflow, lambda x: CALLS[name](tensorflow.strings, x), form)
    assert (ours == theirs) != ((name, form) in KNOWN_DIFFERENCES), (ours, theirs)


def test_one_trace_serves_batches_of_any_size(lib):
    @lib.function(input_signature=[lib.TensorSpec([None, None], lib.string)])
    def pairs(texts):
        return lib.strings.reduce_join(lib.strings.ngrams(lib.strings.split(texts), 2, "_"), -1)

    assert pairs(lib.constant([["a b c", "d"]])).to_list() == [[b"a_bb_c", b""]]
    assert pairs(lib.constant([["a b"], ["c d"]])).to_list() == [[b"a_b"], [b"c_d"]]


def test_unknown_rank_is_split_as_a_vector_and_joined_in_full(lib):
    signature = [lib.TensorSpec(None, lib.string)]
    split = lib.function(lambda x: lib.strings.split(x), input_signature=signature)
    assert split(lib.constant(["a b"])).to_list() == [[b"a", b"b"]]
    with pytest.raises(lib.errors.InvalidArgumentError):
        split(lib.constant([["a b"]]))
    join = lib.function(lambda x: lib.strings.reduce_join(x), input_signature=signature)
    assert_tensor(join(lib.constant([["a", "b"], ["c", "d"]])), b"abcd")
    with pytest.raises(ValueError, match="rank"):
        lib.function(lambda x: lib.strings.bytes_split(x)).get_concrete_function(*signature)


def test_ngrams_pad_each_row(lib):
    tokens = lib.ragged.constant([["a", "b"], [], ["c"]])
    grams = lib.strings.ngrams(tokens, 2, pad_values=("<", ">"))
    assert grams.to_list() == [[b"< a", b"a b", b"b >"], [b"< >"], [b"< c", b"c >"]]


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"ngram_width": [2, 0]}, ValueError),
        ({"ngram_width": 2, "pad_values": 1}, TypeError),
        ({"ngram_width": 2, "pad_values": ("a", None)}, TypeError),
        ({"ngram_width": 2, "padding_width": 1}, ValueError),
        ({"ngram_width": 2, "pad_values": "a", "padding_width": 0}, ValueError),
    ],
)
def test_ngrams_refuse_bad_options(lib, options, error):
    with pytest.raises(error, match=r"width|pad_values"):
        lib.strings.ngrams(["a"], **options)


def test_ngrams_of_a_matrix_without_rows(tf):
    assert tf.strings.ngrams(tf.zeros([0, 3], tf.string), 2).shape[0] == 0


def test_segments_are_joined_in_order(lib):
    joined = lib.strings.unsorted_segment_join(["", "a", "b", "", "c"], [0, 0, 2, 0, 0], 3, "-")
    assert_tensor(joined, [b"a--c", b"", b"b"])


def test_joined_ragged_tensors_must_have_the_same_rows(lib):
    first, second = lib.ragged.constant([["a"], []]), lib.ragged.constant([[], ["b"]])
    with pytest.raises((ValueError, lib.errors.InvalidArgumentError)):
        lib.strings.join([first, second])


def test_sparse_input_keeps_its_form(tf):
    lowered = tf.strings.lower(tf.SparseTensor([[0, 1]], ["Ab"], [1, 3]))
    assert_tensor(tf.sparse.to_dense(lowered), [[b"", b"ab", b""]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.split(["a"], ["b"]), "^strings.split: `sep` must be one string"),
        (lambda s: s.unicode_split(["a"], "latin1"), "^strings.unicode_split: .*'latin1'"),
        (lambda s: s.split(tfops.ragged.constant([[1]])), "^strings.split: `input`.*int32"),
    ],
)
def test_refusal_names_the_function(tf, call, message):
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=message):
        call(tf.strings)


def test_arrow_columns_are_read_in_place_or_as_ragged(tf):
    pyarrow = pytest.importorskip("pyarrow")
    column = pyarrow.array(["skipped", "A b", "c"])[1:]
    assert tf.strings.split(column).to_list() == [[b"A", b"b"], [b"c"]]
    assert_tensor(tf.strings.regex_replace(column, "x", ""), [b"A b", b"c"])
    lists = pyarrow.array([["A", "b"], []])
    assert tf.strings.lower(lists).to_list() == [[b"a", b"b"], []]
    assert tf.strings.ngrams(lists, 2).to_list() == [[b"A b"], []]
    assert_tensor(tf.strings.reduce_join(lists, 1), [b"Ab", b""])


@pytest.mark.parametrize("text", ["", "aé€😀\0z", b"\x80\xbfa\xe2\x82\xff\x80"])
def test_many_parts_of_one_string_are_those_that_it_gives_one_at_a_time(text):
    def parts(pos, length, count):
        try:
            found = tfops.strings.substr([text] * 2, [[pos]] * count, [[length]] * count, unit=unit)
        except tfops.errors.InvalidArgumentError:
            return None
        return set(found.numpy().flat)

    unit = "UTF8_CHAR"
    for pos in range(-8, 9):
        for length in range(-1, 9):
            assert parts(pos, length, 20) == parts(pos, length, 1)


def test_a_long_text_is_cut_into_windows_of_characters():
    text, count = "aé€" * 100_000, 300_000
    windows = tfops.strings.substr(text, np.arange(count), np.full(count, 2), unit="UTF8_CHAR")
    assert windows.numpy().tolist() == [text[i : i + 2].encode() for i in range(count)]
