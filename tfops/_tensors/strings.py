"""The functions of `tfops.strings` that give one result for each element."""

from collections.abc import Callable
from typing import Any

from tfops._base.dtype import DTypeLike, float32, string
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.composite import elementwise, read_rows
from tfops._values.conversion import TensorLike

_TEXT = (str, bytes)


def _per_string(owner: str, function: Callable[[Any], Tensor], input: Any) -> Any:
    """As `elementwise`. An Arrow column of lists is read as a ragged tensor."""
    if type(input) is Tensor:
        return function(input)
    if hasattr(input, "__arrow_c_stream__") or hasattr(input, "__arrow_c_array__"):
        input = read_rows(f"strings.{owner}", "input", input, string)
    return elementwise(function, input)


def to_hash_bucket(input: TensorLike, num_buckets: int, name: str | None = None) -> Any:
    """Returns MurmurHash64A of each string, modulo `num_buckets`, as int64."""
    return elementwise(lambda text: ops.StringToHashBucket(text, num_buckets, name), input)


def to_hash_bucket_fast(input: TensorLike, num_buckets: int, name: str | None = None) -> Any:
    """Returns FarmHash Fingerprint64 of each string, modulo `num_buckets`, as int64."""
    return elementwise(lambda text: ops.StringToHashBucketFast(text, num_buckets, name), input)


def to_hash_bucket_strong(
    input: TensorLike, num_buckets: int, key: list[int] | tuple[int, int], name: str | None = None
) -> Any:
    """Returns SipHash-2-4 of each string under `key`, modulo `num_buckets`, as int64."""
    return elementwise(
        lambda text: ops.StringToHashBucketStrong(text, num_buckets, key, name), input
    )


def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Any:
    """Writes numbers, bools or strings as text, as printf does.

    Floats get `%f`, or `%e` if `scientific`, or `%g` if `shortest`. `fill` is printf's flag.
    """
    return elementwise(
        lambda numbers: ops.AsString(numbers, precision, scientific, shortest, width, fill, name),
        input,
    )


def to_number(input: TensorLike, out_type: "DTypeLike" = float32, name: str | None = None) -> Any:
    """Reads each string as a number of the dtype `out_type`."""
    return _per_string("to_number", lambda text: ops.StringToNumber(text, out_type, name), input)


def lower(input: TensorLike, encoding: str = "", name: str | None = None) -> Any:
    """Lowers the letters of ASCII, or with `encoding="utf-8"` those of all Unicode."""
    return _per_string("lower", lambda text: ops.StringLower(text, encoding, name), input)


def upper(input: TensorLike, encoding: str = "", name: str | None = None) -> Any:
    """Capitalises the letters of ASCII, or with `encoding="utf-8"` those of all Unicode."""
    return _per_string("upper", lambda text: ops.StringUpper(text, encoding, name), input)


def strip(input: TensorLike, name: str | None = None) -> Any:
    """Removes ASCII whitespace from both ends of each string."""
    return _per_string("strip", lambda text: ops.StringStrip(text, name), input)


def length(input: TensorLike, unit: str = "BYTE", name: str | None = None) -> Any:
    """Returns the length of each string as int32, in bytes or in `"UTF8_CHAR"`."""
    return _per_string("length", lambda text: ops.StringLength(text, unit, name), input)


def substr(
    input: TensorLike, pos: TensorLike, len: TensorLike, unit: str = "BYTE", name: str | None = None
) -> Any:
    """Returns up to `len` units of each string from `pos` on. A negative `pos` counts from the end.

    `pos` and `len` have one shape, which broadcasts with that of `input`.
    """
    return _per_string("substr", lambda text: ops.Substr(text, pos, len, unit, name), input)


def regex_full_match(input: TensorLike, pattern: TensorLike, name: str | None = None) -> Any:
    """Says whether `pattern`, in RE2's syntax, matches the whole of each string."""
    is_static = isinstance(pattern, _TEXT)
    match: Any = ops.StaticRegexFullMatch if is_static else ops.RegexFullMatch
    return _per_string("regex_full_match", lambda text: match(text, pattern, name), input)


def regex_replace(
    input: TensorLike,
    pattern: TensorLike,
    rewrite: TensorLike,
    replace_global: bool = True,
    name: str | None = None,
) -> Any:
    r"""Replaces every match of `pattern`, in RE2's syntax, or only the first in each string.

    In `rewrite`, `\0` is the match, `\1` to `\9` are its groups and `\\` is a backslash.

    >>> regex_replace(["a-b", "c"], r"(\w)-(\w)", r"\2\1").numpy().tolist()
    [b'ba', b'c']
    """
    is_static = isinstance(pattern, _TEXT) and isinstance(rewrite, _TEXT)
    replace: Any = ops.StaticRegexReplace if is_static else ops.RegexReplace
    return _per_string(
        "regex_replace", lambda text: replace(text, pattern, rewrite, replace_global, name), input
    )
