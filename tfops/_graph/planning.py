"""Turns a graph's nodes into the steps that run it."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.containers import Container
from tfops._dispatch.registry import find
from tfops._native.dispatch import Op
from tfops._native.kernels import BuiltKernel, NativeKernel
from tfops._native.plan import NativeRun, NodeStep, Step, map_tensors
from tfops._native.tensor import Tensor


class Planned(NamedTuple):
    """A node's step, with the numbers of the values that it reads, fills and is the last to use."""

    step: NodeStep
    inputs: list[int]
    outputs: range
    last_uses: list[int]


def _first_result_only(kernel: Callable[..., Any]) -> Callable[..., Any]:
    results: list[Any] = []

    def run(*arguments: Any) -> Any:
        if not results:
            results.append(kernel(*arguments))
        return results[0]

    return run


def _within(container: Container, kernel: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any) -> Any:
        with container.as_current():
            return kernel(*arguments)

    return run


def kernel_for(
    op: Op, arguments: tuple[Any, ...], values: Sequence[TensorSpec | Tensor], container: Container
) -> BuiltKernel | Callable[..., Any]:
    """A node's own kernel. `values` describes the graph's values, by number."""
    kernel = op.kernel
    if isinstance(kernel, NativeKernel):
        described = map_tensors(lambda slot: values[slot.number], arguments)
        return kernel.build(arguments) if kernel.takes(described) else kernel
    if op.names_resources:
        kernel = _within(container, kernel)
    return _first_result_only(kernel) if op.runs_once else kernel


def link_for(op: Op) -> Callable[..., list[Tensor]] | None:
    return find("_Link").positional if op.calls_functions else None


def _native_run(nodes: Sequence[Planned]) -> NativeRun:
    """Numbers the values anew, as csrc/kernel/sequence.h describes."""
    made = {number for node in nodes for number in node.outputs}
    used = dict.fromkeys(number for node in nodes for number in node.inputs)
    imports = [number for number in used if number not in made]
    places = {number: place for place, number in enumerate(imports)}
    free_places: list[int] = []
    end, first_outputs = len(imports), []
    for node in nodes:
        if len(node.outputs) == 1 and free_places:
            first = free_places.pop()
        else:
            first, end = end, end + len(node.outputs)
        first_outputs.append(first)
        places.update(zip(node.outputs, itertools.count(first)))
        free_places += [places[number] for number in node.last_uses if number in made]

    dead = {number for node in nodes for number in node.last_uses}
    exports = {number: places[number] for number in made - dead}
    run = NativeRun(imports=imports, exports=exports, last_uses=dead - made)
    for node, first in zip(nodes, first_outputs, strict=True):
        run.add(
            node.step,
            inputs=[places[number] for number in node.inputs],
            first_output=first,
            dead=[places[number] for number in node.last_uses if number in made],
        )
    return run


def with_native_runs(nodes: Sequence[Planned]) -> list[Step]:
    """The steps, with one in the place of each run of native nodes."""
    steps: list[Step] = []
    for is_native, run in itertools.groupby(nodes, lambda e: type(e.step.kernel) is BuiltKernel):
        members = list(run)
        steps += [_native_run(members)] if is_native else [node.step for node in members]
    return steps
