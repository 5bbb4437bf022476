"""TensorFlow's lookup tables and array ops, small and fast, without TensorFlow."""

from tfops._base.public import offer

__version__ = "0.1.0"

offer(
    globals(),
    {
        "": """
            cluster config context distributed dtypes errors lookup math onnx ops optimizers
            nest ragged raw_ops sparse strings subbyte
        """,
        "_base.name_scope": "name_scope",
        "_base.shape": "TensorShape",
        "_base.tensor_spec": "TensorSpec",
        "_dispatch.context": "device executing_eagerly",
        "_graph.tracing": "init_scope",
        "_native.tensor": "Tensor",
        "_ops.arrays.indexed_slices": "IndexedSlices",
        "_tensors.arrays": """
            broadcast_to concat expand_dims fill gather identity matmul ones ones_like range reshape
            shape size squeeze stack stop_gradient transpose unique unstack where zeros zeros_like
        """,
        "_tensors.casting": "cast",
        "_tensors.indexing": "newaxis",
        "_tensors.ragged_tensor": "RaggedTensor",
        "_tensors.sparse_tensor": "SparseTensor",
        "_tensors.tensor_array": "TensorArray",
        "_tensors.variable": "Variable",
        "_transforms.control_flow": "cond switch_case while_loop",
        "_transforms.custom_gradient": "custom_gradient",
        "_transforms.function": "function",
        "_transforms.gradient_tape": "GradientTape UnconnectedGradients",
        "_transforms.mapping": "map_fn",
        "_transforms.module": "Module",
        "_values.conversion": "constant convert_to_tensor",
        "dtypes": """
            DType as_dtype bfloat16 bool complex64 complex128 double float4_e2m1fn
            float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float16
            float32 float64 half int2 int4 int8 int16 int32 int64 qint8 qint16 qint32 quint8 quint16
            resource string uint2 uint4 uint8 uint16 uint32 uint64 variant
        """,
        "math": """
            abs add divide equal exp greater greater_equal less less_equal log logical_and
            logical_not logical_or maximum minimum multiply negative not_equal pow reduce_all
            reduce_any reduce_max reduce_mean reduce_min reduce_sum sigmoid sign softplus sqrt
            square subtract tanh unsorted_segment_sum
        """,
        "strings": "as_string",
    },
    unlisted="distributed onnx",  # They import the extras, which `import *` and `help` should not.
)

# The core loads now, so that its classes have their public paths, and a broken install shows.
from tfops import TensorShape, TensorSpec, context, dtypes, errors  # noqa: E402, F401
