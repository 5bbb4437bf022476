"""What Python's operators do to tensors, variables and IndexedSlices."""

import numbers
from collections.abc import Callable
from typing import Any

from tfops._base.dtype import bool_, resource
from tfops._native.dlpack import to_dlpack
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.arithmetic import add, divide, with_dtype
from tfops._tensors.indexing import get_item
from tfops._tensors.products import matmul
from tfops._values.arrow_columns import to_arrow
from tfops._values.conversion import to_tensor
from tfops._values.export import reduce_tensor
from tfops._values.ragged_values import Ragged


def _by_bits(
    symbol: str, of_bools: Callable[..., Tensor], of_integers: Callable[..., Tensor]
) -> Callable[[Any, Any], Tensor]:
    def method(x: Any, y: Any) -> Tensor:
        x, y, dtype = with_dtype(symbol, x, y)
        return of_bools(x, y) if dtype is bool_ else of_integers(x, y)

    return method


def _invert(x: Operand) -> Tensor:
    return ops.LogicalNot(x) if x.dtype is bool_ else ops.Invert(x)


def _has_elements(value: Any) -> bool:
    if isinstance(value, Ragged):
        return True
    try:
        to_tensor(value)
    except (TypeError, ValueError):
        return isinstance(value, numbers.Number)
    return True


def _comparison(compare: Callable[..., Tensor], if_unlike: bool) -> Callable[[Operand, Any], Any]:
    """As an operator, a comparison also takes what is no tensor at all, or does not broadcast."""

    def method(tensor: Operand, other: Any) -> Any:
        if tensor.dtype is resource:
            return (tensor is not other) == if_unlike
        try:
            return compare(tensor, other, False)
        except ValueError:
            if _has_elements(other):  # Python's answer would pass for one about the elements.
                raise
            return NotImplemented

    return method


SPECIAL_METHODS: dict[str, Callable[..., Any]] = {
    "__add__": add,
    "__sub__": ops.Sub,
    "__mul__": ops.Mul,
    "__truediv__": divide,
    "__floordiv__": ops.FloorDiv,
    "__mod__": ops.FloorMod,
    "__matmul__": matmul,
    "__pow__": ops.Pow,
    "__neg__": ops.Neg,
    "__abs__": ops.Abs,
    "__and__": _by_bits("&", ops.LogicalAnd, ops.BitwiseAnd),
    "__or__": _by_bits("|", ops.LogicalOr, ops.BitwiseOr),
    "__xor__": _by_bits("^", ops._LogicalXor, ops.BitwiseXor),
    "__invert__": _invert,
    "__eq__": _comparison(ops.Equal, if_unlike=False),
    "__ne__": _comparison(ops.NotEqual, if_unlike=True),
    "__lt__": ops.Less,
    "__le__": ops.LessEqual,
    "__gt__": ops.Greater,
    "__ge__": ops.GreaterEqual,
    "__getitem__": get_item,
    "__reduce__": reduce_tensor,
    "__dlpack__": to_dlpack,
    "__arrow_c_array__": to_arrow,
}
