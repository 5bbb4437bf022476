"""Turns each op's one declaration into its functions, and finds an op by its name."""

import collections
import functools
import inspect
import re
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from tfops._base.loading import load_module
from tfops._dispatch.arguments import Name
from tfops._dispatch.context import context
from tfops._dispatch.declaration import (
    NO_GRADIENT,
    CallRule,
    Declaration,
    FoldRule,
    GradientRule,
    Native,
    NativeFormRule,
    Output,
    Parameter,
    PrepareRule,
    ShapeRule,
)
from tfops._dispatch.op_index import INDEX
from tfops._native.dispatch import REQUIRED, Op, OpFunction
from tfops._native.kernels import NativeKernel
from tfops._native.outputs import OutputLayout
from tfops._native.tape import Call
from tfops._native.tensor import Tensor


class Declared(NamedTuple):
    raw: OpFunction | None  # CamelCase, keywords only. A private op has none.
    positional: OpFunction  # snake_case.
    declaration: Declaration

    @property
    def op(self) -> Op:
        return self.positional._op


# The ops of the families that have been loaded.
declared: dict[str, Declared] = {}

Decorator: TypeAlias = Callable[[Callable[..., Any]], OpFunction]

_NAME = Parameter("name", typing.get_args(Name)[1], None)


def find(name: str) -> Declared:
    """Loads the op's family if need be. Raises KeyError for an unknown name."""
    if name in INDEX:
        family, _ = INDEX[name]
        load_module(f"tfops._ops.{family}")
    return declared[name]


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


def _with_name(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    return parameters if parameters and parameters[-1].name == "name" else (*parameters, _NAME)


def _function(op: Op, declaration: Declaration, module: str, name: str) -> OpFunction:
    raw, doc = module == "tfops.raw_ops", declaration.doc
    function = OpFunction(context(), op, raw)
    vars(function).update(
        __name__=name,
        __qualname__=name,
        __module__=module,
        __doc__=inspect.cleandoc(doc) if doc and "\n" in doc else doc,
        _make_signature=functools.partial(_signature, _with_name(declaration.parameters), raw),
    )
    return function


def _parameters_of(function: Any) -> tuple[Parameter, ...]:
    """Read directly, since `inspect.signature` for every op would slow the loading."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    defaults = function.__defaults__ or ()
    padded = (REQUIRED,) * (len(names) - len(defaults)) + defaults
    converters = [function.__annotations__[name].__metadata__[0] for name in names]
    return tuple(map(Parameter, names, converters, padded))


def _outputs_of(function: Any, given: str | Sequence[str | Output]) -> tuple[Output, ...]:
    returns = function.__annotations__["return"]
    if isinstance(given, str):
        is_list = typing.get_origin(returns) is list
        return () if returns is None else (Output(given, is_list),)
    return tuple(Output(each) if isinstance(each, str) else each for each in given)


def _result_type(declaration: Declaration) -> type | None:
    if len(declaration.outputs) < 2:
        return None
    name, fields = declaration.name.removeprefix("_"), [each.name for each in declaration.outputs]
    cls = collections.namedtuple(name, fields, module="tfops.raw_ops")  # type: ignore[misc]
    cls.__qualname__ = f"_{name}"  # Where pickles find it, beside the op.
    return cls


def _output_layout(outputs: Sequence[Output], names: Sequence[str]) -> OutputLayout:
    counters = [None if e.counted_by is None else names.index(e.counted_by) for e in outputs]
    are_lists = tuple(each.is_list for each in outputs)
    return OutputLayout(tuple(each.name for each in outputs), are_lists, tuple(counters))


def _kernel(declaration: Declaration, outputs: OutputLayout) -> Callable[..., Any]:
    native = declaration.kernel
    if not isinstance(native, Native):
        return native
    names = [each.name for each in declaration.parameters]
    are_inputs = [each.converter.is_input for each in declaration.parameters]
    limits = [
        (names.index(argument), sum(1 << dtype.as_datatype_enum for dtype in dtypes))
        for argument, dtypes in native.limits.items()
    ]
    return NativeKernel(
        native.name or declaration.name,
        ufunc=native.ufunc,
        argument_names=names,
        input_positions=[n for n, is_input in enumerate(are_inputs) if is_input],
        attribute_positions=[n for n, is_input in enumerate(are_inputs) if not is_input],
        outputs=outputs,
        limits=tuple(limits),
        otherwise=native.otherwise or declaration.body,
    )


def _no_outputs(call: Call) -> None:
    return None


def _op_of(declaration: Declaration) -> Op:
    parameters = _with_name(declaration.parameters)
    names = tuple(each.name for each in parameters)
    shape, rules = declaration.shape, declaration.gradients
    if not declaration.outputs:
        shape, rules = shape or _no_outputs, NO_GRADIENT
    if isinstance(rules, Mapping) and not rules.keys() <= set(names):
        raise ValueError(f"{declaration.name} has a gradient for an unknown argument")
    outputs = _output_layout(declaration.outputs, names)
    return Op(
        name=declaration.name,
        argument_names=names,
        converters=tuple(each.converter for each in parameters),
        defaults=tuple(
            default if default is REQUIRED else converter.convert(default, ())
            for _, converter, default in parameters
        ),
        kernel=_kernel(declaration, outputs),
        kernel_arity=len(declaration.parameters),
        outputs=outputs,
        result_type=_result_type(declaration),
        prepare_rule=declaration.prepare,
        shape_rule=shape,
        fold_rule=declaration.fold,
        gradient_rules=tuple(map(rules.get, names)) if isinstance(rules, Mapping) else None,
        call_rule=None if isinstance(rules, Mapping) else rules,
        is_stateful=declaration.stateful,
        is_eager=declaration.eager,
        calls_functions=declaration.calls_functions,
        runs_once=declaration.once_per_node,
        names_resources=declaration.names_resources,
    )


def _declare(declaration: Declaration) -> OpFunction:
    name, op = declaration.name, _op_of(declaration)
    # A family declares its ops again if Ctrl-C cut its first import short.
    if name in declared and declared[name].declaration.module != declaration.module:
        raise ValueError(f"{name} is declared twice")
    if name.startswith("_"):
        raw, positional = None, _function(op, declaration, "tfops._ops.ops", name)
    else:
        words = declaration.snake_case or re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
        raw = _function(op, declaration, "tfops.raw_ops", name)
        positional = _function(op, declaration, "tfops.ops", words)
    declared[name] = Declared(raw, positional, declaration)
    return positional


def op(
    *,
    kernel: Native | Callable[..., Any] | None = None,
    outputs: str | Sequence[str | Output] = "output",
    prepare: PrepareRule | None = None,
    shape: ShapeRule | None = None,
    fold: FoldRule | None = None,
    native_form: NativeFormRule | None = None,
    gradients: Mapping[str, GradientRule] | CallRule | None = None,
    snake_case: str | None = None,
    stateful: bool = False,
    only_looks: bool = False,
    eager: bool = True,
    calls_functions: bool = False,
    once_per_node: bool = False,
    names_resources: bool = False,
) -> Decorator:
    """Declares an op by a function with its name, and returns the op's positional form.

    Each parameter is annotated with a kind from `arguments`, and `name=None` is added last.
    An op that TensorFlow lacks starts with an underscore, which keeps it out of `raw_ops` and
    `ops`. Each rule gets a `call`, whose attributes are the arguments. An op that returns None
    needs no rules.

    Args:
        kernel: Native, or a function of the converted arguments. The default is the body.
        outputs: The name of the only output, which is a list if the body is annotated so. Or each
            output, by its name or as a `list_output`.
        prepare: For tracing, first: returns the call that the node gets, such as one in which
            the functions have been traced.
        shape: For tracing: returns a TensorSpec for each tensor of the result, and changes nothing.
            The dtypes must be the kernel's, and whatever it says of the shapes must be certain.
        fold: For tracing: returns what is certain of the elements of each integer scalar or vector
            in the result, as a tuple with None for each unknown element. None says nothing.
        native_form: For an op with a Python kernel: gets a node that passes are rewriting, and
            returns a native op that can run in its place, or None.
        gradients: By input, a `rule(call, upstream)` written with ops, or NO_GRADIENT. `upstream`
            is a list for several outputs, with None for those that have no gradient. Or one
            `rule(call, upstreams, wanted)` for the tensors at those places in `tensors_in`.
        snake_case: The name in TensorFlow's `gen_*_ops`, if that is not the op's words in turn.
        stateful: Whether the op reads or changes anything but its arguments.
        only_looks: It is stateful, but changes nothing: it reads a resource, or is a check.
        eager: False for an op that runs only in graphs.
        calls_functions: The kernel runs other ops, and eager tapes record those in its place.
        once_per_node: A graph keeps the node's first result.
        names_resources: The kernel uses `current_container()`.
    """

    def decorate(function: Callable[..., Any]) -> OpFunction:
        declaration = Declaration(
            name=function.__name__,
            snake_case=snake_case,
            parameters=_parameters_of(function),
            outputs=_outputs_of(function, outputs),
            doc=function.__doc__,
            module=function.__module__,
            body=function,
            kernel=kernel or function,
            prepare=prepare,
            shape=shape,
            fold=fold,
            native_form=native_form,
            gradients=gradients,
            stateful=stateful or only_looks,
            only_looks=only_looks,
            eager=eager,
            calls_functions=calls_functions,
            once_per_node=once_per_node,
            names_resources=names_resources,
        )
        return _declare(declaration)

    return decorate


def declaration_of(function: OpFunction) -> Declaration:
    return declared[function._op.name].declaration


def twin(original: OpFunction, name: str, **changes: Any) -> OpFunction:
    """Declares another op like this one, but for the given fields of its Declaration."""
    changes.setdefault("snake_case", None)
    return _declare(declaration_of(original)._replace(name=name, **changes))


def call_op(op: Op, arguments: Sequence[Any]) -> list[Tensor]:
    return op.outputs.flatten(declared[op.name].positional(*arguments))
