"""Calls of the functions on text, good and bad."""

import numpy as np
from support import failing

import tfops as tf
from tfops import strings
from tfops.errors import InvalidArgumentError

TEXTS = ["The ÉLAN, of it", "", b"\xff a\0b"]


def compiled_first(calls):
    """RE2 ends the process if memory runs out while it compiles a pattern."""
    for call in calls:
        call()
    return calls


def text_editing():
    texts = tf.constant(TEXTS)
    return compiled_first(
        [
            lambda: strings.lower(TEXTS),
            lambda: strings.upper(texts, "utf-8"),
            lambda: strings.strip(texts),
            lambda: strings.length(texts, "UTF8_CHAR"),
            lambda: strings.substr(texts, [0, 0, 1], [2, 2, 2]),
            lambda: strings.as_string(np.array([1.5, np.nan]), width=12),
            lambda: strings.regex_replace(texts, "[[:punct:]]", ""),
            lambda: strings.regex_replace(texts, r"\s+", "_"),
            lambda: strings.regex_replace(texts, "of", r"\0\\"),
            lambda: strings.regex_full_match(texts, r"\w+"),
            failing(InvalidArgumentError, lambda: strings.substr(texts, 1, 1)),
            failing(InvalidArgumentError, lambda: strings.lower(texts, "latin1")),
        ]
    )


def general_regexes():
    texts, pattern = tf.constant(TEXTS), tf.constant("T.*")
    return compiled_first(
        [
            lambda: strings.regex_replace(texts, r"(\w) (\w)", r"\2\1"),
            lambda: strings.regex_full_match(texts, pattern),
            failing(
                InvalidArgumentError, lambda: strings.regex_full_match(tf.constant(1), pattern)
            ),
        ]
    )


def text_splitting_and_joining():
    texts = tf.constant(TEXTS)
    words, points = strings.split(texts), strings.unicode_decode(texts, "UTF-8")
    return [
        lambda: strings.split(TEXTS),
        lambda: strings.split(texts, ","),
        lambda: strings.split(texts, maxsplit=1),
        lambda: tf.raw_ops.StringSplitV2(input=texts, sep=", "),
        lambda: strings.bytes_split(texts),
        lambda: strings.unicode_split_with_offsets(texts, "UTF-8"),
        lambda: strings.unicode_encode(points, "UTF-16-BE"),
        lambda: strings.ngrams(words, [1, 2], pad_values="$"),
        lambda: strings.join([texts, "!"]),
        lambda: strings.reduce_join(texts),
        lambda: strings.reduce_join(words, 1),
        lambda: strings.unsorted_segment_join(texts, [1, 0, 1], 2),
        failing(InvalidArgumentError, lambda: strings.unicode_decode(texts, "UTF-8", "strict")),
        failing(InvalidArgumentError, lambda: strings.ngrams(words, 2000)),
    ]


FAMILIES = [text_editing, general_regexes, text_splitting_and_joining]
