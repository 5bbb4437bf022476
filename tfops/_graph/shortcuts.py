"""Fuses nodes whose results others may need too."""

from collections.abc import Iterable, Sequence
from typing import Any

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._native.plan import tensors_in


def shortcut(
    draft: Draft, nodes: Iterable[Node], op: str, outputs: Sequence[Value], /, **arguments: Any
) -> Node | None:
    """As `Draft.fuse`, for nodes that others may share.

    The fused node gets its own copy of a shared one, so that the original can go once its other
    users have. What makes its arguments stays outside. A read of a resource cannot be copied, and
    must not be done twice, since the second could see a later write.
    """
    taken = set(tensors_in(list(arguments.values())))
    members = {each.producer for each in outputs if each.producer}
    shared: list[Node] = []
    for node in sorted(set(nodes) - members, key=draft.position, reverse=True):
        if not taken.isdisjoint(node.outputs) and not node.has_effects:
            continue
        users = {user for each in node.outputs for user in each.users}
        is_returned = any(each.is_result for each in node.outputs)
        if users <= members and not is_returned:
            members.add(node)
        elif node.has_effects:
            return None
        elif not is_returned and not node.replaces and not users.isdisjoint([*members, *shared]):
            shared.append(node)
    for node in shared:
        members.add(draft.copy_for(node, members))
    return draft.fuse(members, op, outputs, **arguments)
