"""What users rely on in the ops on text, with the values written out."""

import numpy as np
import pytest
from support import assert_tensor, run_script
from text_cases import KERAS_PUNCTUATION

import tfops


def encoded(texts):
    return [each.encode() if isinstance(each, str) else each for each in texts]


def ngram_arguments(**changes):
    return {
        "data": ["a", "b"],
        "data_splits": [0, 2],
        "separator": " ",
        "ngram_widths": [2],
        "left_pad": "",
        "right_pad": "",
        "pad_width": 0,
        "preserve_short_sequences": False,
        **changes,
    }


def test_lowering_is_ascii_unless_asked(lib):
    assert_tensor(lib.strings.lower(["ÉTÉ Да", "@AZ[`az{"]), encoded(["ÉtÉ Да", "@az[`az{"]))
    lowered = lib.strings.lower(["ÉTÉ Да", "ΟΔΟΣ", "ΣΩΣ. Σ", "@AZ[`az{"], "utf-8")
    assert_tensor(lowered, encoded(["été да", "οδος", "\u03c3ως. \u03c3", "@az[`az{"]))


def test_upper_case_may_be_longer(lib):
    assert_tensor(lib.strings.upper(["maß", "@AZ[`az{"]), encoded(["MAß", "@AZ[`AZ{"]))
    raised = lib.strings.upper(["maß ﬃ ΐ", "@AZ[`az{"], "utf-8")
    assert_tensor(raised, encoded(["MASS FFI \u0399\u0308\u0301", "@AZ[`AZ{"]))


def test_unicode_case_replaces_malformed_bytes_and_ends_at_nul(lib):
    texts = [b"A\xe2\x82B\xff", b"A\0B"]
    assert_tensor(lib.strings.lower(texts, "utf-8"), encoded(["a\ufffdb\ufffd", "a"]))
    assert_tensor(lib.strings.lower(texts), [b"a\xe2\x82b\xff", b"a\0b"])


@pytest.mark.tensorflow
@pytest.mark.parametrize("name", ["lower", "upper"])
def test_every_character_changes_case_as_in_tensorflow(tensorflow, name):
    characters = [chr(point) for point in range(1, 0x20000) if not 0xD800 <= point < 0xE000]
    ours, theirs = (getattr(e.strings, name)(characters, "utf-8") for e in (tfops, tensorflow))
    assert ours.numpy().tolist() == theirs.numpy().tolist()


@pytest.mark.parametrize(
    ("text", "options", "tokens"),
    [
        (" ab  c ", {"sep": ""}, ["ab", "c"]),
        (" ab  c ", {"sep": " "}, ["", "ab", "", "c", ""]),
        ("", {"sep": ","}, [""]),
        ("", {}, []),
        ("a:::b:c", {"sep": "::"}, ["a", ":b:c"]),
        (" 12  two words ", {"maxsplit": 1}, ["12", "two words "]),
        (" a b", {"maxsplit": 0}, [" a b"]),
        ("a\u00a0b\x1cc\vd\0e", {}, ["a\u00a0b\x1cc", "d\0e"]),
    ],
)
def test_splitting(lib, text, options, tokens):
    assert lib.strings.split([text], **options).to_list() == [encoded(tokens)]
    assert_tensor(lib.strings.split(text, **options), encoded(tokens))


def test_raw_splits_give_a_sparse_matrix(lib):
    indices, values, shape = lib.raw_ops.StringSplit(input=["a,b;", "", "c"], delimiter=",;")
    assert_tensor(indices, [[0, 0], [0, 1], [2, 0]], "int64")
    assert_tensor(values, [b"a", b"b", b"c"])
    assert_tensor(shape, [3, 2], "int64")


@pytest.mark.parametrize(
    ("text", "pattern", "rewrite", "result"),
    [
        ("grün 7", r"\w", "_", "__ü_ _"),
        ("ab\n", "b$", "x", "ab\n"),
        ("axb", "x*", "-", "-a-b-"),
        ("é漢", "", "-", "-é-漢-"),
        ("a.b", r"\.", r"<\0>", "a<.>b"),
        ("to be", r"(\w+) (\w+)", r"\2\\\1", "be\\to"),
        ("ab", "(x)?b", r"[\1]", "a[]"),
        ("ab", "a", r"\1", "ab"),
        ("aaa", "^a", "b", "baa"),
        ("it's [a]-ok!¿", KERAS_PUNCTUATION, "", "its aok¿"),
        ("¿Sí? “no”", r"\p{P}", "", "Sí no"),
        ("a \t\n b", r"\s+", " ", "a b"),
    ],
)
def test_replacing_follows_re2(lib, text, pattern, rewrite, result):
    assert_tensor(lib.strings.regex_replace(text, pattern, rewrite), result.encode())
    assert_tensor(lib.strings.regex_replace(text, lib.constant(pattern), rewrite), result.encode())


def test_full_match_needs_the_whole_string(lib):
    texts = ["12", "12\n", "", "x12"]
    for pattern in (r"\d+", r"\d{2}", "12", lib.constant("1.")):
        assert_tensor(lib.strings.regex_full_match(texts, pattern), [True, *[False] * 3], "bool")


def test_look_behind_is_refused(lib):
    with pytest.raises(lib.errors.InvalidArgumentError, match=r"\(\?<"):
        lib.strings.regex_replace([], "(?<=a)b", "")


@pytest.mark.parametrize(
    ("value", "options", "text"),
    [
        (1.5, {}, "1.500000"),
        (-1.5, {"precision": 2, "width": 7, "fill": "0"}, "-001.50"),
        (1234567.0, {"scientific": True, "precision": 1}, "1.2e+06"),
        (0.25, {"shortest": True, "fill": "+"}, "+0.25"),
        (100.0, {"shortest": True, "fill": "#"}, "100.000"),
        (-np.inf, {"width": 6, "fill": "0"}, "  -inf"),
        (True, {"width": 6}, "true"),
        ("ab", {"width": 4, "fill": "-"}, "ab  "),
        (np.complex64(1 - 2j), {"precision": 1}, "(1.0,-2.0)"),
    ],
)
def test_values_are_written_as_printf_does(lib, value, options, text):
    assert_tensor(lib.strings.as_string(value, **options), text.encode())


def test_longest_float_fits(tf):
    lowest = np.finfo(np.float64).min
    text = tf.strings.as_string(lowest, precision=65536, fill="#")
    assert_tensor(text, b"%.65536f" % lowest)


def test_each_string_has_its_own_byte_order_mark(tf):
    texts = [b"\xff\xfea\0", b"\xfe\xff\0b", b"\0c", b"\xfe\xff"]
    assert tf.strings.unicode_decode(texts, "UTF-16").to_list() == [[97], [98], [99], []]


def test_substr_broadcasts_at_any_rank(tf):
    parts = tf.strings.substr([[["abc"]], [["def"]]], [0, 2], [2, 2])
    assert_tensor(parts, [[[b"ab", b"c"]], [[b"de", b"f"]]])


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substr_takes_the_widest_integers(tf, unit):
    lowest, highest = np.int64(-(2**63)), np.int64(2**63 - 1)
    assert_tensor(tf.strings.substr("abc", np.int64(-2), highest, unit), b"bc")
    for pos in (lowest, highest):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"Substr: `pos` {pos} "):
            tf.strings.substr("abc", pos, highest, unit)


def test_ngrams_of_the_widest_width(tf):
    grams = tf.strings.ngrams(["a"] * 1025, 1024, separator="")
    assert_tensor(grams, [b"a" * 1024] * 2)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("StringNGrams", ngram_arguments(ngram_widths=[1025]), "1 to 1024, but one is 1025"),
        ("StringNGrams", ngram_arguments(ngram_widths=[0]), "1 to 1024, but one is 0"),
        ("StringNGrams", ngram_arguments(ngram_widths=[1] * 1025), "1024 widths, but has 1025"),
        ("StringNGrams", ngram_arguments(pad_width=2**40), "`pad_width` must be at most 1024"),
        ("StringNGrams", ngram_arguments(data_splits=[0, 3, 2]), "element 2 is 2 after 3"),
        ("StringNGrams", ngram_arguments(data_splits=[0.0, 2.0]), "`data_splits`.*float32"),
        ("AsString", {"input": 1, "width": 2**40}, "`width` must be at most 65536"),
        ("AsString", {"input": 1.0, "precision": 2**40}, "`precision` must be at most 65536"),
        ("StringLower", {"input": "a", "encoding": "latin1"}, "`encoding`.*latin1"),
        ("StringSplitV2", {"input": "a", "sep": ""}, r"`input` must be a vector.*string\[\]"),
        ("RegexFullMatch", {"input": "a", "pattern": ["a"]}, "`pattern` must be one string"),
        ("StaticRegexFullMatch", {"input": "a", "pattern": "a{9999}"}, r"`pattern`.*a\{9999"),
        ("UnicodeDecode", {"input": "a", "input_encoding": "shift_jis"}, "shift_jis"),
        (
            "UnicodeDecode",
            {"input": b"ab\xff", "input_encoding": "UTF-8", "errors": "strict"},
            "not valid UTF-8 at byte 2",
        ),
        (
            "UnsortedSegmentJoin",
            {"inputs": ["a"], "segment_ids": [2], "num_segments": 2},
            "segment_ids.* 2",
        ),
    ],
)
def test_refusal_names_the_op_the_argument_and_the_value(tf, name, arguments, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"^{name}: .*{message}"):
        getattr(tf.raw_ops, name)(**arguments)


@pytest.mark.parametrize("pattern", ["a", "ab", "a|b"])
def test_regex_ops_refuse_numbers(lib, pattern):
    with pytest.raises(lib.errors.InvalidArgumentError, match="int32"):
        lib.strings.regex_replace(lib.constant([1]), pattern, "")
    with pytest.raises(lib.errors.InvalidArgumentError, match="int32"):
        lib.strings.regex_full_match(lib.constant([1]), pattern)


@pytest.mark.unsanitized("it asks for more memory than there is")
def test_result_that_no_memory_holds_is_refused(tf):
    tokens, separator = tf.fill([2**14], "a"), "-" * 2**24
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.strings.ngrams(tokens, 1024, separator)
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.strings.unsorted_segment_join(["a"], [0], np.int64(2**50))


def test_re2_loads_at_the_first_regex_and_prints_nothing():
    result = run_script("""
        import sys
        import tfops as tf
        tf.strings.split(tf.strings.lower("A b"))
        assert "re2" not in sys.modules
        try:
            tf.strings.regex_replace("a", "(", "")
        except tf.errors.InvalidArgumentError:
            print("re2" in sys.modules)
    """)
    assert (result.stdout, result.stderr) == ("True\n", "")
