"""Learns a vocabulary from text, and trains a small classifier on the ids of each line.

Each file is one class, and the classes of a lone file are its two halves. With --labels, each line
names its own class. With no file, it tells Python's manual from Python's source.
"""

import argparse
import inspect
import pydoc_data.topics
import sys
import unicodedata
from pathlib import Path

import numpy as np

import tfops as tf

Example = tuple[str, str]  # A label and a line.
BATCH, WIDTH, HELD_OUT_EVERY = 32, 16, 5


def lines_of(text: str) -> list[str]:
    return [line for line in text.split("\n") if line.strip()]


def read_lines(path: Path) -> list[str]:
    try:
        # An accent that is stored apart from its letter would make another token.
        return lines_of(unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        sys.exit(f"{path} is not UTF-8 text ({error.reason} at byte {error.start})")


def labelled(path: Path, line: str) -> Example:
    label, tab, text = line.partition("\t")
    if not tab:
        sys.exit(f"{path} has a line with no tab after its label: {line[:60]!r}")
    return label.strip(), text


def read_examples(paths: list[Path], has_labels: bool) -> list[Example]:
    if not paths:
        manual = lines_of("\n".join(pydoc_data.topics.topics.values()))[:2000]
        source = lines_of(inspect.getsource(argparse))
        return [*(("manual", line) for line in manual), *(("source", line) for line in source)]
    if has_labels:
        return [labelled(path, line) for path in paths for line in read_lines(path)]
    if len(paths) > 1:
        return [(str(path), line) for path in paths for line in read_lines(path)]
    lines = read_lines(paths[0])
    half = len(lines) / 2
    return [("first half" if n < half else "second half", line) for n, line in enumerate(lines)]


class Classifier(tf.Module):
    """The mean of the embeddings of a line's tokens, and one dense layer."""

    def __init__(self, token_count: int, class_count: int) -> None:
        super().__init__()
        random = np.random.default_rng(0)
        self.embeddings = tf.Variable(np.zeros((token_count, WIDTH), np.float32))
        self.kernel = tf.Variable(random.normal(0, 0.5, (WIDTH, class_count)).astype(np.float32))
        self.bias = tf.Variable(tf.zeros([class_count]))

    def __call__(self, ids: tf.Tensor) -> tf.Tensor:
        is_token = tf.cast(ids > 0, tf.float32)[..., None]  # The id 0 is padding.
        total = tf.reduce_sum(tf.gather(self.embeddings, ids) * is_token, 1)
        return total / tf.maximum(tf.reduce_sum(is_token, 1), 1.0) @ self.kernel + self.bias

    @tf.function
    def learn(self, ids: tf.Tensor, classes: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(
                tf.nn.sparse_softmax_cross_entropy_with_logits(classes, self(ids))
            )
        variables = [self.embeddings, self.kernel, self.bias]
        gradients = tape.gradient(loss, variables)
        for variable, gradient, rate in zip(variables, gradients, [3.0, 0.1, 0.1], strict=True):
            variable.assign_sub(rate * tf.convert_to_tensor(gradient))
        return loss


def train(examples: list[Example], options: argparse.Namespace) -> None:
    random = np.random.default_rng(0)
    labels, lines = (np.array(column, object) for column in zip(*examples, strict=True))
    order = random.permutation(len(lines))
    held_out, seen = np.split(order, [len(order) // HELD_OUT_EVERY])

    to_ids = tf.keras.layers.TextVectorization(options.max_tokens, output_sequence_length=64)
    to_ids.adapt(lines[seen])
    to_class = tf.keras.layers.StringLookup(num_oov_indices=0, oov_token=None)
    to_class.adapt(labels)
    names = to_class.get_vocabulary()
    if len(names) < 2 or to_ids.vocabulary_size() == 2:
        sys.exit("the text needs words, and lines of two classes or more")
    print(f"{len(lines):,} lines in {len(names):,} classes: {', '.join(names[:8])}")
    print(f"{to_ids.vocabulary_size():,} ids; commonest:", *to_ids.get_vocabulary(False)[:8])

    model = Classifier(to_ids.vocabulary_size(), len(names))
    for epoch in range(options.epochs):
        batches = np.array_split(random.permutation(seen), -(-len(seen) // BATCH))
        losses = [model.learn(to_ids(lines[rows]), to_class(labels[rows])) for rows in batches]
        print(f"epoch {epoch + 1}: loss {np.mean(losses):.3f}")

    if len(held_out):
        guesses = tf.argmax(model(to_ids(lines[held_out])), 1).numpy()
        accuracy = np.mean(guesses == to_class(labels[held_out]).numpy())
        print(f"{accuracy:.0%} right on {len(held_out):,} lines that were held out")
    for line in options.ask:
        print(f"{line!r}: {names[int(tf.argmax(model(to_ids([line]))[0]))]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="UTF-8 text")
    parser.add_argument("--labels", action="store_true", help="lines are LABEL, a tab, and TEXT")
    parser.add_argument("--max-tokens", type=int, default=5000, help="the size of the vocabulary")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--ask", action="append", default=[], help="a line to classify afterwards")
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        examples = read_examples(options.files, options.labels)
        if not examples:
            sys.exit("the text has no lines")
        train(examples, options)
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
