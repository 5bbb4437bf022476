"""What the array ops share: kinds of argument, and the means to write a kernel in Python."""

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import BY_ENUM, DType, float32, float64, int32, string
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.arguments import AnyInput, InputIn, ListOf, wrong_type
from tfops._dispatch.declaration import GradientRule, Native, ShapeRule
from tfops._dispatch.registry import Decorator, op
from tfops._native.dispatch import FastRule, OpFunction
from tfops._native.numpy_kernels import OnArrays
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, kept, owned
from tfops._values.conversion import rereadable, to_dtype, to_tensor
from tfops._values.spec import describe

# The dtypes that are C++'s own number types.
NATIVE_REALS = [float32, float64, *(e for e in BY_ENUM.values() if e.is_integer and e.is_numeric)]


class _Integers(InputIn):
    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        listed = value.as_list() if isinstance(value, TensorShape) else value
        return super().convert(to_tensor(listed, int32), arguments)


class _Alike(ListOf):
    """One or more tensors of one dtype, to which other values are cast."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple) or not value:
            raise wrong_type("a list of one or more tensors", value)
        first = next((each for each in value if isinstance(each, Operand)), None)
        if first is None:
            value = list(map(rereadable, value))
            found = [to_tensor(each) for each in value]
            first = next((each for each in found if each.dtype.is_floating), found[0])
        dtype = first.dtype
        for position, each in enumerate(value):
            if isinstance(each, Operand) and each.dtype is not dtype:
                raise invalid_argument(f"item {position} is {each.dtype.name}, not {dtype.name}")
        if not dtype.is_numpy_compatible:
            raise invalid_argument(f"expected tensors with elements, but got {dtype.name}")
        return tuple([owned(to_dtype(each, dtype)) for each in value])


Elements = Annotated[Any, InputIn("*")]
ElementsOrVariants = Annotated[Any, InputIn("*V")]
Numbers = Annotated[Any, InputIn("iufc")]
Reals = Annotated[Any, InputIn("iuf")]
Integers = Annotated[Any, _Integers("iu")]
Alike = Annotated[Any, _Alike(AnyInput(), FastRule.TENSOR_LIST, 1)]
Bools = Annotated[Any, InputIn("b")]
Floats = Annotated[Any, InputIn("f")]


@functools.cache
def operand(kinds: str, partner: int = -1) -> Any:
    """An annotation for the declarations that are made from a table."""
    return Annotated[Tensor, InputIn(kinds, partner)]


def numpy_op(
    *,
    shape: ShapeRule,
    gradients: Mapping[str, GradientRule] | None,
    like: int | None = 0,
    native: Mapping[str, Collection[DType]] | None = None,
    **options: Any,
) -> Decorator:
    """As `op`, with a body that gets arrays for tensors.

    The result has the dtype of the argument at `like`. Where NumPy refuses the arguments, the shape
    rule gets the chance to say why. A kernel in csrc serves the dtypes that `native` lists.
    """

    def decorate(function: Callable[..., Any]) -> OpFunction:
        def explain(*arguments: Any) -> None:
            shape(Call(declared._op, (*arguments, None)))

        on_arrays = OnArrays(function, like, explain)
        kernel = on_arrays if native is None else Native(limits=native, otherwise=on_arrays)
        declared = op(kernel=kernel, shape=shape, gradients=gradients, **options)(function)
        return declared

    return decorate


def run_kernel(function: Any, *arguments: Any) -> Any:
    """For one kernel to use another. No tape sees it, and the arguments must be converted."""
    return function._op.kernel(*arguments)


def scalar_value(argument: str, tensor: Tensor) -> Any:
    if tensor.ndim != 0:
        raise invalid_argument(f"`{argument}` must be a scalar, but is {describe(tensor)}")
    return array_view(tensor).item()


def one_string(argument: str, tensor: Tensor) -> bytes:
    if tensor.dtype is not string or tensor.ndim != 0:
        raise invalid_argument(f"`{argument}` must be one string, but is {describe(tensor)}")
    text: bytes = array_view(tensor).item()
    return text


@functools.cache
def zero(dtype: DType) -> Tensor:
    element = b"" if dtype._kind == "O" else 0
    return kept(adopt_array(np.full((), element, dtype._array_dtype), dtype))


@functools.cache
def one(dtype: DType) -> Tensor:
    return kept(to_dtype(True if dtype.is_bool else 1, dtype))


def pass_on(call: Call, upstream: Any) -> Any:
    """The gradient rule of an op that changes nothing. IndexedSlices stay as they are."""
    return upstream
