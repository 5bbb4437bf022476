"""The ops that measure strings and take parts of them."""

from typing import Annotated, Any

from tfops._base.dtype import int32, string
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputLike, OneOf
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Integers
from tfops._ops.shape_rules import broadcast, dims
from tfops._ops.strings.common import Strings, one_per_element

Unit = Annotated[Any, OneOf("BYTE", "UTF8_CHAR")]
LikePos = Annotated[Tensor, InputLike(1)]


@op(**one_per_element("input", int32))
def StringLength(input: Strings, unit: Unit = "BYTE") -> Tensor:
    """Returns the length of each string as int32, in bytes or in `"UTF8_CHAR"`."""


@op(**one_per_element("input", string))
def StringStrip(input: Strings) -> Tensor:
    """Removes ASCII whitespace from both ends of each string."""


def _substr_shape(call: Call) -> TensorSpec:
    return TensorSpec(broadcast(dims(call.input), dims(call.pos)), string)


@op(kernel=Native(), shape=_substr_shape, gradients=NO_GRADIENT)
def Substr(input: Strings, pos: Integers, len: LikePos, unit: Unit = "BYTE") -> Tensor:
    """Returns up to `len` units of each string from `pos` on. A negative `pos` counts from the end.

    `pos` and `len` have one shape, which broadcasts with that of `input`.
    """
