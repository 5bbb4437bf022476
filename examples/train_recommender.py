"""Trains a matrix-factorisation recommender on raw ids, with no vocabulary.

python examples/train_recommender.py                 generated clicks
python examples/train_recommender.py ratings.csv     your rows of user, item and rating
python examples/train_recommender.py --shards 4      the same on Ray
"""

import argparse
import csv
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import tfops as tf

COLUMNS = ("user", "item", "rating")


class Events(NamedTuple):
    users: NDArray[Any]
    items: NDArray[Any]
    targets: NDArray[np.float32]

    def pick(self, rows: NDArray[np.intp]) -> "Events":
        return Events(*(column[rows] for column in self))


def generate_clicks(count: int) -> Events:
    """Users and items have hidden tastes and 63-bit ids, and a few items get most of the views."""
    random = np.random.default_rng(0)
    user_count, item_count = count // 200 + 2, count // 400 + 2
    popularity = 1 / np.arange(10, item_count + 10)
    users = random.integers(user_count, size=count)
    items = random.choice(item_count, count, p=popularity / popularity.sum())
    tastes, traits = random.normal(size=(user_count, 4)), random.normal(size=(item_count, 4))
    odds = np.exp((tastes[users] * traits[items]).sum(axis=1) - 1)
    clicks = random.random(count) < odds / (1 + odds)
    ids = random.integers(2**63, size=user_count + item_count)
    return Events(ids[users], ids[user_count + items], clicks.astype(np.float32))


def as_rating(text: str) -> float | None:
    try:
        rating = float(text)
    except ValueError:
        return None
    return rating if math.isfinite(rating) and abs(rating) < 1e15 else None


def find_columns(first_row: list[str]) -> list[int] | None:
    """Where a header puts the user, the item and the rating. None if the row is data."""
    names = [cell.lower() for cell in first_row]
    if set(COLUMNS) <= set(names):
        return [names.index(name) for name in COLUMNS]
    if "rating" in names[:2] + names[3:]:
        raise ValueError("name the columns user, item and rating, or put them first in that order")
    is_header = len(names) >= 3 and names[2][:1].isalpha() and names[2] not in ("nan", "inf")
    return [0, 1, 2] if is_header else None


def read_ratings(path: Path, delimiter: str) -> Events:
    """Ids stay text, so 007 and 7 are two users."""
    events: list[tuple[str, str, float]] = []
    columns, width = None, 0
    with path.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for row in filter(any, ([cell.strip() for cell in row] for row in reader)):
                if not width:
                    columns, width = find_columns(row), len(row)
                    if columns:
                        continue
                if width < 3 or len(row) != width:
                    raise ValueError(
                        f"expected {max(width, 3)} fields separated by {delimiter!r} "
                        f"(see --delimiter), but got {row}"
                    )
                user, item, text = (row[column] for column in columns or range(3))
                if not user or not item or (rating := as_rating(text)) is None:
                    raise ValueError(f"expected a user, an item and a number, but got {row}")
                events.append((user, item, rating))
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
        except (ValueError, csv.Error) as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    if len(events) < 2:
        raise ValueError(f"{path} must have at least 2 ratings, but has {len(events)}")
    users, items, ratings = zip(*events, strict=True)
    return Events(np.array(users, object), np.array(items, object), np.array(ratings, np.float32))


class Model:
    """The score is an offset, two biases and a dot product. A row's first element is its bias."""

    def __init__(self, train: Events, options: argparse.Namespace) -> None:
        self.on_clicks = options.csv is None
        mean = float(
            np.clip(train.targets.mean(), 0.01, 0.99) if self.on_clicks else train.targets.mean()
        )
        self.offset = math.log(mean / (1 - mean)) if self.on_clicks else mean
        self.tables: list[Any] = []
        for seed in range(2):
            table = tf.lookup.EmbeddingTable(
                tf.int64 if self.on_clicks else tf.string,
                options.dim + 1,
                optimizer=tf.optimizers.Adagrad(options.learning_rate, 0.1),
                seed=seed,
            )
            shards = options.shards
            self.tables.append(tf.distributed.ShardedTable(table, shards) if shards else table)

    def loss(self, scores: Any, targets: NDArray[np.float32]) -> Any:
        """The sum of the log losses of clicks, or of the squared errors of ratings."""
        if not self.on_clicks:
            return tf.reduce_sum(tf.square(scores - targets))
        softplus = tf.maximum(scores, 0.0) + tf.math.log(1.0 + tf.exp(-tf.abs(scores)))
        return tf.reduce_sum(softplus - scores * targets)

    def total_loss(self, events: Events) -> Any:
        users, items = self.tables[0].lookup(events.users), self.tables[1].lookup(events.items)
        affinity = tf.reduce_sum(users[:, 1:] * items[:, 1:], axis=1)
        return self.loss(affinity + users[:, 0] + items[:, 0] + self.offset, events.targets)

    def step(self, batch: Events) -> None:
        with tf.GradientTape() as tape:
            loss = self.total_loss(batch)
        for table, gradient in zip(self.tables, tape.gradient(loss, self.tables), strict=True):
            table.apply_gradients(gradient)


def show_progress(label: str, share: float) -> None:
    """A terminal sees the bar grow, and a log gets only its last state."""
    if share == 1 or sys.stderr.isatty():
        bar = f"\r{label} [{'#' * round(30 * share):30}] {share:4.0%}"
        print(bar, end="\n" if share == 1 else "", file=sys.stderr, flush=True)


def train(events: Events, options: argparse.Namespace) -> None:
    random = np.random.default_rng(1)
    order = random.permutation(len(events.targets))
    held_count = max(1, len(order) // 10)
    held_out, training = events.pick(order[:held_count]), order[held_count:]
    model = Model(events.pick(training), options)
    measure = "log loss" if model.on_clicks else "mean squared error"
    baseline = float(model.loss(tf.constant(model.offset, shape=[held_count]), held_out.targets))
    print(f"{len(training):,} events to train on, {held_count:,} held out")
    print(f"predicting the mean: held-out {measure} {baseline / held_count:.4f}", flush=True)
    for epoch in range(1, options.epochs + 1):
        batches = np.array_split(
            random.permutation(training), math.ceil(len(training) / options.batch)
        )
        for done, rows in enumerate(batches, 1):
            model.step(events.pick(rows))
            show_progress(f"epoch {epoch}", done / len(batches))
        # With no tape, ids that training never saw add no rows.
        loss = float(model.total_loss(held_out)) / held_count
        print(f"epoch {epoch}: held-out {measure} {loss:.4f}", flush=True)
    users, items = (int(table.size()) for table in model.tables)
    print(f"{users:,} users and {items:,} items have rows")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be at least 1, but is {text}")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "csv", nargs="?", type=Path, help="user, item, rating; a header is optional"
    )
    parser.add_argument("--delimiter", default=",", help="of the CSV")
    parser.add_argument("--clicks", type=positive, default=500_000, help="how many to generate")
    parser.add_argument("--shards", type=positive, help="spread each table over this many actors")
    parser.add_argument("--dim", type=positive, default=8)
    parser.add_argument("--epochs", type=positive, default=5)
    parser.add_argument("--batch", type=positive, default=4096)
    parser.add_argument("--learning-rate", type=float, default=0.1)
    options = parser.parse_args()
    if len(options.delimiter) != 1 or options.clicks < 2:
        parser.error("--delimiter must be one character, and --clicks at least 2")
    try:
        if options.csv is None:
            train(generate_clicks(options.clicks), options)
        else:
            train(read_ratings(options.csv, options.delimiter), options)
    except (ModuleNotFoundError, OSError, ValueError, tf.errors.OpError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
