"""Any value to a Tensor. The fast path handles a subset of this, with the same results."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from tfops._base.dtype import DType, DTypeLike, as_dtype, string
from tfops._base.errors import InvalidArgumentError, OpError, ResourceExhaustedError
from tfops._base.loading import load_module
from tfops._base.shape import ShapeLike, TensorShape
from tfops._native import elements
from tfops._native.operand import Operand
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._values import protocols
from tfops._values.columns import read_foreign
from tfops._values.exact_casts import cast_numbers
from tfops._values.foreign_elements import as_array, as_tensor
from tfops._values.kinds import is_array
from tfops._values.literals import Literals, NeedsStacking
from tfops._values.nesting import MAX_RANK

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


_FAILURES = TypeError, ValueError, MemoryError, OpError


def _ops() -> Any:
    """Only ops can rearrange a tensor that is traced or watched, and they are built on this."""
    return load_module("tfops._ops.ops")


def _stack(value: Any) -> Tensor:
    try:
        stacked: Tensor = _ops().Pack(list(value))
    except (TypeError, ValueError, InvalidArgumentError) as error:
        # The caller did not ask for that op, so its name goes.
        raise _reworded(error, "", re.sub(r"^\w+: (`\w+`: )?", "", str(error))) from None
    return stacked


def _read(value: Any, wanted: DType | None, *, is_hint: bool) -> Tensor | Literals:
    if isinstance(value, Tensor):
        return value
    if isinstance(value, Operand):
        return value._as_tensor()
    if is_array(value) or (isinstance(value, np.generic) and not isinstance(value, str | bytes)):
        value = read_foreign(value, None if is_hint else wanted)
        # Objects are taken for strings, unless numbers are wanted.
        if isinstance(value, Tensor) or value.dtype.kind != "O" or wanted in (None, string):
            return as_tensor(value)
    try:
        return Literals(value)
    except NeedsStacking:
        return _stack(value)


def to_tensor(value: TensorLike, hint: DType | None = None) -> Tensor:
    """Literals take the hint where they fit it. The result may borrow from `value`."""
    found = _read(value, hint, is_hint=True)
    return found.with_hint(hint) if isinstance(found, Literals) else found


def to_dtype(value: TensorLike, dtype: DType) -> Tensor:
    """Casts anything but a Tensor to `dtype`. The result may borrow from `value`."""
    tensor = _read(value, dtype, is_hint=False)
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


def rereadable(value: Any) -> Any:
    """A stream gives its elements once, so it becomes an array. Any other value stays as it is."""
    is_stream = hasattr(type(value), "__arrow_c_stream__") and not hasattr(value, "__len__")
    return as_array(read_foreign(value)) if is_stream else value


def reason_of(error: BaseException) -> str:
    """The message of a failed conversion, without the names of the function and the argument."""
    return str(getattr(error, "_reason", error))


def _reworded(error: Exception, names: str, reason: str) -> Exception:
    made: Any
    if isinstance(error, MemoryError):
        made = ResourceExhaustedError(None, None, names + reason)
    elif isinstance(error, OpError):
        made = type(error)(None, None, names + reason)
    else:
        made = (TypeError if isinstance(error, TypeError) else ValueError)(names + reason)
    made._reason = reason
    return made  # type: ignore[no-any-return]


def _named(error: Exception, owner: str, argument: str) -> Exception:
    """Replaces the names that an inner conversion gave, since the user called the outer one."""
    lacks_memory = isinstance(error, ResourceExhaustedError) and error.op is None
    if isinstance(error, OpError) and not lacks_memory and not hasattr(error, "_reason"):
        return error  # It is not about the conversion.
    reason = "out of memory" if isinstance(error, MemoryError) else reason_of(error)
    return _reworded(error, f"{owner}: `{argument}`: ", reason)


@contextlib.contextmanager
def naming(owner: str, argument: str) -> Iterator[None]:
    """Says in an error whose argument could not be converted. For ops, the context does that."""
    try:
        yield
    except _FAILURES as error:
        raise _named(error, owner, argument) from None


def read_argument(owner: str, argument: str, value: TensorLike) -> Tensor:
    """`to_tensor` under `naming`, which a tensor is spared the cost of."""
    if isinstance(value, Tensor):
        return value
    with naming(owner, argument):
        return to_tensor(value)


def own_argument(
    owner: str, argument: str, value: TensorLike, dtype: DType | None = None
) -> Tensor:
    """As `read_argument`, for a tensor that outlives the call. It is cast to `dtype`, if given."""
    try:  # Quicker than `naming`.
        return owned(to_tensor(value) if dtype is None else to_dtype(value, dtype))
    except _FAILURES as error:
        raise _named(error, owner, argument) from None


def _read_dtype(owner: str, argument: str, dtype: "DTypeLike | None") -> DType | None:
    try:
        return None if dtype is None else as_dtype(dtype)
    except TypeError as error:
        raise _named(error, owner, argument) from None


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
    owner = "convert_to_tensor"
    if dtype is None and dtype_hint is not None:
        hint = _read_dtype(owner, "dtype_hint", dtype_hint)
        with naming(owner, "value"):
            value = rereadable(value)
        with contextlib.suppress(TypeError, ValueError):
            return own_argument(owner, "value", value, hint)
    return own_argument(owner, "value", value, _read_dtype(owner, "dtype", dtype))


def constant(
    value: TensorLike,
    dtype: "DTypeLike | None" = None,
    shape: ShapeLike = None,
    name: str | None = "Const",
) -> Tensor:
    """Returns a Tensor with a copy of `value`, reshaped to or repeated over `shape` if given."""
    wanted = _read_dtype("constant", "dtype", dtype)
    if isinstance(value, Operand) and wanted is not None and value.dtype is not wanted:
        mismatch = TypeError(f"a tensor of {value.dtype.name} cannot become {wanted.name}")
        raise _named(mismatch, "constant", "value")
    tensor = own_argument("constant", "value", value, wanted)
    if shape is None:
        return tensor
    with naming("constant", "shape"):
        lengths, count = TensorShape(shape).as_list(), tensor.shape.num_elements()
        if None in lengths or count not in (None, 1, math.prod(lengths)):
            raise TypeError(f"a value of shape {tensor.shape} does not fill the shape {lengths}")
        if len(lengths) > MAX_RANK:
            raise ValueError(f"the rank is {len(lengths)}, over the limit of {MAX_RANK}")
    if isinstance(value, Operand) or type(tensor) is not Tensor:
        is_repeated = tensor.shape.num_elements() == 1
        shaped: Tensor = _ops().Reshape(tensor, [] if is_repeated else lengths)
        if is_repeated:
            shaped = _ops().BroadcastTo(shaped, lengths)
        return shaped
    if math.prod(lengths) == count:
        return elements.reshape(tensor, lengths)
    with naming("constant", "shape"):
        if tensor.dtype is string:
            return elements.take(elements.reshape(tensor, [1]), np.zeros(lengths, np.int64))
        return adopt_array(np.full(lengths, array_view(tensor).reshape(())), tensor.dtype)
