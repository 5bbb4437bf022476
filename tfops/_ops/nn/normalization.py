"""Batch normalization as one op, in its three versions."""

from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import float32, float64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Float, Input, InputOf, OneOf
from tfops._dispatch.declaration import Native, NativeForm
from tfops._dispatch.registry import declaration_of, op, twin
from tfops._native.numpy_kernels import OnArrays
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Floats
from tfops._ops.shape_rules import check_rank, dims

_PerChannel = Annotated[Tensor, InputOf(float32)]
_OUTPUTS = ("y", "batch_mean", "batch_variance", *(f"reserve_space_{n}" for n in (1, 2, 3)))


def _channel_axis(data_format: bytes) -> int:
    return 1 if data_format.startswith(b"NC") else -1


def _checked_channels(
    x: Tensor,
    scale: Tensor,
    offset: Tensor,
    mean: Tensor,
    variance: Tensor,
    epsilon: float,
    factor: float,
    data_format: bytes,
    is_training: bool,
) -> int | None:
    check_rank("x", x, 4, 5)
    if x.dtype is float64:
        raise invalid_argument("`x` must be float32, float16 or bfloat16, but is float64")
    shape = dims(x)
    channels: int | None = None if shape is None else shape[_channel_axis(data_format)]
    vectors = {"scale": scale, "offset": offset, "mean": mean, "variance": variance}
    unread = ("mean", "variance") if is_training and factor == 1 else ()
    for argument, vector in vectors.items():
        check_rank(argument, vector, 1, 1)
        if argument not in unread and not vector.shape.is_compatible_with([channels]):
            raise invalid_argument(
                f"`{argument}` must have an element for each of the {channels} channels of `x`, "
                f"but has the shape {vector.shape}"
            )
    return channels


def _specs(call: Call) -> list[TensorSpec]:
    per_channel = TensorSpec([_checked_channels(*call.arguments[:9])], float32)
    return [TensorSpec(call.x.shape, call.x.dtype), *[per_channel] * 4, TensorSpec((), float32)]


def _normalize(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any,
    variance: Any,
    epsilon: float,
    factor: float,
    data_format: bytes,
    is_training: bool,
) -> list[Any]:
    axis = _channel_axis(data_format)
    wide = np.moveaxis(x, axis, -1).astype(np.float32, copy=False)
    used_mean, used_variance = mean, variance
    if x.size == 0:
        mean = variance = used_mean = used_variance = np.full_like(scale, np.nan)
    elif is_training:
        others, count = tuple(range(x.ndim - 1)), x.size // scale.size
        used_mean = wide.mean(others, np.float64).astype(np.float32)
        used_variance = np.square(wide - used_mean).mean(others, np.float64).astype(np.float32)
        unbiased = used_variance * (count / max(count - 1, 1))
        if factor == 1:
            mean, variance = used_mean, unbiased
        else:
            mean = (1 - factor) * mean + factor * used_mean
            variance = (1 - factor) * variance + factor * unbiased
    y = wide - used_mean
    y *= scale / np.sqrt(used_variance + epsilon)
    y += offset
    statistics = [each.copy() for each in (mean, variance, used_mean, used_variance)]
    return [np.moveaxis(y, -1, axis).astype(x.dtype, copy=False), *statistics, np.float32(0)]


_normalize_tensors = OnArrays(_normalize, None, _checked_channels)


@op(kernel=Native(), outputs=_OUTPUTS, eager=False)
def _NormalizeChannels(x: Input, scale: Input, offset: Input, epsilon: Float) -> tuple[Tensor, ...]:
    """FusedBatchNormV3 as Keras 2 uses it for a layer normalization."""


def _layer_form(node: Any) -> NativeForm | None:
    if not node.is_training or node.exponential_avg_factor != 1 or node.data_format != b"NCHW":
        return None
    if node.x.dtype is not float32 or any(e.shape.rank != 1 for e in (node.mean, node.variance)):
        return None
    names = "x", "scale", "offset", "epsilon"
    return NativeForm("_NormalizeChannels", {name: getattr(node, name) for name in names})


@op(outputs=_OUTPUTS, shape=_specs, native_form=_layer_form)
def FusedBatchNormV3(
    x: Floats,
    scale: _PerChannel,
    offset: _PerChannel,
    mean: _PerChannel,
    variance: _PerChannel,
    epsilon: Float = 0.0001,
    exponential_avg_factor: Float = 1,
    data_format: Annotated[Any, OneOf("NHWC", "NCHW", "NDHWC", "NCDHW")] = "NHWC",
    is_training: Bool = True,
) -> tuple[Tensor, ...]:
    """Returns `(x - mean) / sqrt(variance + epsilon) * scale + offset` for each channel.

    In training it uses the mean and variance of `x` itself. `batch_mean` and `batch_variance` are
    then `mean` and `variance`, moved towards those by the share `exponential_avg_factor`. The first
    two reserve spaces hold the mean and variance that were used, and the third is 0.
    """
    attributes = epsilon, exponential_avg_factor, data_format, is_training
    _checked_channels(x, scale, offset, mean, variance, *attributes)
    return tuple(_normalize_tensors(x, scale, offset, mean, variance, *attributes))


_V3 = declaration_of(FusedBatchNormV3)
for _name in ("FusedBatchNorm", "FusedBatchNormV2"):
    twin(
        FusedBatchNormV3,
        _name,
        snake_case="_fused_batch_norm" if _name == "FusedBatchNorm" else None,
        doc="As FusedBatchNormV3, without its last output.",
        outputs=_V3.outputs[:-1],
        kernel=lambda *arguments: _V3.body(*arguments)[:-1],
        shape=lambda call: _specs(call)[:-1],
        native_form=None,
    )
