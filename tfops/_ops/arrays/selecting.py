"""The ops that choose elements by a condition."""

from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import bool_, int64
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputIn
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import NATIVE_REALS, Bools, Elements, numpy_op, zero
from tfops._ops.arrays.recipes import sum_like, zeros_like
from tfops._ops.shape_rules import broadcast, dims

_IfTrue = Annotated[Tensor, InputIn("*", partner=2)]
_IfFalse = Annotated[Tensor, InputIn("*", partner=1)]


def _selected_spec(call: Call) -> TensorSpec:
    return TensorSpec(broadcast(dims(call.condition), dims(call.t), dims(call.e)), call.t.dtype)


@op(
    kernel=Native(),
    shape=_selected_spec,
    gradients={
        "t": lambda call, g: sum_like(ops.SelectV2(call.condition, g, zero(g.dtype)), call.t),
        "e": lambda call, g: sum_like(ops.SelectV2(call.condition, zero(g.dtype), g), call.e),
    },
)
def SelectV2(condition: Bools, t: _IfTrue, e: _IfFalse) -> Tensor:
    """Takes `t` where `condition` holds, and `e` elsewhere. All three broadcast."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(call.x.shape, call.x.dtype),
    gradients={
        "x": lambda call, g: ops.Select(call.condition, g, zeros_like(g)),
        "y": lambda call, g: ops.Select(call.condition, zeros_like(g), g),
    },
)
def Select(condition: Bools, x: _IfTrue, y: _IfFalse) -> Tensor:
    """As SelectV2 for `x` and `y` of one shape. A vector of conditions picks whole rows."""


@numpy_op(
    outputs="index",
    shape=lambda call: TensorSpec([None, call.condition.ndim], int64),
    gradients=NO_GRADIENT,
    like=None,
    native={"condition": [bool_, *NATIVE_REALS]},
)
def Where(condition: Elements) -> Any:
    """Returns the index of each element that is not zero or False, as a row of int64."""
    return np.argwhere(condition)
