"""One layer of each class, as the stored fixtures hold them.

`python tests/stored_layers.py FOLDER` writes those that FOLDER lacks. Never replace a fixture.
"""

import pickle
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tfops


class Sample(NamedTuple):
    class_name: str
    options: dict
    inputs: Any
    data: Any = None  # To adapt to.

    def make(self, lib=tfops, **options):
        layer = getattr(lib.keras.layers, self.class_name)(**self.options, **options)
        if self.data is not None:
            layer.adapt(self.data)
        return layer


TEXTS = np.array(["Rye, rye oat", "rye", "rye oat épeautre"])
NUMBERS = np.array([[1.0, 5], [3, 5], [8, 5]])
SAMPLES = {
    "text_adapted": Sample(
        "TextVectorization", {"ngrams": (1, 2), "output_mode": "tf_idf"}, TEXTS, TEXTS
    ),
    "text_given": Sample(
        "TextVectorization",
        {"vocabulary": ["", "[UNK]", "rye"], "standardize": None, "output_sequence_length": 2},
        TEXTS,
    ),
    "strings_given": Sample(
        "StringLookup",
        {"vocabulary": ["rye", "oat"], "idf_weights": [0.1, 0.7], "output_mode": "tf_idf"},
        TEXTS,
    ),
    "strings_as_bytes": Sample("StringLookup", {"vocabulary": [b"[UNK]", b"rye"]}, TEXTS),
    "integers_adapted": Sample(
        "IntegerLookup", {"mask_token": 0, "num_oov_indices": 2}, np.arange(5), np.array([3, 3, 1])
    ),
    "hashing": Sample("Hashing", {"num_bins": 99, "mask_value": b"rye", "salt": 5}, TEXTS),
    "crossing": Sample("HashedCrossing", {"num_bins": 4, "output_mode": "one_hot"}, (TEXTS, TEXTS)),
    "encoding": Sample("CategoryEncoding", {"num_tokens": 3, "dtype": "int32"}, np.array([[0, 2]])),
    "bins_given": Sample("Discretization", {"bin_boundaries": [2.0, 5.0]}, NUMBERS),
    "bins_adapted": Sample("Discretization", {"num_bins": 3}, NUMBERS, NUMBERS),
    "moments_given": Sample("Normalization", {"mean": [0.1, 2], "variance": [3, 4]}, NUMBERS),
    "moments_adapted": Sample("Normalization", {"invert": True}, NUMBERS, NUMBERS),
}


def write_missing(folder):
    folder.mkdir(exist_ok=True)
    for name, sample in SAMPLES.items():
        if not (folder / f"{name}.pickle").exists():
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(sample.make(), 4))
            sample.make().save(folder / f"{name}.safetensors")


if __name__ == "__main__":
    write_missing(Path(sys.argv[1]))
