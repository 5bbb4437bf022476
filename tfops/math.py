"""Arithmetic, comparison, logic and reductions, with TensorFlow's names and dtype rules.

Operands broadcast, and must have one dtype. A value that is not a tensor takes its partner's.
"""

from collections.abc import Sequence
from typing import Any, Protocol, TypeAlias

from tfops._native.tensor import Tensor
from tfops._runtime.conversion import TensorLike
from tfops.ops import _elementwise, _gathering, _reductions

__all__ = [
    "abs",
    "add",
    "divide",
    "equal",
    "exp",
    "floordiv",
    "floormod",
    "greater",
    "greater_equal",
    "less",
    "less_equal",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "matmul",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "not_equal",
    "pow",
    "reduce_all",
    "reduce_any",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "sigmoid",
    "sign",
    "softplus",
    "sqrt",
    "square",
    "subtract",
    "tanh",
    "unsorted_segment_sum",
]

_Axes: TypeAlias = int | Sequence[int] | Tensor | None


class _Unary(Protocol):
    def __call__(self, x: TensorLike, name: str | None = None) -> Tensor: ...


class _Activation(Protocol):
    def __call__(self, features: TensorLike, name: str | None = None) -> Tensor: ...


class _Binary(Protocol):
    def __call__(self, x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor: ...


class _Reduction(Protocol):
    def __call__(
        self,
        input_tensor: TensorLike,
        axis: _Axes = None,
        keepdims: bool = False,
        name: str | None = None,
    ) -> Tensor: ...


class _Product(Protocol):
    def __call__(
        self,
        a: TensorLike,
        b: TensorLike,
        transpose_a: bool = False,
        transpose_b: bool = False,
        name: str | None = None,
    ) -> Tensor: ...


class _SegmentSum(Protocol):
    def __call__(
        self,
        data: TensorLike,
        segment_ids: TensorLike,
        num_segments: TensorLike,
        name: str | None = None,
    ) -> Tensor: ...


def _published(function: Any) -> Any:
    function.__module__ = __name__  # Where pickle looks for it.
    return function


add: _Binary = _published(_elementwise.add)
subtract: _Binary = _published(_elementwise.subtract)
multiply: _Binary = _published(_elementwise.multiply)
divide: _Binary = _published(_elementwise.divide)
floordiv: _Binary = _published(_elementwise.floordiv)
floormod: _Binary = _published(_elementwise.floormod)
pow: _Binary = _published(_elementwise.power)
maximum: _Binary = _published(_elementwise.maximum)
minimum: _Binary = _published(_elementwise.minimum)
equal: _Binary = _published(_elementwise.equal)
not_equal: _Binary = _published(_elementwise.not_equal)
less: _Binary = _published(_elementwise.less)
less_equal: _Binary = _published(_elementwise.less_equal)
greater: _Binary = _published(_elementwise.greater)
greater_equal: _Binary = _published(_elementwise.greater_equal)
logical_and: _Binary = _published(_elementwise.logical_and)
logical_or: _Binary = _published(_elementwise.logical_or)
logical_xor: _Binary = _published(_elementwise.logical_xor)

logical_not: _Unary = _published(_elementwise.logical_not)
negative: _Unary = _published(_elementwise.negative)
sign: _Unary = _published(_elementwise.sign)
abs: _Unary = _published(_elementwise.absolute)
square: _Unary = _published(_elementwise.square)
sqrt: _Unary = _published(_elementwise.sqrt)
exp: _Unary = _published(_elementwise.exp)
log: _Unary = _published(_elementwise.log)
tanh: _Unary = _published(_elementwise.tanh)
sigmoid: _Unary = _published(_elementwise._Sigmoid)
softplus: _Activation = _published(_elementwise._Softplus)

reduce_sum: _Reduction = _published(_reductions._ReduceSum)
reduce_mean: _Reduction = _published(_reductions._ReduceMean)
reduce_max: _Reduction = _published(_reductions._ReduceMax)
reduce_min: _Reduction = _published(_reductions._ReduceMin)
reduce_any: _Reduction = _published(_reductions._ReduceAny)
reduce_all: _Reduction = _published(_reductions._ReduceAll)
matmul: _Product = _published(_reductions._Matmul)
unsorted_segment_sum: _SegmentSum = _published(_gathering._UnsortedSegmentSum)
