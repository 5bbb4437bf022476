"""A layer on a sharded table. test_resuming.py runs this where only loopback can be reached."""

import os

import numpy as np
import pytest
import ray
import torch
from torch_helpers import new_table, random_batch, snapshot, train

from tfops.distributed import ShardedTable
from tfops.torch import EmbeddingBags, Optimizer

KEYS = np.arange(40)


def layer_on(table):
    return EmbeddingBags({"a": table, "b": table, "c": new_table()}, "mean")


def train_with_a_schedule(layer, steps):
    optimizer = Optimizer(layer)
    optimizer.param_groups[0]["lr"] = 0.05
    train(layer, optimizer, steps)


def check_training_is_that_of_a_local_table(sharded):
    layers = layer_on(sharded), layer_on(new_table())
    weights = [random_batch(0)[2].requires_grad_() for _ in layers]
    for layer, each in zip(layers, weights, strict=True):
        train_with_a_schedule(layer, range(3))
        layer({"a": (*random_batch(0)[:2], each)})["a"].sum().backward()
    assert (sharded.steps, sharded.optimizer.learning_rate) == (3, 0.05)
    np.testing.assert_allclose(*(each.tables["a"].lookup(KEYS) for each in layers), atol=1e-5)
    np.testing.assert_allclose(*(each.grad for each in weights), atol=1e-5)


def check_a_local_checkpoint_loads_and_resumes(sharded):
    layer, local = (
        layer_on(sharded),
        layer_on(new_table(seed=5, max_size=24, admit_after=2, steps_to_live=3)),
    )
    train_with_a_schedule(local, range(3))
    layer.load_state_dict(local.state_dict())
    saved, before = layer.state_dict(), snapshot(layer)
    layer.eval()({"a": torch.tensor(KEYS[None, ::-1].copy())})
    assert (snapshot(layer), sharded.max_size, sharded.steps) == (before, 24, 3)

    train_with_a_schedule(layer.train(), [3, 4])
    expected = snapshot(layer)
    ray.kill(sharded._actors._handles[0])
    layer.load_state_dict(saved)
    train_with_a_schedule(layer, [3, 4])
    assert snapshot(layer) == expected

    with pytest.raises(RuntimeError, match="cannot give each a row"):
        layer.load_state_dict(layer_on(new_table(max_size=1)).state_dict())
    local.load_state_dict(layer.state_dict())
    assert snapshot(local) == expected


if __name__ == "__main__":
    assert "LOOPBACK_ONLY" in os.environ, "run this file through tools/loopback_only.py"
    with ShardedTable(new_table(), 2) as table:
        check_training_is_that_of_a_local_table(table)
        check_a_local_checkpoint_loads_and_resumes(table)
    ray.shutdown()
