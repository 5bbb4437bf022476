# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.strings import as_string as as_string
from tfops._tensors.string_splitting import bytes_split as bytes_split
from tfops._tensors.string_joining import join as join
from tfops._tensors.strings import length as length
from tfops._tensors.strings import lower as lower
from tfops._tensors.ngrams import ngrams as ngrams
from tfops._tensors.string_joining import reduce_join as reduce_join
from tfops._tensors.strings import regex_full_match as regex_full_match
from tfops._tensors.strings import regex_replace as regex_replace
from tfops._tensors.string_splitting import split as split
from tfops._tensors.strings import strip as strip
from tfops._tensors.strings import substr as substr
from tfops._tensors.strings import to_hash_bucket as to_hash_bucket
from tfops._tensors.strings import to_hash_bucket_fast as to_hash_bucket_fast
from tfops._tensors.strings import to_hash_bucket_strong as to_hash_bucket_strong
from tfops._tensors.strings import to_number as to_number
from tfops._tensors.string_splitting import unicode_decode as unicode_decode
from tfops._tensors.string_splitting import unicode_decode_with_offsets as unicode_decode_with_offsets
from tfops._tensors.string_splitting import unicode_encode as unicode_encode
from tfops._tensors.string_splitting import unicode_split as unicode_split
from tfops._tensors.string_splitting import unicode_split_with_offsets as unicode_split_with_offsets
from tfops._tensors.string_joining import unsorted_segment_join as unsorted_segment_join
from tfops._tensors.strings import upper as upper

__all__ = [
    "as_string",
    "bytes_split",
    "join",
    "length",
    "lower",
    "ngrams",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_hash_bucket",
    "to_hash_bucket_fast",
    "to_hash_bucket_strong",
    "to_number",
    "unicode_decode",
    "unicode_decode_with_offsets",
    "unicode_encode",
    "unicode_split",
    "unicode_split_with_offsets",
    "unsorted_segment_join",
    "upper",
]
