"""The op that turns numbers into the ids of the ranges in which they lie."""

import array
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int32
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Argument, wrong_type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Reals


class _Boundaries(Argument):
    """The kernel gets the bytes of float32s, which are quick to compare with the last call's."""

    annotation = "Sequence[float]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> bytes:
        if type(value) is bytes and len(value) % 4 == 0:
            return value
        numbers = value.tolist() if isinstance(value, np.ndarray) else value
        if isinstance(numbers, list | tuple):
            try:
                return array.array("f", numbers).tobytes()
            except TypeError:
                pass
        raise wrong_type("a list of numbers", value)


@op(kernel=Native(), shape=lambda call: TensorSpec(call.input.shape, int32), gradients=NO_GRADIENT)
def Bucketize(
    input: Reals, boundaries: Annotated[Sequence[float], _Boundaries(FastRule.IN_PYTHON)]
) -> Tensor:
    """Returns how many of the sorted `boundaries` each number has reached, as int32.

    The boundaries are rounded to float32, and so are integers. A NaN gets the last bucket.
    """
