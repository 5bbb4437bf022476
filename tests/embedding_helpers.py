"""What the tests of local and of sharded embedding tables share."""

import re

import numpy as np
from support import ROOT

import tfops

KEY_DTYPES = ["int32", "int64", "string"]


def keys_for(numbers, dtype):
    """Distinct numbers give distinct keys. The strings are of many lengths, the empty one too."""
    if dtype != "string":
        return np.array(numbers, dtype) - 3
    return np.array([(b"%d," % n) * (n % 16) if n % 16 else b"x" * n for n in numbers], object)


def contents(table):
    keys, values = table.export()
    return dict(zip(keys.numpy().tolist(), values.numpy().tolist(), strict=True))


def create(table, keys):
    with tfops.GradientTape():
        return table.lookup(keys)


def train(table, steps, first=0):
    """Steps that depend only on their number. Returns the losses."""
    losses = []
    for step in range(first, first + steps):
        random = np.random.default_rng(step)
        keys = keys_for(random.zipf(1.3, random.integers(1, 40)) % 60, table.key_dtype.name)
        with tfops.GradientTape() as tape:
            loss = tfops.reduce_sum(tfops.square(table.lookup(keys) - 1.0))
        table.apply_gradients(tape.gradient(loss, table))
        losses.append(float(loss))
    return losses


def manual_code(kind):
    """The manual's plain Python blocks, and those that are marked as needing `kind`."""
    page = (ROOT / "docs" / "embeddings.md").read_text("utf-8")
    assert f"```python {kind}\n" in page
    return "\n".join(re.findall(rf"^```python(?: {kind})?\n(.*?)^```", page, re.M | re.S))


def random_bags(seed):
    """Numbers under 500, weights and offsets. Some bags are empty, and some very long."""
    random = np.random.default_rng(seed)
    lengths = random.permutation([*random.integers(0, 12, 400), 511, 512, 513, 1100])
    numbers = random.integers(0, 500, lengths.sum())
    weights = random.uniform(0.1, 2, len(numbers)).astype(np.float32)
    return numbers, weights, np.cumsum(lengths) - lengths


def pooled_by_numpy(rows, weights, offsets, combiner):
    """In float64, from the row of each key."""
    pooled = []
    for bag in np.split(np.arange(len(weights)), offsets[1:]):
        shares = weights[bag].astype(float)
        divisor = {"sum": 1, "mean": shares.sum(), "sqrtn": np.linalg.norm(shares)}[combiner]
        pooled.append(shares @ np.asarray(rows)[bag] / (divisor or 1))
    return np.array(pooled)


def whole_state(table):
    """All that a table stores, in no order."""
    settings, tensors = table._store()
    waiting = sorted(tensors.pop("waiting").numpy().tolist()) if "waiting" in tensors else None
    rows = zip(*(each.numpy().tolist() for each in tensors.values()), strict=True)
    return settings, sorted(rows), waiting


def version_2_table():
    """What tests/storage/stored/v2 holds. Key k has had a gradient of 1 in k of three steps."""
    options = {"initializer": "zeros", "max_size": 50, "admit_after": 2, "steps_to_live": 4}
    rule = tfops.optimizers.RowwiseAdagrad(0.5)
    table = tfops.lookup.EmbeddingTable("int64", 2, optimizer=rule, **options)
    for keys in ([1, 2, 3], [2, 3], [3]):
        table.apply_gradients(tfops.IndexedSlices(np.ones((len(keys), 2), np.float32), keys))
    return table
