"""Turns TensorFlow 1's branches, which are made of Switch and Merge, into If nodes.

A Switch sends its input to one of its two outputs. A node that depends on the other does not run,
and a Merge passes on whichever input arrives. So each node has a *guard*: the conditions under
which it runs, outermost first. Guarded nodes that are connected form one If.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from tfops._base.errors import UnimplementedError
from tfops._saved_model.nodes import Node, Port, Region, source_of

SWITCHES, MERGES = ("Switch", "RefSwitch"), ("Merge", "RefMerge")

_Guard: TypeAlias = tuple[tuple[Port, int], ...]


def refusal_of(node: Node) -> UnimplementedError:
    message = f"{node} uses Switch and Merge in a way that tf.cond does not, which tfops cannot run"
    return UnimplementedError(None, None, message)


def _condition(switch: Node) -> Port:
    port = source_of(switch.input(1))
    while port.node.op in SWITCHES:
        port = source_of(port.node.input(0))
    return port


class _Guards:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.of_node: dict[Node, _Guard] = collections.defaultdict(tuple)
        self._switches = {node for node in nodes if node.op in SWITCHES}
        for node in nodes:
            self.of_node[node] = self._merged(node) if node.op in MERGES else self._innermost(node)

    def of_port(self, port: Port) -> _Guard:
        guard = self.of_node[port.node]
        is_switched = port.node in self._switches
        return (*guard, (_condition(port.node), port.index)) if is_switched else guard

    def edges(self, node: Node) -> Iterator[tuple[Node, _Guard]]:
        yield from ((port.node, self.of_port(port)) for port in node.inputs)
        yield from ((other, self.of_node[other]) for other in node.controls)

    def _innermost(self, node: Node) -> _Guard:
        guards = [guard for _, guard in self.edges(node)]
        longest = max(guards, key=len, default=())
        if any(guard != longest[: len(guard)] for guard in guards):
            raise refusal_of(node)
        return longest

    def _merged(self, merge: Node) -> _Guard:
        guards = [self.of_port(port) for port in merge.inputs]
        if len(guards) != 2 or not all(guards):
            raise refusal_of(merge)
        (*outer, (condition, side)), other = guards
        if side > 1 or other != (*outer, (condition, 1 - side)):
            raise refusal_of(merge)
        return tuple(outer)


def _groups(nodes: Sequence[Node], guards: _Guards) -> Iterator[list[Node]]:
    """Each outermost branch point: its Switch nodes, all that they guard, and its Merge nodes."""
    neighbours = collections.defaultdict(list)
    for node in nodes:
        for other, guard in guards.edges(node):
            if guard:
                neighbours[node].append(other)
                neighbours[other].append(node)
    while neighbours:
        group = [next(iter(neighbours))]
        for node in group:
            group += neighbours.pop(node, ())
        yield list(dict.fromkeys(group))


def _replace(group: Sequence[Node], guards: _Guards) -> None:
    outermost = [node for node in group if not guards.of_node[node]]
    switches = [node for node in outermost if node.op in SWITCHES]
    merges = [node for node in outermost if node.op in MERGES]
    if not merges or len(set(map(_condition, switches))) != 1:
        raise refusal_of(group[0])
    choice = Node("If", merges[0].name, merges[0].frame)
    choice.inputs, opened = [switches[0].inputs[1]], set(switches)
    for node in group:
        choice.inputs += [port for port in node.inputs if not guards.of_port(port)]
        choice.controls += [other for other in node.controls if not guards.of_node[other]]
    for merge in merges:
        merge.inputs.sort(key=lambda port: -guards.of_port(port)[0][1])  # The true side first.
    for node in group:
        node.inputs = [e.node.inputs[0] if e.node in opened else e for e in node.inputs]
    choice.regions = [Region([merge.inputs[side] for merge in merges]) for side in (0, 1)]
    for index, merge in enumerate(merges):
        merge.op, merge.inputs, merge.controls = "Identity", [Port(choice, index)], []


def replace_switches(nodes: Sequence[Node], region: Region) -> None:
    """Changes the nodes in place. Branches within branches stay, for the plan of each body."""
    guards = _Guards(nodes)
    ends = [(port.node, guards.of_port(port)) for port in region.outputs]
    for node, guard in [*ends, *((each, guards.of_node[each]) for each in region.effects)]:
        if guard:
            raise refusal_of(node)
    for group in list(_groups(nodes, guards)):
        _replace(group, guards)
