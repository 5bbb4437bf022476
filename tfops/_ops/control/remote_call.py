"""The op that runs a function on another device or task.

A target in another task is handed to `context()._call_in_task`, by CallInTask.
"""

import functools
from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import resource
from tfops._base.errors import InternalError, UnimplementedError, invalid_argument
from tfops._dispatch import devices
from tfops._dispatch.arguments import Bytes, Input, Inputs, Int, Types
from tfops._dispatch.context import context
from tfops._dispatch.registry import call_op, find, op
from tfops._graph.bodies import FunctionArgument, traced
from tfops._graph.graph import Graph, has_effects
from tfops._graph.tracing import init_scope, replay, trace_flat
from tfops._native.dispatch import Op
from tfops._native.plan import Closure, tensors_in
from tfops._native.tape import Call, is_continuous
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import one_string
from tfops._ops.arrays.recipes import with_zeros
from tfops._ops.autodiff.backprop import active_tapes
from tfops._ops.control.functional import (
    PartitionedCall,
    called_specs,
    check_results,
    checked,
    functional_op,
    trace_called,
    vector_jacobian_product,
)
from tfops._values.spec import covers, spec_of


def _parse_target(target: bytes) -> devices.Device:
    try:
        return devices.parse(target.decode("utf-8", "backslashreplace"))
    except ValueError as error:
        raise invalid_argument(f"`target`: {error}") from None


def _inline(graph: Graph, *inputs: Tensor) -> list[Tensor]:
    """Traces the graph's nodes, and in place of a plain call of another graph, that one's."""

    def call(op: Op, arguments: Sequence[Any]) -> list[Any]:
        if op in (PartitionedCall._op, find("StatefulPartitionedCall").op):
            args, _, f = arguments[:3]
            if all(map(covers, f.graph.inputs, map(spec_of, args))):
                return _inline(f.graph, *args, *f.captures)
        return call_op(op, arguments)

    context()._state().trace.add_literals(graph.constants)
    return replay(graph, inputs, call)


@functools.lru_cache(maxsize=64)
def _with_saved_outputs(graph: Graph) -> Graph:
    """The graph, returning also what its stateful nodes gave."""
    with init_scope():
        graph = trace_flat(functools.partial(_inline, graph), graph.inputs, graph.name).graph
    outputs, specs = list(graph.outputs), list(graph.output_specs)
    for node, numbers in graph.numbered_nodes():
        if has_effects(node.op, node.arguments):
            for number, spec in zip(numbers, node.outputs, strict=True):
                if spec.dtype is not resource:
                    outputs.append(number)
                    specs.append(spec)
    return Graph(graph.name, graph.inputs, graph.constants, graph.nodes, outputs, specs)


@functools.lru_cache(maxsize=64)
def _gradient_of(graph: Graph, count: int) -> Closure:
    """From the inputs, seeds for the first `count` outputs, and the rest, to the gradients.

    It works the stateless nodes out again, and takes the rest from the saved outputs.
    """
    input_count = len(graph.inputs)

    def backward(*tensors: Tensor) -> list[Tensor]:
        saved, nodes = iter(tensors[input_count + count :]), iter(graph.nodes)

        def call(op: Op, arguments: Sequence[Any]) -> list[Any]:
            node, inputs = next(nodes), tensors_in(arguments)
            if not has_effects(op, node.arguments):
                return call_op(op, arguments)
            has_gradient = op.call_rule is not None or any(op.gradient_rules or ())
            is_watched = any(map(active_tapes()[-1].knows, inputs))
            if has_gradient and is_watched and any(e.dtype.is_floating for e in node.outputs):
                raise UnimplementedError(
                    None,
                    None,
                    f"the gradient in another task would run the stateful {op.name} at "
                    f"{node.origin} again; move its stateful ops out of it",
                )
            return [None if e.dtype is resource else next(saved) for e in node.outputs]

        def forward(*inputs: Tensor) -> list[Tensor]:
            return replay(graph, inputs, call)[:count]

        seeds = tensors[input_count : input_count + count]
        return vector_jacobian_product(forward, tensors[:input_count], seeds)

    return trace_flat(backward, [*graph.inputs, *graph.output_specs], f"{graph.name}_gradient")


def _call_gradient(call: Call, upstreams: list[Any]) -> list[Tensor]:
    seeds = with_zeros(upstreams[: call.count], call.outputs[: call.count])
    backward = _gradient_of(call.f.graph, call.count)
    return _call_in_task(call.device, backward, (*call.args, *seeds, *call.outputs[call.count :]))


@op(
    prepare=trace_called,
    shape=lambda call: list(call.f.graph.output_specs),
    gradients={"args": _call_gradient},
    stateful=True,
)
def _CallInTask(device: Bytes, args: Inputs, f: FunctionArgument, count: Int) -> list[Tensor]:
    """`f` has no captures. Its outputs after the first `count` are saved for the gradient."""
    transport, target = context()._call_in_task, _parse_target(device)
    if transport is None:
        raise InternalError(None, "RemoteCall", f"RemoteCall: there is no device {target}")
    assert isinstance(f, Closure)
    results = transport(target, f.graph, list(args))
    return checked("f", results, [spec.dtype for spec in f.graph.output_specs], "its graph")


def _call_in_task(device: bytes, closure: Closure, args: Sequence[Tensor]) -> list[Tensor]:
    graph, inputs = closure.graph, (*args, *closure.captures)
    count = len(graph.outputs)
    if active_tapes() and any(map(is_continuous, inputs)):
        graph = _with_saved_outputs(graph)
    results: list[Tensor] = _CallInTask(device, inputs, Closure(graph, ()), count)
    return results[:count]


@functional_op(trace_called, called_specs)
def RemoteCall(target: Input, args: Inputs, Tout: Types, f: FunctionArgument) -> list[Tensor]:
    """Runs `f` on `args` on the device named by `target`. Another task is sent `f` as a graph."""
    name = one_string("target", target)
    device = _parse_target(name)
    if device.exists_here:
        with context().device(str(device)):
            return checked("f", f(*args), Tout)
    if device.is_in_this_task:
        raise InternalError(None, None, f"`target`: there is no device {device}")
    closure = traced(f, list(map(spec_of, args)))
    check_results("f", closure.graph.output_specs, Tout, "`Tout`")
    return _call_in_task(name, closure, args)
