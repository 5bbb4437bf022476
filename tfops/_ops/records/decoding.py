"""The ops that read numbers and CSV lines from strings."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, as_dtype, float32, int32
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AnyInput, Argument, Bool, Bytes, InputOf, Ints, ListOf
from tfops._dispatch.declaration import NO_GRADIENT, Native, list_output
from tfops._dispatch.registry import op
from tfops._native.dispatch import FastRule
from tfops._native.readers import read_common
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import dims, known_integer, with_axis
from tfops._ops.strings.common import Strings


class TypeIn(Argument):
    """A dtype attribute with a few allowed values."""

    annotation = "DTypeLike"

    def __init__(self, names: str) -> None:
        super().__init__(FastRule.IN_PYTHON)
        self.names = names.split()

    def convert(self, value: Any, arguments: Sequence[Any]) -> DType:
        dtype = as_dtype(value)
        if dtype.name not in self.names:
            raise invalid_argument(f"expected one of {', '.join(self.names)}, but got {dtype.name}")
        return dtype


class _Default(AnyInput):
    """Defaults are mostly literals, and a line has dozens. The fast path takes no such list."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> Tensor:
        tensor = read_common(value, 0)
        return super().convert(value, arguments) if tensor is None else tensor


_REALS = "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16"
NumberType = Annotated[DType, TypeIn("float32 float64 int32 int64 uint32 uint64")]
RawType = Annotated[DType, TypeIn(f"{_REALS} complex64 complex128 bool")]
PaddedType = Annotated[DType, TypeIn(_REALS)]
Defaults = Annotated[Sequence[Tensor], ListOf(_Default(), FastRule.IN_PYTHON)]
Length = Annotated[Tensor, InputOf(int32)]


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(call.string_tensor.shape, call.out_type),
    gradients=NO_GRADIENT,
)
def StringToNumber(string_tensor: Strings, out_type: NumberType = float32) -> Tensor:
    """Reads each string as a number. Spaces may surround it, and an integer must fit."""


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(with_axis(dims(call.bytes), -1, None), call.out_type),
    gradients=NO_GRADIENT,
)
def DecodeRaw(bytes: Strings, out_type: RawType, little_endian: Bool = True) -> Tensor:
    """Reads the bytes of strings of one length as numbers, along a new last axis."""


def _padded_shape(call: Call) -> TensorSpec:
    length = known_integer(call.fixed_length)
    count = None if length is None or length < 0 else length // call.out_type.size
    return TensorSpec(with_axis(dims(call.input_bytes), -1, count), call.out_type)


@op(kernel=Native(), shape=_padded_shape, gradients=NO_GRADIENT)
def DecodePaddedRaw(
    input_bytes: Strings, fixed_length: Length, out_type: PaddedType, little_endian: Bool = True
) -> Tensor:
    """As DecodeRaw, after each string is cut or padded with zeros to `fixed_length` bytes."""


@op(
    kernel=Native(),
    outputs=[list_output("output", counted_by="record_defaults")],
    shape=lambda call: [TensorSpec(call.records.shape, e.dtype) for e in call.record_defaults],
    gradients=NO_GRADIENT,
)
def DecodeCSV(
    records: Strings,
    record_defaults: Defaults,
    field_delim: Bytes = ",",
    use_quote_delim: Bool = True,
    na_value: Bytes = "",
    select_cols: Ints = [],
) -> list[Tensor]:
    """Splits each line into fields, and returns a tensor for each column.

    A column has the dtype of its default, which stands in for an empty field and for `na_value`.
    A column whose default is empty is required.
    """
