"""The ops that do all of Keras's TextVectorization at once, for text split at whitespace."""

from typing import Annotated

from tfops._base.dtype import int64
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Bool, Int, Ints, TableHandle
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.features.splits import splits_spec
from tfops._ops.shape_rules import valid_length
from tfops._ops.strings.common import Strings

Length = Annotated[int, AtLeast(-1)]


@op(
    kernel=Native(),
    outputs=("ids", "row_splits"),
    shape=lambda call: [TensorSpec([None], int64), splits_spec(call.texts.shape.num_elements())],
    gradients=NO_GRADIENT,
    only_looks=True,
)
def _TextToRaggedIds(
    table_handle: TableHandle,
    texts: Strings,
    lower: Bool,
    strip_punctuation: Bool,
    ngram_widths: Ints,
    unknown_id: Int,
    length: Length,
) -> tuple[Tensor, Tensor]:
    """Gives a row for each text, with the ids of its first `length` n-grams, or with -1 of all."""


def _padded_spec(call: Call) -> TensorSpec:
    return TensorSpec([call.texts.shape.num_elements(), valid_length(call.length)], int64)


@op(kernel=Native(), shape=_padded_spec, gradients=NO_GRADIENT, only_looks=True)
def _TextToPaddedIds(
    table_handle: TableHandle,
    texts: Strings,
    lower: Bool,
    strip_punctuation: Bool,
    ngram_widths: Ints,
    unknown_id: Int,
    length: Length,
) -> Tensor:
    """As _TextToRaggedIds, with zeros that fill each row up to `length` or to the longest."""
