"""`function`: traces a Python function once for each kind of call, and then runs the graph."""

import functools
import inspect
import threading
import types
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, overload

import numpy as np

from tfops._native.plan import Closure, layout_key
from tfops._native.tape import is_continuous
from tfops._native.tensor import Tensor
from tfops._runtime import nest
from tfops._runtime.bodies import Body, check_count, check_inputs, name_of
from tfops._runtime.conversion import convert_to_tensor
from tfops._runtime.graph import Graph
from tfops._runtime.spec import TensorSpec, covers, describe, spec_of, widen, with_shape
from tfops._runtime.tracing import Symbol, tracing
from tfops.ops._shaping import _Identity

_TENSOR_TYPES = Tensor, np.ndarray, np.generic
_PLAIN_TYPES = int, bool, str, type(None)


class _Constant:
    """An argument that is no tensor. The graph holds only for an equal one."""

    def __init__(self, value: Any) -> None:
        self.value = value
        # As text, -0.0 differs from 0.0, and NaN equals itself.
        key = repr(value) if isinstance(value, float | complex) else value
        try:
            hash(key)
        except TypeError:
            key = id(value)
        self._key = type(value), key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Constant) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return repr(self.value)


class _Pattern(NamedTuple):
    """A kind of call: the structure of (args, kwargs), and what stands at each leaf."""

    structure: nest.Structure
    leaves: tuple[TensorSpec | _Constant, ...]


def _pattern_of(call: Any, takes_specs: bool = False) -> tuple[_Pattern, list[Tensor]]:
    values, structure = nest.flatten(call)
    leaves: list[TensorSpec | _Constant] = []
    tensors = []
    for value in values:
        if isinstance(value, _TENSOR_TYPES):
            tensors.append(convert_to_tensor(value))
            leaves.append(with_shape(spec_of(tensors[-1]), tensors[-1].shape))
        elif takes_specs and isinstance(value, TensorSpec):
            leaves.append(with_shape(value, value.shape))
        else:
            leaves.append(_Constant(value))
    return _Pattern(structure, tuple(leaves)), tensors


def _fingerprint(value: Any, parts: list[Any], tensors: list[Tensor]) -> None:
    """Values with equal parts have equal patterns. This is several times quicker to work out."""
    if isinstance(value, _TENSOR_TYPES):
        tensor = value if type(value) is Tensor else convert_to_tensor(value)
        tensors.append(tensor)
        parts.append(layout_key((tensor,)) or spec_of(tensor))
    elif (children := nest.children(value)) is None:
        parts.append((type(value), value) if type(value) in _PLAIN_TYPES else _Constant(value))
    else:
        keys = [(type(key), key) for key in nest.keys_of(value) or ()]
        parts.append((len(children), type(value), *keys))
        for child in children:
            _fingerprint(child, parts, tensors)


def _as_output(value: Any, name: str) -> Tensor:
    try:
        tensor = convert_to_tensor(value)
    except (TypeError, ValueError):
        raise TypeError(
            f"{name} must return tensors, or structures of them, but returns {value!r}"
        ) from None
    node = tensor._node if isinstance(tensor, Symbol) else None
    is_new = node is not None and not node.op.calls_functions
    # Tapes tell tensors by identity, so two calls must not return the same one.
    return _Identity(tensor) if is_continuous(tensor) and not is_new else tensor


class ConcreteFunction:
    """One trace of a function. Printing it shows the graph."""

    def __init__(self, function: "Function", pattern: _Pattern) -> None:
        self._python_function, self._signature = function.python_function, function._signature
        self._pattern, self.name = pattern, name_of(function)
        self._specs = [each for each in pattern.leaves if isinstance(each, TensorSpec)]
        self._wider: dict[tuple[TensorSpec, ...], Closure] = {}
        self._closure, self._result, self._absent, made_variables = self._trace(self._specs)
        if made_variables:
            self._closure, self._result, self._absent, made_variables = self._trace(self._specs)
        if made_variables:
            raise ValueError(
                f"{self.name} makes a Variable on each call; make it outside, or only once"
            )
        self._accepts = self._closure.graph.plan.accepts

    def _trace(self, specs: Sequence[TensorSpec]) -> tuple[Closure, Any, list[int], bool]:
        with tracing(self.name) as trace:
            inputs = map(trace.add_input, specs)
            leaves = [
                each.value if isinstance(each, _Constant) else next(inputs)
                for each in self._pattern.leaves
            ]
            arguments, keywords = nest.pack(self._pattern.structure, leaves)
            results, structure = nest.flatten(self._python_function(*arguments, **keywords))
            outputs = [_as_output(each, self.name) for each in results if each is not None]
            absent = [place for place, each in enumerate(results) if each is None]
            return trace.finish(outputs), structure, absent, trace.made_variables

    @property
    def graph(self) -> Graph:
        graph: Graph = self._closure.graph
        return graph

    @property
    def captured_inputs(self) -> list[Tensor]:
        """The tensors, and the handles of the variables and tables, that the function uses."""
        return list(self._closure.captures)

    @property
    def output_dtypes(self) -> Any:
        """The dtypes of the result, in its structure."""
        return self._structured([spec.dtype for spec in self.graph.output_specs])

    def _structured(self, outputs: list[Any]) -> Any:
        for place in self._absent:
            outputs.insert(place, None)
        return outputs[0] if self._result is None else nest.pack(self._result, outputs)

    def _run(self, tensors: Sequence[Tensor]) -> Any:
        return self._structured(self._closure(*tensors))

    def _tensor_for(self, value: Any, spec: TensorSpec) -> Tensor:
        try:
            tensor = convert_to_tensor(value, spec.dtype)
        except (TypeError, ValueError) as error:
            raise TypeError(f"{self.name} takes {describe(spec)} there: {error}") from None
        if not spec.is_compatible_with(tensor):
            raise TypeError(f"{self.name} takes {describe(spec)}, but got {describe(tensor)}")
        return tensor

    def _match(self, expected: Any, value: Any, tensors: list[Tensor]) -> None:
        """Collects the tensors. Where a spec is expected, a list is a literal."""
        if isinstance(expected, TensorSpec):
            tensors.append(self._tensor_for(value, expected))
        elif isinstance(expected, _Constant):
            if value is not expected and _Constant(value) != expected:
                raise TypeError(f"{self.name} was traced for {expected}, but got {value!r}")
        else:
            wanted, given = nest.children(expected), nest.children(value)
            same_keys = not isinstance(expected, Mapping) or (
                isinstance(value, Mapping) and expected.keys() == value.keys()
            )
            if given is None or wanted is None or len(given) != len(wanted) or not same_keys:
                raise TypeError(f"{self.name} takes {expected}, but got {value!r}")
            for pair in zip(wanted, given, strict=True):
                self._match(*pair, tensors)

    @functools.cached_property
    def _expected(self) -> Any:
        return nest.pack(self._pattern.structure, self._pattern.leaves, builds_composites=False)

    @functools.cached_property
    def _takes_only_tensors(self) -> bool:
        flat = nest.flatten((tuple(self._specs), {}))[1]
        return self._pattern == (flat, tuple(self._specs))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        is_flat = self._takes_only_tensors and not keywords and len(arguments) == len(self._specs)
        if is_flat and self._accepts(arguments):
            return self._structured(self._closure(*arguments))
        bound = self._signature.bind_partial(*arguments, **keywords)
        traced = self._signature.bind(*self._expected[0], **self._expected[1])
        # An argument with no tensor in it is part of the graph, and may be left out.
        for name, expected in traced.arguments.items():
            if TensorSpec not in map(type, nest.flatten(expected)[0]):
                bound.arguments.setdefault(name, expected)
        bound.apply_defaults()
        tensors: list[Tensor] = []
        self._match(self._expected, (bound.args, bound.kwargs), tensors)
        return self._run(tensors)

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
        return str(self.graph)

    def __repr__(self) -> str:
        return f"<ConcreteFunction {self.name}({', '.join(map(describe, self._specs))})>"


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


class _FunctionBody(Body):
    """Uses the function's own traces, so that an op that needs a graph need not make one."""

    def __init__(self, function: "Function") -> None:
        super().__init__(function)
        self._concrete_function = function.get_concrete_function

    def trace(self, specs: Sequence[TensorSpec]) -> Closure:
        try:
            concrete = self._concrete_function(*specs)
        except TypeError:
            check_count(self._function, len(specs))
            raise
        return concrete._closure_for(specs)


class _Methods(dict["Function", "Function"]):
    """An instance's traced methods. A copy of the instance starts afresh."""

    def __init__(self, owner: int | None = None) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return _Methods, ()


class Function:
    """What `function` returns."""

    def __init__(
        self, python_function: Callable[..., Any], input_signature: Sequence[Any] | None
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"`func` must be callable, but is {python_function!r}")
        self.__name__ = name_of(python_function)
        functools.update_wrapper(self, python_function, updated=())
        self.python_function, self.input_signature = python_function, input_signature
        self._signature = inspect.signature(python_function)
        self._traces: dict[_Pattern, ConcreteFunction] = {}
        # By the `layout_key` of a call with nothing but tensors, or else by its fingerprint.
        self._shortcuts: dict[Hashable, ConcreteFunction] = {}
        self._only: ConcreteFunction | None = None
        self._tracing_count = 0
        # Two first calls at once would each make the function's variables.
        self._tracing_lock = threading.RLock()
        is_list = isinstance(input_signature, list | tuple)
        if input_signature is not None and not (
            is_list and all(isinstance(e, TensorSpec) for e in nest.flatten(input_signature)[0])
        ):
            raise TypeError(f"`input_signature` must list TensorSpecs, but is {input_signature!r}")

    def __get__(self, instance: Any, owner: type | None = None) -> "Function":
        """A method has its own traces for each instance, and they die with it."""
        if instance is None:
            return self
        attributes = vars(instance)
        methods = attributes.get("_tfops_methods")
        if methods is None or methods.owner != id(instance):
            fresh = _Methods(id(instance))
            methods = attributes.setdefault("_tfops_methods", fresh)  # Another thread may be first.
            if methods.owner != fresh.owner:
                methods = attributes["_tfops_methods"] = fresh
        if self not in methods:
            function: Any = self.python_function
            if hasattr(type(function), "__get__"):  # Such as a `custom_gradient`.
                bound = function.__get__(instance, type(instance))
            else:
                bound = types.MethodType(function, instance)
            methods.setdefault(self, Function(bound, self.input_signature))
        method: Function = methods[self]
        return method

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with no traces."""
        return Function, (self.python_function, self.input_signature)

    def _bind(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        try:
            bound = self._signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def _concrete_for(self, pattern: _Pattern) -> ConcreteFunction:
        concrete = self._traces.get(pattern)
        if concrete is not None:
            return concrete
        with self._tracing_lock:
            if pattern in self._traces:
                return self._traces[pattern]
            concrete = ConcreteFunction(self, pattern)
            self._tracing_count += 1
            # What it captured from an outer trace dies with that trace.
            if Symbol not in map(type, concrete._closure.captures):
                self._traces[pattern] = concrete
        return concrete

    def get_concrete_function(self, /, *arguments: Any, **keywords: Any) -> ConcreteFunction:
        """Returns the trace for these arguments, among which a TensorSpec stands for a tensor."""
        if self.input_signature is not None:
            arguments, keywords = tuple(self.input_signature), {}
        return self._concrete_for(_pattern_of(self._bind(arguments, keywords), True)[0])

    def _body(self) -> Body:
        return _FunctionBody(self)

    def experimental_get_tracing_count(self) -> int:
        """Returns the number of traces so far."""
        return self._tracing_count

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        key: Hashable = None if keywords else layout_key(arguments)
        concrete = self._shortcuts.get(key)
        if concrete is not None:
            return concrete._structured(concrete._closure(*arguments))
        if self.input_signature is not None:
            concrete = self._only or self.get_concrete_function()
            if concrete in self._traces.values():
                self._only = concrete
            return concrete(*arguments, **keywords)
        parts: list[Any] = []
        given: list[Tensor] = []
        _fingerprint(arguments, parts, given)
        positional_count = len(given)
        if keywords:
            _fingerprint(keywords, parts, given)
        key = tuple(parts) if key is None else key
        concrete = self._shortcuts.get(key)
        if concrete is not None:
            return concrete._run(given)
        pattern, tensors = _pattern_of(self._bind(arguments, keywords))
        concrete = self._concrete_for(pattern)
        # Binding may reorder keywords and add defaults, but it leaves the positionals as they are.
        if len(tensors) == positional_count and pattern in self._traces:
            self._shortcuts[key] = concrete
        return concrete._run(tensors)

    def __repr__(self) -> str:
        return f"<tfops.function {self.__name__}>"


@overload
def function(
    func: Callable[..., Any],
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: Literal[False] = False,
) -> Function: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: Literal[False] = False,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    autograph: bool = False,
) -> Any:
    """Decorates a function, so that it is traced to a graph and the graph runs in its place.

    It is traced again for each new dtype or shape of a tensor argument, and for each new value of
    another argument. With `input_signature`, a list of TensorSpecs, it is traced once.
    """
    if autograph:
        raise ValueError("`autograph` must be False; write tfops.cond and tfops.while_loop instead")
    if func is None:
        return functools.partial(function, input_signature=input_signature)
    return Function(func, input_signature)
