"""What convolution and pooling share: kinds of argument, and the shape of a window's results."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import OneOf
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import check_rank, dims

Padding = Annotated[Any, OneOf("SAME", "VALID", "EXPLICIT")]
DataFormat = Annotated[Any, OneOf("NHWC", "NCHW")]

_Item = TypeVar("_Item")


def check_attributes(call: Call) -> None:
    """A kernel checks them as it is built."""
    kernel: Any = call.op.kernel
    kernel.build(call.arguments)


def four_dims(argument: str, tensor: Tensor) -> tuple[Any, ...]:
    check_rank(argument, tensor, 4, 4)
    return dims(tensor) or (None,) * 4


def channels_last(call: Call, per_axis: Sequence[_Item]) -> tuple[_Item, ...]:
    """Puts one item for each axis in the order batch, height, width, channels."""
    order = (0, 2, 3, 1) if call.data_format == b"NCHW" else (0, 1, 2, 3)
    return tuple(per_axis[axis] for axis in order)


def _places(call: Call, axis: int, length: int | None, span: int | None) -> int | None:
    stride: int = channels_last(call, call.strides)[axis]
    if length is None:
        return None
    if call.padding == b"SAME":
        return (length + stride - 1) // stride
    if span is None:
        return None
    if call.padding == b"EXPLICIT":
        length += channels_last(call, call.explicit_paddings[::2])[axis]
        length += channels_last(call, call.explicit_paddings[1::2])[axis]
    if span - length >= 2 * stride:  # One that is only a little too large has no place.
        raise invalid_argument(
            f"the window spans a {'height' if axis == 1 else 'width'} of {span}, but the input has "
            f"only {length} with its padding"
        )
    return max((length - span) // stride + 1, 0)


def swept_spec(
    call: Call, images: tuple[Any, ...], spans: Sequence[int | None], depth: int | None
) -> TensorSpec:
    """The result of a window that spans this height and width. `images` has its channels last."""
    batch, height, width, _ = images
    places = _places(call, 1, height, spans[0]), _places(call, 2, width, spans[1])
    shape = (batch, depth, *places) if call.data_format == b"NCHW" else (batch, *places, depth)
    return TensorSpec(shape, call.arguments[0].dtype)
