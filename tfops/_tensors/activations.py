"""The functions that follow a layer of a network."""

import math
import re
from collections.abc import Callable
from typing import Any

from tfops._base.dtype import float32
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.axes import swap_with_last
from tfops._tensors.composite import ragged_part, read_rows
from tfops._values.conversion import TensorLike
from tfops._values.ragged_values import Ragged


def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / (1 + exp(-x))`."""
    return ops.Sigmoid(x, name)


def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow."""
    return ops.Softplus(features, name)


def log_sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(sigmoid(x))`, also where the sigmoid itself would round to 0 or 1."""
    return ops.Neg(ops.Softplus(ops.Neg(x)), name)


def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features / (1 + abs(features))`."""
    return ops.Softsign(features, name)


def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features`, with 0 for the negative ones."""
    return ops.Relu(features, name)


def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features`, kept between 0 and 6."""
    return ops.Relu6(features, name)


def leaky_relu(features: TensorLike, alpha: float = 0.2, name: str | None = None) -> Tensor:
    """Multiplies the negative `features` by `alpha`. Integers give float32."""
    x = read_rows("leaky_relu", "features", features)
    return ops.LeakyRelu(ops.Cast(x, float32) if x.dtype.is_integer else x, float(alpha), name)


def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features`, with `exp(features) - 1` for the negative ones."""
    return ops.Elu(features, name)


def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """As `elu`, scaled so that inputs of mean 0 and variance 1 give such outputs."""
    return ops.Selu(features, name)


def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> Tensor:
    """Multiplies each feature by the chance that a standard normal variable lies below it.

    With `approximate`, that chance comes from `tanh` of a cubic.
    """
    x = read_rows("gelu", "features", features)
    if not x.dtype.is_floating:
        raise ValueError(f"gelu: `features` must be floats, but is {x.dtype.name}")
    if approximate:
        cubic = x * (1 + 0.044715 * ops.Square(x))
        chance = ops.Sigmoid(cubic * math.sqrt(8 / math.pi))  # (1 + tanh(y)) / 2 is sigmoid(2 * y).
    else:
        chance = 0.5 * ops.Erfc(x * -math.sqrt(0.5))
    return ops.Mul(x, chance, name)


def silu(features: TensorLike, beta: TensorLike = 1.0) -> Tensor:
    """Returns `features * sigmoid(beta * features)`."""
    x: Tensor = read_rows("silu", "features", features)
    if isinstance(beta, Operand):
        beta = ops.Cast(beta, x.dtype)
    return x * ops.Sigmoid(x if isinstance(beta, float) and beta == 1 else x * beta)


def _along(
    op: Callable[..., Tensor], owner: str, logits: TensorLike, axis: Any, name: str | None
) -> Tensor:
    if axis is None:
        return op(logits, name)
    x = read_rows(owner, "logits", logits)
    if isinstance(x, Ragged):
        return ragged_part("rules").softmax(op, x, name, axis)  # type: ignore[no-any-return]
    swapped = swap_with_last(owner, x, axis)
    return swap_with_last(owner, op(swapped, name), axis)


def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Returns `exp(logits)`, scaled to add up to 1 along `axis`, by default the last."""
    return _along(ops.Softmax, "softmax", logits, axis, name)


def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> Tensor:
    """Returns the logarithm of `softmax`, also where that would round to 0."""
    return _along(ops.LogSoftmax, "log_softmax", logits, axis, name)


def bias_add(
    value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Adds the vector `bias` along the last axis, or the second if `data_format` starts "NC"."""
    if data_format is None:
        return ops.BiasAdd(value, bias, b"NHWC", name)
    if not re.fullmatch("NC.*|N.*C", data_format):
        raise ValueError(
            f'bias_add: `data_format` must have the form "N...C" or "NC...", but is {data_format!r}'
        )
    return ops.BiasAdd(value, bias, b"NCHW" if data_format.startswith("NC") else b"NHWC", name)
