"""ConcreteFunction: one trace, and the check that a call fits it."""

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfops._base.caching import cached_property
from tfops._base.name_scope import name_scope
from tfops._base.tensor_spec import TensorSpec
from tfops._graph.bodies import Body, check_inputs, name_of
from tfops._graph.graph import Graph, graphs_in
from tfops._graph.symbol import Symbol
from tfops._graph.tracing import tracing
from tfops._native.plan import Closure
from tfops._native.tape import is_continuous
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._transforms.call_pattern import CallPattern, Constant
from tfops._values import nest
from tfops._values.conversion import naming, own_argument, reason_of
from tfops._values.spec import covers, describe, spec_of, widen, with_shape


def _as_output(value: Any, name: str) -> Tensor:
    try:
        tensor = own_argument(name, "result", value)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must return tensors, or structures of them, but returns {value!r}"
        ) from None
    node = tensor._node if isinstance(tensor, Symbol) else None
    is_new = node is not None and not node.op.calls_functions
    # Tapes tell tensors by identity, so two calls must not return the same one.
    return ops.Identity(tensor) if is_continuous(tensor) and not is_new else tensor


def _makes_tables(graph: Graph) -> bool:
    return any(
        node.op.runs_once or any(map(_makes_tables, graphs_in(node.arguments)))
        for node in graph.nodes
    )


class ConcreteFunction:
    """One trace of a function. Printing it shows the graph."""

    __module__ = "tfops"

    def __init__(
        self,
        python_function: Callable[..., Any],
        signature: inspect.Signature,
        pattern: CallPattern,
    ) -> None:
        self._python_function, self._signature = python_function, signature
        self._pattern, self._name = pattern, name_of(python_function)
        self._specs = [each for each in pattern.leaves if isinstance(each, TensorSpec)]
        self._last_use = 0  # For the cache of a Function, in its count of traces.
        self._wider: dict[tuple[TensorSpec, ...], Closure] = {}
        self._closure, self._result, self._absent, made_variables = self._trace(self._specs)
        if made_variables:
            self._closure, self._result, self._absent, made_variables = self._trace(self._specs)
        if made_variables:
            raise ValueError(
                f"{self._name} makes a Variable on each call; make it outside, or only once"
            )
        # The plan's check does not see the shapes of a table's entries, on which a graph relies.
        self._takes_tables = any(spec._contents for spec in self._specs)
        self._accepts = (lambda _: False) if self._takes_tables else self._graph.plan.accepts

    def _trace(self, specs: Sequence[TensorSpec]) -> tuple[Closure, Any, list[int], bool]:
        with tracing(self._name) as trace, name_scope(""):
            inputs = map(trace.add_input, specs)
            leaves = [
                each.value if isinstance(each, Constant) else next(inputs)
                for each in self._pattern.leaves
            ]
            arguments, keywords = nest.pack(self._pattern.structure, leaves)
            results, structure = nest.flatten(self._python_function(*arguments, **keywords))
            outputs = [_as_output(each, self._name) for each in results if each is not None]
            absent = [place for place, each in enumerate(results) if each is None]
            return trace.finish(outputs), structure, absent, trace.made_variables

    @property
    def name(self) -> str:
        return self._name

    @property
    def _graph(self) -> Graph:
        graph: Graph = self._closure.graph
        return graph

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The tensors, and the handles of the variables and tables, that the function uses."""
        return list(self._closure.captures)

    @property
    def output_dtypes(self) -> Any:
        """The dtypes of the result, in its structure."""
        return self._structured([spec.dtype for spec in self._graph.output_specs])

    @property
    def structured_outputs(self) -> Any:
        """The result, made of tensors that have a dtype and a shape but no elements."""
        with tracing(self._name) as trace:
            outputs = [
                trace.add_input(spec, f"Identity_{place}:0" if place else "Identity:0")
                for place, spec in enumerate(self._graph.output_specs)
            ]
        return self._structured(outputs)

    def _structured(self, outputs: list[Any]) -> Any:
        for place in self._absent:
            outputs.insert(place, None)
        return outputs[0] if self._result is None else nest.pack(self._result, outputs)

    def _run(self, tensors: Sequence[Tensor]) -> Any:
        return self._structured(self._closure(*tensors))

    def _tensor_for(self, value: Any, spec: TensorSpec) -> Tensor:
        try:
            tensor = own_argument(self._name, "arguments", value, spec.dtype)
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"{self._name} takes {describe(spec)} there: {reason_of(error)}"
            ) from None
        if not spec.is_compatible_with(tensor):
            raise TypeError(f"{self._name} takes {describe(spec)}, but got {describe(tensor)}")
        return tensor

    def _fitted(self, maker: Any, value: Any) -> Any:
        """A graph relies on what the layout or the spec of a composite says."""
        with naming(self._name, "arguments"):
            fitted = maker._fitted(value)
        if fitted is None:
            given = describe(value) if nest.is_composite_tensor(value) else reprlib.repr(value)
            raise TypeError(f"{self._name} takes {maker!r}, but got {type(value).__name__} {given}")
        return fitted

    def _match(self, expected: Any, value: Any, tensors: list[Tensor]) -> None:
        """Collects the tensors. Where a spec is expected, a list is a literal."""
        if isinstance(expected, TensorSpec):
            tensors.append(self._tensor_for(value, expected))
        elif isinstance(expected, Constant):
            is_leaf = nest.children(value) is None
            if value is not expected and not (is_leaf and Constant(value) == expected):
                raise TypeError(
                    f"{self._name} was traced for {expected}, but got {reprlib.repr(value)}"
                )
        else:
            if isinstance(expected, nest.Unbuilt) and hasattr(expected.maker, "_fitted"):
                value = self._fitted(expected.maker, value)
            wanted, given = nest.children(expected), nest.children(value)
            same_keys = not isinstance(expected, Mapping) or (
                isinstance(value, Mapping) and expected.keys() == value.keys()
            )
            if given is None or wanted is None or len(given) != len(wanted) or not same_keys:
                raise TypeError(f"{self._name} takes {expected}, but got {reprlib.repr(value)}")
            for pair in zip(wanted, given, strict=True):
                self._match(*pair, tensors)

    @cached_property
    def _owns_tables(self) -> bool:
        """Their entries last from call to call, and a new trace would start without them."""
        return _makes_tables(self._graph)

    @cached_property
    def _expected(self) -> Any:
        return nest.pack(self._pattern.structure, self._pattern.leaves, builds_composites=False)

    @cached_property
    def _takes_only_tensors(self) -> bool:
        flat = nest.flatten((tuple(self._specs), {}))[1]
        return self._pattern == (flat, tuple(self._specs))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        is_flat = self._takes_only_tensors and not keywords and len(arguments) == len(self._specs)
        if is_flat and self._accepts(arguments):
            return self._structured(self._closure(*arguments))
        positionals, others = self._expected
        if keywords or others or len(arguments) != len(positionals):
            arguments, keywords = self._bind(arguments, keywords)
        tensors: list[Tensor] = []
        self._match(positionals, arguments, tensors)
        self._match(others, keywords, tensors)
        if not self._takes_tables:
            return self._run(tensors)
        pairs = zip(self._specs, tensors, strict=True)
        specs = [spec_of(tensor) if spec._contents else spec for spec, tensor in pairs]
        return self._structured(self._closure_for(specs)(*tensors))

    def _bind(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        bound = self._signature.bind_partial(*arguments, **keywords)
        traced = self._signature.bind(*self._expected[0], **self._expected[1])
        # An argument with no tensor in it is part of the graph, and may be left out.
        for name, expected in traced.arguments.items():
            if TensorSpec not in map(type, nest.flatten(expected)[0]):
                bound.arguments.setdefault(name, expected)
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def _body(self) -> Body:
        return _ConcreteBody(self)

    def _closure_for(self, specs: Sequence[TensorSpec]) -> Closure:
        """A graph may rely on the shapes that it was traced for, so others need a new trace."""
        own = [with_shape(each, None) for each in self._specs]
        if len(specs) != len(own) or not all(map(TensorSpec.is_compatible_with, own, specs)):
            check_inputs(self._closure, specs)
        if all(map(covers, self._specs, specs)):
            return self._closure
        wider = tuple(map(widen, self._specs, specs))
        if wider not in self._wider:
            self._wider[wider] = self._trace(wider)[0]
        return self._wider[wider]

    def __str__(self) -> str:
        return str(self._graph)

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self._name}({', '.join(map(describe, self._specs))})>"


class _ConcreteBody(Body):
    def __init__(self, concrete: ConcreteFunction) -> None:
        self._concrete = concrete

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        concrete = self._concrete
        if concrete._accepts(inputs):
            return concrete._closure(*inputs)
        return self.trace(list(map(spec_of, inputs)))(*inputs)

    def trace(self, specs: Sequence[TensorSpec]) -> Closure:
        return self._concrete._closure_for(specs)
