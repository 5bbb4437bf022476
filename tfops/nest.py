"""Nested structures: sequences, mappings and attrs classes. Everything else is a leaf.

The leaves of a mapping are in the order of its sorted keys. With `expand_composites`, a sparse
tensor, a ragged tensor or IndexedSlices is a structure of the tensors that it is made of.
"""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_values.structures": """
            assert_same_structure flatten is_nested map_structure pack_sequence_as
        """,
    },
)
