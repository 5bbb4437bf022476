"""How keys that a vocabulary lacks are numbered."""

from typing import NamedTuple

# BucketRule in csrc/hash/buckets.h.
FINGERPRINT, MURMUR, SIPHASH, REMAINDER = range(4)


class Buckets(NamedTuple):
    """The arguments of _LookupTableFindOrBucket after the keys, in order."""

    first_bucket: int
    num_buckets: int
    rule: int = FINGERPRINT
    key0: int = 0  # With `key1`, the key of SipHash.
    key1: int = 0
