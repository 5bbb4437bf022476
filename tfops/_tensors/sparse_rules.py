"""What ops do with sparse tensors: measure them, or change their values and keep their zeros."""

import functools
from collections.abc import Callable
from typing import Any

from tfops._base.dtype import int32, int64
from tfops._dispatch.registry import declared
from tfops._native.dispatch import Op
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._tensors.arithmetic import divide
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import TensorLike, own_argument


def _at_entries(owner: str, sparse: SparseTensor, other: TensorLike) -> Any:
    """The elements of `other` that meet the entries, without broadcasting it to the dense shape."""
    if type(other) in (int, float, complex):
        return other
    dense = own_argument(owner, "y", other, sparse.dtype)
    if dense.ndim == 0:
        return dense
    given, shape = shape_of(dense), sparse.dense_shape
    missing = ops.Size(shape) - ops.Size(given)
    lengths = ops.ConcatV2([ops.Cast(ops.Fill(ops.Maximum(missing, 0)[None], 1), int64), given], 0)
    message: list[Any] = [f"{owner}: the shape", given, "must broadcast to the sparse one,", shape]
    ops.Assert(missing >= 0, message, 8)
    is_repeated = ops.Equal(lengths, 1)
    ops.Assert(ops.All(is_repeated | ops.Equal(lengths, shape), 0), message, 8)
    return ops.GatherNd(ops.Reshape(dense, lengths), sparse.indices * ops.Cast(~is_repeated, int64))


def divided(sparse: SparseTensor, divisor: TensorLike) -> SparseTensor:
    return sparse.with_values(divide(sparse.values, _at_entries("divide", sparse, divisor)))


def _multiply(function: Any, x: Any, y: Any, name: Any) -> SparseTensor:
    sparse, dense = (x, y) if isinstance(x, SparseTensor) else (y, x)
    factors = _at_entries("multiply", sparse, dense)
    return SparseTensor.with_values(sparse, function(sparse.values, factors, name))


def _on_values(function: Any, sparse: SparseTensor, name: Any) -> SparseTensor:
    return sparse.with_values(function(sparse.values, name))


def _shape(function: Any, sparse: SparseTensor, out_type: Any, name: Any) -> Tensor:
    return ops.Cast(sparse.dense_shape, out_type or int32, False, name)


def _size(function: Any, sparse: SparseTensor, out_type: Any, name: Any) -> Tensor:
    return ops.Cast(ops.Prod(sparse.dense_shape, 0), out_type or int32, False, name)


def _rank(function: Any, sparse: SparseTensor, name: Any) -> Tensor:
    return ops.Size(sparse.dense_shape, int32, name)


_KEEPING_ZERO = "Abs", "Erf", "Identity", "Neg", "Sign", "Sqrt", "Square", "Tanh"
_RULES: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_KEEPING_ZERO, _on_values),
    "Mul": _multiply,
    "Shape": _shape,
    "Size": _size,
    "Rank": _rank,
}


def sparse_call(op: Op, given: tuple[Any, ...]) -> Any:
    """What to call instead of the op, or None. A rule gets the op's function and its arguments."""
    rule = _RULES.get(op.name)
    if rule is None:
        return None
    return functools.partial(rule, declared[op.name].positional, *given)
