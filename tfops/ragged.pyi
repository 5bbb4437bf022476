# Written by tools/write_stubs.py from the module's table of names.

from tfops._tensors.ragged_functions import boolean_mask as boolean_mask
from tfops._tensors.ragged_constant import constant as constant
from tfops._tensors.crosses import ragged_cross as cross
from tfops._tensors.crosses import ragged_cross_hashed as cross_hashed
from tfops._tensors.ragged_functions import map_flat_values as map_flat_values
from tfops._tensors.ragged_functions import range as range
from tfops._tensors.ragged_functions import row_splits_to_segment_ids as row_splits_to_segment_ids
from tfops._tensors.ragged_functions import segment_ids_to_row_splits as segment_ids_to_row_splits
from tfops._tensors.ragged_functions import stack as stack

__all__ = [
    "boolean_mask",
    "constant",
    "cross",
    "cross_hashed",
    "map_flat_values",
    "range",
    "row_splits_to_segment_ids",
    "segment_ids_to_row_splits",
    "stack",
]
