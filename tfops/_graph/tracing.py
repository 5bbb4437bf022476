"""Builds a graph from the ops that a Python function calls."""

import collections
import functools
import os
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from tfops._base.dtype import resource
from tfops._base.name_scope import scoped
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.containers import current_container
from tfops._dispatch.context import context
from tfops._dispatch.registry import call_op, find
from tfops._graph.folding import folded, known_elements
from tfops._graph.graph import Graph, Node, has_effects
from tfops._graph.symbol import Symbol, TracedNode
from tfops._native.dispatch import Op
from tfops._native.plan import Closure, Slot, map_tensors, tensors_in
from tfops._native.scopes import Setting, Watching
from tfops._native.tape import Call, is_continuous
from tfops._native.tensor import Tensor, kept, owned, pin
from tfops._values.spec import covers, spec_of

_P = ParamSpec("_P")
_R = TypeVar("_R")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return "an unknown line" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


class Trace:
    """A graph under construction. Its nodes may use eager tensors, and those of outer traces."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.outer = current_trace()
        self.is_open, self.made_variables = True, False
        self.inputs: list[Symbol] = []
        self.origin: str | None = None  # While replaying: the origin of the node.
        self._nodes: list[TracedNode] = []
        self._literals: dict[int, Tensor] = {}  # No tape can be watching these.
        self._names: collections.Counter[str] = collections.Counter()

    def add_input(self, spec: TensorSpec, name: str | None = None) -> Symbol:
        self.inputs.append(Symbol(self, spec, name or f"input_{len(self.inputs)}"))
        return self.inputs[-1]

    def add_literals(self, tensors: Sequence[Tensor]) -> None:
        self._literals.update((id(each), each) for each in tensors)

    def _check_scope(self, tensor: Tensor) -> None:
        if isinstance(tensor, Symbol):
            trace: Trace | None = self
            while trace is not tensor._trace:
                if trace is None:
                    tensor._refuse_outside()
                trace = trace.outer

    def _unique(self, name: str) -> str:
        unique = name
        while unique in self._names:
            self._names[name] += 1
            unique = f"{name}_{self._names[name]}"
        self._names[unique] = 0
        return unique

    def add(self, op: Op, given: tuple[Any, ...]) -> tuple[tuple[Any, ...], Any]:
        """Stands in for the kernel. Returns the converted arguments and the result."""
        if op.shape_rule is None:
            raise NotImplementedError(f"{op.name} has no shape rule, so it cannot be traced")
        converted = map_tensors(owned, context()._convert_each(op, given))
        for before, after in zip(given, converted, strict=True):
            if type(after) is Tensor and not isinstance(before, Tensor):
                self._literals[id(after)] = after
        name = self._unique(scoped(converted[-1] or op.name))
        call = Call(op, (*converted[:-1], name))
        if op.prepare_rule is not None:
            call = op.prepare_rule(call)
        specs = op.outputs.flatten(op.shape_rule(call))
        for tensor in tensors_in(call.arguments):
            self._check_scope(tensor)
        known = known_elements(call, specs)
        outputs = folded(call, specs, known)
        if outputs is None:
            node = TracedNode(op, call.arguments, self.origin or _caller())
            node.outputs = [Symbol(self, spec, f"{name}:{n}", node) for n, spec in enumerate(specs)]
            for symbol, elements in zip(node.outputs, known, strict=True):
                symbol._known = elements
            self._nodes.append(node)
            outputs = list(node.outputs)
        return call.arguments, op.outputs.regroup(outputs, call.arguments)

    def inline(self, graph: Graph, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        """Stands in for a call of the graph."""
        specs = [spec_of(each) for each in inputs]
        fits = len(specs) == len(graph.inputs) and all(map(covers, graph.inputs, specs))
        is_foreign = graph.container is not current_container()
        has_own_resources = any(
            node.op.runs_once or (node.op.names_resources and is_foreign) for node in graph.nodes
        )
        if fits and not has_own_resources:
            self.add_literals(graph.constants)
            return replay(graph, inputs)
        # A call checks the inputs when it runs, and leaves each node its own table.
        dtypes = [spec.dtype for spec in graph.output_specs]
        call = find("StatefulPartitionedCall").positional
        return list(call(inputs, dtypes, Closure(graph, ())))

    def _needed_nodes(self, outputs: Sequence[Tensor]) -> list[TracedNode]:
        used, needed = set(map(id, outputs)), []
        for node in reversed(self._nodes):
            if not used.isdisjoint(map(id, node.outputs)) or has_effects(node.op, node.arguments):
                used.update(map(id, tensors_in(node.arguments)))
                needed.append(node)
        return needed[::-1]

    def _is_constant(self, tensor: Tensor) -> bool:
        if type(tensor) is not Tensor or tensor.dtype is resource:
            return False
        return id(tensor) in self._literals or not is_continuous(tensor)

    def finish(self, outputs: Sequence[Tensor]) -> Closure:
        """Whatever came from outside and could have a gradient becomes a captured input."""
        for tensor in outputs:
            self._check_scope(tensor)
        nodes = self._needed_nodes(outputs)
        used = [*tensors_in([node.arguments for node in nodes]), *outputs]
        foreign = {id(each): each for each in used if getattr(each, "_trace", None) is not self}
        constants = [each for each in foreign.values() if self._is_constant(each)]
        captures = [each for each in foreign.values() if not self._is_constant(each)]
        inputs = [*self.inputs, *captures]
        values = [*inputs, *constants, *(each for node in nodes for each in node.outputs)]
        slots = {id(value): Slot(number) for number, value in enumerate(values)}
        plain_nodes = [
            Node(
                node.op,
                map_tensors(lambda each: slots[id(each)], node.arguments),
                tuple(map(spec_of, node.outputs)),
                node.origin,
            )
            for node in nodes
        ]
        graph = Graph(
            self.name,
            list(map(spec_of, inputs)),
            list(map(kept, constants)),
            plain_nodes,
            [slots[id(each)].number for each in outputs],
            list(map(spec_of, outputs)),
        )
        for tensor in captures:
            pin(tensor)
        return Closure(graph, tuple(captures))

    def close(self) -> None:
        """Breaks the cycles, so that what the nodes held is freed with the graph."""
        for node in self._nodes:
            for symbol in node.outputs:
                symbol._node = None
        self._nodes, self.inputs, self._literals = [], [], {}


def tracing(name: str) -> "Watching[Trace]":
    """Within it, this thread's ops add nodes to a new trace, and outer tapes see nothing."""
    return Watching(context(), (), Trace(name))


def init_scope() -> "Watching[None]":
    """A scope in which ops run at once and unrecorded, also while a function is being traced.

    A traced tensor can be used in it if it depends on constants alone.
    """
    return Watching(context(), (), None)


def at_once(method: Callable[_P, _R]) -> Callable[_P, _R]:
    """Runs a method's ops now, also while a function is being traced."""

    @functools.wraps(method)
    def run(*arguments: _P.args, **keywords: _P.kwargs) -> _R:
        with init_scope():
            return method(*arguments, **keywords)

    return run


def current_trace() -> Trace | None:
    trace: Trace | None = context()._state().trace
    return trace


def trace_flat(
    function: Callable[..., Sequence[Tensor]], specs: Sequence[TensorSpec], name: str
) -> Closure:
    """Traces a function from tensors to a list of tensors."""
    with tracing(name) as trace:
        return trace.finish(function(*[trace.add_input(spec) for spec in specs]))


def replay(
    graph: Graph,
    inputs: Sequence[Tensor],
    call: Callable[[Op, Sequence[Any]], list[Tensor]] = call_op,
) -> list[Tensor]:
    """Adds the graph's nodes to the current trace, with `call`."""
    trace = current_trace()
    values = [*inputs, *graph.constants]
    for node in graph.nodes:
        with Setting(trace, "origin", node.origin):
            arguments = map_tensors(lambda slot: values[slot.number], node.arguments)
            outputs = call(node.op, arguments)
        for output, spec in zip(outputs, node.outputs, strict=False):
            # The shape rule does not know what `set_shape` has said.
            if isinstance(output, Symbol) and output.shape.is_compatible_with(spec.shape):
                output.set_shape(spec.shape)
        values.extend(outputs)
    return [values[number] for number in graph.outputs]
