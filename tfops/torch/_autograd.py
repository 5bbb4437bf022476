"""Joins pooled rows to torch's autograd.

The tables and the weights have a node each. So `torch.autograd.grad` with respect to the weights
does not reach the tables' node, and leaves nothing for the next step.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import torch

from tfops._base.dtype import float32
from tfops._embedding.reading import ReadableEmbeddings
from tfops._graph.tracing import init_scope
from tfops._native import elements
from tfops._native.dlpack import writable_array
from tfops._native.embedding import Bags, number_keys
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view
from tfops._ops.tables.bags import COMBINERS, PoolingGradient
from tfops._ops.tables.embedding_rows import Access

# For each table, the batches that wait for a step, with the gradients of their pooled rows.
Waiting: TypeAlias = dict[ReadableEmbeddings, list[tuple[Bags, Tensor]]]


def to_torch(tensor: Tensor) -> torch.Tensor:
    """Hands the elements over. Nothing may use `tensor` afterwards."""
    return torch.from_numpy(writable_array(tensor))


def _copy_of(source: torch.Tensor) -> Tensor:
    """NumPy copies, since torch would wake its threads, which then spin beside those of tfops."""
    return adopt_array(source.numpy(force=True).copy(), float32)


class Lookup(NamedTuple):
    table: ReadableEmbeddings
    bags: Bags


class _TableGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, _: torch.Tensor, lookups: list[Lookup], pooled: list[Tensor], waiting: Waiting
    ) -> tuple[torch.Tensor, ...]:
        ctx.set_materialize_grads(False)  # A table that the loss does not use takes no step.
        ctx.lookups, ctx.waiting = lookups, waiting
        return tuple(map(to_torch, pooled))

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor | None) -> tuple[None, ...]:
        # A gradient may be the caller's own tensor, which may change before the step.
        copies = [None if each is None else _copy_of(each) for each in gradients]
        for (table, bags), gradient in zip(ctx.lookups, copies, strict=True):
            if gradient is not None:
                ctx.waiting.setdefault(table, []).append((bags, gradient))
        return None, None, None, None


def track_tables(
    lookups: list[Lookup], pooled: list[Tensor], waiting: Waiting
) -> Sequence[torch.Tensor]:
    """The pooled rows as tensors whose gradients go to `waiting`."""
    # Autograd records only a call with an input that requires a gradient.
    anchor = torch.empty(0, device="cpu", requires_grad=True)
    tracked: Sequence[torch.Tensor] = _TableGradients.apply(anchor, lookups, pooled, waiting)
    return tracked


class _WeightGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, pooled: torch.Tensor, _: torch.Tensor, bags: Bags, rows: Tensor
    ) -> torch.Tensor:
        ctx.bags, ctx.rows, ctx.pooled = bags, rows, _copy_of(pooled)
        return pooled.clone()  # An input that is returned could not be changed in place.

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        with init_scope():
            gradient = PoolingGradient(ctx.bags, upstream.shape[-1], _copy_of(upstream))
            of_weights = gradient.of_weights(ctx.pooled, ctx.rows)
        return upstream, to_torch(of_weights), None, None


class LearntWeights:
    """Keeps the rows that the weights' gradient needs. Make it before the lookup can evict them."""

    def __init__(self, weights: torch.Tensor, lookup: Lookup) -> None:
        keys = lookup.bags.used_keys()
        firsts = array_view(number_keys(keys)[0])
        singles = elements.reshape(elements.take(keys, firsts), (len(firsts), 1))
        self._rows = lookup.table._rows.pool(Bags(singles, COMBINERS.index("sum")), Access.PEEK)
        self._weights, self._bags = weights, lookup.bags

    def track(self, pooled: torch.Tensor) -> torch.Tensor:
        weights = self._weights.to("cpu", torch.float32)
        return _WeightGradients.apply(pooled, weights, self._bags, self._rows)
