"""Arithmetic, comparison, logic and reductions, with TensorFlow's names and dtype rules.

Operands broadcast, and must have one dtype. A value that is not a tensor takes its partner's.
"""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.arithmetic": """
            abs add divide equal exp floordiv floormod greater greater_equal less less_equal log
            logical_and logical_not logical_or logical_xor maximum minimum multiply negative
            not_equal pow sigmoid sign softplus sqrt square subtract tanh
        """,
        "_tensors.reductions": """
            reduce_all reduce_any reduce_max reduce_mean reduce_min reduce_sum unsorted_segment_sum
        """,
    },
)
