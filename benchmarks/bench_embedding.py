"""Embedding tables."""

from typing import Any

import numpy as np
from harness import (
    Row,
    benchmark,
    benchmark_at_two_sizes,
    in_new_process,
    race,
    short,
)
from inputs import distinct_keys, zipf_ids

import tfops as tf

DIM = 32
BATCH = 8192
BATCHES = 32  # Taken in turn, so that the rare ids' rows are not in cache.


@benchmark_at_two_sizes
def lookup_and_adagrad_step(scale: int) -> Row:
    import torch

    count, random = 10**6 * scale, np.random.default_rng(0)
    raw_ids, batches = distinct_keys(count), zipf_ids(BATCHES * BATCH, count).reshape(BATCHES, -1)
    weights = random.standard_normal((count, DIM), np.float32)
    upstream = random.standard_normal((BATCH, DIM), np.float32)

    table = tf.lookup.EmbeddingTable(tf.int64, DIM, optimizer=tf.optimizers.Adagrad(0.1, 0.1))
    table.insert(raw_ids, weights)
    our_batches, our_upstream = list(raw_ids[batches]), tf.constant(upstream)

    def ours() -> Any:
        for keys in our_batches:
            with tf.GradientTape() as tape:
                rows = table.lookup(keys)
            table.apply_gradients(tape.gradient(rows, table, our_upstream))
        return rows

    torch.sparse.check_sparse_tensor_invariants.disable()  # The default, without its warning.
    layer = torch.nn.Embedding.from_pretrained(torch.tensor(weights), freeze=False, sparse=True)
    optimizer = torch.optim.Adagrad(layer.parameters(), 0.1, initial_accumulator_value=0.1)
    their_batches, their_upstream = list(torch.tensor(batches)), torch.tensor(upstream)

    def theirs() -> Any:
        for ids in their_batches:
            optimizer.zero_grad()
            rows = layer(ids)
            rows.backward(their_upstream)
            optimizer.step()
        return rows.detach()

    first_result: list[Any] = []

    def is_close_to_ours(rows: Any) -> bool:
        """The two add equal ids' gradients in different orders."""
        first_result.append(np.asarray(rows))
        return np.allclose(first_result[-1], first_result[0], rtol=0, atol=1e-4)

    work = f"Lookup and Adagrad step, {BATCH:,} Zipf ids of width {DIM} among {short(count)} rows"
    return race(
        work, ours, {"PyTorch": theirs}, speedup=5, items=BATCHES, unit="ms", view=is_close_to_ours
    )


def memory_row(scale: int, optimizer: str, floats: int, bounded: bool) -> Row:
    """The worst of many sizes, since the index grows in steps. A bounded table is full."""
    limit = 3_000_000 * scale
    source = f"""
        import numpy as np, psutil, tfops as tf
        def grow(batches, max_size):
            optimizer = tf.optimizers.{optimizer}()
            table = tf.lookup.EmbeddingTable("int64", {DIM}, optimizer=optimizer, max_size=max_size)
            for batch in range(batches):
                with tf.GradientTape():
                    table.lookup(np.random.default_rng(batch).integers(0, 2**62, 20_000))
                yield psutil.Process().memory_info().rss, int(table.size())
        list(grow(2, 100))  # The first calls load code and start threads.
        start = psutil.Process().memory_info().rss
        sizes = grow({200 * scale}, {limit if bounded else None})
        print(max((rss - start) / n for rss, n in sizes if n >= {limit}))
    """
    ours, payload = float(in_new_process(source)), 4 * DIM * floats
    extent = (
        f"full at {short(limit)}" if bounded else f"at worst from {short(limit)} to {4 * scale}M"
    )
    work = f"Memory per row of width {DIM} with {optimizer}, {extent} rows"
    outcome = f"{ours / payload:.2f} of its size"
    peer = f"row and state {payload}"
    return Row(work, f"{ours:.1f} B", peer, outcome, "at most 1.3", ours <= 1.3 * payload)


@benchmark
def memory_with_sgd(scale: int) -> Row:
    return memory_row(scale, "SGD", 1, bounded=False)


@benchmark
def memory_with_adagrad(scale: int) -> Row:
    return memory_row(scale, "Adagrad", 2, bounded=False)


@benchmark
def memory_with_max_size(scale: int) -> Row:
    return memory_row(scale, "Adagrad", 2, bounded=True)
