"""A model's nodes as objects that refer to each other, with the calls of functions inlined.

Nodes are made when something asks for them, so what nothing reaches costs nothing.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from tfops._saved_model.decoding import attribute_of, damaged
from tfops._saved_model.library import CALLS, MOST_NODES, Library, too_large
from tfops._saved_model.schema import Message

_PASS_THROUGH = ("Identity", "RefIdentity", "PlaceholderWithDefault", "_Returned")
_OWN_OPS = ("_Input", "_Call", "_Returned", "_Stored")
_OUTPUT_NUMBERS = {"output_false": 0, "output_true": 1}  # Of Switch.


class Port(NamedTuple):
    """An output of a node. In a function, `index` counts within the output called `output`."""

    node: "Node"
    index: int = 0  # type: ignore[assignment]
    output: str | None = None


class Region(NamedTuple):
    """What a body returns, and what must run for its effects. A loop's body has `state`."""

    outputs: Sequence[Port]
    effects: Sequence["Node"] = ()
    state: Sequence["Node"] = ()


class Node:
    """An op of TensorFlow's, or one of the loader's own:

    _Input      A tensor that the caller gives.
    _Call       A call, whose `controls` are all that must have run when it ends.
    _Returned   One result of a call.
    _Stored     The result of a RestoreV2 that has the number `index`.
    """

    def __init__(self, op: str, name: str, frame: "Frame", definition: Message = None) -> None:
        frame.spend()
        self.op, self.name, self.frame, self.definition = op, name, frame, definition
        self.inputs: list[Port] = []
        self.controls: list[Node] = []
        self.is_linked = definition is None
        self.is_planned = False
        self.index = 0
        self.callee: Frame | None = None
        self.regions: list[Region] = []  # Of an If that was made of Switch and Merge.
        self.bodies: list[Any] = []  # The plan of each function that it runs.
        self.used: list[int] = []  # The outputs that those functions give.

    def attribute(self, name: str, default: Any = None) -> Any:
        attributes = self.definition.attr
        if name in attributes:
            return attribute_of(attributes[name])
        if default is None:
            raise damaged(f"{self} has no attribute `{name}`")
        return default

    def input(self, position: int) -> Port:
        if position >= len(self.link().inputs):
            raise damaged(f"{self} has too few inputs")
        return self.inputs[position]

    def link(self) -> "Node":
        """Finds `inputs` and `controls`."""
        if not self.is_linked:
            self.is_linked = True
            for name in self.definition.input:
                if name.startswith("^"):
                    self.controls.append(self.frame.node(name[1:]))
                else:
                    self.inputs.append(self.frame.port(name))
            if self.op == "_Call":
                self._inline()
        return self

    def _inline(self) -> None:
        is_direct = self.definition.op not in CALLS
        function = self.definition.op if is_direct else self.attribute("f")
        self.callee = self.frame.call(function, self.inputs)
        self.controls += [*(each.node for each in self.inputs), *self.callee.effects()]
        self.inputs = []

    def __repr__(self) -> str:
        return f"node {self.name!r} of {self.frame.scope or 'the graph'}"


class _Returned(Node):
    def __init__(self, call: Node, index: int) -> None:
        super().__init__("_Returned", call.name, call.frame)
        self.controls, self.index, self.is_linked = [call], index, False

    def link(self) -> Node:
        if not self.is_linked:
            self.is_linked, callee = True, self.controls[0].link().callee
            if callee is None:
                raise damaged(f"{self} depends on itself")
            self.inputs = [callee.result(self.index)]
        return self


def source_of(port: Port) -> Port:
    """Looks through the nodes that only pass a value on."""
    seen = set()
    while port.node.op in _PASS_THROUGH:
        if port.node in seen:
            raise damaged(f"{port.node} depends on itself")
        seen.add(port.node)
        port.node.frame.spend()
        port = port.node.input(0)
    return port


def _parse(name: str) -> tuple[str, str | None, int]:
    """Reads `node`, `node:index` or `node:output:index`."""
    node, *rest = name.split(":")
    index = rest.pop() if rest else "0"
    if len(rest) > 1 or not (index.isascii() and index.isdigit() and len(index) < 10):
        raise damaged(f"{name!r} is not the name of a tensor")
    return node, rest[0] if rest else None, int(index)


class Frame:
    """One use of the graph, or one call of a function."""

    def __init__(self, library: Library, scope: str = "", caller: "Frame | None" = None) -> None:
        self.library, self.scope = library, scope
        self._steps: list[int] = [0] if caller is None else caller._steps
        self._definitions = library.definitions(scope)
        self._nodes: dict[str, Node] = {}
        self._ports: dict[tuple[str, str | None, int], Port] = {}

    def spend(self, steps: int = 1) -> None:
        """Bounds the work that `Library.measure` cannot foresee, as of loops within loops."""
        self._steps[0] += steps
        if self._steps[0] > 4 * MOST_NODES:
            raise too_large()

    def feed(self, name: str) -> Node:
        """Puts an input in the place of a tensor of the graph."""
        key = node, _, _ = _parse(name)
        if key not in self._ports:
            self._ports[key] = Port(Node("_Input", node, self))
            if node in self._definitions and self._definitions[node].op.startswith("Placeholder"):
                self._nodes[node] = self._ports[key].node  # For those that only wait for it.
        return self._ports[key].node

    def call(self, function: str, arguments: Sequence[Port]) -> "Frame":
        self.library.measure(function)
        names = [each.name for each in self.library.functions[function].signature.input_arg]
        if len(names) != len(arguments):
            raise damaged(f"{function} takes {len(names)} inputs, but gets {len(arguments)}")
        frame = Frame(self.library, function, self)
        frame.spend(len(names))
        frame._ports = {(name, None, 0): port for name, port in zip(names, arguments, strict=True)}
        return frame

    def node(self, name: str) -> Node:
        if name not in self._nodes:
            if self.scope and (name, None, 0) in self._ports:
                return self._ports[name, None, 0].node
            if name not in self._definitions:
                raise damaged(f"{self.scope or 'the graph'} has no node {name!r}")
            definition = self._definitions[name]
            is_call = definition.op in CALLS or definition.op in self.library.functions
            if definition.op in _OWN_OPS and not is_call:
                raise damaged(f"node {name!r} has the op {definition.op}, which TensorFlow lacks")
            self._nodes[name] = Node("_Call" if is_call else definition.op, name, self, definition)
        return self._nodes[name]

    def port(self, name: str) -> Port:
        key = _parse(name)
        if key not in self._ports:
            self._ports[key] = self._new_port(self.node(key[0]), *key[1:])
        return self._ports[key]

    def _new_port(self, node: Node, output: str | None, index: int) -> Port:
        if node.op == "_Call":
            if output is not None and node.definition.op not in CALLS:
                names = _output_names(self.library.functions[node.definition.op])
                index = names.index(output) if output in names else len(names)
            return Port(_Returned(node, index))
        if node.op == "RestoreV2":
            stored = Node("_Stored", node.name, self)
            stored.inputs, stored.index = [Port(node)], index
            return Port(stored)
        if node.op in ("Switch", "RefSwitch") and output in _OUTPUT_NUMBERS:
            return Port(node, _OUTPUT_NUMBERS[output])
        return Port(node, index, output)

    def result_count(self) -> int:
        return len(self.library.functions[self.scope].signature.output_arg)

    def result(self, index: int) -> Port:
        function = self.library.functions[self.scope]
        results: Mapping[str, str] = function.ret
        outputs = function.signature.output_arg
        if index >= len(outputs) or outputs[index].name not in results:
            raise damaged(f"{self.scope} has no result {index}")
        return self.port(results[outputs[index].name])

    def effects(self) -> list[Node]:
        names = self.library.functions[self.scope].control_ret.values()
        return [self.node(each) for each in sorted(names)]


def _output_names(function: Message) -> list[str]:
    return [each.name for each in function.signature.output_arg]
