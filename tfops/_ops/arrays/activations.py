"""The curves of neural networks, and their bias."""

from typing import Annotated, Any

import numpy as np

from tfops._dispatch.arguments import Float, InputIn, OneOf
from tfops._dispatch.declaration import GradientRule, Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Floats, Reals, zero
from tfops._ops.arrays.recipes import all_axes, reshape_like
from tfops._ops.shape_rules import like_first

_SELU_SCALE, _SELU_DEPTH = 1.0507009873554805, 1.7580993408473768


def _activation(rule: GradientRule, ufunc: np.ufunc | None = None) -> Decorator:
    kernel, gradients = Native(ufunc=ufunc), {"features": rule}
    return op(kernel=kernel, outputs="activations", shape=like_first, gradients=gradients)


@_activation(lambda call, g: ops.SelectV2(call.features > 0, g, zero(g.dtype)))
def Relu(features: Reals) -> Tensor:
    """Returns `max(features, 0)`."""


@_activation(
    lambda call, g: ops.SelectV2((call.features > 0) & (call.features < 6), g, zero(g.dtype))
)
def Relu6(features: Reals) -> Tensor:
    """Returns `min(max(features, 0), 6)`."""


@_activation(lambda call, g: ops.SelectV2(call.features > 0, g, g * float(np.float32(call.alpha))))
def LeakyRelu(features: Floats, alpha: Float = 0.2) -> Tensor:
    """Multiplies what is not positive by `alpha`."""


@_activation(lambda call, g: ops.SelectV2(call.features < 0, g * (call.result + 1), g), np.exp)
def Elu(features: Floats) -> Tensor:
    """Replaces what is negative by `exp(features) - 1`."""


@_activation(
    lambda call, g: g * ops.SelectV2(call.features < 0, call.result + _SELU_DEPTH, _SELU_SCALE),
    np.exp,
)
def Selu(features: Floats) -> Tensor:
    """As Elu, times about 1.76 below 0 and 1.05 above."""


@_activation(lambda call, g: g * ops.Sigmoid(call.features), np.exp)
def Softplus(features: Floats) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow."""


@_activation(lambda call, g: g / ops.Square(ops.Abs(call.features) + 1))
def Softsign(features: Floats) -> Tensor:
    """Returns `features / (abs(features) + 1)`."""


@op(
    kernel=Native(ufunc=np.exp),
    outputs="softmax",
    shape=like_first,
    gradients={"logits": lambda call, g: (g - ops.Sum(g * call.result, -1, True)) * call.result},
)
def Softmax(logits: Floats) -> Tensor:
    """Returns `exp(logits)`, scaled so that it adds up to 1 along the last axis."""


@op(
    kernel=Native(ufunc=np.exp),
    outputs="logsoftmax",
    shape=like_first,
    gradients={"logits": lambda call, g: g - ops.Sum(g, -1, True) * ops.Exp(call.result)},
)
def LogSoftmax(logits: Floats) -> Tensor:
    """Returns the logarithm of Softmax, also where that is too small for the dtype."""


def _sum_by_channel(call: Call, upstream: Tensor) -> Any:
    axes = all_axes(upstream)
    others = axes[:-1] if call.data_format == b"NHWC" else ops.ConcatV2([axes[:1], axes[2:]], 0)
    return reshape_like(ops.Sum(upstream, others), call.bias)


@op(
    kernel=Native(ufunc=np.add),
    shape=like_first,
    gradients={"value": lambda call, g: g, "bias": _sum_by_channel},
)
def BiasAdd(
    value: Annotated[Tensor, InputIn("iufc", partner=1)],
    bias: Annotated[Tensor, InputIn("iufc", partner=0)],
    data_format: Annotated[Any, OneOf("NHWC", "NCHW")] = "NHWC",
) -> Tensor:
    """Adds a vector along the last axis, or with "NCHW" along the second."""
