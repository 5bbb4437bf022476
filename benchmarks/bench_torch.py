"""Embedding tables in PyTorch."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from harness import Row, benchmark, race, short
from inputs import distinct_keys, zipf_ids

import tfops as tf

# 2M rows in all.
TABLES, ROWS, DIM, BAG_LENGTH = 26, 77_000, 64, 20
BAGS_PER_CALL = 4096  # In batches that are taken in turn, so that rare ids' rows are not in cache.
RATE, EPSILON = 0.05, 1e-3


@functools.cache
def first_rows() -> Any:
    return np.random.default_rng(0).standard_normal((TABLES, ROWS, DIM), np.float32)


def row_numbers(batch: int, spread: str) -> Any:
    shape = BAGS_PER_CALL // batch, TABLES, batch * BAG_LENGTH
    if spread == "Zipf":
        return zipf_ids(int(np.prod(shape)), ROWS).reshape(shape)
    return np.random.default_rng(1).integers(ROWS, size=shape)


def in_tfops(numbers: Any, upstream: Any) -> Callable[[], Any]:
    """It looks up raw 64-bit ids, where FBGEMM is given the numbers of the rows."""
    import torch

    raw_ids, rule = distinct_keys(ROWS), tf.optimizers.RowwiseAdagrad(RATE, epsilon=EPSILON)
    tables = {}
    for number, rows in enumerate(first_rows()):
        table = tables[f"f{number}"] = tf.lookup.EmbeddingTable(tf.int64, DIM, optimizer=rule)
        table.insert(raw_ids, rows)
    bags = tf.torch.EmbeddingBags(tables, "sum")
    optimizer, offsets = tf.torch.Optimizer(bags), torch.arange(len(upstream)) * BAG_LENGTH
    batches = [
        {name: (torch.tensor(ids), offsets) for name, ids in zip(tables, each, strict=True)}
        for each in raw_ids[numbers]
    ]

    def train() -> Any:
        for features in batches:
            optimizer.zero_grad()
            pooled = torch.cat(list(bags(features).values()), 1)  # The form that FBGEMM gives.
            pooled.backward(upstream)
            optimizer.step()
        return pooled.detach()

    return train


def in_fbgemm(numbers: Any, upstream: Any) -> Callable[[], Any]:
    import torch
    from fbgemm_gpu import split_table_batched_embeddings_ops_training as training
    from fbgemm_gpu.split_embedding_configs import EmbOptimType

    spec = ROWS, DIM, training.EmbeddingLocation.HOST, training.ComputeDevice.CPU
    layer = training.SplitTableBatchedEmbeddingBagsCodegen(
        [spec] * TABLES,
        optimizer=EmbOptimType.EXACT_ROWWISE_ADAGRAD,
        learning_rate=RATE,
        eps=EPSILON,
    )
    for weights, rows in zip(layer.split_embedding_weights(), first_rows(), strict=True):
        weights.copy_(torch.from_numpy(rows))
    offsets = torch.arange(TABLES * len(upstream) + 1) * BAG_LENGTH
    batches = [torch.tensor(each.reshape(-1)) for each in numbers]

    def train() -> Any:
        for ids in batches:
            pooled = layer(ids, offsets)
            pooled.backward(upstream)  # Which also takes the step.
        return pooled.detach()

    return train


def step_row(batch: int, spread: str) -> Row:
    import torch

    numbers = row_numbers(batch, spread)
    upstream = torch.randn(batch, TABLES * DIM, generator=torch.manual_seed(0))
    first_result: list[Any] = []

    def is_close_to_ours(pooled: Any) -> bool:
        """The last batch sees the steps before it. The two add in different orders."""
        first_result.append(np.asarray(pooled))
        return np.allclose(first_result[-1], first_result[0], rtol=0, atol=1e-4)

    work = (
        f"Row-wise Adagrad step in PyTorch, {TABLES} tables of {short(ROWS)} rows of {DIM}, "
        f"{batch:,} bags of {BAG_LENGTH} {spread} ids each"
    )
    ours, peers = in_tfops(numbers, upstream), {"FBGEMM": in_fbgemm(numbers, upstream)}
    return race(
        work, ours, peers, speedup=1.5, items=len(numbers), unit="ms", view=is_close_to_ours
    )


def add_step_row(batch: int, spread: str) -> None:
    def measure(scale: int) -> Row:
        row = step_row(batch, spread)
        if (batch, spread) == CASES[-1]:
            first_rows.cache_clear()
        return row

    measure.__name__ = f"step_{batch}_{spread.lower()}"
    benchmark(measure)


CASES = list(itertools.product((128, 2048), ("uniform", "Zipf")))
for case in CASES:
    add_step_row(*case)
