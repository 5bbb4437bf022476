"""The functions of `tfops.strings` that make a row of each string, and the reverse for Unicode."""

from typing import Any

from tfops._base.dtype import DType, int32, int64, string
from tfops._native.readers import read_common
from tfops._native.tensor import Tensor, kept
from tfops._ops import ops
from tfops._ops.arrays.common import zero
from tfops._tensors.arrays import reshape, shape
from tfops._tensors.composite import flat_values, read_rows
from tfops._tensors.ragged_tensor import RaggedTensor, in_name_of, in_rows_of, partitioned
from tfops._values.conversion import TensorLike, naming, to_dtype

_WHITESPACE = zero(string)
_FIRST_SPLIT = kept(to_dtype([0], int64))


def dense_or_ragged(owner: str, argument: str, value: TensorLike, dtype: DType) -> Any:
    found: Any = value
    if type(value) is not Tensor:
        found = read_common(value, dtype.as_datatype_enum)
        found = read_rows(owner, argument, value, dtype) if found is None else found
    if found.dtype is dtype:
        return found
    if isinstance(found, RaggedTensor):
        raise ValueError(f"{owner}: `{argument}` must be {dtype.name}, but is {found.dtype.name}")
    with naming(owner, argument):
        return to_dtype(value, dtype)


def known_rank(owner: str, argument: str, tensor: Any, lowest: int = 0) -> int:
    rank: int | None = tensor.shape.rank if isinstance(tensor, RaggedTensor) else tensor.ndim
    if rank is None:
        raise ValueError(f"{owner}: the rank of `{argument}` must be known")
    if rank < lowest:
        raise ValueError(f"{owner}: `{argument}` must not be a scalar")
    return rank


def last_axis_as_rows(dense: Tensor) -> tuple[Tensor, Tensor]:
    """The elements as a vector, and the row splits of the tensor's last axis."""
    lengths = shape(dense, int64)
    if dense.ndim == 1:
        return dense, ops.ConcatV2([_FIRST_SPLIT, lengths], 0)
    rows = in_rows_of(reshape(dense, [-1]), lengths[-1], ops.Prod(lengths[:-1], 0))
    return rows.flat_values, rows.row_splits


def _nested(strings: Any, values: Tensor, row_splits: Tensor) -> Any:
    """Puts a row of `values` in the place of each string."""
    if isinstance(strings, RaggedTensor):
        return strings._map_values(lambda flat: _nested(flat, values, row_splits))
    rank = strings.ndim
    if rank == 0:
        return values
    rows = partitioned(values, row_splits)
    if rank == 1:
        return rows
    return RaggedTensor.from_tensor(strings, ragged_rank=rank - 1).with_flat_values(rows)


def _strings_of_known_rank(owner: str, input: TensorLike) -> Any:
    strings = dense_or_ragged(owner, "input", input, string)
    known_rank(owner, "input", strings)
    return strings


def split(
    input: TensorLike, sep: TensorLike | None = None, maxsplit: int = -1, name: str | None = None
) -> Any:
    """Cuts each string at `sep`, or at runs of ASCII whitespace if that is None or empty.

    Returns a RaggedTensor with one more axis, or a vector for a scalar. Unless `maxsplit` is
    negative, a string is cut at most that often.

    >>> split(["to be", " or "])
    <tf.RaggedTensor [[b'to', b'be'], [b'or']]>
    """
    strings = dense_or_ragged("strings.split", "input", input, string)
    if isinstance(strings, RaggedTensor):
        return strings._map_values(lambda flat: split(flat, sep, maxsplit, name))
    if strings.ndim is None:
        strings = ops.EnsureShape(strings, [None])
    separator = _WHITESPACE if sep is None else sep
    rows = in_name_of("strings.split", ops._SplitToRows, strings, separator, maxsplit, name)
    return _nested(strings, *rows)


def bytes_split(input: TensorLike, name: str | None = None) -> Any:
    """Cuts each string into its bytes."""
    strings = _strings_of_known_rank("strings.bytes_split", input)
    return _nested(strings, *ops._SplitToBytes(flat_values(strings), name))


def unicode_decode(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> Any:
    """Returns the code points of each string, as int32.

    A malformed character is refused (`errors="strict"`), replaced or left out (`"ignore"`). With
    `replace_control_characters`, those under U+0020 are also replaced or left out.
    """
    strings = _strings_of_known_rank("strings.unicode_decode", input)
    options = input_encoding, errors, replacement_char, replace_control_characters
    splits, points = ops.UnicodeDecode(flat_values(strings), *options, name=name)
    return _nested(strings, points, splits)


def unicode_decode_with_offsets(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    replace_control_characters: bool = False,
    name: str | None = None,
) -> tuple[Any, Any]:
    """As `unicode_decode`, and also says at which byte of its string each character starts."""
    strings = _strings_of_known_rank("strings.unicode_decode_with_offsets", input)
    options = input_encoding, errors, replacement_char, replace_control_characters
    splits, points, starts = ops.UnicodeDecodeWithOffsets(flat_values(strings), *options, name=name)
    return _nested(strings, points, splits), _nested(strings, starts, splits)


def unicode_split(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """Cuts each string into its characters. `errors` is as in `unicode_decode`."""
    strings = _strings_of_known_rank("strings.unicode_split", input)
    options = input_encoding, errors, replacement_char
    splits, points = ops.UnicodeDecode(flat_values(strings), *options, name=name)
    characters = in_name_of("strings.unicode_split", ops._EncodeEach, points, *options)
    return _nested(strings, characters, splits)


def unicode_split_with_offsets(
    input: TensorLike,
    input_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> tuple[Any, Any]:
    """As `unicode_split`, and also says at which byte of its string each character starts."""
    strings = _strings_of_known_rank("strings.unicode_split_with_offsets", input)
    options = input_encoding, errors, replacement_char
    splits, points, starts = ops.UnicodeDecodeWithOffsets(flat_values(strings), *options, name=name)
    characters = in_name_of("strings.unicode_split_with_offsets", ops._EncodeEach, points, *options)
    return _nested(strings, characters, splits), _nested(strings, starts, splits)


def unicode_encode(
    input: TensorLike,
    output_encoding: str,
    errors: str = "replace",
    replacement_char: int = 0xFFFD,
    name: str | None = None,
) -> Any:
    """Makes a string of the code points along the last axis, in UTF-8, UTF-16-BE or UTF-32-BE.

    A number that is no character is refused (`errors="strict"`), replaced or left out (`"ignore"`).
    """
    points = dense_or_ragged("strings.unicode_encode", "input", input, int32)
    rank = known_rank("strings.unicode_encode", "input", points, 1)
    options = output_encoding, errors, replacement_char, name
    if not isinstance(points, RaggedTensor):
        flat, splits = last_axis_as_rows(points)
        return reshape(ops.UnicodeEncode(flat, splits, *options), shape(points)[:-1])
    if rank > 2:
        return points._around(unicode_encode(points.values, *options))
    return ops.UnicodeEncode(points.values, points.row_splits, *options)
