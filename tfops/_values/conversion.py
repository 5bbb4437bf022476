"""Any value to a Tensor. The fast path handles a subset of this, with the same results."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfops._base.dtype import DType, DTypeLike, as_dtype, string
from tfops._base.errors import ResourceExhaustedError
from tfops._base.shape import ShapeLike, TensorShape
from tfops._native import elements
from tfops._native.operand import Operand, methods
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._values import protocols
from tfops._values.columns import holds_objects, read_foreign
from tfops._values.exact_casts import cast_numbers
from tfops._values.literals import Literals, NeedsStacking

TensorLike: TypeAlias = (
    Operand  # A tensor or a variable.
    | int
    | float
    | complex
    | str
    | bytes
    | Sequence["TensorLike"]
    | TensorShape
    | protocols.SupportsArray
    | protocols.SupportsArrayInterface
    | protocols.SupportsBuffer
    | protocols.SupportsDLPack
    | protocols.SupportsArrowArray
    | protocols.SupportsArrowStream
    | protocols.SupportsValues
)


def _read_typed(value: TensorLike) -> Tensor | None:
    """Returns None for a literal, which has no dtype yet."""
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Operand):
        return value._as_tensor()
    if isinstance(value, list | tuple | str | bytes):
        return None
    return read_foreign(np.asarray(value) if isinstance(value, np.generic) else value)


def _read(value: Any, wanted: DType | None) -> Tensor | Literals:
    if wanted is not None and wanted is not string and holds_objects(value):
        value = np.asarray(value).tolist()  # Objects are otherwise taken for strings.
    tensor = _read_typed(value)
    try:
        return Literals(value) if tensor is None else tensor
    except NeedsStacking:
        stacked: Tensor = methods["stack"](list(value))
        return stacked


def to_tensor(value: TensorLike, hint: DType | None = None) -> Tensor:
    """Literals take the hint where they fit it. The result may borrow from `value`."""
    found = _read(value, hint)
    return found.with_hint(hint) if isinstance(found, Literals) else found


def to_dtype(value: TensorLike, dtype: DType) -> Tensor:
    """Casts anything but a Tensor to `dtype`. The result may borrow from `value`."""
    tensor = _read(value, dtype)
    if isinstance(tensor, Literals):
        return tensor.as_dtype(dtype)
    if tensor.dtype is dtype:
        return tensor
    if isinstance(value, Operand | list | tuple):
        raise ValueError(f"expected a tensor of {dtype.name}, but it is {tensor.dtype.name}")
    if tensor.shape.num_elements() == 0 and dtype.is_numpy_compatible:
        return adopt_array(np.empty(tensor.shape.as_list(), dtype._array_dtype), dtype)
    if tensor.dtype is string:
        raise TypeError(f"strings cannot become {dtype.name}")
    return adopt_array(cast_numbers(array_view(tensor), dtype), dtype)


@contextlib.contextmanager
def naming(owner: str, argument: str) -> Iterator[None]:
    """Says in an error whose argument could not be converted. For ops, the context does that."""
    try:
        yield
    except (TypeError, ValueError) as error:
        cls = TypeError if isinstance(error, TypeError) else ValueError
        raise cls(f"{owner}: `{argument}`: {error}") from None
    except MemoryError as error:
        raise _out_of_memory(f"{owner}: `{argument}`") from error


def read_argument(owner: str, argument: str, value: TensorLike) -> Tensor:
    """`to_tensor` under `naming`, which a tensor is spared the cost of."""
    if isinstance(value, Tensor):
        return value
    with naming(owner, argument):
        return to_tensor(value)


def _out_of_memory(purpose: str) -> ResourceExhaustedError:
    return ResourceExhaustedError(None, None, f"{purpose}: out of memory")


def convert_to_tensor(
    value: TensorLike,
    dtype: "DTypeLike | None" = None,
    dtype_hint: "DTypeLike | None" = None,
    name: str | None = None,
) -> Tensor:
    """Returns `value` as a Tensor that owns its elements.

    A value that cannot become `dtype` is an error. One that cannot become `dtype_hint` keeps the
    dtype that it would have had.
    """
    try:
        if dtype is not None:
            return owned(to_dtype(value, as_dtype(dtype)))
        if dtype_hint is not None:
            hint = as_dtype(dtype_hint)
            with contextlib.suppress(TypeError, ValueError):
                return owned(to_dtype(value, hint))
        return owned(to_tensor(value))
    except MemoryError as error:
        raise _out_of_memory("convert_to_tensor") from error


def constant(
    value: TensorLike,
    dtype: "DTypeLike | None" = None,
    shape: ShapeLike = None,
    name: str | None = "Const",
) -> Tensor:
    """Returns a Tensor with a copy of `value`, reshaped to or repeated over `shape` if given."""
    if isinstance(value, Operand) and dtype is not None and value.dtype is not as_dtype(dtype):
        raise TypeError(f"a tensor of {value.dtype.name} cannot become {as_dtype(dtype).name}")
    tensor = convert_to_tensor(value, dtype)
    if shape is None:
        return tensor
    lengths = TensorShape(shape).as_list()
    if isinstance(value, Operand) or type(tensor) is not Tensor:
        is_repeated = tensor.shape.num_elements() == 1
        shaped: Tensor = methods["reshape"](tensor, [] if is_repeated else lengths)
        return methods["broadcast_to"](shaped, lengths) if is_repeated else shaped
    if None not in lengths and math.prod(lengths) == tensor.shape.num_elements():
        return elements.reshape(tensor, lengths)
    if None in lengths or tensor.shape.num_elements() != 1:
        raise TypeError(f"a value of shape {tensor.shape} does not fill the shape {lengths}")
    with naming("constant", "shape"):
        if tensor.dtype is string:
            return elements.take(elements.reshape(tensor, [1]), np.zeros(lengths, np.int64))
        return adopt_array(np.full(lengths, array_view(tensor).reshape(())), tensor.dtype)
