"""`tfops.cast`."""

from typing import Any

from tfops._base.dtype import DTypeLike, as_dtype
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.composite import Composite
from tfops._values.conversion import TensorLike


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
