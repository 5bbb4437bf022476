"""What is said of an op, once."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tfops._base.dtype import DType
from tfops._dispatch.arguments import Argument
from tfops._native.tape import Call

PrepareRule: TypeAlias = Callable[[Call], Call]
ShapeRule: TypeAlias = Callable[[Call], Any]
FoldRule: TypeAlias = Callable[[Call], Any]
GradientRule: TypeAlias = Callable[[Call, Any], Any]
CallRule: TypeAlias = Callable[[Call, list[Any], list[int]], list[Any]]

NO_GRADIENT: Mapping[str, GradientRule] = {}


class Parameter(NamedTuple):
    name: str
    converter: Argument
    default: Any  # As declared, or REQUIRED.


class Output(NamedTuple):
    """A list's length is the value or the length of the argument `counted_by`.

    The only list of an op whose kernel is Python needs none.
    """

    name: str
    is_list: bool = False
    counted_by: str | None = None


def list_output(name: str, counted_by: str | None = None) -> Output:
    return Output(name, is_list=True, counted_by=counted_by)


class Native(NamedTuple):
    """A kernel in csrc, which has the op's name unless `name` is given.

    It gets the inner loops of `ufunc`. If an argument in `limits` has none of the dtypes listed
    there, the function `otherwise` runs instead, which by default is the declaration's body.
    """

    name: str | None = None
    ufunc: np.ufunc | None = None
    limits: Mapping[str, Collection[DType]] = {}
    otherwise: Callable[..., Any] | None = None


class NativeForm(NamedTuple):
    """A native op with its arguments, which gives a node's outputs unless its kernel throws."""

    op: str
    arguments: Mapping[str, Any]


NativeFormRule: TypeAlias = Callable[[Any], NativeForm | None]


class Declaration(NamedTuple):
    """`registry.op` explains the fields."""

    name: str
    snake_case: str | None
    parameters: tuple[Parameter, ...]
    outputs: tuple[Output, ...]
    doc: str | None
    module: str
    body: Callable[..., Any]
    kernel: Native | Callable[..., Any]
    prepare: PrepareRule | None
    shape: ShapeRule | None
    fold: FoldRule | None
    native_form: NativeFormRule | None
    gradients: Mapping[str, GradientRule] | CallRule | None
    stateful: bool
    only_looks: bool
    eager: bool
    calls_functions: bool
    once_per_node: bool
    names_resources: bool
