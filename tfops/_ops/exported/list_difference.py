"""ListDiff, with which `tf.tensordot` finds its free axes when a rank is not known."""

import numpy as np

from tfops._base.dtype import int32
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Type
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, run_kernel
from tfops._ops.shape_rules import check_rank, index_dtype
from tfops._values.conversion import constant


def _check(x: Tensor, y: Tensor, out_idx: Type) -> None:
    check_rank("x", x, 1, 1)
    check_rank("y", y, 1, 1)
    index_dtype("out_idx", out_idx)
    if y.dtype is not x.dtype:
        raise invalid_argument(f"`y` must be {x.dtype.name}, as `x` is, but is {y.dtype.name}")


def _specs(call: Call) -> list[TensorSpec]:
    _check(call.x, call.y, call.out_idx)
    return [TensorSpec([None], call.x.dtype), TensorSpec([None], call.out_idx)]


@op(outputs=["out", "idx"], shape=_specs)
def ListDiff(x: Elements, y: Elements, out_idx: Type = int32) -> tuple[Tensor, Tensor]:
    """Returns the elements of the vector `x` that are not in `y`, and their places in `x`."""
    _check(x, y, out_idx)
    unwanted = set(array_view(y).tolist())
    is_kept = [each not in unwanted for each in array_view(x).tolist()]
    places = constant(np.flatnonzero(is_kept), out_idx)
    return run_kernel(ops.Gather, x, places, True), places
