"""The functions that change a dtype."""

from collections.abc import Iterable
from typing import Any

from tfops._base.dtype import DType, DTypeLike, as_dtype, float32, float64, int32, int64
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor, owned
from tfops._ops import ops
from tfops._tensors.composite import Composite
from tfops._values.conversion import TensorLike, read_argument, to_dtype


def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Any:
    """Returns `x` as a tensor of `dtype`, by the rules of the Cast op. Structure is kept.

    `tfops.subbyte.cast` differs: like ONNX's QuantizeLinear, it saturates, and rounds to integers.
    """
    target = as_dtype(dtype)
    if isinstance(x, Composite):
        return x._map_values(lambda values: cast(values, target, name))
    if isinstance(x, Tensor) and x.dtype is target:
        return x
    return ops.Cast(x, target, name=name)


def bitcast(input: TensorLike, type: DTypeLike, name: str | None = None) -> Tensor:
    """Reads the same bytes as another dtype. A narrower one adds a last axis, a wider drops it."""
    return ops.Bitcast(input, type, name)


def as_int64(owner: str, argument: str, value: TensorLike) -> Tensor:
    """Counts and lengths, in any integer dtype. A cast would let a fraction pass."""
    tensor = read_argument(owner, argument, value)
    if not tensor.dtype.is_integer and tensor.shape.num_elements() != 0:
        raise TypeError(f"{owner}: `{argument}` must hold integers, but is {tensor.dtype.name}")
    return owned(tensor) if tensor.dtype is int64 else ops.Cast(tensor, int64)


def widest_of_bounds(dtypes: Iterable[DType]) -> DType:
    """The dtype of a range. An unusual one wins, for the op to take or to refuse."""
    order = [int32, int64, float32, float64]  # Each holds the values of those before it.
    return max(dtypes, key=lambda dtype: order.index(dtype) if dtype in order else len(order))


def cast_like(value: TensorLike, like: Tensor) -> Tensor:
    """Literals go straight to the dtype of `like`, and so are rounded only once."""
    tensor = value if isinstance(value, Operand) else to_dtype(value, like.dtype)
    found: Tensor = cast(tensor, like.dtype)
    return found


def widened(tensor: Tensor) -> Tensor:
    """16-bit floats as float32, for sums that would overflow them or lose small terms."""
    is_narrow = tensor.dtype.is_floating and tensor.dtype.size == 2
    return ops.Cast(tensor, float32) if is_narrow else tensor
