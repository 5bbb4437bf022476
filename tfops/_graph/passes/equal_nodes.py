"""Runs one node for all that have the same op and arguments."""

from collections.abc import Hashable
from typing import Any

from tfops._base.dtype import resource, string
from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value

_LARGEST_COMPARED = 64  # Elements of a constant.


def _key(argument: Any) -> Hashable:
    """Equal only for equal bits, so -0.0 is not 0.0."""
    if type(argument) is tuple:
        return tuple(map(_key, argument))
    return argument if isinstance(argument, Value) else repr(argument)


def _merge_constants(draft: Draft) -> None:
    first: dict[Hashable, Value] = {}
    for value in dict.fromkeys(each for node in draft.nodes() for each in node.needs):
        if value.constant is None or not value.dtype.is_numpy_compatible:
            continue
        key: Hashable = id(value.constant)
        if (value.shape.num_elements() or 0) <= _LARGEST_COMPARED:
            array = value.constant.__array__()
            elements = tuple(array.flat) if value.dtype is string else array.tobytes()
            key = value.dtype, array.shape, elements
        if first.setdefault(key, value) is not value:
            draft.forward(value, first[key])


def merge_equal_nodes(draft: Draft) -> None:
    _merge_constants(draft)
    pure: dict[Hashable, Node] = {}
    since_last_write: dict[Hashable, Node] = {}
    for node in draft.nodes():
        if node.may_write:
            since_last_write.clear()
        elif not node.op.calls_functions and all(e.dtype is not resource for e in node.outputs):
            seen = since_last_write if node.has_effects else pure
            first = seen.setdefault((node.op, _key(node.arguments[:-1])), node)
            if first is not node:
                draft.bypass(node, first.outputs)
