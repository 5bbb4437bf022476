"""Private ops that reduce each row of a ragged tensor. They give what the segment ops would."""

from typing import Any

from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Indices
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Numbers, Reals, one, zero
from tfops._ops.features.splits import row_count
from tfops._ops.shape_rules import dims, replaced


def _totals_spec(call: Call) -> TensorSpec:
    return TensorSpec(replaced(dims(call.values), 0, row_count(call.row_splits)), call.values.dtype)


def _give_to_values(call: Call, by_row: Tensor) -> Any:
    return ops.Gather(by_row, ops._RowOfEachValue(call.row_splits))


def _share_among_extremes(call: Call, upstream: Tensor) -> Any:
    winners = ops.Cast(ops.Equal(call.values, _give_to_values(call, call.result)), upstream.dtype)
    shares = ops.DivNoNan(upstream, _RowSum(winners, call.row_splits))
    return winners * _give_to_values(call, shares)


def _times_the_others(call: Call, upstream: Tensor) -> Any:
    """Zeros are counted apart, so that nothing is divided by one."""
    dtype, splits = upstream.dtype, call.row_splits
    is_zero = ops.Equal(call.values, zero(dtype))
    zeros, factors = ops.Cast(is_zero, dtype), ops.SelectV2(is_zero, one(dtype), call.values)
    others = _give_to_values(call, _RowProd(factors, splits)) / factors
    has_no_other_zero = ops.Equal(_give_to_values(call, _RowSum(zeros, splits)), zeros)
    slopes = ops.SelectV2(has_no_other_zero, others, zero(dtype))
    return _give_to_values(call, upstream) * (ops._Conj(slopes) if dtype.is_complex else slopes)


@op(kernel=Native(), shape=_totals_spec, gradients={"values": _give_to_values})
def _RowSum(values: Numbers, row_splits: Indices) -> Tensor:
    """Adds up each row, in order."""


@op(kernel=Native(), shape=_totals_spec, gradients={"values": _times_the_others})
def _RowProd(values: Numbers, row_splits: Indices) -> Tensor:
    """Multiplies the values of each row, in order."""


@op(kernel=Native(), shape=_totals_spec, gradients={"values": _share_among_extremes})
def _RowMax(values: Reals, row_splits: Indices) -> Tensor:
    """The largest value of each row. An empty one gets the lowest finite number."""


@op(kernel=Native(), shape=_totals_spec, gradients={"values": _share_among_extremes})
def _RowMin(values: Reals, row_splits: Indices) -> Tensor:
    """The smallest value of each row. An empty one gets the highest finite number."""


def _sum_of_later(call: Call, upstream: Tensor) -> Any:
    return _RowCumsum(upstream, call.row_splits, call.exclusive, not call.reverse)


def _values_spec(call: Call) -> TensorSpec:
    return TensorSpec(dims(call.values), call.values.dtype)


@op(kernel=Native(), shape=_values_spec, gradients={"values": _sum_of_later})
def _RowCumsum(values: Numbers, row_splits: Indices, exclusive: Bool, reverse: Bool) -> Tensor:
    """As Cumsum, within each row."""
