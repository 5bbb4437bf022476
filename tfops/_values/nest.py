"""Nested structures: lists, tuples, deques, mappings and composites. The rest are leaves.

A composite has `_components()`, and its maker has `_from_components(components)`. The maker of a
composite tensor is its class. That of a TensorArray is its hashable `_layout`, which also has
`joined(other)`. A ragged tensor has such a layout if the length of a uniform axis is known.
"""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfops._native.tensor import Tensor
from tfops._values.nesting import MAX_ELEMENTS

_OTHER_LISTS = collections.deque, collections.UserList

# A structure can hold another many times over, and so stand for more leaves than a walk could ever
# visit. A walk therefore carries its spread: the product of the lengths above it. There are no more
# leaves than the greatest spread. Past this one, it calls `check_size` and starts again from 0.
SAFE_SPREAD = 2**14


class MayBeHuge(Exception):
    """A walk has passed SAFE_SPREAD."""


class _Branch(NamedTuple):
    cls: Any  # Or the maker of a composite.
    keys: tuple[Any, ...] | None  # Of a dict, in its own order. Its children are in key order.
    children: tuple["Structure", ...]


# Hashable. None stands for a leaf.
Structure: TypeAlias = _Branch | None
# Gives the parts of a value, or None for a leaf.
Opener: TypeAlias = Callable[[Any], Sequence[Any] | None]


def is_composite(value: Any) -> bool:
    return hasattr(type(value), "_components")


def is_composite_tensor(value: Any) -> bool:
    return hasattr(type(value), "_from_components")


def maker_of(value: Any) -> Any:
    return (getattr(value, "_layout", None) if is_composite(value) else None) or type(value)


def _sorted_keys(keys: Iterable[Any]) -> list[Any]:
    try:
        return sorted(keys)
    except TypeError:
        raise TypeError(f"the keys of a dict must be sortable, but are {list(keys)}") from None


def children(value: Any) -> Sequence[Any] | None:
    """Returns None for a leaf."""
    if isinstance(value, Tensor):
        return None
    if is_composite(value):
        return tuple(value._components())
    if isinstance(value, list | tuple):
        return value
    if type(value) in _OTHER_LISTS:
        return list(value)
    return [value[key] for key in _sorted_keys(value)] if isinstance(value, Mapping) else None


def _children_unless_composite(value: Any) -> Sequence[Any] | None:
    return None if is_composite(value) else children(value)


def in_own_order(keys: tuple[Any, ...], parts: Sequence[Any]) -> dict[Any, Any]:
    """A dict with these keys, of parts that are in the order of the sorted keys."""
    by_key = dict(zip(_sorted_keys(keys), parts, strict=True))
    return {key: by_key[key] for key in keys}


def keys_of(value: Any) -> tuple[Any, ...] | None:
    """Returns None unless `value` is a mapping."""
    return None if type(value) in (list, tuple) or not isinstance(value, Mapping) else tuple(value)


def _size_of(value: Any, opener: Opener, known: dict[int, tuple[Any, int]]) -> int:
    parts = opener(value)
    if not parts:
        return 1
    if id(value) not in known:  # The value is kept, so that no other gets its id.
        known[id(value)] = value, sum(_size_of(part, opener, known) for part in parts)
    return known[id(value)][1]


def check_size(value: Any, opener: Opener = children) -> None:
    """Counts the leaves, and visits a part only once however often it is held."""
    size = _size_of(value, opener, {})
    if size > MAX_ELEMENTS:
        raise ValueError(f"a nested structure has {size} leaves, over the limit of 2**31")


def _walk(value: Any, leaves: list[Any], opener: Opener, spread: int) -> Structure:
    parts = opener(value)
    if parts is None:
        leaves.append(value)
        return None
    spread *= len(parts)
    if spread > SAFE_SPREAD:
        raise MayBeHuge
    walked = [_walk(part, leaves, opener, spread) for part in parts]
    return _Branch(maker_of(value), keys_of(value), tuple(walked))


def walk(value: Any, opener: Opener) -> tuple[list[Any], Structure]:
    """Returns the leaves, and the structure around them."""
    leaves: list[Any] = []
    try:
        return leaves, _walk(value, leaves, opener, spread=1)
    except MayBeHuge:
        leaves.clear()
    check_size(value, opener)
    return leaves, _walk(value, leaves, opener, spread=0)


def flatten(value: Any, opens_composites: bool = True) -> tuple[list[Any], Structure]:
    return walk(value, children if opens_composites else _children_unless_composite)


def joined(first: Structure, second: Structure) -> Structure:
    """`first`, with layouts that also hold for `second`, which has the same outline."""
    if first is None or second is None:
        return None
    maker = first.cls if isinstance(first.cls, type) else first.cls.joined(second.cls)
    return _Branch(maker, first.keys, tuple(map(joined, first.children, second.children)))


def loosened(structure: Structure) -> Structure:
    """With layouts that hold for any value of the same outline, where there are such."""
    if structure is None:
        return None
    cls, keys, parts = structure
    maker = cls if isinstance(cls, type) else getattr(cls, "loosest", cls)
    return _Branch(maker, keys, tuple(map(loosened, parts)))


class Unbuilt(tuple[Any, ...]):
    """The components of a composite, and its maker."""

    maker: Any


def _build(structure: Structure, leaves: Iterator[Any], builds_composites: bool) -> Any:
    if structure is None:
        return next(leaves)
    cls, keys, parts = structure
    children = [_build(part, leaves, builds_composites) for part in parts]
    if hasattr(cls, "_from_components"):
        if builds_composites:
            return cls._from_components(tuple(children))
        unbuilt = Unbuilt(children)
        unbuilt.maker = cls
        return unbuilt
    if keys is not None:
        items = in_own_order(keys, children)
        return cls(None, items) if issubclass(cls, collections.defaultdict) else cls(items)
    return cls(*children) if hasattr(cls, "_fields") else cls(children)


def pack(structure: Structure, leaves: Iterable[Any], builds_composites: bool = True) -> Any:
    """The inverse of `flatten`. A composite can be left as the tuple of its components."""
    return _build(structure, iter(leaves), builds_composites)


def outline(structure: Structure) -> str:
    """Text that is equal for structures that match. A list matches a tuple."""
    if structure is None:
        return "*"
    cls, keys, parts = structure
    if not isinstance(cls, type):
        return str(cls)
    children = [outline(part) for part in parts]
    if keys is not None:
        pairs = zip(_sorted_keys(keys), children, strict=True)
        return "{" + ", ".join(f"{key!r}: {child}" for key, child in pairs) + "}"
    return f"{cls.__name__ if hasattr(cls, '_from_components') else ''}[{', '.join(children)}]"
