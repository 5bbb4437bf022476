"""Drops the nodes whose results nothing needs."""

from tfops._graph.draft import Draft


def drop_dead_nodes(draft: Draft) -> None:
    for node in reversed(list(draft.nodes())):
        if not node.has_effects and not any(e.users or e.is_result for e in node.outputs):
            draft.remove(node)
