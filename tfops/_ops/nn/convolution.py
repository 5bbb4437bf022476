"""Convolution over the height and width of images. Text is an image with a height of 1."""

from typing import Annotated, Any

import numpy as np

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, InputIn, Ints
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Alike
from tfops._ops.nn.windows import (
    DataFormat,
    Padding,
    channels_last,
    check_attributes,
    four_dims,
    swept_spec,
)


def _operand_dims(call: Call) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    check_attributes(call)
    return channels_last(call, four_dims("input", call.input)), four_dims("filter", call.filter)


def _spans(call: Call, filter: tuple[Any, ...]) -> list[int | None]:
    dilations = channels_last(call, call.dilations)[1:3]
    return [
        None if taps is None else (taps - 1) * dilation + 1
        for taps, dilation in zip(filter[:2], dilations, strict=True)
    ]


def _channel_error(call: Call) -> Exception:
    return invalid_argument(
        f"`filter`, of shape {call.filter.shape}, does not fit the channels of `input`, of shape "
        f"{call.input.shape}"
    )


def _grouped_spec(call: Call) -> TensorSpec:
    images, filter = _operand_dims(call)
    if images[3] and filter[2] and images[3] % filter[2]:
        raise _channel_error(call)
    return swept_spec(call, images, _spans(call, filter), filter[3])


@op(kernel=Native(ufunc=np.matmul), shape=_grouped_spec, snake_case="conv2d")
def Conv2D(
    input: Annotated[Tensor, InputIn("if", partner=1)],
    filter: Annotated[Tensor, InputIn("if", partner=0)],
    strides: Ints,
    padding: Padding,
    use_cudnn_on_gpu: Bool = True,
    explicit_paddings: Ints = [],
    data_format: DataFormat = "NHWC",
    dilations: Ints = [1, 1, 1, 1],
) -> Tensor:
    """Slides `filter`, of shape [height, width, channels, outputs], over a batch of images.

    If the images have several times as many channels, each such group feeds its share of the
    outputs. `strides` and `dilations` have a number for each axis, in the order of `data_format`,
    and `explicit_paddings` has two. `use_cudnn_on_gpu` changes nothing.
    """


def _depthwise_spec(call: Call) -> TensorSpec:
    images, filter = _operand_dims(call)
    channels, fan = images[3] if filter[2] is None else filter[2], filter[3]
    if images[3] not in (None, channels):
        raise _channel_error(call)
    depth = None if channels is None or fan is None else channels * fan
    return swept_spec(call, images, _spans(call, filter), depth)


@op(kernel=Native(ufunc=np.matmul), shape=_depthwise_spec)
def DepthwiseConv2dNative(
    input: Annotated[Tensor, InputIn("f", partner=1)],
    filter: Annotated[Tensor, InputIn("f", partner=0)],
    strides: Ints,
    padding: Padding,
    explicit_paddings: Ints = [],
    data_format: DataFormat = "NHWC",
    dilations: Ints = [1, 1, 1, 1],
) -> Tensor:
    """As Conv2D, but each channel feeds outputs of its own, which lie side by side.

    `filter` has the shape [height, width, channels, outputs of each channel].
    """


@op(kernel=Native(ufunc=np.matmul), eager=False)
def _Convolve(
    inputs: Alike,
    strides: Ints,
    padding: Padding,
    explicit_paddings: Ints,
    dilations: Ints,
    data_format: DataFormat = "NHWC",
    relu: Bool = False,
) -> Tensor:
    """Conv2D of two float32 `inputs`, which adds a third as a bias."""


@op(kernel=Native(ufunc=np.matmul), eager=False)
def _ConvolveInBlocks(
    block_shape: Input,
    paddings: Input,
    crops: Input,
    inputs: Alike,
    strides: Ints,
    padding: Padding,
    explicit_paddings: Ints,
    dilations: Ints,
    data_format: DataFormat = "NHWC",
    relu: Bool = False,
) -> Tensor:
    """_Convolve between SpaceToBatchND and BatchToSpaceND, as one dilated convolution.

    With one blocked axis, the images and the result lack the axis of the height.
    """
