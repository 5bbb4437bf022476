"""The functions that tell what is known of a value, also while tracing."""

from typing import Any

import numpy as np

from tfops._base.errors import InvalidArgumentError
from tfops._base.shape import ShapeLike, TensorShape
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.shape_rules import broadcast
from tfops._tensors.composite import Composite
from tfops._values.conversion import TensorLike


def is_tensor(x: object) -> bool:
    """Whether it is a tensor, a variable or IndexedSlices, or a ragged or sparse tensor."""
    return isinstance(x, Operand | Composite)


def get_static_value(tensor: Any, partial: bool = False) -> Any:
    """Returns a tensor's elements as NumPy's, or None if a trace does not know them.

    With `partial`, a traced shape gives an array with None for each unknown length. What is not a
    tensor is returned as it is.
    """
    if type(tensor) is Tensor:
        return tensor.numpy()
    if not is_tensor(tensor):
        return tensor
    known = getattr(tensor, "_known", None) if partial else None
    return None if known is None else np.array(known, object).reshape(tensor.shape.as_list())


def broadcast_static_shape(shape_x: ShapeLike, shape_y: ShapeLike) -> TensorShape:
    """Returns what is known of the shape to which two shapes broadcast."""
    try:
        return TensorShape(broadcast(TensorShape(shape_x)._dims, TensorShape(shape_y)._dims))
    except InvalidArgumentError as error:
        raise ValueError(f"broadcast_static_shape: {error.message}") from None


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """Returns the shape to which two shapes broadcast. All three are vectors of integers."""
    return ops.BroadcastArgs(shape_x, shape_y)
