"""Functions on strings, with TensorFlow's results. Ragged input keeps its form."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.ngrams": "ngrams",
        "_tensors.string_joining": "join reduce_join unsorted_segment_join",
        "_tensors.string_splitting": """
            bytes_split split unicode_decode unicode_decode_with_offsets unicode_encode
            unicode_split unicode_split_with_offsets
        """,
        "_tensors.strings": """
            as_string length lower regex_full_match regex_replace strip substr to_hash_bucket
            to_hash_bucket_fast to_hash_bucket_strong to_number upper
        """,
    },
)
