"""`tfops.cast`."""

from tfops import ops
from tfops._dtype import DTypeLike, as_dtype
from tfops._native.tensor import Tensor
from tfops._runtime.conversion import TensorLike


def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Returns `x` as a tensor of `dtype`, by the rules of the Cast op.

    `tfops.subbyte.cast` has ONNX's rules instead: it saturates, and rounds to integers.
    """
    target = as_dtype(dtype)
    if isinstance(x, Tensor) and x.dtype is target:
        return x
    return ops.cast(x, target, name=name)
