"""TextVectorization."""

import re
import string
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tensorflow
from harness import Row, benchmark, race, short
from inputs import paragraphs

import tfops

PARAGRAPHS, MAX_TOKENS = 20_000, 20_000


def layers_for(texts: list[str], **options: Any) -> tuple[Any, Any]:
    """Ours, and a graph of Keras's with the same vocabulary."""
    ours = tfops.keras.layers.TextVectorization(MAX_TOKENS, **options)
    ours.adapt(texts[: len(texts) // 50])  # So some tokens are unknown.
    theirs = tensorflow.keras.layers.TextVectorization(
        vocabulary=ours.get_vocabulary(False), **options
    )
    graph = tensorflow.function(theirs.call)
    return ours, graph.get_concrete_function(tensorflow.TensorSpec([None], tensorflow.string))


def word_count(texts: list[str]) -> int:
    return sum(len(text.split()) for text in texts)


def ids_by_pyarrow(texts: Any, vocabulary: Any) -> Any:
    bare = pc.replace_substring_regex(
        pc.ascii_lower(texts), f"[{re.escape(string.punctuation)}]", ""
    )
    words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(bare))
    ids = pc.index_in(words.flatten(), vocabulary).fill_null(-1).to_numpy() + 2
    lengths = np.diff(words.offsets)
    padded = np.zeros((len(lengths), lengths.max()), np.int64)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = ids
    return padded


@benchmark
def text_to_ids(scale: int) -> Row:
    texts = paragraphs(PARAGRAPHS * scale)
    ours, graph = layers_for(texts)
    own, theirs, column = tfops.constant(texts), tensorflow.constant(texts), pa.array(texts)
    vocabulary = pa.array(ours.get_vocabulary(False))
    return race(
        f"TextVectorization of {short(len(texts))} paragraphs to padded ids, per word",
        lambda: ours(own),
        {
            "TensorFlow": lambda: graph(theirs),
            "pyarrow": lambda: ids_by_pyarrow(column, vocabulary),
        },
        speedup=6,
        items=word_count(texts),
    )


@benchmark
def word_pairs_to_sparse_counts(scale: int) -> Row:
    texts = paragraphs(PARAGRAPHS * scale)
    ours, graph = layers_for(texts, ngrams=2, output_mode="count", sparse=True)
    own, theirs = tfops.constant(texts), tensorflow.constant(texts)
    return race(
        f"TextVectorization of {short(len(texts))} paragraphs and their word pairs to sparse "
        "counts, per word",
        lambda: ours(own),
        {"TensorFlow": lambda: graph(theirs)},
        speedup=6,
        items=word_count(texts),
        view=lambda counts: [counts.indices.numpy(), counts.values.numpy(), list(counts.shape)],
    )


@benchmark
def one_sentence(scale: int) -> Row:
    texts = paragraphs(PARAGRAPHS)
    ours, graph = layers_for(texts)
    sentence = [" ".join(texts[0].split()[:20])]
    own, theirs = tfops.constant(sentence), tensorflow.constant(sentence)
    return race(
        "TextVectorization of one sentence of 20 words",
        lambda: ours(own),
        {"TensorFlow": lambda: graph(theirs)},
        speedup=20,
        calls=100,
        unit="µs",
    )
