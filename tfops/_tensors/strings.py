"""The functions of `tfops.strings`."""

from typing import Any

from tfops._ops import ops
from tfops._tensors.composite import elementwise
from tfops._values.conversion import TensorLike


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
    """Writes integers as decimal text. `width` and `fill` are printf's field width and flag."""
    return elementwise(
        lambda numbers: ops.AsString(numbers, precision, scientific, shortest, width, fill, name),
        input,
    )
