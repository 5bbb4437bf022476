"""One table of each kind, as the stored fixtures hold them.

`python tests/stored_tables.py FOLDER` writes those that FOLDER lacks. Never replace a fixture.
"""

import functools
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tfops
from tfops import lookup

LONG = "a key that is too long to lie in its slot"
WORDS = ["", "ash", "a\nb", "elm\r", LONG]
FTRL = tfops.optimizers.Ftrl(0.5, -0.25, 7, 0.125, 0.25, 0.0625, 2)
ROWWISE = tfops.optimizers.RowwiseAdagrad(0.5, 1, 0.25)


class Sample(NamedTuple):
    make: Callable
    keys: list
    values: list
    mappable: bool = True


def static(keys, values, default):
    initializer = lookup.KeyValueTensorInitializer(keys, values)
    return lookup.StaticHashTable(initializer, default, name="mine")


def vocabulary():
    return lookup.StaticVocabularyTable(lookup.KeyValueTensorInitializer(WORDS, np.arange(5)), 1000)


def filled(table, keys, values):
    table.insert(keys, values)
    return table


def mutable():
    table = lookup.experimental.MutableHashTable("int64", "float16", [0.5, 1])
    return filled(table, [7, -(2**63)], [[1, 2], [3, 4]])


def odd_int32():
    """In its stored file, the values follow 12 bytes of keys, and so are not aligned."""
    table = lookup.experimental.MutableHashTable("int32", "int64", -1)
    return filled(table, [1, 2, 3], [2**40, 5, 6])


def dense():
    table = lookup.experimental.DenseHashTable("string", "int32", -1, ["", ""], ["", "x"], 4)
    return filled(table, [["a", word] for word in WORDS], range(5))


def string_lookup():
    options = {"mask_token": "", "num_oov_indices": 2, "salt": [1, 2], "output_mode": "tf_idf"}
    return lookup.StringLookup(vocabulary=["ash", LONG], idf_weights=[1, 3], **options)


def integer_lookup():
    return lookup.IntegerLookup(vocabulary=[10, 20], invert=True, oov_token=-7)


def embedding():
    """Its least recently used key is the long one, and Adam has taken one step."""
    options = {"initializer": ("normal", 2), "max_size": 5, "seed": 2**63 + 1}
    table = lookup.EmbeddingTable("string", 2, optimizer=tfops.optimizers.Adam(0.5), **options)
    table.apply_gradients(tfops.IndexedSlices([[1.0, -2.0]], ["ash"]))
    return filled(table, WORDS[::-1], np.arange(10).reshape(5, 2))


def stepped(optimizer):
    """The key 5 has had one gradient, and the optimizer's state outlasts the insert."""
    table = lookup.EmbeddingTable("int64", 2, initializer="zeros", optimizer=optimizer)
    table.apply_gradients(tfops.IndexedSlices([[3.0, -4.0]], [5]))
    return filled(table, [5], [[1, 2]])


def frozen(keys, form):
    """Every form holds these rows exactly."""
    rows = [
        [n, n + 255 if form == "int8" else n + 15, n + 1] for n in range(-128, -128 + len(keys))
    ]
    make = functools.partial(lookup.FrozenEmbeddingTable, keys, rows, form)
    return Sample(make, [*keys, keys[1] * 7], [*rows, [0, 0, 0]])


SAMPLES = {
    "static_strings": Sample(
        lambda: static(WORDS, WORDS[::-1], "?"),
        ["", "oak", LONG, "a\nb"],
        [LONG.encode(), b"?", b"", b"a\nb"],
    ),
    "static_complex": Sample(lambda: static([3, 0], [1j, 2j], 0), [0, 1, 3], [2j, 0, 1j]),
    "vocabulary": Sample(vocabulary, [*WORDS, "oak"], [0, 1, 2, 3, 4, 579]),
    "hash_only": Sample(lambda: lookup.StaticVocabularyTable(None, 1000003), ["pear"], [782921]),
    "mutable": Sample(mutable, [-(2**63), 8], [[3, 4], [0.5, 1]], mappable=False),
    "odd_int32": Sample(odd_int32, [1, 4], [2**40, -1], mappable=False),
    "dense": Sample(dense, [["a", LONG], ["b", ""]], [4, -1], mappable=False),
    "embedding": Sample(embedding, ["ash", LONG], [[6, 7], [0, 1]], mappable=False),
    "embedding_ftrl": Sample(lambda: stepped(FTRL), [5], [[1, 2]], mappable=False),
    "embedding_rowwise": Sample(lambda: stepped(ROWWISE), [5], [[1, 2]], mappable=False),
    "string_lookup": Sample(string_lookup, [LONG, "", LONG, "ash"], [0, 0, 1, 6]),
    "integer_lookup": Sample(integer_lookup, [0, 2], [-7, 20]),
    "frozen_float32": frozen([0, 5, -(2**63)], "float32"),
    "frozen_float16": frozen(np.int32([-1, 2, 3]), "float16"),
    "frozen_bfloat16": frozen(WORDS[:2], "bfloat16"),
    "frozen_int8": frozen([n**9 for n in range(12)], "int8"),
    "frozen_int4": frozen(WORDS, "int4"),
}


def describe(table, keys):
    """The values of the keys, and all else that users can see of a table."""
    found = table(keys) if callable(table) else table.lookup(keys)
    seen = [found.numpy().tolist(), found.dtype, repr(table)]
    if hasattr(table, "export"):
        seen += [sorted(map(repr, part.numpy().tolist())) for part in table.export()]
    if hasattr(table, "get_vocabulary"):
        seen += [table.get_vocabulary(), table.salt, table.mask_token]
    return seen


def write_missing(folder):
    tensors = (
        tfops.constant([[1.5]], "bfloat16"),
        tfops.constant(["a\0", ""]),
        tfops.int4,
        tfops.TensorShape([2, None]),
        tfops.ragged.constant([[1], []]),
        tfops.SparseTensor([[1]], [5], [2]),
    )
    folder.mkdir(exist_ok=True)
    for name, value in {"tensors": tensors, **{n: s.make() for n, s in SAMPLES.items()}}.items():
        if not (folder / f"{name}.pickle").exists():
            (folder / f"{name}.pickle").write_bytes(pickle.dumps(value, 4))
            if name in SAMPLES:
                value.save(folder / f"{name}.safetensors")


if __name__ == "__main__":
    write_missing(Path(sys.argv[1]))
