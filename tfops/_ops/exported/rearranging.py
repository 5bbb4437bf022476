"""The ops behind `tf.roll`, `tf.eye` and `tf.linalg.diag`."""

from typing import Any

import numpy as np

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bytes
from tfops._native.tape import Call
from tfops._ops.arrays.common import Elements, Integers, numpy_op
from tfops._ops.shape_rules import check_shape, checked_axis, dims, known_integers, like_first

_ALIGNMENTS = b"LEFT_LEFT", b"LEFT_RIGHT", b"RIGHT_LEFT", b"RIGHT_RIGHT"


@numpy_op(shape=like_first, gradients=None)
def Roll(input: Elements, shift: Integers, axis: Integers) -> Any:
    """Moves the elements `shift[i]` places along `axis[i]`. Those that leave come in again."""
    check_shape("shift", shift, axis.shape)
    if input.ndim == 0 or axis.ndim > 1:
        raise invalid_argument("`input` must have an axis, and `axis` be a scalar or a vector")
    totals = [0] * input.ndim
    for places, each in zip(shift.ravel().tolist(), axis.ravel().tolist(), strict=True):
        totals[checked_axis(each, input.ndim)] += places
    moves = [total % (length or 1) for total, length in zip(totals, input.shape, strict=True)]
    return np.roll(input, moves, tuple(range(input.ndim))) if input.size else input.copy()


def _matrices_spec(call: Call) -> TensorSpec:
    given, band = dims(call.diagonal), known_integers(call.k)
    if not given or not band or None in band:
        return TensorSpec(None, call.diagonal.dtype)
    return TensorSpec(
        (*given[: -1 if band[0] == band[-1] else -2], None, None), call.diagonal.dtype
    )


def _matrix_size(least: tuple[int, int], rows: int, columns: int) -> tuple[int, int]:
    if rows == columns == -1:
        return max(least), max(least)
    size = least[0] if rows == -1 else rows, least[1] if columns == -1 else columns
    if min(size[0] - least[0], size[1] - least[1]) != 0:
        raise invalid_argument(
            f"`num_rows` and `num_cols` must be at least {least}, and one of them no more, "
            f"but are {size}"
        )
    return size


@numpy_op(shape=_matrices_spec, gradients=None)
def MatrixDiagV3(
    diagonal: Elements,
    k: Integers,
    num_rows: Integers,
    num_cols: Integers,
    padding_value: Elements,
    align: Bytes = "RIGHT_LEFT",
) -> Any:
    """Makes matrices with the diagonal `k`, or those from `k[1]` down to `k[0]`.

    A size of -1 is worked out. `align` says at which end of its row of `diagonal` a short diagonal
    is: first for those above the main one, then for those below.
    """
    check_shape("num_rows", num_rows, ())
    check_shape("num_cols", num_cols, ())
    check_shape("padding_value", padding_value, ())
    if padding_value.dtype != diagonal.dtype:
        raise invalid_argument("`padding_value` must have the dtype of `diagonal`")
    if align not in _ALIGNMENTS:
        raise invalid_argument(f"`align` must be one of {_ALIGNMENTS}, but is {align!r}")
    if k.shape not in ((), (1,), (2,)) or k.flat[0] > k.flat[-1]:
        raise invalid_argument(f"`k` must be one integer, or a lower and a higher, but is {k}")
    low, high = int(k.flat[0]), int(k.flat[-1])
    band = diagonal[..., None, :] if low == high and diagonal.ndim else diagonal
    if band.shape[-2:-1] != (high - low + 1,):
        raise invalid_argument(f"`diagonal` of shape {diagonal.shape} does not fit `k`, {k}")
    longest = band.shape[-1]
    least = longest - min(high, 0), longest + max(low, 0)
    rows, columns = _matrix_size(least, int(num_rows), int(num_cols))
    matrices = np.full((*band.shape[:-2], rows, columns), padding_value, band.dtype)
    for each in range(low, high + 1) if band.size else ():
        top, left = max(-each, 0), max(each, 0)
        steps = np.arange(min(rows - top, columns - left))
        start = 0 if align.split(b"_")[each < 0] == b"LEFT" else longest - len(steps)
        matrices[..., top + steps, left + steps] = band[..., high - each, start + steps]
    return matrices
