"""Builds a graph from the ops that a Python function calls."""

import collections
import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, ParamSpec, TypeVar

from tfops._base.dtype import resource
from tfops._base.errors import OpError
from tfops._dispatch.context import context
from tfops._dispatch.registry import call_op, declared
from tfops._graph.graph import Graph, Node, has_effects
from tfops._graph.symbol import Symbol, TracedNode
from tfops._native.dispatch import Op
from tfops._native.plan import Closure, Slot, map_tensors, tensors_in
from tfops._native.tape import Call, is_continuous
from tfops._native.tensor import Tensor, owned
from tfops._values.spec import TensorSpec, covers, spec_of

_P = ParamSpec("_P")
_R = TypeVar("_R")
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
_LARGEST_FOLDED = 64  # Elements. Enough for any shape.


def _caller() -> str:
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    return "an unknown line" if frame is None else f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _is_small_and_discrete(value: TensorSpec | Tensor) -> bool:
    count = value.shape.num_elements()
    is_discrete = value.dtype.is_integer or value.dtype.is_bool
    return is_discrete and count is not None and count <= _LARGEST_FOLDED


class Trace:
    """A graph under construction. Its nodes may use eager tensors, and those of outer traces."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.outer: Trace | None = context()._state().trace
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
        name = self._unique(converted[-1] or op.name)
        call = Call(op, (*converted[:-1], name))
        specs = op.shape_rule(call)
        listed = [] if specs is None else [specs] if isinstance(specs, TensorSpec) else specs
        arguments, inputs = call.arguments, tensors_in(call.arguments)
        for tensor in inputs:
            self._check_scope(tensor)
        # Arithmetic on shapes is done now, so that later shapes are known.
        is_constant = not (op.is_stateful or op.calls_functions or Symbol in map(type, inputs))
        if is_constant and all(map(_is_small_and_discrete, [*inputs, *listed])):
            with contextlib.suppress(OpError):  # It is an error only if the node runs.
                return arguments, op.kernel(*arguments[: op.kernel_arity])
        node = TracedNode(op, arguments, self.origin or _caller())
        node.outputs = [Symbol(self, spec, f"{name}:{n}", node) for n, spec in enumerate(listed)]
        self._nodes.append(node)
        if isinstance(specs, TensorSpec):
            return arguments, node.outputs[0]
        return arguments, None if specs is None else list(node.outputs)

    def inline(self, graph: Graph, inputs: tuple[Tensor, ...]) -> list[Tensor]:
        """Stands in for a call of the graph."""
        specs = [spec_of(each) for each in inputs]
        fits = len(specs) == len(graph.inputs) and all(map(covers, graph.inputs, specs))
        if fits and not any(node.op.runs_once for node in graph.nodes):
            self.add_literals(graph.constants)
            return replay(graph, inputs)
        # A call checks the inputs when it runs, and keeps one table for each node that makes one.
        dtypes = [spec.dtype for spec in graph.output_specs]
        call = declared["StatefulPartitionedCall"].positional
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
            constants,
            plain_nodes,
            [slots[id(each)].number for each in outputs],
            list(map(spec_of, outputs)),
        )
        return Closure(graph, tuple(captures))

    def close(self) -> None:
        """Breaks the cycles, so that what the nodes held is freed with the graph."""
        self.is_open = False
        for node in self._nodes:
            for symbol in node.outputs:
                symbol._node = None
        self._nodes, self.inputs, self._literals = [], [], {}


@contextlib.contextmanager
def _watching(trace: Trace | None) -> Iterator[None]:
    state = context()._state()
    before = state.tapes, state.trace
    context()._watch((), trace)
    try:
        yield
    finally:
        context()._watch(*before)


@contextlib.contextmanager
def tracing(name: str) -> Iterator[Trace]:
    """Within it, this thread's ops add nodes to a new trace, and outer tapes see nothing."""
    trace = Trace(name)
    try:
        with _watching(trace):
            yield trace
    finally:
        trace.close()


def init_scope() -> contextlib.AbstractContextManager[None]:
    """A scope in which ops run at once and unrecorded, also while a function is being traced.

    A traced tensor can be used in it if it depends on constants alone.
    """
    return _watching(None)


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
    trace = context()._state().trace
    values, outer_origin = [*inputs, *graph.constants], trace.origin
    try:
        for node in graph.nodes:
            trace.origin = node.origin
            values.extend(
                call(node.op, map_tensors(lambda slot: values[slot.number], node.arguments))
            )
    finally:
        trace.origin = outer_origin
    return [values[number] for number in graph.outputs]
