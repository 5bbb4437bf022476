"""Arithmetic, comparison, logic and reductions, with TensorFlow's names and dtype rules.

Operands broadcast, and must have one dtype. A value that is not a tensor takes its partner's.
"""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.activations": "log_sigmoid log_softmax sigmoid softmax softplus softsign",
        "_tensors.arithmetic": """
            add add_n divide divide_no_nan equal floordiv floormod greater greater_equal less
            less_equal logical_and logical_or logical_xor maximum minimum mod=floormod multiply
            multiply_no_nan not_equal pow scalar_mul squared_difference subtract truediv=divide
            xlog1py xlogy
        """,
        "_tensors.norms": "l2_normalize reduce_euclidean_norm reduce_std reduce_variance",
        "_tensors.reductions": """
            argmax argmin count_nonzero cumprod cumsum reduce_all reduce_any reduce_logsumexp
            reduce_max reduce_mean reduce_min reduce_prod reduce_sum
        """,
        "_tensors.segments": """
            bincount confusion_matrix segment_max segment_mean segment_min segment_sum
            unsorted_segment_max unsorted_segment_mean unsorted_segment_min unsorted_segment_sqrt_n
            unsorted_segment_sum
        """,
        "_tensors.sorting": "in_top_k top_k",
        "_tensors.unary": """
            abs ceil cos erf erfc exp expm1 floor is_finite is_inf is_nan log log1p logical_not
            negative reciprocal reciprocal_no_nan rint round rsqrt sign sin sqrt square tanh
        """,
    },
)
