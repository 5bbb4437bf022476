"""Products and norms of vectors and matrices, with TensorFlow's names."""

from tfops._base.public import offer

offer(
    globals(),
    {
        ".": "einsum eye matmul norm tensordot",
        "_tensors.arrays": "band_part matrix_transpose",
        "_tensors.norms": "global_norm normalize",
        "_tensors.products": "matvec",
        "math": "l2_normalize",
    },
)
