"""The functions that measure the size or the spread of values, or limit it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import float32, float64
from tfops._base.errors import UnimplementedError
from tfops._native.tensor import Tensor, same_shape
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._ops.arrays.indexed_slices import IndexedSlices
from tfops._tensors.arithmetic import on_values, operands
from tfops._tensors.casting import cast_like, widened
from tfops._tensors.composite import ragged_part, read_rows
from tfops._tensors.reductions import Axes, reduce_max, reduce_mean, reduce_sum
from tfops._values.conversion import TensorLike, read_argument


def _squares(x: Tensor) -> Tensor:
    """The square of each magnitude, as a real number."""
    return ops.Cast(x * ops._Conj(x), x.dtype.real_dtype) if x.dtype.is_complex else ops.Square(x)


def _root(squares: Tensor, name: str | None = None) -> Tensor:
    """The square root, whose slope at 0 must not turn the zero gradient of the squares into NaN."""
    return ops.SelectV2(ops.Equal(squares, zero(squares.dtype)), squares, ops.Sqrt(squares), name)


def _length(x: Tensor, axis: Axes, keepdims: bool, name: str | None = None) -> Tensor:
    length = _root(reduce_sum(_squares(x), axis, keepdims), name)
    return ops.Cast(length, x.dtype) if x.dtype.is_complex else length


def _variance(
    owner: str, value: TensorLike, axis: Axes, keepdims: bool, name: str | None
) -> Tensor:
    x = read_rows(owner, "input_tensor", value)
    if not isinstance(x, Tensor):
        return ragged_part("rules").variance(owner, x, axis, keepdims)  # type: ignore[no-any-return]
    if not x.dtype.is_floating and not x.dtype.is_complex:
        raise TypeError(f"{owner}: `input_tensor` must be floats or complex, not {x.dtype.name}")
    return reduce_mean(_squares(x - reduce_mean(x, axis, keepdims=True)), axis, keepdims, name)


def reduce_variance(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the mean squared distance from the mean along the axes."""
    return _variance("reduce_variance", input_tensor, axis, keepdims, name)


def reduce_std(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the square root of `reduce_variance`. Where that is 0, so is the gradient."""
    return _root(_variance("reduce_std", input_tensor, axis, keepdims, None), name)


def moments(
    x: TensorLike,
    axes: Axes,
    shift: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns the mean and the variance along `axes`. `shift` changes nothing."""
    given = read_argument("moments", "x", x)
    wide = widened(given)
    mean = reduce_mean(wide, axes, keepdims)
    variance = _variance("moments", wide, axes, keepdims, name)
    return ops.Cast(mean, given.dtype), ops.Cast(variance, given.dtype)


def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: float,
    name: str | None = None,
) -> Tensor:
    """Returns `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`.

    `offset` and `scale` may be None.
    """
    values, spread = operands("batch_normalization", x=x, variance=variance)
    factor = ops.Rsqrt(spread + variance_epsilon)
    factor = ops.Cast(factor if scale is None else factor * scale, values.dtype)
    scaled = ops.Mul(values - cast_like(mean, values), factor, name)
    return scaled if offset is None else scaled + cast_like(offset, values)


def _checked_order(order: Any, axis: Any) -> Any:
    is_matrix = isinstance(axis, tuple | list)
    axes = axis if is_matrix else [] if axis is None else [axis]
    are_integers = all(isinstance(each, int | np.integer) for each in axes)
    if not are_integers or (is_matrix and not len(axes) == len(set(axes)) == 2):
        raise ValueError(f"norm: `axis` must be None, an integer or two others, but is {axis!r}")
    if is_matrix and order == 2:
        raise UnimplementedError(None, None, "norm: `ord` 2 of a matrix needs its singular values")
    if order == "euclidean" or order == ("fro" if is_matrix else 2):
        return 2
    if isinstance(order, str) or not (order in (1, math.inf) if is_matrix else order > 0):
        raise ValueError(f"norm: there is no norm with `ord` {order!r} along `axis` {axis!r}")
    return order


def norm(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns the norm of the flattened tensor, of vectors along an axis, or of matrices along two.

    For vectors, `ord` is "euclidean", a positive number or infinity. For matrices, it is
    "euclidean", "fro", 1 for the largest column sum, or infinity for the largest row sum.
    """
    x = read_argument("norm", "tensor", tensor)
    order = _checked_order(ord, axis)
    keeps = bool(keepdims)
    if order not in (1, math.inf) and not x.dtype.is_floating and not x.dtype.is_complex:
        raise ValueError(f"norm: with `ord` {ord!r}, `tensor` must be floats, not {x.dtype.name}")
    if order == 2:
        return _length(x, axis, keeps, name)
    sizes = ops.Sqrt(_squares(x)) if x.dtype.is_complex else ops.Abs(x)
    if isinstance(axis, tuple | list):
        found = reduce_max(reduce_sum(sizes, axis[0] if order == 1 else axis[1], True), axis, keeps)
    elif order in (1, math.inf):
        found = (reduce_sum if order == 1 else reduce_max)(sizes, axis, keeps)
    else:
        found = reduce_sum(sizes**order, axis, keeps) ** (1 / order)
    return ops.Cast(found, x.dtype, name=name)


def normalize(
    tensor: TensorLike,
    ord: float | str = "euclidean",
    axis: int | Sequence[int] | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Returns `tensor` divided by its `norm`, and that norm with its axes kept."""
    x = read_argument("normalize", "tensor", tensor)
    found = norm(x, ord, axis, keepdims=True)
    return ops.RealDiv(x, found, name), found


def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: Axes = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the square root of the sum of squares along the axes. Integers round down."""
    x = read_argument("reduce_euclidean_norm", "input_tensor", input_tensor)
    if x.dtype.is_integer:
        return ops.Cast(_length(ops.Cast(x, float64), axis, keepdims), x.dtype, name=name)
    return _length(x, axis, keepdims, name)


def l2_normalize(
    x: TensorLike,
    axis: Axes = None,
    epsilon: float = 1e-12,
    name: str | None = None,
    dim: Axes = None,
) -> Tensor:
    """Scales `x` to a Euclidean norm of 1 along the axes, or as a whole.

    The squared norm counts as at least `epsilon`. `dim` is an old name for `axis`.
    """
    if axis is not None and dim is not None:
        raise ValueError(f"l2_normalize: give `axis` or `dim`, not both {axis!r} and {dim!r}")
    tensor = read_argument("l2_normalize", "x", x)
    squares = reduce_sum(_squares(tensor), dim if axis is None else axis, keepdims=True)
    return ops.Mul(tensor, ops.Cast(ops.Rsqrt(ops.Maximum(squares, epsilon)), tensor.dtype), name)


def _check_not_broadcast(owner: str, limits: str, clipped: Tensor, given: Tensor) -> Tensor:
    is_same = (
        isinstance(clipped, Tensor) and isinstance(given, Tensor) and same_shape(clipped, given)
    )
    if not is_same and not clipped.shape.is_compatible_with(given.shape):
        raise ValueError(
            f"{owner}: {limits} must broadcast to the shape of `t`, {given.shape}, and not beyond "
            f"it to {clipped.shape}"
        )
    return clipped


def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """Keeps each element between two limits, which broadcast. IndexedSlices stay IndexedSlices."""

    def clip(value: TensorLike) -> Tensor:
        given = read_rows("clip_by_value", "t", value)
        clipped = ops.Maximum(ops.Minimum(given, clip_value_max), clip_value_min, name)
        return _check_not_broadcast("clip_by_value", "the limits", clipped, given)

    return on_values(clip, t)


def clip_by_norm(
    t: TensorLike, clip_norm: TensorLike, axes: Axes = None, name: str | None = None
) -> Any:
    """Scales `t` down where its Euclidean norm along `axes`, or as a whole, exceeds `clip_norm`.

    IndexedSlices stay IndexedSlices.
    """

    def clip(value: TensorLike) -> Tensor:
        given = read_argument("clip_by_norm", "t", value)
        length = _length(given, axes, keepdims=True)
        clipped = ops.RealDiv(given, ops.Maximum(length / clip_norm, 1), name)
        return _check_not_broadcast("clip_by_norm", "`clip_norm`", clipped, given)

    return on_values(clip, t)


def _check_list(owner: str, tensors: Any) -> None:
    if not isinstance(tensors, Sequence) or isinstance(tensors, str):
        raise TypeError(f"{owner}: `t_list` must be a list, but is {type(tensors).__name__}")


def global_norm(t_list: Sequence[TensorLike | None], name: str | None = None) -> Tensor:
    """Returns the Euclidean norm of all elements of all the tensors. None counts as nothing."""
    _check_list("global_norm", t_list)
    parts = [e.values if isinstance(e, IndexedSlices) else e for e in t_list if e is not None]
    sums = [reduce_sum(ops.Square(each)) for each in parts]
    return _root(ops.AddN(sums) if sums else zero(float32), name)


def clip_by_global_norm(
    t_list: Sequence[TensorLike | None],
    clip_norm: TensorLike,
    use_norm: TensorLike | None = None,
    name: str | None = None,
) -> tuple[list[Any], Any]:
    """Scales all the tensors down alike, if their `global_norm` exceeds `clip_norm`.

    Returns them and that norm, which `use_norm` replaces. None and IndexedSlices keep their form.
    If the norm is not finite, every element becomes NaN.
    """
    _check_list("clip_by_global_norm", t_list)
    total = global_norm(t_list) if use_norm is None else use_norm
    zero_or_nan = ops.Sub(total, total)
    excess = ops.Maximum(ops.RealDiv(total, clip_norm), 1) + zero_or_nan

    def scaled(value: TensorLike) -> Tensor:
        given = read_argument("clip_by_global_norm", "t_list", value)
        return ops.RealDiv(given, ops.Cast(excess, given.dtype), name)

    return [None if each is None else on_values(scaled, each) for each in t_list], total
