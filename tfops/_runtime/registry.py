"""Turns each op's one declaration into its functions, signature and docstring."""

import collections
import inspect
import keyword
import re
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from tfops._native.dispatch import REQUIRED, Op, OpFunction
from tfops._runtime.context import context
from tfops._runtime.converters import Argument, Name


class Declared(NamedTuple):
    raw: OpFunction  # CamelCase, keywords only.
    positional: OpFunction  # snake_case.
    returns: Any  # The declaration's return annotation.


# By CamelCase name. Ops whose names start with an underscore are private.
declared: dict[str, Declared] = {}

_NAME = inspect.Parameter(
    "name", inspect.Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=Name
)


def _snake_case(name: str) -> str:
    snake = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    return f"_{snake}" if keyword.iskeyword(snake) else snake


def _function(
    op: Op, parameters: list[inspect.Parameter], doc: str | None, *, raw: bool
) -> OpFunction:
    kind = inspect.Parameter.KEYWORD_ONLY if raw else inspect.Parameter.POSITIONAL_OR_KEYWORD
    name = op.name if raw else _snake_case(op.name)
    function = OpFunction(context(), op, raw)
    vars(function).update(
        __name__=name,
        __qualname__=name,
        __module__="tfops.raw_ops" if raw else "tfops.ops",
        __doc__=doc and inspect.cleandoc(doc),
        __signature__=inspect.Signature(
            [inspect.Parameter(each.name, kind, default=each.default) for each in parameters]
        ),
    )
    return function


def _declare(
    name: str,
    signature: inspect.Signature,
    doc: str | None,
    kernel: Callable[..., Any] | None,
    outputs: tuple[str, ...],
    stateful: bool,
) -> OpFunction:
    parameters = list(signature.parameters.values())
    kernel_arity = len(parameters)
    if "name" not in signature.parameters:
        parameters.append(_NAME)
    converters: list[Argument] = [typing.get_args(each.annotation)[1] for each in parameters]
    defaults = tuple(
        REQUIRED if each.default is each.empty else converter.convert(each.default, ())
        for each, converter in zip(parameters, converters, strict=True)
    )
    result_type = collections.namedtuple(name, outputs, module=__name__) if outputs else None
    names = tuple(each.name for each in parameters)
    op = Op(name, names, tuple(converters), defaults, kernel, kernel_arity, result_type, stateful)
    declared[name] = Declared(
        _function(op, parameters, doc, raw=True),
        _function(op, parameters, doc, raw=False),
        signature.return_annotation,
    )
    return declared[name].positional


def op(
    *,
    kernel: Callable[..., Any] | None = None,
    outputs: tuple[str, ...] = (),
    stateful: bool = False,
    eager: bool = True,
    v1_name: str | None = None,
) -> Callable[[Callable[..., Any]], OpFunction]:
    """Declares an op by a function with its name, and returns the op's positional form.

    Each parameter is annotated with a kind from `converters`; `name=None` is added unless listed.

    Args:
        kernel: Called with the converted arguments in order. The default is the function itself.
        outputs: The field names of the result, for an op with several outputs.
        stateful: Whether the op reads or changes anything but its arguments.
        eager: False for an op that runs only in graphs.
        v1_name: Also declares an op of this name and signature that runs only in graphs.
    """

    def decorate(function: Callable[..., Any]) -> OpFunction:
        name, signature = function.__name__, inspect.signature(function)
        if v1_name is not None:
            doc = f"The form of {name} for graphs. Called eagerly, it raises RuntimeError."
            _declare(v1_name, signature, doc, None, outputs, stateful)
        runs = (kernel or function) if eager else None
        return _declare(name, signature, function.__doc__, runs, outputs, stateful)

    return decorate


def public_functions(*, raw: bool) -> dict[str, OpFunction]:
    chosen = (each.raw if raw else each.positional for each in declared.values())
    return {each.__name__: each for each in chosen if not each._op.name.startswith("_")}
