"""What the everyday ops share: kinds of argument, parts of shape rules, and NumPy kernels.

In a NumPy kernel's declaration the body is the kernel, and gets arrays for tensors.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np

from tfops._base.dtype import DType, int32
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._dispatch.arguments import AnyInput, Argument, InputIn, ListOf, wrong_type
from tfops._dispatch.registry import GradientRule, ShapeRule, op
from tfops._native.dispatch import FastRule, OpFunction
from tfops._native.numpy_kernels import OnArrays
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view, owned
from tfops._values.conversion import to_dtype, to_tensor
from tfops._values.literals import MAX_RANK
from tfops._values.spec import TensorSpec, spec_of

Dims: TypeAlias = tuple[Any, ...] | None  # None for an unknown rank, and for each unknown length.


class _Integers(InputIn):
    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        listed = value.as_list() if isinstance(value, TensorShape) else value
        return super().convert(to_tensor(listed, int32), arguments)


class _Axes(Argument):
    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[int, ...] | None:
        if value is None:
            return None
        is_list = isinstance(value, list | tuple | range) or bool(getattr(value, "ndim", 0))
        axes = tuple(map(operator.index, value if is_list else [value]))
        if any(abs(axis) > MAX_RANK for axis in axes):
            raise invalid_argument(f"{list(axes)} is out of range for any tensor")
        return axes


class _Alike(ListOf):
    """One or more tensors of one dtype, to which other values are cast."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        if not isinstance(value, list | tuple) or not value:
            raise wrong_type("a list of one or more tensors", value)
        first = next((each for each in value if isinstance(each, Operand)), None)
        if first is None:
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
Numbers = Annotated[Any, InputIn("iufc")]
Reals = Annotated[Any, InputIn("iuf")]
Integers = Annotated[Any, _Integers("iu")]
Alike = Annotated[Any, _Alike(AnyInput(), FastRule.TENSOR_LIST, 1)]
Axes = Annotated[Any, _Axes(FastRule.IN_PYTHON)]


def numpy_op(
    *, shape: ShapeRule, gradients: Mapping[str, GradientRule], like: int | None = 0
) -> Callable[[Callable[..., Any]], OpFunction]:
    """As `op`. The result has the dtype of the argument at `like`.

    Where NumPy refuses the arguments, the shape rule gets the chance to say why.
    """

    def decorate(function: Callable[..., Any]) -> OpFunction:
        def explain(*arguments: Any) -> None:
            shape(Call(declared._op, (*arguments, None)))

        kernel = OnArrays(function, like, explain)
        declared = op(kernel=kernel, shape=shape, gradients=gradients)(function)
        return declared

    return decorate


@functools.cache
def zero(dtype: DType) -> Tensor:
    return adopt_array(np.full((), b"" if dtype._kind == "O" else 0, dtype._array_dtype), dtype)


@functools.cache
def one(dtype: DType) -> Tensor:
    return to_dtype(True if dtype.is_bool else 1, dtype)


def pass_on(call: Call, upstream: Any) -> Any:
    """The gradient rule of an op that changes nothing. IndexedSlices stay as they are."""
    return upstream


def like_first(call: Call) -> TensorSpec:
    return spec_of(call.arguments[0])


def shaped_like(call: Call) -> TensorSpec:
    """The dtype of the first argument, and the shape of `like`."""
    return TensorSpec(call.like.shape, call.arguments[0].dtype)


def dims(tensor: Tensor) -> Dims:
    return tensor.shape._dims


def broadcast(*shapes: Dims) -> Dims:
    if any(shape is None for shape in shapes):
        return None
    lengths = []
    for column in itertools.zip_longest(*(reversed(each or ()) for each in shapes), fillvalue=1):
        known = set(column) - {1, None}
        if len(known) > 1:
            raise invalid_argument(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
        lengths.append(known.pop() if known else None if None in column else 1)
    return tuple(reversed(lengths))


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise invalid_argument(f"`axis` is {axis}, which is out of range for rank {rank}")
    return axis % rank


def check_shape(argument: str, array: Any, expected: tuple[int, ...]) -> None:
    if array.shape != expected:
        raise invalid_argument(f"`{argument}` must have shape {expected}, but has {array.shape}")


def known_integers(vector: Any) -> Dims:
    """What tracing knows of the elements of a shape."""
    if type(vector) is Tensor:
        if vector.ndim > 1 or array_view(vector).size > MAX_RANK:
            raise invalid_argument(f"`shape` must be a short vector, but has shape {vector.shape}")
        lengths = tuple(array_view(vector).ravel().tolist())
        if max(lengths, default=0) >= 2**63:
            raise invalid_argument(f"`shape` must fit in int64, but is {lengths}")
        return lengths
    count: int | None = vector.shape.num_elements()
    node = vector._node
    if count is None or count > MAX_RANK:
        return None
    if node is not None and node.op.name == "Shape":
        return dims(node.arguments[0])
    if node is not None and node.op.name == "Stack" and vector.ndim == 1:
        return tuple(int(each) if type(each) is Tensor else None for each in node.arguments[0])
    return (None,) * count
