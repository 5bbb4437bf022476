"""What the tests of tfops.torch share. Import it after `importorskip("torch")`."""

import numpy as np
import torch
from embedding_helpers import keys_for

import tfops
from tfops.lookup import EmbeddingTable
from tfops.torch import EmbeddingBags

DIM = 5


def new_table(key_dtype="int64", optimizer=tfops.optimizers.Adam(0.1), **options):  # noqa: B008
    return EmbeddingTable(key_dtype, DIM, optimizer=optimizer, **options)


def bag(*ids):
    return torch.tensor([ids])


def random_batch(seed, key_dtype="int64"):
    """Six bags of ids under 30, the second of them empty."""
    random = np.random.default_rng(seed)
    ids, weights = random.integers(30, size=14), torch.tensor(random.random(14, np.float32) + 0.5)
    keys = keys_for(ids, "string") if key_dtype == "string" else torch.tensor(ids)
    return keys, torch.tensor([0, 3, 3, 4, 9, 12]), weights


def new_layer(key_dtype="int64", **options):
    """Two features that share a table, and one with its own."""
    shared, own = new_table(key_dtype, **options), new_table(key_dtype, **options)
    return EmbeddingBags({"b": shared, "a": shared, "c": own}, "mean")


def train(layer, optimizer, steps, schedule=None):
    for step in steps:
        features = {
            name: random_batch([step, number], table.key_dtype.name)
            for number, (name, table) in enumerate(layer.tables.items())
        }
        optimizer.zero_grad()
        sum((each - 1).square().sum() for each in layer(features).values()).backward()
        optimizer.step()
        if schedule is not None:
            schedule.step()


def snapshot(module):
    return {key: tensor.tolist() for key, tensor in module.state_dict().items()}
