"""Other forms of Identity and of the matrix product."""

from typing import Any

from tfops._base.dtype import bfloat16, int8, int32, uint8
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Bytes, Input, Type
from tfops._dispatch.registry import declaration_of, op, twin
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias
from tfops._ops import ops
from tfops._ops.arrays.common import Numbers, run_kernel
from tfops._ops.arrays.products import BatchMatMulV2
from tfops._ops.arrays.shaping import Identity
from tfops._ops.shape_rules import like_first

twin(Identity, "Snapshot", module=__name__, doc="As Identity, with no gradient.", gradients=None)


@op(kernel=declaration_of(Identity).kernel, shape=like_first)
def PreventGradient(input: Input, message: Bytes = "") -> Tensor:
    """As Identity, but asking for its gradient is a LookupError. `message` changes nothing."""
    return alias(input)


def _check_widening(x: Tensor, y: Tensor, result: Type) -> None:
    allowed = (result, int8, uint8) if result in (int32, bfloat16) else (result,)
    if x.dtype not in allowed or y.dtype not in allowed:
        raise invalid_argument(
            f"factors of {x.dtype.name} and {y.dtype.name} give no product of `Tout`, {result.name}"
        )


def _product_spec(call: Call) -> TensorSpec:
    _check_widening(call.x, call.y, call.Tout)
    plain = Call(BatchMatMulV2._op, (call.x, call.y, *call.arguments[3:]))
    rule: Any = plain.op.shape_rule
    return TensorSpec(rule(plain).shape, call.Tout)


@op(shape=_product_spec)
def BatchMatMulV3(
    x: Numbers,
    y: Numbers,
    Tout: Type,
    adj_x: Bool = False,
    adj_y: Bool = False,
    grad_x: Bool = False,
    grad_y: Bool = False,
) -> Tensor:
    """As BatchMatMulV2 in the dtype `Tout`. If that is int32 or bfloat16, a factor may be 8-bit."""
    _check_widening(x, y, Tout)
    x, y = (run_kernel(ops.Cast, each, Tout, False) for each in (x, y))
    product: Tensor = run_kernel(BatchMatMulV2, x, y, adj_x, adj_y, grad_x, grad_y)
    return product
