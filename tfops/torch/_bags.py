"""EmbeddingBags."""

import copy
import reprlib
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import torch

from tfops._embedding.features import pool_features
from tfops._embedding.frozen import Form, checked_form
from tfops._embedding.methods import Embeddings
from tfops._embedding.reading import ReadableEmbeddings
from tfops._ops.tables.embedding_rows import Access
from tfops.torch import _state
from tfops.torch._autograd import LearntWeights, Lookup, Waiting, to_torch, track_tables
from tfops.torch._features import Feature


def can_learn(table: ReadableEmbeddings) -> bool:
    return isinstance(table, Embeddings) and table._settings.optimizer is not None


def _for_each(names: Mapping[str, Any], argument: str, given: Any, default: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, given)
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"EmbeddingBags: `{argument}` names {unknown}, which have no table")
    return {name: given.get(name, default) for name in names}


class EmbeddingBags(torch.nn.Module):
    """Pools bags of raw ids, for many features in one call. `Optimizer` trains the tables.

        bags = EmbeddingBags({"clicked": items, "bought": items}, combiner="mean")
        pooled = bags({"clicked": (ids, offsets), "bought": (other_ids, other_offsets, weights)})

    The tables are in `state_dict()`, and not in `parameters()`.

    Args:
        tables: The table of each feature: live, sharded or frozen. Features may share one.
        combiner: "sum", "mean" or "sqrtn", as in a table's `lookup`, or a dict of them by feature.
        padding_key: An id that is passed over, or a dict of them by feature.
        include_last_offset: Whether offsets end with the number of ids, as in `nn.EmbeddingBag`.
    """

    _like: torch.Tensor
    _loads_strictly = False  # Torch passes `strict=True` down whatever the caller said.

    def __init__(
        self,
        tables: Mapping[str, ReadableEmbeddings],
        combiner: str | Mapping[str, str] = "sum",
        *,
        padding_key: Any = None,
        include_last_offset: bool = False,
    ) -> None:
        super().__init__()
        if not isinstance(tables, Mapping):
            raise TypeError(
                "EmbeddingBags: `tables` must be a dict from each feature to its table, "
                f"but is {reprlib.repr(tables)}"
            )
        combiners = _for_each(tables, "combiner", combiner, "sum")
        paddings = _for_each(tables, "padding_key", padding_key, None)
        self._features = {
            name: Feature.checked(
                name, table, combiners[name], paddings[name], bool(include_last_offset)
            )
            for name, table in tables.items()
        }
        self._waiting: Waiting = {}
        self._requires_grad = True
        # `to` converts this, also from a parent module, and results follow its device and dtype.
        self.register_buffer("_like", torch.empty(0), persistent=False)

    @property
    def tables(self) -> Mapping[str, Any]:
        """The table of each feature."""
        return MappingProxyType({name: each.table for name, each in self._features.items()})

    def _named_tables(self) -> dict[str, ReadableEmbeddings]:
        """Each table once, by the first of its features in the alphabet."""
        names: dict[ReadableEmbeddings, str] = {}
        for name, feature in self._features.items():
            names[feature.table] = min(name, names.get(feature.table, name))
        return {name: table for table, name in names.items()}

    def forward(self, features: Mapping[str, Any]) -> dict[str, torch.Tensor]:
        """For each feature that is given, a row for each bag.

        Args:
            features: By feature, `(ids, offsets)` or `(ids, offsets, weights)`. A matrix of ids
                has a bag in each row, and comes alone or with None for offsets. A ragged one
                comes alone.
        """
        pool = torch.compiler.disable(self._pool) if torch.compiler.is_compiling() else self._pool
        results: dict[str, torch.Tensor] = pool(features)
        like = self._like
        if like.dtype is torch.float32 and like.is_cpu:
            return results
        return {name: pooled.to(like) for name, pooled in results.items()}

    def _check(self, features: Mapping[str, Any]) -> None:
        if torch.jit.is_tracing():
            raise RuntimeError("EmbeddingBags: a trace would hold this one result as a constant")
        if not isinstance(features, Mapping):
            raise TypeError(
                "EmbeddingBags: `features` must be a dict from each feature to its batch, "
                f"but is {reprlib.repr(features)}"
            )
        if unknown := [name for name in features if name not in self._features]:
            raise KeyError(
                f"EmbeddingBags: `features` has {unknown}, but the tables are for "
                f"{list(self._features)}"
            )

    def _pool(self, features: Mapping[str, Any]) -> dict[str, torch.Tensor]:
        self._check(features)
        records = torch.is_grad_enabled() and not torch.is_inference_mode_enabled()
        lookups: dict[str, Lookup] = {}
        learnt: dict[str, LearntWeights] = {}
        for name, batch in features.items():
            feature = self._features[name]
            bags, weights = feature.read(batch, may_keep=records)
            lookups[name] = Lookup(feature.table, bags)
            if records and weights is not None:
                learnt[name] = LearntWeights(weights, lookups[name])

        learns = records and self._requires_grad
        access = Access.CREATE if learns and self.training else Access.PEEK
        rows = [each.table._rows for each in lookups.values()]
        found = pool_features(rows, [each.bags for each in lookups.values()], access)
        pooled = dict(zip(lookups, found, strict=True))

        tracked: dict[str, torch.Tensor] = {}
        if names := [name for name, each in lookups.items() if learns and can_learn(each.table)]:
            chosen = [lookups[name] for name in names], [pooled[name] for name in names]
            tracked = dict(zip(names, track_tables(*chosen, self._waiting), strict=True))
        results = {
            name: tracked[name] if name in tracked else to_torch(pooled[name]) for name in lookups
        }
        for name, each in learnt.items():
            results[name] = each.track(results[name])
        return results

    def freeze(self, form: Form = "float32") -> "EmbeddingBags":
        """A layer like this one for serving, on frozen copies of the tables. This one stays.

        Args:
            form: As in a table's `freeze`. A table that is frozen already is shared as it is.
        """
        checked_form(form)
        live = [each for each in self._named_tables().values() if isinstance(each, Embeddings)]
        copies: dict[int, Any] = {id(each.table): each.table for each in self._features.values()}
        copies.update((id(table), table.freeze(form)) for table in live)
        return copy.deepcopy(self, copies)

    def requires_grad_(self, requires_grad: bool = True) -> "EmbeddingBags":
        """With False, lookups leave the tables as they are, and give them no gradients."""
        self._requires_grad = bool(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        """Drops the gradients that wait for a step."""
        self._waiting.clear()

    def extra_repr(self) -> str:
        return "\n".join(f"({name}): {table!r}" for name, table in self.tables.items())

    def __getstate__(self) -> dict[str, Any]:
        """As with a parameter, a copy has no gradients."""
        state = {**vars(self), "_waiting": {}}
        state.pop("_compiled_call_impl", None)  # As torch's own modules do.
        # Plain tuples, so that pickles name no private class.
        state["_features"] = {name: tuple(each) for name, each in self._features.items()}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        features = {name: Feature(*each) for name, each in state["_features"].items()}
        super().__setstate__({**state, "_features": features})

    def _save_to_state_dict(
        self, destination: dict[str, Any], prefix: str, keep_vars: bool
    ) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        destination.update(_state.entries_of(self._named_tables(), prefix))

    def _load_from_state_dict(
        self,
        state_dict: dict[str, Any],
        prefix: str,
        local_metadata: dict[str, Any],
        strict: bool,
        missing_keys: list[str],
        unexpected_keys: list[str],
        error_msgs: list[str],
    ) -> None:
        # It runs the user's hooks, which may rename entries, and takes ours for unexpected.
        strangers: list[str] = []
        super()._load_from_state_dict(
            state_dict, prefix, local_metadata, strict, missing_keys, strangers, error_msgs
        )
        tables = self._named_tables()
        if complaints := _state.frozen_on_one_side(tables, state_dict, prefix):
            error_msgs.extend(complaints)
            return
        expected = _state.expected_keys(tables, state_dict, prefix)
        missing_keys.extend(key for key in expected if key not in state_dict)
        unexpected_keys.extend(key for key in strangers if key not in expected)
        if self._loads_strictly and (missing_keys or unexpected_keys):
            return
        error_msgs.extend(_state.load(tables, state_dict, prefix))

    def load_state_dict(
        self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False
    ) -> Any:
        """Restores the tables in place. If it raises for what `state_dict` holds, none changes."""
        self._loads_strictly = strict
        try:
            return super().load_state_dict(state_dict, strict, assign)
        finally:
            del self._loads_strictly
