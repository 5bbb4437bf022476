"""The ops that raise an error unless something holds."""

from typing import Any

import numpy as np

from tfops._base.dtype import float32, float64, resource
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bytes, Input, Inputs, Int, Ints, Shape
from tfops._dispatch.declaration import Native, NativeForm
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, alias, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Bools, Floats, pass_on
from tfops._ops.shape_rules import check_rank, like_first

# A graph runs these three natively. If one fails, the op that it stands for runs, and says why.
_quick_check = op(kernel=Native(), eager=False)


@_quick_check
def _OfShape(input: Input, lengths: Ints) -> Tensor:
    """EnsureShape, with -1 for a length that is not known."""


@_quick_check
def _Finite(tensor: Input) -> Tensor:
    """CheckNumerics for float32 and float64."""


@_quick_check
def _Holds(condition: Input) -> None:
    """Assert."""


def _shape_form(node: Any) -> NativeForm | None:
    if node.shape is None or node.input.dtype is resource:
        return None
    lengths = [-1 if each is None else each for each in node.shape]
    return NativeForm("_OfShape", {"input": node.input, "lengths": lengths})


def _numerics_form(node: Any) -> NativeForm | None:
    is_native = node.tensor.dtype in (float32, float64)
    return NativeForm("_Finite", {"tensor": node.tensor}) if is_native else None


def _check_fit(input: Tensor, shape: Any) -> None:
    if not input.shape.is_compatible_with(shape):
        raise invalid_argument(f"`input` has the shape {input.shape}, which does not fit {shape}")


def _ensured_spec(call: Call) -> TensorSpec:
    _check_fit(call.input, call.shape)
    return TensorSpec(call.input.shape.merge_with(call.shape), call.input.dtype)


@op(shape=_ensured_spec, native_form=_shape_form, gradients={"input": pass_on})
def EnsureShape(input: Input, shape: Shape) -> Tensor:
    """Returns `input`, whose shape must fit `shape`. A trace learns that shape."""
    _check_fit(input, shape)
    return alias(input)


@op(
    shape=like_first,
    native_form=_numerics_form,
    gradients={"tensor": lambda call, g: ops.CheckNumerics(g, b"the gradient of " + call.message)},
    only_looks=True,
)
def CheckNumerics(tensor: Floats, message: Bytes) -> Tensor:
    """Returns `tensor`, which must hold no infinity and no NaN. Nor may its gradient."""
    array = array_view(tensor)
    if not np.isfinite(array).all():
        found = [name for name, test in (("Inf", np.isinf), ("NaN", np.isnan)) if test(array).any()]
        text = message.decode(errors="backslashreplace")
        raise invalid_argument(f"{text} : Tensor had {' and '.join(found)} values")
    return alias(tensor)


def _summary(tensor: Tensor, most: int) -> str:
    if not tensor.dtype.is_numpy_compatible:
        return f"[{tensor.dtype.name}]"
    elements = array_view(tensor).reshape(-1)
    shown = elements if most < 0 else elements[:most]
    words = [e.decode(errors="backslashreplace") if type(e) is bytes else str(e) for e in shown]
    ellipsis = "..." if len(shown) < len(elements) else ""
    return f"[{' '.join(words)}{ellipsis}]"


@op(
    only_looks=True,
    snake_case="_assert",
    native_form=lambda node: NativeForm("_Holds", {"condition": node.condition}),
)
def Assert(condition: Bools, data: Inputs, summarize: Int = 3) -> None:
    """Fails unless the scalar `condition` holds. Shows `summarize` elements of each of `data`."""
    check_rank("condition", condition, 0, 0)
    if not condition:
        raise invalid_argument(
            f"assertion failed: {' '.join(_summary(e, summarize) for e in data)}"
        )


@op()
def NoOp() -> None:
    """Does nothing."""
