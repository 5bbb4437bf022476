"""The kernels on text against plain Python: on large batches and on long strings."""

import functools
import itertools
import random

import numpy as np
import pytest
from text_cases import GENERAL_PATTERNS, SIMPLE_PATTERNS, Draw

import tfops as tf
from tfops._ops.strings import simple_patterns
from tfops._ops.strings.re2_engine import Regex, Rewrite


@functools.cache
def batch(kind):
    draw = Draw(0)
    if kind == "many":
        return draw.choices([draw.text() for _ in range(500)], k=12_000)
    if kind == "long":
        return [b"", b"".join(draw.text() for _ in range(8000)), b" " * 200, b"x" * 200]
    return [bytes(draw.choices(b"a, ", k=size)) for size in range(140)]  # Around a block's edges.


@pytest.fixture(params=["many", "long", "edges"])
def texts(request, every_kernel):
    return batch(request.param)


def view_of(texts):
    """A tensor whose offsets do not start at 0."""
    return tf.constant([b"before ", *texts, b"after"])[1:-1]


def listed(tensor):
    return tensor.numpy().tolist()


def test_case_length_and_strip(texts):
    tensor = view_of(texts)
    assert listed(tf.strings.lower(tensor)) == [each.lower() for each in texts]
    assert listed(tf.strings.upper(tensor)) == [each.upper() for each in texts]
    assert listed(tf.strings.strip(tensor)) == [each.strip() for each in texts]
    assert listed(tf.strings.substr(tensor, 0, 17)) == [each[:17] for each in texts]
    continuations = bytes(range(0x80, 0xC0))
    lengths = [len(each.translate(None, continuations)) for each in texts]
    assert listed(tf.strings.length(tensor, "UTF8_CHAR")) == lengths


def test_splitting(texts):
    tensor = view_of(texts)
    for sep in (None, b",", b"::"):
        assert tf.strings.split(tensor, sep).to_list() == [each.split(sep) for each in texts]
    words = [each.split() for each in texts]
    indices, _, shape = tf.raw_ops.StringSplitV2(input=tensor, sep="")
    assert listed(indices[:, 1]) == [n for row in words for n in range(len(row))]
    assert listed(shape) == [len(texts), max(map(len, words))]


def test_replacing(texts):
    replace = functools.partial(tf.strings.regex_replace, view_of(texts))
    assert listed(replace("[a,]", "")) == [each.translate(None, b"a,") for each in texts]
    assert listed(replace("a", r"(\0)")) == [each.replace(b"a", b"(a)") for each in texts]
    assert listed(replace("ab", "")) == [each.replace(b"ab", b"") for each in texts]


def test_joining(texts):
    words, rows = tf.strings.split(view_of(texts)), [each.split() for each in texts]
    assert listed(tf.strings.reduce_join(words, 1, separator="+")) == list(map(b"+".join, rows))
    assert listed(tf.strings.join([view_of(texts), "!"], " ")) == [e + b" !" for e in texts]
    pairs = [row + list(map(b" ".join, itertools.pairwise(row))) for row in rows]
    assert tf.strings.ngrams(words, [1, 2]).to_list() == pairs


def test_decoding_and_encoding(texts):
    decoded = [each.decode(errors="replace") for each in texts]
    points = tf.strings.unicode_decode(view_of(texts), "UTF-8")
    assert listed(points.row_lengths()) == list(map(len, decoded))
    wide = tf.strings.unicode_encode(points, "UTF-16-BE")
    assert listed(wide) == [each.encode("utf-16-be") for each in decoded]
    lowered = [each.partition("\0")[0].lower().encode() for each in decoded]
    assert listed(tf.strings.lower(view_of(texts), "utf-8")) == lowered


def test_floats_are_written_in_order(every_kernel):
    numbers = np.random.default_rng(0).normal(size=30_000)
    assert listed(tf.strings.as_string(numbers)) == [b"%f" % each for each in numbers]


@pytest.mark.parametrize("pattern", SIMPLE_PATTERNS)
def test_own_kernel_runs_a_simple_pattern_as_re2_does(pattern):
    draw, regex = Draw(pattern), Regex(pattern.encode())
    tensor = tf.constant(draw.texts([150]), tf.string)
    assert listed(simple_patterns.matcher(regex)(tensor)) == listed(regex.match_each(tensor))
    for text, everywhere in ((b"", True), (rb"<\0>", True), (b"-", False)):
        rewrite = Rewrite.parse(text, regex.groups, everywhere)
        ours = simple_patterns.replacer(regex, rewrite)(tensor)
        assert listed(ours) == listed(regex.replace_each(rewrite, tensor))


def test_pattern_that_looks_simple_gives_what_re2_does():
    parts = [*r"[[[]]]^^--++aab.\\\:()é,", "[:alpha:]", r"\w", r"\]", r"\pL", r"\x41", "(?i)", "|"]
    draw, recognised = random.Random(0), 0
    tensor = tf.constant(["a]b-[^:\\é,A +(ab).", "aa", "]", "é", ""])
    patterns = {"".join(draw.choices(parts, k=draw.randint(1, 5))).encode() for _ in range(600)}
    for pattern in [*sorted(patterns), *GENERAL_PATTERNS]:
        try:
            regex = Regex(pattern if isinstance(pattern, bytes) else pattern.encode())
        except tf.errors.InvalidArgumentError:
            continue
        rewrite = Rewrite.parse(rb"<\1>" if regex.groups else rb"<\0>", regex.groups, True)
        if ours := simple_patterns.replacer(regex, rewrite):
            recognised += 1
            assert listed(ours(tensor)) == listed(regex.replace_each(rewrite, tensor)), pattern
    assert recognised > 40


def test_own_kernel_matches_a_sequence_of_classes_as_re2_does():
    classes = [*"ab.é", r"\d", r"\W", "[^a]", "[]a]", "[[:alpha:]]", r"\.", r"\n", *"^$[]|"]
    counts = ["", "", "", "*", "*", "+", "?", "{2}", "{0,2}", "{1,}", "*?", "{,2}", "{01}", "{0}"]
    draw, recognised, matched = random.Random(0), 0, 0
    pieces = [*(each.encode() for each in "aab7.é]\n€"), b"\xff", b"\xc3", b"\xe0\x80\x80"]
    tensor = tf.constant([b"".join(draw.choices(pieces, k=n % 6)) for n in range(150)])
    for _ in range(500):
        steps = [draw.choice(classes) + draw.choice(counts) for _ in range(draw.randint(1, 4))]
        try:
            regex = Regex("".join(steps).encode())
        except tf.errors.InvalidArgumentError:
            continue
        if ours := simple_patterns.matcher(regex):
            expected = listed(regex.match_each(tensor))
            assert listed(ours(tensor)) == expected, regex.pattern
            recognised, matched = recognised + 1, matched + any(expected)
    assert recognised > matched > 60


@pytest.mark.parametrize("count", [61, 62, 63, 64])
def test_long_sequence_of_classes_counts_its_characters(count):
    texts = ["7" * (count - 1), "7" * count, "7" * (count + 1)]
    assert listed(tf.strings.regex_full_match(texts, rf"\d{{{count}}}")) == [False, True, False]


def test_text_that_would_take_quadratic_time_does_not_hang():
    size = 2_000_000
    assert listed(tf.strings.length(tf.strings.split("a" * size, "a" * (size // 2) + "b"))) == [
        size
    ]
    accents = "Σ" + "\u0301" * size
    assert int(tf.strings.length(tf.strings.lower(accents * 2, "utf-8"))) == 4 * size + 4
    assert not tf.strings.regex_full_match("a" * size, "(a*)*b")
    assert int(tf.strings.length(tf.strings.regex_replace(["a " * size], "a", "bb"))[0]) == 3 * size
