"""Gives each node of a graph its own kernel."""

from collections.abc import Callable
from typing import Any, TypeAlias

from tfops._dispatch.containers import Container
from tfops._native.dispatch import Op
from tfops._native.kernels import BuiltKernel, NativeKernel

NodeKernel: TypeAlias = BuiltKernel | Callable[..., Any]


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


def kernel_for(op: Op, arguments: tuple[Any, ...], container: Container) -> NodeKernel:
    """In `arguments`, anything with a dtype stands for a tensor."""
    kernel = op.kernel
    if isinstance(kernel, NativeKernel):
        return kernel.build(arguments) if kernel.takes(arguments) else kernel
    if op.names_resources:
        kernel = _within(container, kernel)
    return _first_result_only(kernel) if op.runs_once else kernel
