"""The ops between strings and code points."""

from typing import Annotated, Any

from tfops._base.dtype import int32, int64, string
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Bytes, Input, Int, OneOf, Type
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Integers
from tfops._ops.features.splits import row_count, splits_spec
from tfops._ops.strings.common import Strings

Errors = Annotated[Any, OneOf("strict", "replace", "ignore")]
OutputEncoding = Annotated[Any, OneOf("UTF-8", "UTF-16-BE", "UTF-32-BE")]


def _decoded_shape(call: Call) -> list[TensorSpec]:
    return [splits_spec(call.input.shape.num_elements(), call.Tsplits), TensorSpec([None], int32)]


@op(
    kernel=Native(),
    outputs=("row_splits", "char_values"),
    shape=_decoded_shape,
    gradients=NO_GRADIENT,
)
def UnicodeDecode(
    input: Strings,
    input_encoding: Bytes,
    errors: Errors = "replace",
    replacement_char: Int = 0xFFFD,
    replace_control_characters: Bool = False,
    Tsplits: Type = int64,
) -> tuple[Tensor, Tensor]:
    """Returns the code points of all the strings, with a row for each string.

    A malformed character is refused (`"strict"`), replaced or left out (`"ignore"`). With
    `replace_control_characters`, those under U+0020 are also replaced or left out.
    """


@op(
    kernel=Native(),
    outputs=("row_splits", "char_values", "char_to_byte_starts"),
    shape=lambda call: [*_decoded_shape(call), TensorSpec([None], int64)],
    gradients=NO_GRADIENT,
)
def UnicodeDecodeWithOffsets(
    input: Strings,
    input_encoding: Bytes,
    errors: Errors = "replace",
    replacement_char: Int = 0xFFFD,
    replace_control_characters: Bool = False,
    Tsplits: Type = int64,
) -> tuple[Tensor, Tensor, Tensor]:
    """As UnicodeDecode, and also says at which byte of its string each character starts."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec([row_count(call.input_splits)], string),
    gradients=NO_GRADIENT,
)
def UnicodeEncode(
    input_values: Integers,
    input_splits: Input,
    output_encoding: OutputEncoding,
    errors: Errors = "replace",
    replacement_char: Int = 0xFFFD,
) -> Tensor:
    """Makes a string of each row of code points. `errors` is for those that are no character."""


@op(
    kernel=Native("UnicodeEncode"),
    shape=lambda call: TensorSpec([call.input_values.shape.num_elements()], string),
    gradients=NO_GRADIENT,
)
def _EncodeEach(
    input_values: Integers, output_encoding: OutputEncoding, errors: Errors, replacement_char: Int
) -> Tensor:
    """As UnicodeEncode, with a row for each code point."""
