"""Arithmetic, comparison, logic and reductions, with TensorFlow's names and dtype rules.

Operands broadcast, and must have one dtype. A value that is not a tensor takes its partner's.
"""

from collections.abc import Sequence
from typing import Protocol, TypeAlias

from tfops._native.tensor import Tensor
from tfops._public import publish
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


add: _Binary = _elementwise.add
subtract: _Binary = _elementwise.subtract
multiply: _Binary = _elementwise.multiply
divide: _Binary = _elementwise.divide
floordiv: _Binary = _elementwise.floordiv
floormod: _Binary = _elementwise.floormod
pow: _Binary = _elementwise.power
maximum: _Binary = _elementwise.maximum
minimum: _Binary = _elementwise.minimum
equal: _Binary = _elementwise.equal
not_equal: _Binary = _elementwise.not_equal
less: _Binary = _elementwise.less
less_equal: _Binary = _elementwise.less_equal
greater: _Binary = _elementwise.greater
greater_equal: _Binary = _elementwise.greater_equal
logical_and: _Binary = _elementwise.logical_and
logical_or: _Binary = _elementwise.logical_or
logical_xor: _Binary = _elementwise.logical_xor

logical_not: _Unary = _elementwise.logical_not
negative: _Unary = _elementwise.negative
sign: _Unary = _elementwise.sign
abs: _Unary = _elementwise.absolute
square: _Unary = _elementwise.square
sqrt: _Unary = _elementwise.sqrt
exp: _Unary = _elementwise.exp
log: _Unary = _elementwise.log
tanh: _Unary = _elementwise.tanh
sigmoid: _Unary = _elementwise._Sigmoid
softplus: _Activation = _elementwise._Softplus

reduce_sum: _Reduction = _reductions._ReduceSum
reduce_mean: _Reduction = _reductions._ReduceMean
reduce_max: _Reduction = _reductions._ReduceMax
reduce_min: _Reduction = _reductions._ReduceMin
reduce_any: _Reduction = _reductions._ReduceAny
reduce_all: _Reduction = _reductions._ReduceAll
unsorted_segment_sum: _SegmentSum = _gathering._UnsortedSegmentSum

publish(globals())
