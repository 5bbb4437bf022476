"""The functions of the object graph, such as `model(x)` and `model.serve(x)`."""

import inspect
import reprlib
from collections.abc import Mapping, Sequence
from typing import Any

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


def _python_signature(spec: Message) -> inspect.Signature:
    names, rest, keywords, defaults, by_name, named_defaults, *_ = decoded(spec.fullargspec)
    fallbacks = dict(zip(names[::-1], (defaults or ())[::-1], strict=False)) | (
        named_defaults or {}
    )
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
    return inspect.Signature(parameters, __validate_parameters__=False)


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
        self._results, self._structure = nest.flatten(decoded(self._saved.output_signature))

    @cached_property
    def _closure(self) -> Closure:
        model, top = self._model, Frame(self._model.library)
        specs = [part for leaf in self.leaves for part in parts_of(leaf)]
        values = [captured(model, number) for number in self._saved.bound_inputs]
        nodes = [Node("_Input", self._title, top) for _ in [*specs, *values]]
        frame = top.call(self._name, [Port(node) for node in nodes])
        count = sum(len(parts_of(each)) for each in self._results)
        program = plan(Region([frame.result(n) for n in range(count)], frame.effects()))
        refuse_missing_ops({self._title: program.missing_ops()})
        given = {
            node: e for node, e in zip(nodes[len(specs) :], values, strict=True) if e is not None
        }
        if set(nodes[len(specs) :]).intersection(program.all_nodes()) - given.keys():
            message = f"{self._title} uses a kind of object that tfops lacks"
            raise UnimplementedError(None, None, message)
        return traced(model, self._title, program, list(zip(nodes, specs, strict=False)), given)

    def tensors_for(self, given: Mapping[str, Any], converts: bool) -> list[Tensor]:
        found: dict[int, Sequence[Tensor]] = {}
        for name, wanted in self.by_parameter.items():
            _match(name, wanted, given[name], converts, found)
        return [tensor for leaf in self.leaves for tensor in found[id(leaf)]]

    def run(self, tensors: Sequence[Tensor]) -> Any:
        results = iter(self._closure(*tensors))
        return nest.pack(self._structure, [filled(each, results) for each in self._results])


class SavedFunction:
    """Runs whichever of its saved traces fits the arguments. No Python of the model's is kept."""

    __module__ = "tfops.saved_model"

    def __init__(self, model: Model, number: int, name: str) -> None:
        self._model, self._number, self.__name__ = model, number, name

    @cached_property
    def _forms(self) -> tuple[inspect.Signature, list[_Trace]]:
        saved = saved_object(self._model, self._number)
        traces = [_Trace(self._model, self.__name__, each) for each in trace_names(saved)]
        try:
            if saved.HasField("function"):
                signature = _python_signature(saved.function.function_spec)
                for trace in traces:
                    trace.by_parameter = _by_parameter(signature, *trace.arguments)
                return signature, traces
            return self._bare_signature(saved.bare_concrete_function, traces[0]), traces
        except (TypeError, ValueError) as error:
            raise damaged(f"the arguments of {self.__name__}: {error}") from None

    @staticmethod
    def _bare_signature(saved: Message, trace: _Trace) -> inspect.Signature:
        """A function that was saved as one trace keeps its arguments, or else a name a tensor."""
        if saved.function_spec.HasField("fullargspec"):
            signature = _python_signature(saved.function_spec)
            trace.by_parameter = _by_parameter(signature, *trace.arguments)
            return signature
        trace.leaves = [part for leaf in trace.leaves for part in parts_of(leaf)]
        named = dict(zip(saved.argument_keywords, trace.leaves, strict=True))
        if all(map(str.isidentifier, named)):
            trace.by_parameter = named
            return inspect.Signature(
                [_Parameter(e, _Parameter.POSITIONAL_OR_KEYWORD) for e in named]
            )
        trace.by_parameter = {"inputs": named}
        return inspect.Signature([_Parameter("inputs", _Parameter.VAR_KEYWORD)])

    @property
    def __signature__(self) -> inspect.Signature:
        return self._forms[0]

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        signature, traces = self._forms
        try:
            given = _by_parameter(signature, arguments, keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}{signature}: {error}") from None
        # A trace that takes the arguments as they are wins over one that must convert them.
        for converts in (False, True) if len(traces) > 1 else (True,):
            reasons = []
            for trace in traces:
                try:
                    tensors = trace.tensors_for(given, converts)
                except _Mismatch as mismatch:
                    reasons.append(f"\n  {mismatch}")
                else:
                    return trace.run(tensors)
        listed = "".join(dict.fromkeys(reasons)) or " it was never traced before it was saved"
        raise ValueError(f"no saved form of {self.__name__} takes these arguments:{listed}")

    def __repr__(self) -> str:
        return f"<SavedFunction {self.__name__}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return SavedFunction, (self._model, self._number, self.__name__)
