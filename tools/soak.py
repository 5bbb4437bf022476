"""Serves a text model from several threads, with reloads and bad requests, and watches memory.

It fails if an answer is wrong, if a bad request is not refused, or if memory keeps growing.
"""

import argparse
import collections
import random
import statistics
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import tfops as tf

MODEL = Path(__file__).resolve().parent.parent / "examples" / "reviews"
WORDS = ["a", "wonderful", "Film,", "dull", "and", "clumsy!", "naïve", "映画", "x" * 300, ""]
BATCH_SIZES = [0, 1, 1, 1, 7, 32, 256, 2000]
BAD_REQUESTS: list[dict[str, Any]] = [
    {},
    {"text": [1.5, 2.5]},
    {"text": ["a", None]},
    {"text": [["a"], ["b", "c"]]},
    {"text": np.full((2, 2, 2), "a")},
    {"text": ["a"], "title": ["b"]},
]
SECONDS_BETWEEN_RELOADS = 0.5
MOST_GROWTH_MB = 8


class Server:
    def __init__(self) -> None:
        self.reload()
        words = random.Random(0)
        texts = [" ".join(words.choices(WORDS, k=words.randrange(80))) for _ in range(1000)]
        self.texts = np.array(texts, object)
        self.expected = np.concatenate([self.answer([text]) for text in texts])

    def reload(self) -> None:
        self.serve = tf.saved_model.load(MODEL).signatures["serving_default"]

    def answer(self, texts: Any) -> Any:
        return self.serve(text=texts)["output_0"].numpy()

    def is_refused(self, request: dict[str, Any]) -> bool:
        try:
            self.serve(**request)
        except (TypeError, ValueError, tf.errors.InvalidArgumentError):
            return True
        return False


def make_requests(server: Server, seed: int, stop: threading.Event) -> collections.Counter[str]:
    choices, counts = np.random.default_rng(seed), collections.Counter[str]()
    try:
        while not stop.is_set():
            if choices.random() < 0.2:
                request = BAD_REQUESTS[choices.integers(len(BAD_REQUESTS))]
                assert server.is_refused(request), request
                counts["refused"] += 1
            else:
                rows = choices.integers(len(server.texts), size=choices.choice(BATCH_SIZES))
                np.testing.assert_array_equal(
                    server.answer(server.texts[rows]), server.expected[rows]
                )
                counts["answered"] += 1
    finally:
        stop.set()
    return counts


def soak(seconds: float, threads: int) -> float:
    """Returns how far memory grew, in MB, from the second fifth of the run to the last."""
    server, stop, sizes = Server(), threading.Event(), []
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(threads) as pool:
        clients = [pool.submit(make_requests, server, seed, stop) for seed in range(threads)]
        try:
            while not stop.wait(SECONDS_BETWEEN_RELOADS) and time.monotonic() < deadline:
                server.reload()
                sizes.append(psutil.Process().memory_info().rss / 1e6)
        finally:
            stop.set()
        counts = sum((client.result() for client in clients), collections.Counter[str]())
    fifths = [statistics.median(part) for part in np.array_split(sizes, 5)]
    print(f"{counts['answered']:,} answered, {counts['refused']:,} refused, {len(sizes)} reloads")
    print("MB in each fifth of the run:", *(f"{size:.1f}" for size in fifths))
    return float(fifths[-1] - fifths[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--threads", type=int, default=4)
    options = parser.parse_args()
    if (growth := soak(options.seconds, options.threads)) > MOST_GROWTH_MB:
        sys.exit(f"memory grew by {growth:.1f} MB")
