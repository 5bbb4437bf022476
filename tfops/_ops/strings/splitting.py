"""The ops that cut strings into tokens."""

from typing import Any

from tfops._base.dtype import int64, string
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Int
from tfops._dispatch.declaration import NO_GRADIENT, Native
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._ops.features.splits import splits_spec
from tfops._ops.strings.common import Strings

_TOKENS = TensorSpec([None], string)

_SPARSE: dict[str, Any] = {
    "kernel": Native(),
    "outputs": ("indices", "values", "shape"),
    "shape": lambda call: [TensorSpec([None, 2], int64), _TOKENS, TensorSpec([2], int64)],
    "gradients": NO_GRADIENT,
}
_RAGGED: dict[str, Any] = {
    "kernel": Native(),
    "outputs": ("values", "row_splits"),
    "shape": lambda call: [_TOKENS, splits_spec(call.input.shape.num_elements())],
    "gradients": NO_GRADIENT,
}


@op(**_SPARSE)
def StringSplit(
    input: Strings, delimiter: Strings, skip_empty: Bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """Cuts a vector of strings at any byte of `delimiter`, or into bytes if that is empty.

    The tokens are the parts of a sparse matrix, with a row for each string.
    """


@op(**_SPARSE)
def StringSplitV2(
    input: Strings, sep: Strings, maxsplit: Int = -1
) -> tuple[Tensor, Tensor, Tensor]:
    """Cuts a vector of strings at `sep`, or at runs of ASCII whitespace if that is empty.

    The tokens are the parts of a sparse matrix, with a row for each string. Unless `maxsplit` is
    negative, a string is cut at most that often.
    """


@op(**_RAGGED)
def _SplitToRows(input: Strings, sep: Strings, maxsplit: Int) -> tuple[Tensor, Tensor]:
    """As StringSplitV2, for strings of any shape, with row splits in the place of indices."""


@op(**_RAGGED)
def _SplitToBytes(input: Strings) -> tuple[Tensor, Tensor]:
    """Makes a token of each byte, with a row for each string."""
