"""`tfops.strings.ngrams`."""

from collections.abc import Sequence
from typing import Any

from tfops._base.dtype import string
from tfops._ops import ops
from tfops._tensors.arrays import concat, reshape, shape
from tfops._tensors.ragged_tensor import RaggedTensor, partitioned
from tfops._tensors.string_splitting import dense_or_ragged, known_rank, last_axis_as_rows
from tfops._values.conversion import TensorLike


def _pads(pad_values: Any, padding_width: int | None) -> tuple[Any, Any, int]:
    """The left pad, the right pad and their number, as StringNGrams takes them."""
    if pad_values is None and padding_width is None:
        return b"", b"", 0
    pair = pad_values if isinstance(pad_values, list | tuple) else (pad_values, pad_values)
    if pad_values is None:
        raise ValueError(f"strings.ngrams: `padding_width` {padding_width} needs `pad_values`")
    if len(pair) != 2 or not all(isinstance(each, str | bytes) for each in pair):
        raise TypeError(
            f"strings.ngrams: `pad_values` must be a string, two or None, but is {pad_values!r}"
        )
    if padding_width is not None and padding_width < 1:
        raise ValueError(
            f"strings.ngrams: `padding_width` must be positive, but is {padding_width}"
        )
    return pair[0], pair[1], -1 if padding_width is None else padding_width


def _ngrams_of(data: Any, options: tuple[Any, ...]) -> Any:
    if not isinstance(data, RaggedTensor):
        rank = known_rank("strings.ngrams", "data", data, 1)
        grams = ops.StringNGrams(*last_axis_as_rows(data), *options).ngrams
        if rank == 1:
            return grams
        outer = shape(data)[:-1]
        # A length of -1 would be refused where there are no rows.
        row_length = shape(grams) // ops.Maximum(ops.Prod(outer, 0), 1)
        return reshape(grams, concat([outer, row_length], 0))
    values = data.values
    if isinstance(values, RaggedTensor) or values.ndim not in (1, None):
        return data._around(_ngrams_of(values, options))
    return partitioned(*ops.StringNGrams(values, data.row_splits, *options))


def ngrams(
    data: TensorLike,
    ngram_width: int | Sequence[int],
    separator: str = " ",
    pad_values: str | bytes | Sequence[str | bytes] | None = None,
    padding_width: int | None = None,
    preserve_short_sequences: bool = False,
    name: str | None = None,
) -> Any:
    """Joins each run of `ngram_width` tokens along the last axis, for each width in turn.

    >>> ngrams(["a", "b", "c"], 2).numpy().tolist()
    [b'a b', b'b c']

    Args:
        data: Tokens, dense or ragged. The result has the same form.
        ngram_width: A width from 1 to 1,024, or a list of them.
        separator: What goes between two tokens.
        pad_values: A token to add at both ends of each row, or one for each end.
        padding_width: How often to add it. The default and the most is one less than the width.
        preserve_short_sequences: Whether a row that is too short for any n-gram gives one of all
            its tokens.
        name: The name of the op.
    """
    widths = ngram_width if isinstance(ngram_width, list | tuple) else (ngram_width,)
    if min(widths, default=1) < 1:
        raise ValueError(f"strings.ngrams: `ngram_width` must be positive, but is {ngram_width}")
    options = separator, widths, *_pads(pad_values, padding_width), preserve_short_sequences, name
    return _ngrams_of(dense_or_ragged("strings.ngrams", "data", data, string), options)
