"""A feature's settings, and how a batch of it is read."""

import reprlib
from typing import Any, NamedTuple

import torch

from tfops._base.dtype import DType, float32, int64
from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._embedding.reading import ReadableEmbeddings
from tfops._native.embedding import Bags
from tfops._native.tensor import Tensor
from tfops._ops.tables.bags import COMBINERS
from tfops._tensors.ragged_tensor import RaggedTensor
from tfops._tensors.table_arguments import convert, keep


def _read(owner: str, argument: str, value: Any, dtype: DType) -> Tensor:
    if isinstance(value, torch.Tensor):
        try:
            value = value.numpy()
        except (RuntimeError, TypeError):  # It is on another device, or `convert` will say more.
            value = value.cpu()
    return convert(owner, argument, value, dtype)


def _read_exact(owner: str, argument: str, value: Any, dtype: DType) -> Tensor:
    """Refuses floats, which may have rounded two ids to one, and bools, which are likely a mask."""
    given = getattr(value, "dtype", None)
    if given is not torch.int64:
        if isinstance(given, torch.dtype):
            is_wrong = given.is_floating_point or given is torch.bool
        else:
            is_wrong = getattr(given, "kind", None) in ("f", "b")
        if is_wrong and 0 not in value.shape:  # `torch.tensor([])` is of floats.
            raise TypeError(f"{owner}: `{argument}` must be {dtype.name}, but is {given}")
    return _read(owner, argument, value, dtype)


class Feature(NamedTuple):
    owner: str  # How errors begin.
    table: ReadableEmbeddings
    combiner: int
    padding_key: Tensor | None
    offsets_have_end: bool

    @classmethod
    def checked(
        cls, name: str, table: Any, combiner: Any, padding_key: Any, offsets_have_end: bool
    ) -> "Feature":
        owner = f"EmbeddingBags[{name!r}]"
        if not isinstance(name, str):
            raise TypeError(f"EmbeddingBags: a feature's name must be a str, but is {name!r}")
        if not isinstance(table, ReadableEmbeddings):
            raise TypeError(
                f"{owner}: the table must be an EmbeddingTable, a FrozenEmbeddingTable or a "
                f"ShardedTable, but is {reprlib.repr(table)}"
            )
        if not isinstance(combiner, str) or combiner not in COMBINERS:
            raise ValueError(
                f'{owner}: `combiner` must be "sum", "mean" or "sqrtn", but is {combiner!r}'
            )
        if padding_key is not None:
            padding_key = keep(owner, "padding_key", padding_key, table.key_dtype)
            if padding_key.ndim != 0:
                raise ValueError(
                    f"{owner}: `padding_key` must be one key, but has the shape {padding_key.shape}"
                )
        return cls(owner, table, COMBINERS.index(combiner), padding_key, offsets_have_end)

    def read(self, batch: Any, may_keep: bool) -> tuple[Bags, torch.Tensor | None]:
        """The checked bags, and the weights if they may need a gradient.

        With `may_keep` the bags are a copy, so the caller may refill its tensors before the step.
        """
        owner, table, combiner, padding_key, offsets_have_end = self
        match batch:
            case (ids, offsets):
                weights = None
            case (ids, offsets, weights):
                pass
            case RaggedTensor():
                ids, offsets, weights = batch.values, batch.row_splits, None
                offsets_have_end = True
            case _ if hasattr(batch, "shape"):
                ids, offsets, weights = batch, None, None
            case _:
                raise TypeError(
                    f"{owner}: a batch must be (ids, offsets), (ids, offsets, weights), or a "
                    f"matrix of ids, which may be ragged, but is {reprlib.repr(batch)}"
                )
        keys = _read_exact(owner, "ids", ids, table._rows.key_dtype)
        if offsets is not None:
            offsets = _read_exact(owner, "offsets", offsets, int64)
        elif keys.ndim < 2:
            raise ValueError(
                f"{owner}: `ids` of shape {keys.shape} need `offsets`; without them, give a matrix "
                "with a bag in each row"
            )
        learnt = None
        if weights is not None:
            if isinstance(weights, torch.Tensor):
                learnt = weights if weights.requires_grad else None
                weights = weights.detach().float()
            weights = _read(owner, "weights", weights, float32)
        has_end = offsets_have_end and offsets is not None
        try:
            return Bags(keys, combiner, offsets, weights, padding_key, has_end, may_keep), learnt
        except InvalidArgumentError as error:
            raise invalid_argument(f"{owner}: {error.message}") from None
