"""Functions that make ragged tensors, and work on their rows."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.crosses": "cross=ragged_cross cross_hashed=ragged_cross_hashed",
        "_tensors.ragged_constant": "constant",
        "_tensors.ragged_functions": """
            boolean_mask map_flat_values range row_splits_to_segment_ids segment_ids_to_row_splits
            stack
        """,
    },
)
