"""The ops that hash keys to buckets."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import (
    Argument,
    AtLeast,
    Int,
    TableHandle,
    TableKeys,
)
from tfops._dispatch.registry import op
from tfops._native.tensor import Tensor
from tfops._ops.strings.common import Strings, one_per_element


class _SipKey(Argument):
    annotation = "list[int] | tuple[int, int]"

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[int, ...]:
        if not isinstance(value, list | tuple):
            raise TypeError(f"expected a list of two integers, but got {value!r}")
        if len(value) != 2:
            raise invalid_argument(f"expected two integers, but got {len(value)}")
        return tuple(AtLeast(-(2**63)).convert(word, arguments) for word in value)


BucketCount = Annotated[int, AtLeast(1)]
Count = Annotated[int, AtLeast(0)]
SipKey = Annotated[Sequence[int], _SipKey()]


@op(**one_per_element("string_tensor", int64))
def StringToHashBucket(string_tensor: Strings, num_buckets: BucketCount) -> Tensor:
    """Returns MurmurHash64A of each string, modulo `num_buckets`, as int64."""


@op(**one_per_element("input", int64))
def StringToHashBucketFast(input: Strings, num_buckets: BucketCount) -> Tensor:
    """Returns FarmHash Fingerprint64 of each string, modulo `num_buckets`, as int64."""


@op(**one_per_element("input", int64))
def StringToHashBucketStrong(input: Strings, num_buckets: BucketCount, key: SipKey) -> Tensor:
    """Returns SipHash-2-4 of each string under `key`, modulo `num_buckets`, as int64."""


@op(only_looks=True, **one_per_element("keys", int64))
def _LookupTableFindOrBucket(
    table_handle: TableHandle,
    keys: TableKeys,
    first_bucket: Count,
    num_buckets: Count,
    rule: Count,
    key0: Int,
    key1: Int,
) -> Tensor:
    """Returns each key's int64 id or, where that is absent or -1, its bucket under `rule`."""
