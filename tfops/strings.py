"""Hashing strings to buckets, with TensorFlow's results. Ragged and sparse input keeps its form."""

from tfops._base.public import publish
from tfops._tensors.strings import (
    as_string,
    to_hash_bucket,
    to_hash_bucket_fast,
    to_hash_bucket_strong,
)

__all__ = ["as_string", "to_hash_bucket", "to_hash_bucket_fast", "to_hash_bucket_strong"]

publish(globals())
