"""The ops that count small integers into a vector."""

from typing import Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Integers, Numbers, check_rank, dims, known_integer, run_kernel
from tfops._ops.arrays.recipes import reshape_like, shape_of, zeros_like


def _bin_count(size: Tensor) -> int | None:
    check_rank("size", size, 0, 0)
    count = known_integer(size)
    if count is not None and count < 0:
        raise invalid_argument(f"`size` must not be negative, but is {count}")
    return count


def _count(argument: str, values: Tensor, shape: tuple[Any, ...], weights: Tensor | None) -> Any:
    """Returns an array of that shape, whose last axis has the bins."""
    places, count = array_view(values).astype(np.int64), shape[-1]
    if (lowest := places.min(initial=0)) < 0:
        raise invalid_argument(f"`{argument}` must not be negative, but holds {lowest}")
    total = count * shape[0] if len(shape) == 2 else count
    if total >= 2**56:
        raise MemoryError(f"`size` is {count}")
    is_beyond = places >= count
    if len(shape) == 2:
        places += np.arange(shape[0])[:, None] * count
    if weights is None:
        return np.bincount(places[~is_beyond], minlength=total).reshape(shape)
    if array_view(weights).size != places.size:
        raise invalid_argument(
            f"`weights` must be empty or like `{argument}`, {values.shape}, but has the shape "
            f"{weights.shape}"
        )
    places[is_beyond] = -1
    ids, bins = (
        adopt_array(places.reshape(tuple(weights.shape)), int64),
        adopt_array(np.array(total), int64),
    )
    return array_view(run_kernel(ops.UnsortedSegmentSum, weights, ids, bins)).reshape(shape)


def _unless_empty(weights: Tensor) -> Tensor | None:
    return weights if weights.shape.num_elements() else None


def _weight_slopes(call: Call, upstream: Tensor) -> Any:
    values, size = ops.Cast(call.arguments[0], int64), ops.Cast(call.size, int64)
    height = ops.Prod(shape_of(upstream)[:-1], 0)
    # A value that was too large gets the zero in one more bin.
    bins = ops.Pad(ops.Reshape(upstream, ops.Pack([height, size])), [[0, 0], [0, 1]])
    width = ops.Size(values, int64) // ops.Maximum(height, 1)
    places = ops.Reshape(ops.Minimum(values, size), ops.Pack([height, width]))
    slopes = ops.Reshape(ops.GatherV2(bins, places, 1, 1), [-1])
    return reshape_like(slopes[: ops.Size(call.weights, int64)], call.weights)


@op(
    outputs="bins",
    shape=lambda call: TensorSpec([_bin_count(call.size)], call.weights.dtype),
    gradients={"weights": _weight_slopes},
)
def Bincount(arr: Integers, size: Integers, weights: Numbers) -> Tensor:
    """Counts each value below `size`, or adds up its weights unless `weights` is empty."""
    bins = _count("arr", arr, (_bin_count(size),), _unless_empty(weights))
    return adopt_array(bins.astype(weights.dtype._array_dtype), weights.dtype)


def _dense_dims(input: Tensor, size: Tensor) -> Any:
    check_rank("input", input, 0, 2)
    shape, count = dims(input), _bin_count(size)
    return None if shape is None else (*shape[:-1], count)


@op(
    shape=lambda call: TensorSpec(_dense_dims(call.input, call.size), call.weights.dtype),
    gradients={
        "weights": lambda call, g: (
            zeros_like(call.weights) if call.binary_output else _weight_slopes(call, g)
        )
    },
)
def DenseBincount(
    input: Integers, size: Integers, weights: Numbers, binary_output: Bool = False
) -> Tensor:
    """Bincount of a vector, or of each row of a matrix. With `binary_output` a bin is 0 or 1."""
    shape = _dense_dims(input, size)
    bins = _count("input", input, shape, None if binary_output else _unless_empty(weights))
    bins = bins > 0 if binary_output else bins
    return adopt_array(bins.astype(weights.dtype._array_dtype), weights.dtype)
