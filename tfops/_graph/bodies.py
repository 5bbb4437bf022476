"""The functions that ops take as arguments: from tensors to a list of tensors."""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeAlias

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Argument, ListOf, wrong_type
from tfops._graph.tracing import trace_flat
from tfops._native.dispatch import FastRule
from tfops._native.plan import Closure
from tfops._native.tensor import Tensor
from tfops._values import nest
from tfops._values.conversion import own_argument

_ONLY_TENSORS = frozenset([Tensor])


def name_of(function: Any) -> str:
    return str(getattr(function, "__name__", type(function).__name__))


def check_count(function: Callable[..., Any], count: int) -> None:
    try:
        inspect.signature(function).bind(*range(count))
    except ValueError:  # It has no signature.
        return
    except TypeError as error:
        message = f"{name_of(function)} cannot take {count} inputs: {error}"
        raise invalid_argument(message) from None


class Body:
    """A Python callable. Its result is flattened, and None counts as nothing."""

    def __init__(self, function: Callable[..., Any], name: str | None = None) -> None:
        self._function, self._name = function, name or name_of(function)

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        try:
            result = self._function(*inputs)
        except TypeError:
            check_count(self._function, len(inputs))
            raise
        if type(result) is Tensor:
            return [result]
        if type(result) in (list, tuple) and _ONLY_TENSORS.issuperset(map(type, result)):
            return list(result)
        leaves = [leaf for leaf in nest.flatten(result)[0] if leaf is not None]
        return [own_argument(self._name, "return", leaf) for leaf in leaves]

    def trace(self, specs: Sequence[TensorSpec]) -> Closure:
        return trace_flat(self, specs, self._name)


AnyBody: TypeAlias = Body | Closure


def check_inputs(closure: Closure, specs: Sequence[TensorSpec]) -> None:
    graph = closure.graph
    count = len(graph.inputs) - len(closure.captures)
    if len(specs) != count:
        raise invalid_argument(f"{graph.name} takes {count} inputs, but got {len(specs)}")
    for position, (wanted, spec) in enumerate(zip(graph.inputs, specs, strict=False)):
        if not wanted.is_compatible_with(spec):
            graph.refuse_input(position, spec)


def traced(body: AnyBody, specs: Sequence[TensorSpec]) -> Closure:
    """The body as a graph that takes inputs of these specs."""
    if isinstance(body, Body):
        return body.trace(specs)
    check_inputs(body, specs)
    return body


class _Function(Argument):
    annotation = "Callable[..., Any]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> AnyBody:
        if isinstance(value, Body | Closure):
            return value
        if not callable(value):
            raise wrong_type("a function", value)
        # A concrete function brings its own.
        return value._body() if hasattr(type(value), "_body") else Body(value)


FunctionArgument = Annotated[AnyBody, _Function(FastRule.IN_PYTHON)]
FunctionArguments = Annotated[Sequence[AnyBody], ListOf(_Function())]
