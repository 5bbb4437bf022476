"""`function`: traces a Python function once for each kind of call, and then runs the graph."""

import functools
import inspect
import os
import sys
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, SupportsIndex, overload

from tfops._base.tensor_spec import TensorSpec
from tfops._graph.bodies import Body, check_count, name_of
from tfops._graph.symbol import Symbol
from tfops._native.plan import Closure, layout_key
from tfops._native.tensor import Tensor
from tfops._tensors.composite import CompositeSpec
from tfops._transforms.call_pattern import CallPattern, Converted, fingerprint, pattern_of
from tfops._transforms.concrete_function import ConcreteFunction
from tfops._values import nest
from tfops._values.conversion import naming

_MANY_TRACES = 32
_MOST_TRACES = 1024
_MOST_SHORTCUTS = 8 * _MOST_TRACES

METHODS_ATTRIBUTE = "_tfops_methods"  # Where an instance keeps its traced methods.

# Two first calls at once would each make the function's variables. A forked child starts afresh,
# since the threads that hold these locks are gone there.
_tracing_locks: "weakref.WeakKeyDictionary[Function, threading.RLock]" = weakref.WeakKeyDictionary()
os.register_at_fork(after_in_child=_tracing_locks.clear)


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

    def __init__(self, owner: int) -> None:
        self.owner = owner

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ()


class Function:
    """What `function` returns."""

    __module__ = "tfops"

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None,
        reduce_retracing: bool,
    ) -> None:
        if not callable(python_function):
            raise TypeError(f"function: `func` must be callable, but is {python_function!r}")
        self.__name__ = name_of(python_function)
        functools.update_wrapper(self, python_function, updated=())
        self._python_function, self._input_signature = python_function, input_signature
        self._reduce_retracing = reduce_retracing
        self._signature = inspect.signature(python_function)
        self._traces: dict[CallPattern, ConcreteFunction] = {}
        # By the `layout_key` of a call with nothing but tensors, or else by its fingerprint.
        self._shortcuts: dict[Hashable, ConcreteFunction] = {}
        self._only: ConcreteFunction | None = None
        self._tracing_count = 0
        is_list = isinstance(input_signature, list | tuple)
        kinds = TensorSpec, CompositeSpec
        if input_signature is not None and not (
            is_list and all(isinstance(each, kinds) for each in nest.flatten(input_signature)[0])
        ):
            raise TypeError(
                f"function: `input_signature` must list TensorSpecs, but is {input_signature!r}"
            )

    @property
    def python_function(self) -> Callable[..., Any]:
        return self._python_function

    @property
    def input_signature(self) -> Sequence[Any] | None:
        return self._input_signature

    def __get__(self, instance: Any, owner: type | None = None) -> "Function":
        """A method has its own traces for each instance, and they die with it."""
        if instance is None:
            return self
        attributes = vars(instance)
        methods: Any = attributes.get(METHODS_ATTRIBUTE)
        if getattr(methods, "owner", None) != id(instance):
            fresh = _Methods(id(instance))
            # Another thread may be first.
            methods = attributes.setdefault(METHODS_ATTRIBUTE, fresh)
            if getattr(methods, "owner", None) != fresh.owner:
                methods = attributes[METHODS_ATTRIBUTE] = fresh
        if self not in methods:
            function: Any = self._python_function
            if hasattr(type(function), "__get__"):  # Such as a `custom_gradient`.
                bound = function.__get__(instance, type(instance))
            else:
                bound = types.MethodType(function, instance)
            methods.setdefault(self, Function(bound, self._input_signature, self._reduce_retracing))
        method: Function = methods[self]
        return method

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """A copy starts with no traces."""
        name = self._name_as_decorator()
        if name is not None:
            # pickle finds a Python function by its name, which the decorator has taken from it.
            # Our own name would not do for cloudpickle, whose receivers may lack the script.
            for each in (self._python_function, inspect.unwrap(self._python_function)):
                each.__qualname__ = f"{name}.python_function"
            if int(protocol) < 4 and self._found_at(name) is self:
                return name  # These protocols store a dotted name by way of its parent: this.
        arguments = self._python_function, self._input_signature
        if self._reduce_retracing:
            return functools.partial(function, reduce_retracing=True), arguments
        return function, arguments

    def _found_at(self, name: str) -> Any:
        found: Any = sys.modules.get(self.__module__)
        for part in name.split("."):
            found = getattr(found, part, None)
        return found

    def _name_as_decorator(self) -> str | None:
        """The Python function's name in its module, if a Function of it stands there instead."""
        name = getattr(self, "__qualname__", "")
        found = self._found_at(name)
        is_ours = isinstance(found, Function) and found._python_function is self._python_function
        return name if is_ours else None

    def _bind(self, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        try:
            bound = self._signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"{self.__name__}: {error}") from None
        bound.apply_defaults()
        return bound.args, bound.kwargs

    def _concrete_for(self, pattern: CallPattern) -> ConcreteFunction:
        if self._reduce_retracing and pattern not in self._traces:
            pattern = self._relaxed(pattern)
        concrete = self._traces.get(pattern)
        if concrete is not None:
            concrete._last_use = self._tracing_count
            return concrete
        with _tracing_locks.setdefault(self, threading.RLock()):
            if pattern in self._traces:
                return self._traces[pattern]
            concrete = ConcreteFunction(self._python_function, self._signature, pattern)
            self._tracing_count += 1
            # What it captured from an outer trace dies with that trace.
            if Symbol not in map(type, concrete._closure.captures):
                if len(self._traces) >= _MOST_TRACES:
                    self._drop_a_trace()
                concrete._last_use = self._tracing_count
                self._traces[pattern] = concrete
                if len(self._traces) == _MANY_TRACES:
                    self._warn_of_retracing(pattern)
        return concrete

    def _relaxed(self, pattern: CallPattern) -> CallPattern:
        """The first trace's pattern that covers this one, or else one that covers all its like."""
        widest = pattern
        for earlier in list(self._traces):  # Another thread may add one.
            if pattern.widened(earlier) == earlier:
                return earlier
            widest = widest.widened(earlier) or widest
        return widest

    def _drop_a_trace(self) -> None:
        """A call by a shortcut does not note its use, so the shortcuts are made anew."""
        spare = [item for item in self._traces.items() if not item[1]._owns_tables]
        if spare:
            pattern, _ = min(spare, key=lambda item: item[1]._last_use)
            del self._traces[pattern]
            self._shortcuts.clear()

    def _warn_of_retracing(self, latest: CallPattern) -> None:
        warnings.warn(
            f"{self.__name__} was traced {_MANY_TRACES} times, last for "
            f"({latest}). Tracing is slow, and traces take memory. Pass "
            "values that change as tensors, and give an `input_signature` for shapes that change.",
            RuntimeWarning,
            stacklevel=4,
        )

    def get_concrete_function(self, /, *arguments: Any, **keywords: Any) -> ConcreteFunction:
        """Returns the trace for these arguments, among which a TensorSpec stands for a tensor."""
        if self._input_signature is not None:
            arguments, keywords = tuple(self._input_signature), {}
        call = self._bind(arguments, keywords)
        with naming(self.__name__, "arguments"):
            pattern, _ = pattern_of(self.__name__, call, {}, takes_specs=True)
        return self._concrete_for(pattern)

    def _body(self) -> Body:
        return _FunctionBody(self)

    def experimental_get_tracing_count(self) -> int:
        """Returns the number of traces so far."""
        return self._tracing_count

    def _fingerprint(
        self, arguments: Sequence[Any], keywords: dict[str, Any], converted: Converted, spread: int
    ) -> tuple[Hashable, list[Tensor], int]:
        """Also returns the call's tensors, and how many of them the positional arguments hold."""
        parts: list[Any] = [len(arguments)]
        tensors: list[Tensor] = []
        fingerprint(self.__name__, arguments, parts, tensors, converted, spread)
        positional_count = len(tensors)
        if keywords:
            fingerprint(self.__name__, [keywords], parts, tensors, converted, spread)
        return tuple(parts), tensors, positional_count

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        key: Hashable = None if keywords else layout_key(arguments)
        concrete = self._shortcuts.get(key)
        if concrete is not None:
            return concrete._structured(concrete._closure(*arguments))
        if self._input_signature is not None:
            concrete = self._only or self.get_concrete_function()
            if concrete in self._traces.values():
                self._only = concrete
            return concrete(*arguments, **keywords)
        converted: Converted = {}
        try:
            parts, given, positional_count = self._fingerprint(arguments, keywords, converted, 1)
        except nest.MayBeHuge:
            with naming(self.__name__, "arguments"):
                nest.check_size((arguments, keywords))
            parts, given, positional_count = self._fingerprint(arguments, keywords, converted, 0)
        key = parts if key is None else key
        concrete = self._shortcuts.get(key)
        if concrete is not None:
            return concrete._run(given)
        pattern, tensors = pattern_of(self.__name__, self._bind(arguments, keywords), converted)
        concrete = self._concrete_for(pattern)
        # Binding may reorder keywords and add defaults, but it leaves the positionals as they are.
        if len(tensors) == positional_count and concrete._pattern in self._traces:
            if len(self._shortcuts) >= _MOST_SHORTCUTS:  # A relaxed trace has one for each shape.
                self._shortcuts.clear()
            self._shortcuts[key] = concrete
        return concrete._run(tensors)

    def __repr__(self) -> str:
        return f"<tfops.function {self.__name__}>"


@overload
def function(
    func: Callable[..., Any],
    input_signature: Sequence[Any] | None = None,
    autograph: bool = False,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Function: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = False,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    autograph: bool = False,
    jit_compile: bool | None = None,
    reduce_retracing: bool = False,
) -> Any:
    """Decorates a function, so that it is traced to a graph and the graph runs in its place.

    It is traced again for each new dtype or shape of a tensor or array, and for each new value of
    another argument. With `input_signature`, a list of TensorSpecs, it is traced once. With
    `reduce_retracing`, a new trace leaves open the lengths that have differed between calls.

    `autograph` and `jit_compile` have no effect: write `cond` and `while_loop` for Python's `if`,
    `while` and `for` on tensors.
    """
    if func is None:
        return functools.partial(
            function, input_signature=input_signature, reduce_retracing=reduce_retracing
        )
    return Function(func, input_signature, reduce_retracing)
