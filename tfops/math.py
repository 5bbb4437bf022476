"""Arithmetic, comparison, logic and reductions, with TensorFlow's names and dtype rules.

Operands broadcast, and must have one dtype. A value that is not a tensor takes its partner's.
"""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from tfops._base.public import publish
from tfops._native.tensor import Tensor
from tfops._ops.arrays import elementwise, gathering, reductions
from tfops._values.conversion import TensorLike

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


class _SegmentSum(Protocol):
    def __call__(
        self,
        data: TensorLike,
        segment_ids: TensorLike,
        num_segments: TensorLike,
        name: str | None = None,
    ) -> Tensor: ...


add: _Binary = elementwise.add
subtract: _Binary = elementwise.subtract
multiply: _Binary = elementwise.multiply
divide: _Binary = elementwise.divide
floordiv: _Binary = elementwise.floordiv
floormod: _Binary = elementwise.floormod
pow: _Binary = elementwise.power
maximum: _Binary = elementwise.maximum
minimum: _Binary = elementwise.minimum
equal: _Binary = elementwise.equal
not_equal: _Binary = elementwise.not_equal
less: _Binary = elementwise.less
less_equal: _Binary = elementwise.less_equal
greater: _Binary = elementwise.greater
greater_equal: _Binary = elementwise.greater_equal
logical_and: _Binary = elementwise.logical_and
logical_or: _Binary = elementwise.logical_or
logical_xor: _Binary = elementwise.logical_xor

logical_not: _Unary = elementwise.logical_not
negative: _Unary = elementwise.negative
sign: _Unary = elementwise.sign
abs: _Unary = elementwise.absolute
square: _Unary = elementwise.square
sqrt: _Unary = elementwise.sqrt
exp: _Unary = elementwise.exp
log: _Unary = elementwise.log
tanh: _Unary = elementwise.tanh
sigmoid: _Unary = elementwise._Sigmoid
softplus: _Activation = elementwise._Softplus

reduce_sum: _Reduction = reductions._ReduceSum
reduce_mean: _Reduction = reductions._ReduceMean
reduce_max: _Reduction = reductions._ReduceMax
reduce_min: _Reduction = reductions._ReduceMin
reduce_any: _Reduction = reductions._ReduceAny
reduce_all: _Reduction = reductions._ReduceAll
unsorted_segment_sum: _SegmentSum = gathering._UnsortedSegmentSum

publish(globals())
