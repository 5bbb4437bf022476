"""Tables as entries of a state dict: what a table's file holds, in plain tensors."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from tfops._base.dtype import as_dtype, int64, string
from tfops._base.errors import OpError
from tfops._embedding.frozen import FrozenEmbeddingTable
from tfops._embedding.settings import EmbeddingSettings
from tfops._embedding.table import EmbeddingTable
from tfops._graph.tracing import at_once
from tfops._native import elements
from tfops._native.readers import from_array
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._storage.stored_table import StoredTable
from tfops.torch._autograd import to_torch

# Of the layout of the entries. A later one is refused.
_VERSION = 1
# What reading wrong entries can raise.
_DAMAGE = ArithmeticError, LookupError, OpError, RuntimeError, TypeError, ValueError


def _is_sharded(table: Any) -> bool:
    return not isinstance(table, EmbeddingTable | FrozenEmbeddingTable)


def _class_for(table: Any) -> type[EmbeddingTable] | type[FrozenEmbeddingTable]:
    return FrozenEmbeddingTable if isinstance(table, FrozenEmbeddingTable) else EmbeddingTable


def _start_of(prefix: str, name: str) -> str:
    return f"{prefix}tables.{name}."


def _sort_by_key(tensors: dict[str, Tensor]) -> None:
    """So that equal tables give equal tensors, though each has its own order of rows."""
    keys = tensors["keys"]
    ranks = ops.StringToHashBucketFast(keys, 2**62) if keys.dtype is string else keys
    order = from_array(np.argsort(array_view(ranks)), int64)
    for name in ("keys", "values", "state"):
        tensors[name] = ops.Gather(tensors[name], order)


@at_once
def _entries(table: Any) -> dict[str, torch.Tensor]:
    local = table.to_local() if _is_sharded(table) else table
    settings, tensors = local._store()
    is_ordered = settings.get("max_size") or settings.get("steps_to_live")
    if isinstance(local, EmbeddingTable) and not is_ordered:
        _sort_by_key(tensors)
    if "waiting" in tensors:  # The counts of `admit_after` have no order either.
        tensors["waiting"] = from_array(np.sort(array_view(tensors["waiting"])), int64)
    if settings.get("optimizer"):
        del settings["optimizer"]["learning_rate"]  # As in torch, it is the Optimizer's to save.
    text = json.dumps({"version": _VERSION, "class": local._kind, **settings})
    arrays = {"settings": np.frombuffer(text.encode(), np.uint8)}
    entries = {}
    for name, tensor in tensors.items():
        if tensor.dtype is string:
            arrays[f"{name}.offsets"], arrays[f"{name}.bytes"] = elements.split_strings(tensor)
        else:
            entries[name] = to_torch(tensor)
    return entries | {name: torch.from_numpy(array.copy()) for name, array in arrays.items()}


def entries_of(tables: Mapping[str, Any], prefix: str) -> dict[str, torch.Tensor]:
    """A copy of the tables' contents."""
    return {
        _start_of(prefix, name) + part: tensor
        for name, table in tables.items()
        for part, tensor in _entries(table).items()
    }


def _stored_settings(tensor: Any, table: Any) -> dict[str, Any]:
    """With the learning rate of `table`, which is to take them."""
    settings = dict(json.loads(_array_of("settings", tensor).tobytes()))
    if (version := settings["version"]) != _VERSION:
        raise ValueError(f"it has version {version!r}, which this tfops lacks; upgrade tfops")
    if settings["class"] != _class_for(table)._kind:
        raise ValueError(
            f"its class is {settings['class']}, but the model's is {type(table).__name__}"
        )
    if rule := settings.get("optimizer"):
        rule["learning_rate"] = getattr(table._settings.optimizer, "learning_rate", 1.0)
    return settings


def _parts_of(table: Any, stored: Any) -> list[str]:
    """The entries that a load needs. They follow the `stored` settings, where those can be read."""
    if isinstance(table, FrozenEmbeddingTable):
        return list(_entries(FrozenEmbeddingTable(table._keys([]), np.empty((0, 1), np.float32))))
    try:
        settings = EmbeddingSettings.from_json(_stored_settings(stored, table))
    except _DAMAGE:
        settings = table._settings
    return list(_entries(EmbeddingTable._empty(settings, 0)))


def _keys_by_part(table: Any, state_dict: Mapping[str, Any], start: str) -> dict[str, str]:
    return {part: start + part for part in _parts_of(table, state_dict.get(f"{start}settings"))}


def expected_keys(
    tables: Mapping[str, Any], state_dict: Mapping[str, Any], prefix: str
) -> list[str]:
    return [
        key
        for name, table in tables.items()
        for key in _keys_by_part(table, state_dict, _start_of(prefix, name)).values()
    ]


def frozen_on_one_side(
    tables: Mapping[str, Any], state_dict: Mapping[str, Any], prefix: str
) -> list[str]:
    """Complaints about tables that would otherwise pass for ones with missing entries."""
    complaints = []
    for name, table in tables.items():
        start, is_frozen = _start_of(prefix, name), isinstance(table, FrozenEmbeddingTable)
        if not is_frozen and f"{start}pilots" in state_dict:
            reason = "it is frozen, but the model's is not. Load into the layer's `freeze()`"
        elif is_frozen and f"{start}state" in state_dict:
            reason = "the model's is frozen, but this one is not. Load before you freeze"
        else:
            continue
        complaints.append(f'Cannot load the table "{start[:-1]}": {reason}')
    return complaints


def _array_of(part: str, tensor: Any) -> Any:
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"{part!r} must be a tensor, but is a {type(tensor).__name__}")
    return (tensor.float() if tensor.is_floating_point() else tensor).numpy(force=True)


class _Contents(StoredTable):
    """One table's entries, read as a table reads its file."""

    in_place = False

    def __init__(self, entries: Mapping[str, Any], settings: dict[str, Any]) -> None:
        self._arrays = {part: _array_of(part, tensor) for part, tensor in entries.items()}
        self.settings = settings

    def borrow(self, name: str, *, check: bool = True) -> Tensor:
        if name in self._arrays:
            return from_array(self._arrays[name], as_dtype(self._arrays[name].dtype))
        offsets, data = self._arrays[f"{name}.offsets"], self._arrays[f"{name}.bytes"]
        return elements.join_strings(offsets, data, [offsets.size - 1], check=True)


def _layout(table: Any) -> str:
    """What a load cannot change."""
    rule = None if isinstance(table, FrozenEmbeddingTable) else table._settings.optimizer
    trained = "" if rule is None else f", for {type(rule).__name__}"
    return f"{table.key_dtype.name} keys and rows of {table.dim}{trained}"


def _rebuilt(table: Any, entries: Mapping[str, Any]) -> Any:
    """A new table in this process, whose contents `table` can take over."""
    new: Any = object.__new__(_class_for(table))
    new._fill_from(_Contents(entries, _stored_settings(entries["settings"], table)))
    if _layout(new) != _layout(table):
        raise ValueError(f"it has {_layout(new)}, but the model's has {_layout(table)}")
    if _is_sharded(table):
        table._check_shares(new._settings, table.num_shards)
        table._actors.await_restarts()
    return new


def load(tables: Mapping[str, Any], state_dict: Mapping[str, Any], prefix: str) -> list[str]:
    """Restores the tables that have all their entries. If it returns complaints, none changed."""
    pairs, complaints = [], []
    for name, table in tables.items():
        start = _start_of(prefix, name)
        keys = _keys_by_part(table, state_dict, start)
        if not all(key in state_dict for key in keys.values()):
            continue
        try:
            entries = {part: state_dict[key] for part, key in keys.items()}
            pairs.append((table, _rebuilt(table, entries)))
        except _DAMAGE as error:
            reason = f"its settings lack {error}" if isinstance(error, KeyError) else error
            complaints.append(f'Cannot load the table "{start[:-1]}": {reason}')
    if not complaints:
        # Shards go first, since only they can still fail.
        for table, new in sorted(pairs, key=lambda pair: not _is_sharded(pair[0])):
            table._take_over(new)
    return complaints
