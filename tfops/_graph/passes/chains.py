"""Fuses each connected group of elementwise nodes, a *chain*, into one `_Chain` node.

Two nodes may share a chain if their values have the same frame: the axes before the last one. Each
node gets a *stage*, which rises along every edge but those, and a chain lies within one stage. So
no path leaves a chain and comes back to it.
"""

from collections.abc import Hashable, Iterator

from tfops._graph.draft import Draft
from tfops._graph.draft_nodes import Node, Value
from tfops._graph.passes.chain_links import Link, link_of, width_of
from tfops._graph.passes.chain_program import ProgramWriter

# Where the last axis plays no part, rows wider than this are cut, so that blocks fit in cache.
_WIDEST_UNCUT = 512


def _shaped_value(node: Node, link: Link) -> Value:
    """The value whose axes the node works along."""
    return link.operands[0] if link.by_rows else node.result


def _frame_of(value: Value) -> Hashable:
    """An unknown length is taken to be more than 1. The kernel finds out if it is not."""
    spanned = [length != 1 for length in value.shape.as_list()]
    return (*spanned[:-1], "rows") if spanned and width_of(value) else tuple(spanned)


def _same_shaped_source(value: Value) -> Value:
    """The earliest value that is sure to have the same shape."""
    while value.producer and (link := link_of(value.producer)):
        sources = {each for each in link.operands if each.shape.rank}
        if link.by_rows or link.action == "fill" or len(sources) != 1:
            break
        (value,) = sources
    return value


def _measure_sources(draft: Draft) -> None:
    """A Shape of a value within a chain would make the chain write that value out, or end there."""
    for node in draft.nodes("Shape"):
        source = _same_shaped_source(node.input)
        if source is not node.input:
            draft.replace(node, "Shape", input=source, out_type=node.out_type)


class _Grouping:
    def __init__(self, draft: Draft) -> None:
        self._nodes = list(draft.nodes())
        self._links: dict[Node, Link] = {}
        self._kinds: dict[Node, Hashable] = {}
        writes = 0  # No chain reaches across a node that may write.
        for node in self._nodes:
            writes += node.may_write
            if link := link_of(node):
                self._links[node] = link
                self._kinds[node] = writes, _frame_of(_shaped_value(node, link))
        self._stages: dict[Node, int] = {}
        self._find_stages()

    def _joins(self, value: Value, user: Node) -> bool:
        """Whether the value could pass from its producer to the user within a chain."""
        producer = value.producer
        if producer not in self._links or self._kinds[producer] != self._kinds.get(user):
            return False
        has_lost_axis = (
            value.shape.rank != _shaped_value(producer, self._links[producer]).shape.rank
        )
        link = self._links[user]
        return not has_lost_axis and link.action != "fill" and value in link.operands

    def _find_stages(self) -> None:
        stages = self._stages
        for node in self._nodes:
            stages[node] = max(
                (stages[e.producer] + (not self._joins(e, node)) for e in node.needs if e.producer),
                default=0,
            )
        # A node that is ready early waits for its users, if it can then join one.
        for node in reversed(self._links):
            uses = [(user, self._joins(each, user)) for each in node.outputs for user in each.users]
            latest = min((stages[user] - (not joins) for user, joins in uses), default=0)
            if any(joins and stages[user] == latest for user, joins in uses):
                stages[node] = latest

    def chains(self) -> Iterator[list[Node]]:
        """Each in the order of the graph."""
        leaders = {node: node for node in self._links}

        def leader_of(node: Node) -> Node:
            while leaders[node] is not node:
                leaders[node] = leaders[leaders[node]]
                node = leaders[node]
            return node

        for node in self._links:
            for value in node.needs:
                source = value.producer
                if (
                    source
                    and self._joins(value, node)
                    and self._stages[source] == self._stages[node]
                ):
                    leaders[leader_of(node)] = leader_of(source)
        members: dict[Node, list[Node]] = {}
        for node in self._links:
            members.setdefault(leader_of(node), []).append(node)
        return (chain for chain in members.values() if len(chain) > 1)


def _fuse(draft: Draft, chain: list[Node]) -> None:
    # Read only now, since each fusion renames values.
    links = {node: link for node in chain if (link := link_of(node))}
    shaped = [_shaped_value(node, link) for node, link in links.items()]
    rank, widths = len(shaped[0].shape), set(map(width_of, shaped))
    needs_rows = len(widths) > 1 or any(link.by_rows for link in links.values())
    has_short_rows = all(width is not None and width <= _WIDEST_UNCUT for width in widths)
    is_flat = rank == 0 or not (needs_rows or has_short_rows)
    writer, outputs = ProgramWriter(rank, is_flat), draft.escaping(chain)
    if not outputs:
        return
    for node, link in links.items():
        writer.add(node, link)
    for value in outputs:
        writer.give(value)
    draft.fuse(
        chain,
        "_Chain",
        outputs,
        inputs=list(writer.inputs),
        program=writer.text(),
        frame_rank=rank if is_flat else rank - 1,
        is_flat=is_flat,
        Tout=[value.dtype for value in outputs],
    )


def fuse_chains(draft: Draft) -> None:
    _measure_sources(draft)
    for chain in _Grouping(draft).chains():
        _fuse(draft, chain)
