"""Text."""

from typing import Any

import numpy as np
import polars
import pyarrow
import pyarrow.compute
import tensorflow
from harness import Row, benchmark, benchmark_at_two_sizes, race, short
from inputs import paragraphs

import tfops


def word_count(texts: list[str]) -> int:
    return sum(len(each.split()) for each in texts)


def lengths_and_words(rows: Any) -> tuple[Any, Any]:
    if hasattr(rows, "row_splits"):
        return np.diff(rows.row_splits), rows.values.numpy().astype("S")
    lists = rows.to_arrow() if isinstance(rows, polars.Series) else rows
    return np.diff(lists.offsets), np.array(lists.flatten().cast("large_binary").to_pylist(), "S")


@benchmark_at_two_sizes
def split_at_whitespace(scale: int) -> Row:
    texts = paragraphs(20_000 * scale)
    ours, theirs = tfops.constant(texts), tensorflow.constant(texts)
    series, column = polars.Series(texts), pyarrow.array(texts)
    graph = tensorflow.function(tensorflow.strings.split)
    return race(
        f"Split {short(len(texts))} paragraphs at whitespace, per word",
        lambda: tfops.strings.split(ours),
        {
            # Polars has no split at any whitespace, but single spaces part these words.
            "Polars": lambda: series.str.split(" "),
            "pyarrow": lambda: pyarrow.compute.ascii_split_whitespace(column),
            "TensorFlow": lambda: graph(theirs),
        },
        speedup=2,
        items=word_count(texts),
        view=lengths_and_words,
    )


@benchmark
def general_regex(scale: int) -> Row:
    texts, pattern, rewrite = paragraphs(20_000 * scale), r"(\w+)ing\b", r"\1"
    ours, theirs = tfops.constant(texts), tensorflow.constant(texts)
    graph = tensorflow.function(lambda x: tensorflow.strings.regex_replace(x, pattern, rewrite))
    return race(
        f"Replace a regex with a group in {short(len(texts))} paragraphs, per word",
        lambda: tfops.strings.regex_replace(ours, pattern, rewrite),
        {"TensorFlow": lambda: graph(theirs)},
        items=word_count(texts),
        view=lambda result: result.numpy().tolist(),
    )
