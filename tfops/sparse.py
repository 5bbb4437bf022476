"""Sparse tensors: making and rearranging them, crossing features, counting, sums and products."""

from tfops._base.public import offer

offer(
    globals(),
    {
        "_tensors.crosses": "cross cross_hashed",
        "_tensors.sparse_functions": "bincount to_dense",
        "_tensors.sparse_layout": """
            concat expand_dims fill_empty_rows from_dense map_values reorder reshape retain
            slice transpose
        """,
        "_tensors.sparse_sums": """
            reduce_sum segment_mean segment_sqrt_n segment_sum sparse_dense_matmul
        """,
        "_tensors.sparse_tensor": "SparseTensor",
    },
)
