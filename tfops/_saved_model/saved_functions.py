"""The functions of the object graph, such as `model(x)` and `model.serve(x)`."""

import contextlib
import inspect
import keyword
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfops._base.caching import cached_property
from tfops._base.errors import UnimplementedError
from tfops._base.tensor_spec import TensorSpec
from tfops._native.operand import Operand
from tfops._native.plan import Closure
from tfops._native.tensor import Tensor
from tfops._saved_model.captures import captured, saved_object, saved_trace, trace_names
from tfops._saved_model.decoding import damaged
from tfops._saved_model.model import Model
from tfops._saved_model.nodes import Frame, Node, Port, Region
from tfops._saved_model.programs import plan
from tfops._saved_model.schema import Message
from tfops._saved_model.structures import CompositeSpec, decoded, filled, parts_of
from tfops._saved_model.traces import refuse_missing_ops, traced
from tfops._values import nest
from tfops._values.conversion import own_argument, reason_of
from tfops._values.spec import describe

_Parameter = inspect.Parameter


class _Mismatch(Exception):
    """The arguments do not fit a trace."""


def _signature_of(parameters: Sequence[_Parameter]) -> inspect.Signature:
    return inspect.Signature(parameters, __validate_parameters__=False)


def _python_signature(spec: Message) -> inspect.Signature:
    names, rest, keywords, defaults, by_name, named_defaults, *_ = decoded(spec.fullargspec)
    # The defaults belong to the last names.
    fallbacks = dict(zip(reversed(names), reversed(defaults or ()), strict=False))
    fallbacks.update(named_defaults or {})
    groups = {
        _Parameter.POSITIONAL_OR_KEYWORD: names[1:] if spec.is_method else names,
        _Parameter.VAR_POSITIONAL: [rest] if rest else [],
        _Parameter.KEYWORD_ONLY: by_name or [],
        _Parameter.VAR_KEYWORD: [keywords] if keywords else [],
    }
    parameters = [
        _Parameter(name, kind, default=fallbacks.get(name, _Parameter.empty))
        for kind, group in groups.items()
        for name in group
    ]
    return _signature_of(parameters)


def _by_parameter(signature: inspect.Signature, arguments: Any, keywords: Any) -> dict[str, Any]:
    bound = signature.bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.arguments


def _shown(value: Any) -> str:
    return describe(value) if isinstance(value, TensorSpec | Operand) else reprlib.repr(value)


def _as_tensor(path: str, spec: TensorSpec, value: Any, converts: bool) -> Tensor | None:
    if not converts and not isinstance(value, Operand | np.ndarray):
        return None
    try:
        tensor = own_argument("", "", value, spec.dtype if converts else None)
    except (TypeError, ValueError) as error:
        raise _Mismatch(f"`{path}` must be {describe(spec)}: {reason_of(error)}") from None
    if not spec.is_compatible_with(tensor):
        raise _Mismatch(f"`{path}` must be {describe(spec)}, but is {describe(tensor)}")
    return tensor


def _match(
    path: str, wanted: Any, value: Any, converts: bool, found: dict[int, Sequence[Tensor]]
) -> None:
    """Collects the tensors of each spec, by its id."""
    parts: Sequence[Any] | None
    if isinstance(wanted, TensorSpec):
        tensor = _as_tensor(path, wanted, value, converts)
        fits, found[id(wanted)] = tensor is not None, [tensor]  # type: ignore[list-item]
    elif isinstance(wanted, CompositeSpec):
        parts = wanted.taken_apart(value)
        fits, found[id(wanted)] = parts is not None, parts or ()
    elif isinstance(wanted, dict):
        fits = isinstance(value, Mapping) and value.keys() == wanted.keys()
        for key in wanted if fits else ():
            _match(f"{path}[{key!r}]", wanted[key], value[key], converts, found)
    elif isinstance(wanted, list | tuple):
        fits = isinstance(value, list | tuple) and len(value) == len(wanted)
        for index, each in enumerate(wanted if fits else ()):
            _match(f"{path}[{index}]", each, value[index], converts, found)
    else:
        is_plain = not isinstance(value, Operand | np.ndarray) and not nest.is_composite(value)
        fits = value is wanted or (is_plain and np.array_equal(value, wanted))
    if not fits:
        raise _Mismatch(f"`{path}` must be {_shown(wanted)}, but is {_shown(value)}")


class _Trace:
    """One form of a saved function. It is translated at its first call."""

    def __init__(self, model: Model, title: str, name: str) -> None:
        self._model, self._title, self._name = model, title, name
        self._saved = saved_trace(model, name)
        self.arguments = decoded(self._saved.canonicalized_input_signature)
        self.leaves = [each for each in nest.flatten(self.arguments)[0] if parts_of(each)]
        self.by_parameter: Mapping[str, Any] = {}
        self.results, self.structure = nest.flatten(decoded(self._saved.output_signature))

    @cached_property
    def _closure(self) -> Closure:
        model, top = self._model, Frame(self._model.library)
        specs = [part for leaf in self.leaves for part in parts_of(leaf)]
        values = [captured(model, number) for number in self._saved.bound_inputs]
        inputs = [(Node("_Input", self._title, top), spec) for spec in specs]
        captures = {Node("_Input", self._title, top): value for value in values}
        nodes = [*(node for node, _ in inputs), *captures]
        frame = top.call(self._name, [Port(node) for node in nodes])
        count = sum(len(parts_of(each)) for each in self.results)
        program = plan(Region([frame.result(n) for n in range(count)], frame.effects()))
        refuse_missing_ops({self._title: program.missing_ops()})
        given = {node: value for node, value in captures.items() if value is not None}
        if any(node in captures and node not in given for node in program.all_nodes()):
            message = f"{self._title} uses a kind of object that tfops lacks"
            raise UnimplementedError(None, None, message)
        return traced(model, self._title, program, inputs, given)

    def tensors_for(self, given: Mapping[str, Any], converts: bool) -> list[Tensor]:
        found: dict[int, Sequence[Tensor]] = {}
        for name, wanted in self.by_parameter.items():
            _match(name, wanted, given[name], converts, found)
        return [tensor for leaf in self.leaves for tensor in found[id(leaf)]]

    def run(self, tensors: Sequence[Tensor]) -> Any:
        results = iter(self._closure(*tensors))
        return nest.pack(self.structure, [filled(each, results) for each in self.results])


class _Forms(NamedTuple):
    """One way to write the arguments, and the traces that can be called in that way."""

    signature: inspect.Signature
    traces: Sequence[_Trace]


def _as_written(spec: Message, traces: Sequence[_Trace]) -> _Forms:
    signature = _python_signature(spec)
    for trace in traces:
        trace.by_parameter = _by_parameter(signature, *trace.arguments)
    return _Forms(signature, traces)


def _without_constants(spec: Message, trace: _Trace) -> _Forms:
    """The Python values that a concrete function was traced with may be left out."""
    parameters = dict(_as_written(spec, [trace]).signature.parameters)
    for name, value in trace.by_parameter.items():
        is_single = parameters[name].kind not in (_Parameter.VAR_POSITIONAL, _Parameter.VAR_KEYWORD)
        if is_single and not any(map(parts_of, nest.flatten(value)[0])):
            parameters[name] = parameters[name].replace(default=value)
    return _Forms(_signature_of(list(parameters.values())), [trace])


def _flat(names: Sequence[str], trace: _Trace) -> _Forms:
    trace.leaves = [part for leaf in trace.leaves for part in parts_of(leaf)]
    named = dict(zip(dict.fromkeys(names), trace.leaves, strict=True))
    if all(each.isidentifier() and not keyword.iskeyword(each) for each in named):
        trace.by_parameter, kind = named, _Parameter.POSITIONAL_OR_KEYWORD
        return _Forms(_signature_of([_Parameter(each, kind) for each in named]), [trace])
    trace.by_parameter = {"inputs": named}
    return _Forms(_signature_of([_Parameter("inputs", _Parameter.VAR_KEYWORD)]), [trace])


class SavedFunction:
    """Runs whichever of its saved traces fits the arguments. No Python of the model's is kept."""

    __module__ = "tfops.saved_model"

    def __init__(self, model: Model, number: int, name: str) -> None:
        self._model, self._number, self.__name__ = model, number, name

    @contextlib.contextmanager
    def _reading(self) -> Iterator[tuple[Message, list[_Trace]]]:
        saved = saved_object(self._model, self._number)
        try:
            yield saved, [_Trace(self._model, self.__name__, each) for each in trace_names(saved)]
        except (TypeError, ValueError) as error:
            raise damaged(f"the arguments of {self.__name__}: {error}") from None

    @cached_property
    def _forms(self) -> _Forms:
        with self._reading() as (saved, traces):
            bare = saved.bare_concrete_function
            if saved.HasField("function"):
                return _as_written(saved.function.function_spec, traces)
            if bare.function_spec.HasField("fullargspec"):
                return _without_constants(bare.function_spec, traces[0])
            return _flat(bare.argument_keywords, traces[0])

    @cached_property
    def _flat_forms(self) -> _Forms | None:
        """A concrete function also takes each of its tensors as an argument of its own."""
        with self._reading() as (saved, traces):
            names = saved.bare_concrete_function.argument_keywords
            return _flat(names, traces[0]) if len(set(names)) == len(names) > 0 else None

    @property
    def __signature__(self) -> inspect.Signature:
        return self._forms.signature

    def _only_trace(self) -> _Trace:
        traces = self._forms.traces
        if len(traces) != 1:
            raise AttributeError(f"{self.__name__} has {len(traces)} saved forms, and not just one")
        return traces[0]

    @property
    def structured_input_signature(self) -> Any:
        """The positional and the named arguments, as specs, if it was saved in one form."""
        leaves, structure = nest.flatten(self._only_trace().arguments)
        return nest.pack(structure, leaves)

    @property
    def structured_outputs(self) -> Any:
        """The results, as specs, if it was saved in one form."""
        trace = self._only_trace()
        return nest.pack(trace.structure, trace.results)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        try:
            trace, tensors = self._fitting(self._forms, arguments, keywords)
        except (TypeError, ValueError) as error:
            if self._flat_forms is None:
                raise
            try:
                trace, tensors = self._fitting(self._flat_forms, arguments, keywords)
            except (TypeError, ValueError):
                raise error from None
        return trace.run(tensors)

    def _fitting(self, forms: _Forms, arguments: Any, keywords: Any) -> tuple[_Trace, list[Tensor]]:
        signature, traces = forms
        try:
            given = _by_parameter(signature, arguments, keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}{signature}: {error}") from None
        # A trace that takes the arguments as they are wins over one that must convert them.
        for converts in (False, True) if len(traces) > 1 else (True,):
            reasons = []
            for trace in traces:
                try:
                    return trace, trace.tensors_for(given, converts)
                except _Mismatch as mismatch:
                    reasons.append(f"\n  {mismatch}")
        listed = "".join(dict.fromkeys(reasons)) or " it was never traced before it was saved"
        raise ValueError(f"no saved form of {self.__name__} takes these arguments:{listed}")

    def __repr__(self) -> str:
        return f"<SavedFunction {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedFunction, (self._model, self._number, self.__name__)
