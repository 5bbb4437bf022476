"""What the array ops share: kinds of argument, parts of shape rules, and NumPy kernels."""

import functools
import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

import numpy as np

from tfops._base.dtype import BY_ENUM, DType, float32, float64, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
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
from tfops._values.nesting import MAX_RANK
from tfops._values.spec import spec_of

Dims: TypeAlias = tuple[Any, ...] | None  # None for an unknown rank, and for each unknown length.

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


def like_first(call: Call) -> TensorSpec:
    return spec_of(call.arguments[0])


def shaped_like(call: Call) -> TensorSpec:
    """The dtype of the first argument, and the shape of `like`."""
    return TensorSpec(call.like.shape, call.arguments[0].dtype)


def scalar_of(dtype: DType) -> ShapeRule:
    return lambda call: TensorSpec((), dtype)


def unknown_shapes(*dtypes: DType | str) -> ShapeRule:
    """The rule "these dtypes, unknown shapes". A name stands for the attribute with that name."""

    def rule(call: Call) -> TensorSpec | list[TensorSpec]:
        specs = [TensorSpec(None, getattr(call, e) if isinstance(e, str) else e) for e in dtypes]
        return specs if len(specs) > 1 else specs[0]

    return rule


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


def replaced(shape: Dims, axis: int | None, length: int | None) -> Dims:
    """The shape with another length on one axis. If that is not known, no length is."""
    if shape is None or axis is None:
        return shape and (None,) * len(shape)
    axis = checked_axis(axis, len(shape))
    return (*shape[:axis], length, *shape[axis + 1 :])


def with_axis(shape: Dims, axis: int | None, length: int | None) -> Dims:
    if shape is None:
        return None
    if axis is None:
        return (None,) * (len(shape) + 1)
    axis = checked_axis(axis, len(shape) + 1)
    return (*shape[:axis], length, *shape[axis:])


def index_dtype(argument: str, dtype: DType) -> DType:
    if dtype is not int32 and dtype is not int64:
        raise invalid_argument(f"`{argument}` must be int32 or int64, but is {dtype.name}")
    return dtype


def check_rank(argument: str, tensor: Tensor, lowest: int, highest: int = MAX_RANK) -> None:
    """Passes a tensor whose rank is not known yet."""
    if tensor.ndim is not None and not lowest <= tensor.ndim <= highest:
        wanted = f"{lowest} or more" if highest == MAX_RANK else f"{lowest} to {highest}"
        raise invalid_argument(
            f"`{argument}` must have a rank of {lowest if lowest == highest else wanted}, but has "
            f"the shape {tensor.shape}"
        )


def common_shape(argument: str, shapes: Sequence[Dims], tensors: Sequence[Tensor]) -> Dims:
    """All that the shapes say together. The error lists those of `tensors`."""
    merged = TensorShape(None)
    for shape in shapes:
        if not merged.is_compatible_with(shape):
            listed = ", ".join(str(each.shape) for each in tensors[:8])
            raise invalid_argument(f"the shapes of `{argument}` do not match: {listed}")
        merged = merged.merge_with(shape)
    return merged._dims


def check_shape(argument: str, array: Any, expected: tuple[int, ...]) -> None:
    if array.shape != expected:
        raise invalid_argument(f"`{argument}` must have shape {expected}, but has {array.shape}")


def known_integers(tensor: Any) -> Dims:
    """What tracing knows of the elements of a short integer tensor, in order."""
    count: int | None = tensor.shape.num_elements()
    if count is None or count > 2 * MAX_RANK:
        return None
    if type(tensor) is Tensor:
        return tuple(array_view(tensor).ravel().tolist())
    known: Dims = tensor._known
    return (None,) * count if known is None else known


def known_integer(tensor: Any) -> int | None:
    elements = known_integers(tensor)
    return elements[0] if elements is not None and len(elements) == 1 else None


def known_shape(argument: str, vector: Any, lowest: int = 0) -> Dims:
    """As `known_integers`, for the lengths of a shape."""
    if (vector.ndim or 0) > 1 or (vector.shape.num_elements() or 0) > MAX_RANK:
        raise invalid_argument(f"`{argument}` must be a short vector, but has shape {vector.shape}")
    lengths = known_integers(vector)
    if not all(each is None or lowest <= each < 2**63 for each in lengths or ()):
        raise invalid_argument(
            f"`{argument}` must hold no negative length and fit in int64, but is {lengths}"
        )
    return lengths
