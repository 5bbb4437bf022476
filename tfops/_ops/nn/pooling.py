"""The largest or the mean of the pixels under a sliding window."""

from typing import Annotated, Any

from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Ints, OneOf
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Floats, Reals
from tfops._ops.nn.windows import (
    DataFormat,
    Padding,
    channels_last,
    check_attributes,
    four_dims,
    swept_spec,
)


def _pooled_spec(call: Call, argument: str) -> TensorSpec:
    check_attributes(call)
    images = channels_last(call, four_dims(argument, call.arguments[0]))
    _, height, width, run = channels_last(call, call.ksize)
    depth = None if images[3] is None else images[3] // run
    return swept_spec(call, images, (height, width), depth)


@op(kernel=Native(), shape=lambda call: _pooled_spec(call, "input"))
def MaxPool(
    input: Reals,
    ksize: Ints,
    strides: Ints,
    padding: Padding,
    explicit_paddings: Ints = [],
    data_format: DataFormat = "NHWC",
) -> Tensor:
    """Returns the largest element under a window of `ksize`, which has a length for each axis.

    The window covers either pixels or channels. NaN is passed over, and no result is below the
    lowest finite number.
    """


@op(kernel=Native(), shape=lambda call: _pooled_spec(call, "value"))
def AvgPool(
    value: Floats,
    ksize: Ints,
    strides: Ints,
    padding: Annotated[Any, OneOf("SAME", "VALID")],
    data_format: DataFormat = "NHWC",
) -> Tensor:
    """Returns the mean of the pixels under a window of `ksize`. Padding does not count."""
