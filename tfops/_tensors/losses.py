"""Losses. Those that take logits stay finite however large these are."""

from typing import Any

from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.activations import log_softmax
from tfops._tensors.arithmetic import operands
from tfops._tensors.axes import length_of
from tfops._tensors.casting import cast_like, widened
from tfops._tensors.reductions import reduce_sum
from tfops._values.conversion import TensorLike, read_argument


def l2_loss(t: TensorLike, name: str | None = None) -> Tensor:
    """Returns half the sum of the squares."""
    return ops.Mul(reduce_sum(ops.Square(t)), 0.5, name)


def _binary_losses(owner: str, labels: Any, logits: Any) -> tuple[Tensor, Tensor]:
    """The share of the loss that comes from the label 1, and the share from 0."""
    if labels is None or logits is None:
        raise ValueError(f"{owner}: both `labels` and `logits` are needed")
    chances, x = operands(owner, labels=labels, logits=logits)
    if not chances.shape.is_compatible_with(x.shape):
        raise ValueError(
            f"{owner}: `labels` and `logits` must have one shape, but have {chances.shape} and "
            f"{x.shape}"
        )
    return chances * ops.Softplus(-x), (1 - chances) * ops.Softplus(x)


def sigmoid_cross_entropy_with_logits(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> Tensor:
    """Returns the cross-entropy between each label, from 0 to 1, and the sigmoid of its logit."""
    if_one, if_zero = _binary_losses("sigmoid_cross_entropy_with_logits", labels, logits)
    return ops.AddV2(if_one, if_zero, name)


def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike, name: str | None = None
) -> Tensor:
    """As `sigmoid_cross_entropy_with_logits`, with the label 1 weighted by `pos_weight`."""
    if_one, if_zero = _binary_losses("weighted_cross_entropy_with_logits", labels, logits)
    return ops.AddV2(if_one * pos_weight, if_zero, name)


def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> Tensor:
    """Returns the cross-entropy between `labels` and the softmax of `logits`, along `axis`.

    `labels` holds a probability for each class. A class with 0 may have the logit -inf.
    """
    given = read_argument("softmax_cross_entropy_with_logits", "logits", logits)
    surprises = -log_softmax(widened(given), axis)
    losses = ops.Sum(ops.MulNoNan(surprises, cast_like(labels, surprises)), axis)
    return ops.Cast(losses, given.dtype, name=name)


def sparse_softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, name: str | None = None
) -> Tensor:
    """As `softmax_cross_entropy_with_logits`, where each label is the number of the right class.

    The classes lie along the last axis of `logits`, and `labels` has its other axes.
    """
    owner = "sparse_softmax_cross_entropy_with_logits"
    classes, given = read_argument(owner, "labels", labels), read_argument(owner, "logits", logits)
    if given.ndim == 0 or not classes.shape.is_compatible_with(given.shape[:-1]):
        raise ValueError(
            f"{owner}: `labels` must have the shape of `logits`, {given.shape}, without its last "
            f"axis, but has {classes.shape}"
        )
    if not classes.dtype.is_integer:
        raise invalid_argument(f"{owner}: `labels` must be integers, but is {classes.dtype.name}")
    rows = ops.Reshape(ops.LogSoftmax(widened(given)), [-1, length_of(given, -1)])
    try:
        picked = ops.GatherV2(rows, ops.Reshape(classes, [-1]), 1, 1)
    except InvalidArgumentError as error:
        raise invalid_argument(f"{owner}: `labels` must be classes: {error.message}") from None
    return ops.Reshape(ops.Cast(0 - picked, given.dtype), shape_of(classes), name)
