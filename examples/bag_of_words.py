"""Looks up the tokens of a text in a vocabulary file, and counts them per line.

With no arguments it reads Python's own documentation, with a vocabulary made from that.
"""

import argparse
import pydoc_data.topics
import re
import sys
import tempfile
import time
import unicodedata
from pathlib import Path

import numpy as np

import tfops as tf

TOKEN = re.compile(r"\w+|[^\w\s]")
LINE, NUMBER = tf.lookup.TextFileIndex.WHOLE_LINE, tf.lookup.TextFileIndex.LINE_NUMBER


def read_text(path: Path) -> str:
    try:
        # An accent that is stored apart from its letter would split the word.
        return unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        sys.exit(f"{path} is not UTF-8 text ({error.reason} at byte {error.start})")


def tokenize(text: str) -> tf.RaggedTensor:
    """One row for each line that has tokens."""
    rows = [tokens for line in text.split("\n") if (tokens := TOKEN.findall(line))]
    if not rows:
        sys.exit("the text has no tokens")
    tokens: tf.RaggedTensor = tf.ragged.constant(rows)
    return tokens


def write_vocabulary(tokens: tf.RaggedTensor, path: Path) -> Path:
    learned = tf.lookup.StringLookup(max_tokens=2000, num_oov_indices=0)
    learned.adapt(tokens)
    path.write_text("\n".join(learned.get_vocabulary()), encoding="utf-8")
    return path


def report(tokens: tf.RaggedTensor, vocabulary: Path, top: int) -> None:
    ids_from_file = tf.lookup.TextFileInitializer(vocabulary, tf.string, LINE, tf.int64, NUMBER)
    table = tf.lookup.StaticHashTable(ids_from_file, default_value=-1)
    unknown_id = int(table.size())

    start = time.perf_counter()
    ids = table.lookup(tokens)
    ids = ids.with_values(tf.where(ids.values < 0, tf.constant(unknown_id, tf.int64), ids.values))
    bags = tf.sparse.bincount(ids, axis=-1)
    seconds = time.perf_counter() - start

    columns = bags.indices[:, 1]
    totals = tf.sparse.bincount(columns, bags.values, minlength=unknown_id + 1)
    lines_with = tf.sparse.to_dense(tf.sparse.bincount(columns)).numpy()
    *counts, unknown = tf.sparse.to_dense(totals).numpy()
    words, word_ids = (part.numpy() for part in table.export())
    words = words[np.argsort(word_ids)]

    count = len(tokens.flat_values)
    print(f"{count:,} tokens on {tokens.shape[0]:,} lines; {unknown_id:,} words in the vocabulary")
    print(f"\n{'count':>10} {'lines':>10}  token")
    for word_id in np.argsort(np.negative(counts), kind="stable")[:top]:
        if counts[word_id]:
            word = words[word_id].decode(errors="backslashreplace")
            print(f"{counts[word_id]:>10,} {lines_with[word_id]:>10,}  {word}")
    print(f"\nunknown: {unknown / count:.2%}")
    print(f"throughput: {count / seconds / 1e6:.1f} million tokens a second, looked up and counted")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="UTF-8 text")
    parser.add_argument("--vocab", type=Path, help="one token per line; default: from the text")
    parser.add_argument("--lower", action="store_true", help="for an uncased vocabulary")
    parser.add_argument("--top", type=int, default=10, help="how many tokens to list")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        texts = [read_text(path) for path in options.files] or pydoc_data.topics.topics.values()
        text = "\n".join(texts)
        tokens = tokenize(text.lower() if options.lower else text)
        with tempfile.TemporaryDirectory() as folder:
            vocabulary = options.vocab or write_vocabulary(tokens, Path(folder, "vocab.txt"))
            report(tokens, vocabulary, max(options.top, 0))
    except (OSError, tf.errors.OpError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
