"""How keys that a vocabulary lacks are numbered."""

from typing import NamedTuple

from tfops._native import hashing


class Buckets(NamedTuple):
    """The arguments of _LookupTableFindOrBucket after the keys, in order."""

    first_bucket: int
    num_buckets: int
    rule: int = hashing.FINGERPRINT
    key0: int = 0  # With `key1`, the key of SipHash.
    key1: int = 0
