"""A traced function as plain data.

Its values are numbered: first the inputs, then the constants, then each node's outputs in turn.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tfops._base.errors import invalid_argument
from tfops._base.loading import load_module
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.containers import current_container
from tfops._dispatch.context import context
from tfops._dispatch.registry import declared, find
from tfops._graph.node_kernels import kernel_for
from tfops._graph.printing import graph_text
from tfops._native.dispatch import Op
from tfops._native.plan import Closure, Plan, Step, map_tensors, tensors_in
from tfops._native.program import Program
from tfops._native.tensor import Tensor
from tfops._values.spec import describe


class Node(NamedTuple):
    op: Op
    arguments: tuple[Any, ...]  # As the kernel takes them, with a Slot for each tensor.
    outputs: tuple[TensorSpec, ...]
    origin: str  # The file and line that were traced.


def graphs_in(argument: Any) -> Iterator["Graph"]:
    if isinstance(argument, Closure):
        yield argument.graph
    elif isinstance(argument, tuple):
        for item in argument:
            yield from graphs_in(item)


def has_effects(op: Op, arguments: tuple[Any, ...]) -> bool:
    """Whether a call reads or changes anything but its arguments."""
    return op.is_stateful or (
        op.calls_functions and any(graph.is_stateful for graph in graphs_in(arguments))
    )


def may_write(op: Op, arguments: tuple[Any, ...]) -> bool:
    """Whether a call may change anything."""
    if op.is_stateful:
        return not declared[op.name].declaration.only_looks
    if not op.calls_functions:
        return False
    graphs = list(graphs_in(arguments))  # A Pullback has none to look into.
    return not graphs or any(graph.may_write for graph in graphs)


class Graph:
    """Immutable. Its nodes run in order, so stateful ops keep the order of the program."""

    def __init__(
        self,
        name: str,
        inputs: Sequence[TensorSpec],
        constants: Sequence[Tensor],
        nodes: Sequence[Node],
        outputs: Sequence[int],
        output_specs: Sequence[TensorSpec],
    ) -> None:
        self.name, self.inputs, self.constants = name, tuple(inputs), tuple(constants)
        self.nodes, self.outputs = tuple(nodes), tuple(outputs)
        self.output_specs = tuple(output_specs)
        self.is_stateful: bool = any(has_effects(node.op, node.arguments) for node in nodes)
        self.may_write: bool = any(may_write(node.op, node.arguments) for node in nodes)
        self.container = current_container()
        made = [spec for node in self.nodes for spec in node.outputs]
        values = [*self.inputs, *self.constants, *made]
        self.kernels = [
            kernel_for(op, map_tensors(lambda slot: values[slot.number], arguments), self.container)
            for op, arguments, _, _ in self.nodes
        ]
        self.plan = Plan(context(), self.inputs)

    def numbered_nodes(self) -> Iterator[tuple[Node, range]]:
        """Each node with the numbers of its outputs."""
        first = len(self.inputs) + len(self.constants)
        for node in self.nodes:
            yield node, range(first, first + len(node.outputs))
            first += len(node.outputs)

    def _last_uses(self) -> dict[int, list[int]]:
        """By the index of a node, the outputs of nodes that nothing needs after it."""
        last_user: dict[int, int] = {}
        for index, (node, numbers) in enumerate(self.numbered_nodes()):
            last_user.update(dict.fromkeys(numbers, index))
            used = (slot.number for slot in tensors_in(node.arguments))
            last_user.update((number, index) for number in used if number in last_user)
        last_uses = collections.defaultdict(list)
        for number in last_user.keys() - set(self.outputs):
            last_uses[last_user[number]].append(number)
        return last_uses

    def place_of(self, node: Node) -> str:
        return f"node {node.arguments[-1]!r} of {self.name}, traced at {node.origin}"

    def make_steps(self) -> Iterator[Step]:
        """A step for each node, for tapes and callbacks to see."""
        last_uses = self._last_uses()
        for index, (node, numbers) in enumerate(self.numbered_nodes()):
            yield Step(
                node.op,
                self.kernels[index],
                node.arguments,
                outputs=numbers,
                last_uses=last_uses[index],
                place=self.place_of(node),
                link=find("_Link").positional if node.op.calls_functions else None,
            )

    def make_programs(
        self, with_passes: bool, capture_count: int
    ) -> tuple[Program | None, Program]:
        """What runs when nobody watches. See `assemble`."""
        assembly = load_module("tfops._graph.assembly")
        return assembly.assemble(self, with_passes, capture_count)  # type: ignore[no-any-return]

    def refuse_input(self, position: int, value: TensorSpec | Tensor) -> None:
        if isinstance(value, Tensor) and type(value) is not Tensor:
            value.numpy()  # A traced tensor says why it cannot be used.
        wanted = describe(self.inputs[position])
        raise invalid_argument(
            f"input {position} of {self.name} must be {wanted}, but is {describe(value)}"
        )

    def with_called_graphs(self) -> list["Graph"]:
        """Each graph once, after those that it calls. This one is last."""
        found: dict[Graph, None] = {}

        def visit(graph: Graph) -> None:
            if graph not in found:
                for node in graph.nodes:
                    for called in graphs_in(node.arguments):
                        visit(called)
                found[graph] = None

        visit(self)
        return list(found)

    def __str__(self) -> str:
        return graph_text(self)

    def __repr__(self) -> str:
        return f"<graph {self.name} of {len(self.nodes)} nodes>"
