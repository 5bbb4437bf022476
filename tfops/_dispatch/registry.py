"""Turns each op's one declaration into its functions, signature and docstring."""

import collections
import functools
import inspect
import keyword
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfops._dispatch.arguments import Argument, Name
from tfops._dispatch.context import context
from tfops._native.dispatch import REQUIRED, Op, OpFunction
from tfops._native.tape import Call
from tfops._native.tensor import Tensor

ShapeRule: TypeAlias = Callable[[Call], Any]
GradientRule: TypeAlias = Callable[[Call, Any], Any]
CallRule: TypeAlias = Callable[[Call, list[Any], list[int]], list[Any]]

NO_GRADIENT: Mapping[str, GradientRule] = {}


class Parameter(NamedTuple):
    name: str
    converter: Argument
    default: Any  # As declared, or REQUIRED.


class Declaration(NamedTuple):
    """What `op` was told."""

    parameters: tuple[Parameter, ...]
    returns: Any
    doc: str | None
    module: str
    kernel: Callable[..., Any]
    outputs: tuple[str, ...]
    shape: ShapeRule | None
    gradients: Mapping[str, GradientRule] | CallRule | None
    stateful: bool
    eager: bool
    calls_functions: bool
    once_per_node: bool


class Declared(NamedTuple):
    raw: OpFunction | None  # CamelCase, keywords only. A private op has none.
    positional: OpFunction  # snake_case.
    declaration: Declaration


# By CamelCase name, without the leading underscore that makes an op private.
declared: dict[str, Declared] = {}

_NAME = Parameter("name", typing.get_args(Name)[1], None)


def _snake_case(name: str) -> str:
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    return f"_{snake}" if keyword.iskeyword(snake) else snake


def _signature(parameters: Sequence[Parameter], raw: bool) -> inspect.Signature:
    kind = inspect.Parameter.KEYWORD_ONLY if raw else inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [
            inspect.Parameter(name, kind)
            if default is REQUIRED
            else inspect.Parameter(name, kind, default=default)
            for name, _, default in parameters
        ]
    )


def _function(op: Op, parameters: Sequence[Parameter], doc: str | None, *, raw: bool) -> OpFunction:
    name = op.name if raw else _snake_case(op.name)
    function = OpFunction(context(), op, raw)
    vars(function).update(
        __name__=name,
        __qualname__=name,
        __module__=__name__,  # Until a public module offers it.
        __doc__=inspect.cleandoc(doc) if doc and "\n" in doc else doc,
        _make_signature=functools.partial(_signature, parameters, raw),
    )
    return function


def _parameters_of(function: Any) -> tuple[Parameter, ...]:
    """Read directly, since `inspect.signature` for every op would slow the import."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = function.__defaults__ or ()
    padded = (REQUIRED,) * (len(names) - len(defaults)) + defaults
    converters = [function.__annotations__[name].__metadata__[0] for name in names]
    return tuple(map(Parameter, names, converters, padded))


def _result_type(name: str, outputs: tuple[str, ...]) -> type:
    cls = collections.namedtuple(name, outputs, module="tfops.raw_ops")  # type: ignore[misc]
    cls.__qualname__ = f"_{name}"  # Where pickles find it, beside the op.
    return cls


def _no_outputs(call: Call) -> None:
    return None


def _declare(given_name: str, declaration: Declaration) -> OpFunction:
    name, parameters = given_name.removeprefix("_"), declaration.parameters
    kernel_arity = len(parameters)
    if not parameters or parameters[-1].name != "name":
        parameters += (_NAME,)
    names, converters, _ = zip(*parameters, strict=True)
    defaults = tuple(
        [each if each is REQUIRED else kind.convert(each, ()) for _, kind, each in parameters]
    )
    outputs, shape, rules = declaration.outputs, declaration.shape, declaration.gradients
    if declaration.returns is None:
        shape, rules = shape or _no_outputs, NO_GRADIENT
    if name in declared or (isinstance(rules, Mapping) and not rules.keys() <= set(names)):
        raise ValueError(f"{name} is declared twice, or has a gradient for an unknown argument")
    op = Op(
        name,
        names,
        converters,
        defaults,
        declaration.kernel,
        kernel_arity,
        _result_type(name, outputs) if outputs else None,
        shape_rule=shape,
        gradient_rules=tuple(map(rules.get, names)) if isinstance(rules, Mapping) else None,
        call_rule=None if isinstance(rules, Mapping) else rules,
        is_stateful=declaration.stateful,
        is_eager=declaration.eager,
        calls_functions=declaration.calls_functions,
        runs_once=declaration.once_per_node,
    )
    raw = _function(op, parameters, declaration.doc, raw=True) if name == given_name else None
    positional = _function(op, parameters, declaration.doc, raw=False)
    declared[name] = Declared(raw, positional, declaration)
    return positional


def op(
    *,
    kernel: Callable[..., Any] | None = None,
    outputs: tuple[str, ...] = (),
    shape: ShapeRule | None = None,
    gradients: Mapping[str, GradientRule] | CallRule | None = None,
    stateful: bool = False,
    eager: bool = True,
    calls_functions: bool = False,
    once_per_node: bool = False,
) -> Callable[[Callable[..., Any]], OpFunction]:
    """Declares an op by a function with its name, and returns the op's positional form.

    Each parameter is annotated with a kind from `converters`, and `name=None` is added last.
    A name that starts with an underscore keeps the op out of `raw_ops` and `ops`. Each rule gets a
    `call`, whose attributes are the arguments. An op that returns None needs no rules.

    Args:
        kernel: Called with the converted arguments in order. The default is the function itself.
        outputs: The field names of the result, for an op with several outputs.
        shape: For tracing: returns the TensorSpec of the output, or a list of them. The dtypes
            must be the kernel's, and whatever it says of the shapes must be certain.
        gradients: By input, a `rule(call, upstream)` written with ops, or NO_GRADIENT. `upstream`
            is a list for several outputs, with None for those that have no gradient. Or one
            `rule(call, upstreams, wanted)` for the tensors at those places in `tensors_in`.
        stateful: Whether the op reads or changes anything but its arguments.
        eager: False for an op that runs only in graphs.
        calls_functions: The kernel runs other ops, and eager tapes record those in its place.
        once_per_node: A graph keeps the node's first result.
    """

    def decorate(function: Callable[..., Any]) -> OpFunction:
        signature = _parameters_of(function), function.__annotations__["return"]
        described = *signature, function.__doc__, function.__module__, kernel or function, outputs
        flags = stateful, eager, calls_functions, once_per_node
        return _declare(function.__name__, Declaration(*described, shape, gradients, *flags))

    return decorate


def declaration_of(function: OpFunction) -> Declaration:
    return declared[function._op.name].declaration


def twin(original: OpFunction, name: str, **changes: Any) -> OpFunction:
    """Declares another op like this one, but for the given fields of its Declaration."""
    return _declare(name, declaration_of(original)._replace(**changes))


def public_functions(*, raw: bool) -> dict[str, OpFunction]:
    chosen = (each.raw if raw else each.positional for each in declared.values() if each.raw)
    return {each.__name__: each for each in chosen}


def result_types() -> dict[str, type]:
    types = (each.positional._op.result_type for each in declared.values())
    return {each.__qualname__: each for each in types if each is not None}


def call_op(op: Op, arguments: Sequence[Any]) -> list[Tensor]:
    result = declared[op.name].positional(*arguments)
    return [] if result is None else [result] if isinstance(result, Tensor) else list(result)
