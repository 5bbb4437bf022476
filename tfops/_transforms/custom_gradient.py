"""The `custom_gradient` decorator."""

import functools
import types
from collections.abc import Callable, Sequence
from typing import Any

from tfops._base.tensor_spec import TensorSpec
from tfops._graph.bodies import Body
from tfops._graph.tracing import current_trace
from tfops._native.tape import Tape
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.autodiff.backprop import active_tapes, recording_on, zero_gradient
from tfops._tensors.variable import Variable
from tfops._transforms.gradient_tape import variables_of
from tfops._values import nest
from tfops._values.conversion import own_argument
from tfops._values.spec import describe


class _Backward(Body):
    """Gives a gradient for each input, and then for each variable."""

    def __init__(
        self, function: Callable[..., Any], inputs: Sequence[Any], variables: Sequence[Variable]
    ) -> None:
        super().__init__(function)
        self._inputs, self._variables = inputs, list(variables)

    def _fit(self, gradient: Any, source: Tensor | Variable) -> Any:
        if gradient is None:
            # A graph has no None.
            handle: Any = getattr(source, "_gradient_handle", source)
            return None if current_trace() is None else zero_gradient(handle)
        gradient = own_argument("custom_gradient", self._name, gradient, source.dtype)
        if not gradient.shape.is_compatible_with(source.shape):
            raise ValueError(
                f"{self._name} gives a gradient of {describe(gradient)} for an input of "
                f"{describe(TensorSpec(source.shape, source.dtype))}"
            )
        return gradient

    def __call__(self, *upstreams: Tensor) -> list[Any]:
        if self._variables:
            of_inputs, of_variables = self._function(*upstreams, variables=self._variables)
        else:
            of_inputs, of_variables = self._function(*upstreams), []
        gradients = nest.flatten([of_inputs, of_variables], opens_composites=False)[0]
        count = len(self._inputs) + len(self._variables)
        if len(gradients) != count:
            raise ValueError(
                f"{self._name} must give {count} gradients, one for each argument and each "
                f"variable that was read, but gives {len(gradients)}"
            )
        pairs = zip(gradients, [*self._inputs, *self._variables], strict=True)
        return [self._fit(each, source) for each, source in pairs if _is_source(source)]


def _is_source(value: Any) -> bool:
    return isinstance(value, Tensor | Variable) and value.dtype.is_floating


class _Decorated:
    def __init__(self, function: Callable[..., tuple[Any, Callable[..., Any]]]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._function = function

    def __get__(self, instance: Any, owner: type | None = None) -> "_Decorated":
        """A method's `grad_fn` gives no gradient for `self`."""
        return self if instance is None else _Decorated(types.MethodType(self._function, instance))

    def __reduce__(self) -> Any:
        """The name of a decorated function leads to this object, so pickle gets that."""
        if isinstance(self._function, types.FunctionType):
            return self._function.__qualname__
        owner = getattr(self._function, "__self__", None)
        if isinstance(getattr(type(owner), getattr(self, "__name__", ""), None), _Decorated):
            return getattr, (owner, self._function.__name__)
        return custom_gradient, (self._function,)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        leaves, structure = nest.flatten(arguments)
        inputs = [each.read_value() if isinstance(each, Variable) else each for each in leaves]
        reads = Tape(True)
        with recording_on((*active_tapes(), reads)):
            result, grad_fn = self._function(*nest.pack(structure, inputs), **keywords)
        variables = variables_of(reads)
        results, structure = nest.flatten(result)
        sources = [*filter(_is_source, inputs), *(each._gradient_handle for each in variables)]
        backward = _Backward(grad_fn, inputs, variables)
        return nest.pack(structure, ops._CustomGradient(results, sources, backward))


def custom_gradient(f: Callable[..., tuple[Any, Callable[..., Any]]]) -> Callable[..., Any]:
    """Decorates a function that returns `(result, grad_fn)`, so that it returns the result.

    `grad_fn` gets a gradient for each tensor in the result, and returns one for each positional
    argument. If `f` reads other trainable variables, `grad_fn` also gets them as `variables=`, and
    returns `(argument_gradients, variable_gradients)`.
    """
    if not callable(f):
        raise TypeError(f"custom_gradient: `f` must be callable, but is {f!r}")
    return _Decorated(f)
