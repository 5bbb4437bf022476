"""The ops whose `indices` hold coordinates in their last axis.

Each set of coordinates names one row: the part of a tensor that has them on its first axes. One
that is out of range is an error, unless `bad_indices_policy` is "IGNORE".
"""

from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import BY_ENUM, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputIn, OneOf
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers, run_kernel, zero
from tfops._ops.arrays.gathering import picked_rows
from tfops._ops.arrays.recipes import moved_back, reshape_like, shape_of, zeros_like
from tfops._ops.shape_rules import Dims, check_rank, dims, known_shape, like_first

_Policy = Annotated[Any, OneOf("", "DEFAULT", "ERROR", "IGNORE")]
_NUMBERS = [each for each in BY_ENUM.values() if each.is_numeric]


def gathered_nd_dims(params: TensorShape, indices: Tensor) -> Dims:
    check_rank("indices", indices, 1)
    shape, picks = params._dims, dims(indices)
    if shape is None or picks is None or picks[-1] is None:
        return None
    if picks[-1] > len(shape):
        raise invalid_argument(
            f"the last axis of `indices`, {indices.shape}, must hold coordinates of the shape "
            f"{params}"
        )
    return (*picks[:-1], *shape[picks[-1] :])


def _gathered_spec(call: Call) -> TensorSpec:
    return TensorSpec(gathered_nd_dims(call.params.shape, call.indices), call.params.dtype)


def _scatter_back(call: Call, upstream: Tensor) -> Any:
    picks, policy = dims(call.indices), call.bad_indices_policy
    if picks is not None and picks[1:] == (1,) and policy != b"IGNORE":
        return picked_rows(call.params, ops.Reshape(call.indices, [-1]), upstream)
    return ScatterNd(call.indices, upstream, shape_of(call.params), policy)


@op(kernel=Native(), shape=_gathered_spec, gradients={"params": _scatter_back})
def GatherNd(params: Elements, indices: Integers, bad_indices_policy: _Policy = "") -> Tensor:
    """Picks the rows that `indices` names. An ignored one is zeros."""


def _gather_back(call: Call, upstream: Tensor) -> Any:
    return reshape_like(GatherNd(upstream, call.indices, call.bad_indices_policy), call.updates)


@op(
    kernel=Native(limits={"updates": _NUMBERS}),
    shape=lambda call: TensorSpec(known_shape("shape", call.shape), call.updates.dtype),
    gradients={"updates": _gather_back},
)
def ScatterNd(
    indices: Integers,
    updates: Annotated[Tensor, InputIn("biufcS")],
    shape: Integers,
    bad_indices_policy: _Policy = "",
) -> Tensor:
    """Adds each row of `updates` to the row that `indices` names, in zeros of that shape.

    Strings are joined, and bools are true if any is.
    """
    blank = run_kernel(ops.Fill, shape, zero(updates.dtype))
    result = array_view(blank).copy()
    numbers = adopt_array(np.arange(1, result.size + 1).reshape(result.shape), int64)
    places = array_view(run_kernel(GatherNd, numbers, indices, bad_indices_policy))
    if updates.shape != places.shape:
        raise invalid_argument(f"`updates` must have the shape {places.shape}, not {updates.shape}")
    is_inside = places > 0
    np.add.at(result.reshape(-1), places[is_inside] - 1, array_view(updates)[is_inside])
    return adopt_array(result, updates.dtype)


@op(
    kernel=Native(),
    shape=like_first,
    gradients={"tensor": lambda call, g: g, "updates": _gather_back},
)
def TensorScatterAdd(
    tensor: Annotated[Tensor, InputIn("iufc", partner=2)],
    indices: Integers,
    updates: Annotated[Tensor, InputIn("iufc", partner=0)],
    bad_indices_policy: _Policy = "",
) -> Tensor:
    """As ScatterNd, onto a copy of `tensor`."""


def _where_kept(call: Call, upstream: Tensor) -> Any:
    zeros = zeros_like(call.updates)
    return TensorScatterUpdate(upstream, call.indices, zeros, call.bad_indices_policy)


def _to_the_last_writers(call: Call, upstream: Tensor) -> Any:
    def write(numbers: list[Tensor]) -> Any:
        blank = ops.Fill(shape_of(call.tensor), zero(int64))
        return TensorScatterUpdate(blank, call.indices, numbers[0], call.bad_indices_policy)

    return moved_back(write, upstream, [call.updates])[0]


@op(
    kernel=Native(),
    shape=like_first,
    gradients={"tensor": _where_kept, "updates": _to_the_last_writers},
)
def TensorScatterUpdate(
    tensor: Annotated[Tensor, InputIn("*", partner=2)],
    indices: Integers,
    updates: Annotated[Tensor, InputIn("*", partner=0)],
    bad_indices_policy: _Policy = "",
) -> Tensor:
    """Replaces rows in a copy of `tensor`. The last update of a row wins, and gets its gradient."""
