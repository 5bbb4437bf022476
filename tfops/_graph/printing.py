"""Writes a graph, and those that it calls, as text for people."""

import collections
from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeAlias

from tfops._base.dtype import DType
from tfops._native.plan import Closure
from tfops._native.tensor import Tensor
from tfops._values.nesting import extent_of
from tfops._values.spec import describe

if TYPE_CHECKING:
    from tfops._graph.graph import Graph, Node

_LONGEST_PRINTED = 8  # Elements of a constant.

_Labels: TypeAlias = dict["Graph", str]


def _argument_text(argument: object, labels: _Labels) -> str:
    if isinstance(argument, Closure):
        captures = f" with {_argument_text(argument.captures, labels)}" if argument.captures else ""
        return labels[argument.graph] + captures
    if isinstance(argument, tuple):
        return f"[{', '.join(_argument_text(item, labels) for item in argument)}]"
    return argument.name if isinstance(argument, DType) else repr(argument)


def _constant_text(tensor: Tensor) -> str:
    array = tensor.__array__()
    return repr(array.tolist()) if extent_of(array.shape) <= _LONGEST_PRINTED else "..."


def _call_text(node: "Node", labels: _Labels) -> str:
    """Leaves out the node's name, and the arguments that have their defaults."""
    op = node.op
    shown = [
        f"{name}={_argument_text(value, labels)}"
        for name, value, default in zip(
            op.argument_names[:-1], node.arguments, op.defaults, strict=False
        )
        if type(value) is not type(default) or value != default
    ]
    return f"{op.name}({', '.join(shown)})"


def _lines(graph: "Graph", labels: _Labels) -> Iterator[str]:
    inputs = ", ".join(f"%{n}: {describe(spec)}" for n, spec in enumerate(graph.inputs))
    yield f"graph {labels[graph]}({inputs}):"
    for number, tensor in enumerate(graph.constants, len(graph.inputs)):
        yield f"  %{number}: {describe(tensor)} = {_constant_text(tensor)}"
    for node, numbers in graph.numbered_nodes():
        pairs = zip(numbers, node.outputs, strict=True)
        outputs = ", ".join(f"%{number}: {describe(spec)}" for number, spec in pairs)
        call = _call_text(node, labels)
        yield f"  {outputs} = {call}" if outputs else f"  {call}"
    yield f"  return {', '.join(f'%{number}' for number in graph.outputs)}".rstrip()


def graph_text(main: "Graph") -> str:
    labels: _Labels = {}
    seen: collections.Counter[str] = collections.Counter()
    for graph in reversed(main.with_called_graphs()):
        labels[graph] = f"{graph.name}#{seen[graph.name]}" if seen[graph.name] else graph.name
        seen[graph.name] += 1
    return "\n\n".join("\n".join(_lines(graph, labels)) for graph in labels)
