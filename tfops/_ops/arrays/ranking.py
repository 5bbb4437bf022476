"""The ops that find elements by their order. Of equal ones the first wins, and NaN comes last."""

from typing import Annotated, Any

from tfops._base.dtype import DType, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, InputIn, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Integers, Reals
from tfops._ops.arrays.gathering import gather_back
from tfops._ops.shape_rules import check_rank, checked_axis, dims, known_integer, replaced

_Ordered = Annotated[Tensor, InputIn("biuf")]
_Sorted = Annotated[Tensor, InputIn("iuf", partner=1)]
_Sought = Annotated[Tensor, InputIn("iuf", partner=0)]


def _position_dtype(argument: str, dtype: DType) -> DType:
    if not dtype.is_integer:
        raise invalid_argument(f"`{argument}` must be an integer dtype, but is {dtype.name}")
    return dtype


def _best_spec(call: Call) -> TensorSpec:
    shape, axis = dims(call.input), known_integer(call.dimension)
    if shape is not None and axis is not None:
        axis = checked_axis(axis, len(shape))
        shape = (*shape[:axis], *shape[axis + 1 :])
    elif shape is not None:
        shape = (None,) * (len(shape) - 1)
    return TensorSpec(shape, _position_dtype("output_type", call.output_type))


@op(kernel=Native(), shape=_best_spec, gradients=NO_GRADIENT)
def ArgMax(input: _Ordered, dimension: Integers, output_type: Type = int64) -> Tensor:
    """Returns the place of the largest element along the axis `dimension`."""


@op(kernel=Native(), shape=_best_spec, gradients=NO_GRADIENT)
def ArgMin(input: _Ordered, dimension: Integers, output_type: Type = int64) -> Tensor:
    """Returns the place of the smallest element along the axis `dimension`."""


def _top_specs(call: Call) -> list[TensorSpec]:
    check_rank("input", call.input, 1)
    count = known_integer(call.k)
    if count is not None and count < 0:
        raise invalid_argument(f"`k` must not be negative, but is {count}")
    shape = replaced(dims(call.input), -1, count)
    index_type = _position_dtype("index_type", call.index_type)
    return [TensorSpec(shape, call.input.dtype), TensorSpec(shape, index_type)]


def _to_the_winners(call: Call, upstreams: list[Any]) -> Any:
    return gather_back(call.input, call.outputs[1], -1, -1, upstreams[0])


@op(
    kernel=Native(),
    outputs=("values", "indices"),
    shape=_top_specs,
    gradients={"input": _to_the_winners},
    snake_case="top_kv2",
)
def TopKV2(
    input: Reals, k: Integers, sorted: Bool = True, index_type: Type = int32
) -> tuple[Tensor, Tensor]:
    """Returns the `k` largest elements along the last axis, and their places.

    They always come largest first, so `sorted` changes nothing.
    """


def _bound_spec(call: Call) -> TensorSpec:
    check_rank("values", call.values, 2, 2)
    shape = dims(call.values) or (None, None)
    return TensorSpec(shape, _position_dtype("out_type", call.out_type))


@op(kernel=Native(), shape=_bound_spec, gradients=NO_GRADIENT)
def LowerBound(sorted_inputs: _Sorted, values: _Sought, out_type: Type = int32) -> Tensor:
    """For each of `values`, counts the smaller elements in the same row of `sorted_inputs`."""


@op(kernel=Native(), shape=_bound_spec, gradients=NO_GRADIENT)
def UpperBound(sorted_inputs: _Sorted, values: _Sought, out_type: Type = int32) -> Tensor:
    """As LowerBound, but equal elements count too."""
