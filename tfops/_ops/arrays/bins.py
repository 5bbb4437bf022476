"""The ops that count small integers into a vector."""

from typing import Any

import numpy as np

from tfops._base.dtype import complex128, float32, float64, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import NATIVE_REALS, Integers, Numbers, run_kernel
from tfops._ops.arrays.recipes import reshape_like, shape_of, zeros_like
from tfops._ops.shape_rules import check_rank, dims, known_integer


def _bin_count(size: Tensor) -> int | None:
    check_rank("size", size, 0, 0)
    count = known_integer(size)
    if count is not None and count < 0:
        raise invalid_argument(f"`size` must not be negative, but is {count}")
    return count


def _in_real_parts(
    count: Any, values: Tensor, size: Tensor, weights: Tensor, *more: bool
) -> Tensor:
    """Runs the op `count` for complex or short weights, which its kernel does not take."""
    array, dtype = array_view(weights), weights.dtype
    wide = float64 if dtype is complex128 else float32

    def bins_of(part: Any) -> Any:
        as_tensor = adopt_array(part.astype(wide._array_dtype), wide)
        return array_view(run_kernel(count, values, size, as_tensor, *more))

    with np.errstate(over="ignore"):
        bins = bins_of(array.real if dtype.is_complex else array).astype(dtype._array_dtype)
    if dtype.is_complex and array.size and not any(more):
        bins.imag = bins_of(array.imag)
    return adopt_array(bins, dtype)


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
    kernel=Native(limits={"weights": NATIVE_REALS}),
    outputs="bins",
    shape=lambda call: TensorSpec([_bin_count(call.size)], call.weights.dtype),
    gradients={"weights": _weight_slopes},
)
def Bincount(arr: Integers, size: Integers, weights: Numbers) -> Tensor:
    """Counts each value below `size`, or adds up its weights unless `weights` is empty."""
    return _in_real_parts(Bincount, arr, size, weights)


def _dense_dims(input: Tensor, size: Tensor) -> Any:
    check_rank("input", input, 0, 2)
    shape, count = dims(input), _bin_count(size)
    return None if shape is None else (*shape[:-1], count)


@op(
    kernel=Native(limits={"weights": NATIVE_REALS}),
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
    return _in_real_parts(DenseBincount, input, size, weights, binary_output)
