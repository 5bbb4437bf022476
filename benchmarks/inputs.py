"""Seeded inputs that several benchmarks use."""

import functools
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray


def distinct_keys(count: int) -> NDArray[np.int64]:
    random = np.random.default_rng(0)
    keys = np.sort(random.integers(0, 2**62, count + 100))  # np.unique takes minutes on 50M.
    return random.permutation(keys[np.diff(keys, prepend=-1) > 0])[:count]


def zipf_ids(count: int, limit: int) -> NDArray[np.int64]:
    """Ids under `limit`, where the nth commonest has a share of 1 / n. They are in no order."""
    random = np.random.default_rng(1)
    shares = 1 / np.arange(1, limit + 1)
    return random.choice(random.permutation(limit), count, p=shares / shares.sum())


def paragraphs(count: int) -> list[str]:
    """Paragraphs of 20 words or more from Python's language reference, drawn with replacement."""
    found = {" ".join(each.split()) for text in topics.values() for each in text.split("\n\n")}
    prose = sorted(each for each in found if each.count(" ") >= 19 and each.endswith("."))
    return [prose[n] for n in np.random.default_rng(3).integers(len(prose), size=count)]


@functools.cache
def bert_vocabulary() -> list[str]:
    path = hf_hub_download("google-bert/bert-base-multilingual-cased", "vocab.txt")
    return Path(path).read_bytes().decode().removesuffix("\n").split("\n")


def bert_tokens(count: int, unknown_share: float = 0.0) -> list[str]:
    """Zipf tokens, each its own object with no cached hash, as a tokenizer makes them."""
    words = bert_vocabulary()
    unknown = np.random.default_rng(2).random(count) < unknown_share
    pairs = zip(zipf_ids(count, len(words)).tolist(), unknown.tolist(), strict=True)
    return "\n".join(words[n] + "~~" if odd else words[n] for n, odd in pairs).split("\n")
