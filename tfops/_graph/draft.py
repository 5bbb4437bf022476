"""A graph that passes can rewrite."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from tfops._base.dtype import resource
from tfops._base.errors import OpError
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.registry import find
from tfops._graph.draft_nodes import Node, Value, ops_named
from tfops._graph.graph import Graph
from tfops._graph.node_kernels import kernel_for
from tfops._native.kernels import BuiltKernel
from tfops._native.plan import map_tensors
from tfops._native.tensor import Tensor, kept
from tfops._values.spec import spec_of


def _rename(node: Node, names: Mapping[Value, Value]) -> None:
    """Makes the node use other values."""
    node.arguments = map_tensors(lambda each: names.get(each, each), node.arguments)
    node.needs = list(dict.fromkeys(names.get(each, each) for each in node.needs))
    for inner in node.replaces:
        _rename(inner, names)


def _move_users(users: Sequence[Node], old: Value, new: Value) -> None:
    for user in users:
        _rename(user, {old: new})
        del old.users[user]
        new.users[user] = None


class Draft:
    """Nodes run in order. Each method keeps every value's `producer` and `users` true.

    A method that makes a node takes the op's name and its arguments by name. An input is a Value
    or a Tensor, and a list input is a sequence of those.
    """

    def __init__(self, graph: Graph) -> None:
        self._container = graph.container
        self._values: list[Value] = []
        # A cell for each of the graph's nodes, so that an edit moves no other cell.
        self._cells: list[list[Node]] = [[] for _ in graph.nodes]
        self._writing_cells: list[int] = []  # Sorted. At least those with a node that may write.
        self.inputs = [self._new_value(spec) for spec in graph.inputs]
        self.results = self.copy_in(graph, self.inputs, None)
        for value in self.results:
            value.is_result = True

    def close(self) -> None:
        """Breaks the cycles, so that what the graph holds is freed with it."""
        for value in self._values:
            value.producer, value.users = None, {}

    def nodes(self, *ops: str) -> Iterator[Node]:
        """Those of these ops, or all. It skips those that go meanwhile, and gives no new ones."""
        wanted = ops_named(*ops)
        found = [node for cell in self._cells for node in cell if not ops or node.op in wanted]
        return (node for node in found if node.is_present)

    def constant(self, tensor: Tensor) -> Value:
        return self._new_value(spec_of(tensor), kept(tensor))

    def add(self, before: Node, op: str, specs: Sequence[TensorSpec], /, **arguments: Any) -> Node:
        """Adds a node whose outputs have these specs. Its errors name the place of `before`."""
        node = self._new_node(op, arguments, before.places)
        self._insert(node, list(map(self._new_value, specs)), before)
        return node

    def copy_for(self, node: Node, users: Collection[Node]) -> Node:
        """Adds a copy of the node, which takes over those of its users that are among `users`."""
        specs = [each.spec for each in node.outputs]
        copy = self.add(node, node.op.name, specs, **node.named_arguments())
        for old, new in zip(node.outputs, copy.outputs, strict=True):
            _move_users([user for user in old.users if user in users], old, new)
        return copy

    def replace(self, old: Node, op: str, /, **arguments: Any) -> Node:
        """Gives the outputs of `old` to a node that always does the same."""
        node = self._new_node(op, arguments, old.places)
        self._insert(node, old.outputs, old)
        self.remove(old)
        return node

    def forward(self, old: Value, new: Value) -> None:
        """Makes all that uses `old` use `new`, which is made before any of them runs."""
        _move_users(list(old.users), old, new)
        if old.is_result:
            self.results = [new if each is old else each for each in self.results]
            old.is_result, new.is_result = False, True

    def bypass(self, node: Node, values: Sequence[Value]) -> None:
        """Removes a node whose outputs equal these values."""
        for output, value in zip(node.outputs, values, strict=True):
            self.forward(output, value)
        self.remove(node)

    def remove(self, node: Node) -> None:
        self._cells[node.cell].remove(node)
        node.is_present = False
        for value in node.needs:
            value.users.pop(node, None)

    def escaping(self, nodes: Collection[Node]) -> list[Value]:
        """The outputs of these nodes that are used elsewhere, in order."""
        members = set(nodes)
        return [
            value
            for node in sorted(members, key=self.position)
            for value in node.outputs
            if value.is_result or not members.issuperset(value.users)
        ]

    def fuse(
        self, nodes: Collection[Node], op: str, outputs: Sequence[Value], /, **arguments: Any
    ) -> Node | None:
        """Puts one native node in the place of several, which still run if its kernel throws.

        `outputs` are those of `nodes` that it gives, in its order. Nothing changes, and the result
        is None, if others are used elsewhere, if the op refuses the arguments, or if the nodes
        cannot run at one time: because a node between them may write, or depends on one of them and
        feeds another.
        """
        members = sorted(set(nodes), key=self.position)
        followers = self._followers(members)
        has_handles = any(each.dtype is resource for each in outputs)
        if followers is None or has_handles or not set(outputs).issuperset(self.escaping(members)):
            return None
        last = members[-1]
        try:
            fused = self._new_node(op, arguments, last.places)
        except OpError:
            return None
        made = {value for node in members for value in node.outputs}
        if type(fused.kernel) is not BuiltKernel or not made.isdisjoint(fused.needs):
            return None
        makers = {value.producer for value in fused.needs if value.producer is not None}
        if any(e in followers or self.position(e) > self.position(last) for e in makers):
            return None
        needs = [value for node in members for value in node.needs if value not in made]
        fused.needs = list(dict.fromkeys([*fused.needs, *needs]))
        fused.has_effects |= any(node.has_effects for node in members)
        fused.replaces, fused.results = members, list(outputs)
        # Within the fused node its outputs are values of their own, which no pass touches.
        self._insert(fused, [self._new_value(each.spec) for each in outputs], last)
        for node in followers:
            self._cells[node.cell].remove(node)
            self._put(node, last)
        for node in members:
            self.remove(node)
        for old, new in zip(outputs, fused.outputs, strict=True):
            self.forward(old, new)
        return fused

    def position(self, node: Node) -> tuple[int, int]:
        """A key that sorts nodes in the order in which they run."""
        return node.cell, self._cells[node.cell].index(node)

    def copy_in(self, graph: Graph, inputs: Sequence[Value], call: Node | None) -> list[Value]:
        """Adds a graph's nodes before the node that calls it, and returns its results."""
        values = [*inputs, *map(self.constant, graph.constants)]
        for index, (traced, kernel) in enumerate(zip(graph.nodes, graph.kernels, strict=True)):
            arguments = map_tensors(lambda slot: values[slot.number], traced.arguments)
            places = (graph.place_of(traced), *(call.places if call else ()))
            node = Node(traced.op, arguments, kernel, places)
            self._insert(node, list(map(self._new_value, traced.outputs)), call or index)
            values.extend(node.outputs)
        return [values[number] for number in graph.outputs]

    def spread(self) -> None:
        """Gives each node a cell of its own again, after many have been added in one place."""
        nodes = list(self.nodes())
        self._cells, self._writing_cells = [[] for _ in nodes], []
        for index, node in enumerate(nodes):
            self._put(node, index)

    def has_write_between(self, first: Node, last: Node) -> bool:
        start, end = self.position(first), self.position(last)
        cells = self._writing_cells
        return any(
            node.may_write and start <= self.position(node) <= end
            for index in range(bisect_left(cells, first.cell), bisect_right(cells, last.cell))
            for node in self._cells[cells[index]]
        )

    def _followers(self, members: list[Node]) -> list[Node] | None:
        """The nodes between the members that depend on them, or None if they forbid a fusion."""
        if self.has_write_between(members[0], members[-1]):
            return None
        inside, end = set(members), self.position(members[-1])
        followers, pending = set[Node](), list(members)
        while pending:
            node = pending.pop()
            for user in (user for value in node.outputs for user in value.users):
                if user in inside and node not in inside:
                    return None
                if user not in inside and user not in followers and self.position(user) < end:
                    followers.add(user)
                    pending.append(user)
        return sorted(followers, key=self.position)

    def _new_value(self, spec: TensorSpec, constant: Tensor | None = None) -> Value:
        self._values.append(Value(spec, constant))
        return self._values[-1]

    def _input(self, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return tuple(map(self._input, given))
        return given if isinstance(given, Value) else self.constant(given)

    def _new_node(self, name: str, given: dict[str, Any], places: tuple[str, ...]) -> Node:
        op, arguments = find(name).op, list[Any]()
        for key, converter, default in zip(
            op.argument_names, op.converters, op.defaults, strict=True
        ):
            if converter.is_input:
                arguments.append(self._input(given.pop(key)))
            elif key in given:
                arguments.append(converter.convert(given.pop(key), arguments))
            else:
                arguments.append(default)
        if given:
            raise TypeError(f"{name} has no argument {next(iter(given))!r}")
        return Node(op, tuple(arguments), kernel_for(op, tuple(arguments), self._container), places)

    def _put(self, node: Node, before: Node | int) -> None:
        if isinstance(before, int):
            node.cell = before
            self._cells[before].append(node)
        else:
            node.cell, cell = before.cell, self._cells[before.cell]
            cell.insert(cell.index(before), node)
        if node.may_write:
            insort(self._writing_cells, node.cell)

    def _insert(self, node: Node, outputs: list[Value], before: Node | int) -> None:
        self._put(node, before)
        node.outputs = outputs
        for value in outputs:
            value.producer = node
        for value in node.needs:
            value.users[node] = None
