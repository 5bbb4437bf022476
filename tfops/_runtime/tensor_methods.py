"""How a Tensor is pickled and exported. Its operators are ops, and are supplied beside them."""

from typing import Any

from tfops._native import dlpack
from tfops._native.operand import methods
from tfops._native.tensor import Tensor, array_view
from tfops._runtime.conversion import constant


def _reduce(tensor: Tensor) -> tuple[Any, ...]:
    return constant, (array_view(tensor), tensor.dtype.name)


methods.update(reduce=_reduce, to_dlpack=dlpack.to_dlpack)
