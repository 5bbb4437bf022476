"""Spares hashes their detours: through text, through known keys, through sparse indices."""

from typing import Any

from tfops._base.dtype import int64, string
from tfops._graph.draft import Draft
from tfops._graph.passes.idioms import chosen, compared, is_index
from tfops._graph.patterns import (
    Found,
    Pattern,
    anything,
    either,
    made,
    match,
    matches,
    named,
    of_rank,
    where,
)
from tfops._graph.shortcuts import shortcut

# The numbers are those of `BucketRule` in csrc/hash/buckets.h.
_RULES = {"StringToHashBucketFast": 0, "StringToHashBucketStrong": 2}
_HASHING = " ".join(_RULES)

_INTEGERS = made("AsString", input=named("keys", where(is_index)))
_KEYS = either(_INTEGERS, named("keys", where(lambda keys: keys.dtype is string)))
_BUCKETS = named("buckets", made(_HASHING, input=_KEYS))

# How a vocabulary gives the keys that it lacks one of the ids from "first" on.
_IDS = named("ids", where(lambda ids: ids.dtype is int64, made("LookupTableFindV2")))
_SHIFTED = made("Add AddV2", x=_BUCKETS, y=named("first", of_rank(0)))
_WITH_UNKNOWN = either(
    chosen(compared("NotEqual", _IDS, -1), _IDS, _SHIFTED),
    chosen(compared("Equal", _IDS, -1), _SHIFTED, _IDS),
)


def _hashing_of(found: Found) -> dict[str, Any]:
    node = found["buckets"].producer
    key = getattr(node, "key", (0, 0))
    return {
        "keys": found["keys"],
        "rule": _RULES[node.op.name],
        "num_buckets": node.num_buckets,
        "key": key,
    }


def _cross(output: int) -> Pattern:
    return made("_CrossToSparse", output, kinds=where(lambda kinds: set(kinds) == set(b"D")))


_DENSE_CROSS = made(
    "SparseToDense",
    sparse_indices=_cross(0),
    sparse_values=_cross(1),
    output_shape=_cross(2),
    default_value=of_rank(0),
    validate_indices=anything,
)


def fuse_hashing(draft: Draft) -> None:
    for node, found in matches(draft, "Select SelectV2", _WITH_UNKNOWN):
        hashing = [each for each in found.nodes if each is not found["ids"].producer]
        known = [found["ids"], found["first"]]
        shortcut(draft, hashing, "_ToBuckets", node.outputs, known=known, **_hashing_of(found))
    for node in draft.nodes(*_RULES):
        if match(_INTEGERS, node.input) and (each := match(_BUCKETS, node.result)):
            shortcut(draft, each.nodes, "_ToBuckets", node.outputs, known=[], **_hashing_of(each))
    for node, found in matches(draft, "SparseToDense", _DENSE_CROSS):
        is_one_cross = len(found.nodes) == 2
        if is_one_cross and node.default_value.dtype is node.sparse_values.dtype:
            names = ("parts", "kinds", "rule", "separator", "num_buckets", "key0", "key1")
            arguments = {name: getattr(found.nodes[1], name) for name in names}
            draft.fuse(found.nodes, "_CrossToDense", node.outputs, **arguments)
