"""Pools and steps many features at once, outside tapes and traces.

A feature is a table's `Rows` and a batch of `Bags`. The tables in this process share one native
call, which applies whole or not at all. A sharded table, or one that must hand rows to `on_evict`,
gets a call of its own after that.
"""

from collections.abc import Sequence
from typing import Any

from tfops._native import embedding
from tfops._native.embedding import Bags
from tfops._native.tensor import Tensor
from tfops._ops.tables.embedding_rows import Access, Rows


def pool_features(
    tables: Sequence[Rows[Any]], bags: Sequence[Bags], access: Access
) -> list[Tensor]:
    """The pooled rows of each feature. Features may share a table."""
    alone = [rows.needs_own_call() for rows in tables]
    if not any(alone):
        return embedding.pool_features([rows.engine for rows in tables], bags, access)
    features = list(zip(tables, bags, alone, strict=True))
    for rows, batch, _ in features:
        batch.check_dtype(rows.key_dtype)
    engines = [rows.engine for rows, _, is_alone in features if not is_alone]
    batches = [batch for _, batch, is_alone in features if not is_alone]
    shared = iter(embedding.pool_features(engines, batches, access))
    return [rows.pool(b, access) if is_alone else next(shared) for rows, b, is_alone in features]


def step_features(
    tables: Sequence[Rows[Any]], bags: Sequence[Bags], gradients: Sequence[Tensor]
) -> None:
    """One step of each table, from the gradients of the pooled rows of all its features."""
    shared: list[tuple[Any, Bags, Tensor]] = []
    own: dict[Rows[Any], list[tuple[Bags, Tensor]]] = {}
    for rows, batch, gradient in zip(tables, bags, gradients, strict=True):
        if rows in own or rows.needs_own_call():
            batch.check_dtype(rows.key_dtype)
            batch.check_gradient(gradient, rows.dim)
            own.setdefault(rows, []).append((batch, gradient))
        else:
            shared.append((rows.engine, batch, gradient))
    if shared:
        embedding.step_features(*zip(*shared, strict=True))
    for rows, features in own.items():
        rows.step(*zip(*features, strict=True))
