"""Matrix products."""

from typing import Annotated, Any

import numpy as np

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, InputIn, Int, Ints, Type
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import call_op, op, twin
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Alike
from tfops._ops.arrays.recipes import sum_like
from tfops._ops.shape_rules import Dims, broadcast, dims

_First = Annotated[Tensor, InputIn("iufc", partner=1)]
_Second = Annotated[Tensor, InputIn("iufc", partner=0)]


def _product_dims(call: Call, a: Dims, b: Dims) -> Dims:
    if a is None or b is None:
        return None
    _, _, transposes_a, transposes_b, *_ = call.arguments
    if len(a) < 2 or len(b) < 2:
        raise invalid_argument(f"the factors need rank 2 or more, but have shapes {a} and {b}")
    rows, left = (a[-1], a[-2]) if transposes_a else a[-2:]
    right, columns = (b[-1], b[-2]) if transposes_b else b[-2:]
    if left != right and None not in (left, right):
        raise invalid_argument(
            f"the first factor, of shape {a}, gives {left} columns, but the second, of shape {b}, "
            f"gives {right} rows"
        )
    return (*(broadcast(a[:-2], b[:-2]) or ()), rows, columns)


def _matrix_spec(call: Call) -> TensorSpec:
    if not {call.a.ndim, call.b.ndim} <= {2, None}:
        raise invalid_argument(
            f"`a` and `b` must have rank 2, but have shapes {call.a.shape} and {call.b.shape}"
        )
    a, b = (dims(each) or (None, None) for each in (call.a, call.b))
    return TensorSpec(_product_dims(call, a, b), call.a.dtype)


def _batch_spec(call: Call) -> TensorSpec:
    return TensorSpec(_product_dims(call, dims(call.x), dims(call.y)), call.x.dtype)


def _by_first(call: Call, upstream: Tensor) -> Any:
    a, b, transposes_a, transposes_b, *_ = call.arguments
    if transposes_a:
        return sum_like(call_op(call.op, (b, upstream, transposes_b, True))[0], a)
    return sum_like(call_op(call.op, (upstream, b, False, not transposes_b))[0], a)


def _by_second(call: Call, upstream: Tensor) -> Any:
    a, b, transposes_a, transposes_b, *_ = call.arguments
    if transposes_b:
        return sum_like(call_op(call.op, (upstream, a, True, transposes_a))[0], b)
    return sum_like(call_op(call.op, (a, upstream, not transposes_a, False))[0], b)


@op(
    kernel=Native(ufunc=np.matmul),
    outputs="product",
    shape=_matrix_spec,
    gradients={"a": _by_first, "b": _by_second},
)
def MatMul(
    a: _First,
    b: _Second,
    transpose_a: Bool = False,
    transpose_b: Bool = False,
    grad_a: Bool = False,
    grad_b: Bool = False,
) -> Tensor:
    """Multiplies two matrices. `grad_a` and `grad_b` change nothing."""


@op(kernel=Native(ufunc=np.matmul), shape=_batch_spec, gradients={"x": _by_first, "y": _by_second})
def BatchMatMulV2(
    x: _First,
    y: _Second,
    adj_x: Bool = False,
    adj_y: Bool = False,
    grad_x: Bool = False,
    grad_y: Bool = False,
) -> Tensor:
    """Multiplies the matrices in the last two axes. The other axes broadcast.

    `adj_x` and `adj_y` transpose and conjugate a factor. `grad_x` and `grad_y` change nothing.
    """


twin(
    BatchMatMulV2,
    "BatchMatMul",
    doc="As BatchMatMulV2, but the other axes must be equal.",
)


@op(kernel=Native(ufunc=np.matmul), eager=False)
def _Contract(
    inputs: Alike,
    x_labels: Ints,
    y_labels: Ints,
    broadcast_labels: Ints,
    rank: Int,
    relu: Bool = False,
) -> Tensor:
    """Multiplies two float32 `inputs` by the labels of their axes, and adds a third as a bias.

    The result's axes have the labels below `rank`, in order. The others are summed over.
    """


@op(kernel=Native(), outputs=("values", "indices"), eager=False)
def _TopOfProduct(
    a: Input, b: Input, k: Int, transpose_b: Bool, index_type: Type
) -> tuple[Tensor, Tensor]:
    """TopKV2 of the MatMul of two float32 matrices, which is never held whole."""
