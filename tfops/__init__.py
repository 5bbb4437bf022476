"""TensorFlow's lookup tables and array ops, small and fast, without TensorFlow."""

from tfops._base.public import offer

__version__ = "0.2.0"

offer(
    globals(),
    {
        "": """
            bitwise cluster config context debugging distributed dtypes errors io keras linalg
            lookup math nest nn onnx ops optimizers profiler ragged raw_ops saved_model sparse
            strings subbyte torch train
        """,
        "_base.name_scope": "name_scope",
        "_base.shape": "TensorShape",
        "_base.tensor_spec": "TensorSpec",
        "_dispatch.context": "device executing_eagerly",
        "_graph.tracing": "init_scope",
        "_native.tensor": "Tensor",
        "_ops.arrays.indexed_slices": "IndexedSlices",
        "_tensors.arithmetic": "realdiv",
        "_tensors.arrays": """
            broadcast_to concat expand_dims identity identity_n rank reshape reverse shape shape_n
            size slice split squeeze stack stop_gradient strided_slice transpose unstack
        """,
        "_tensors.assertions": "control_dependencies ensure_shape no_op",
        "_tensors.casting": "bitcast cast",
        "_tensors.composite_specs": "RaggedTensorSpec SparseTensorSpec",
        "_tensors.einstein": "einsum",
        "_tensors.filling": """
            eye fill linspace meshgrid one_hot ones ones_like range sequence_mask zeros zeros_like
        """,
        "_tensors.indexing": "newaxis",
        "_tensors.inspecting": """
            broadcast_dynamic_shape broadcast_static_shape get_static_value is_tensor
        """,
        "_tensors.norms": "clip_by_global_norm clip_by_norm clip_by_value norm",
        "_tensors.picking": """
            boolean_mask dynamic_partition dynamic_stitch gather gather_nd scatter_nd
            tensor_scatter_nd_add tensor_scatter_nd_sub tensor_scatter_nd_update unique
            unique_with_counts where
        """,
        "_tensors.products": "matmul tensordot",
        "_tensors.ragged_tensor": "RaggedTensor",
        "_tensors.repeating": "pad repeat roll tile",
        "_tensors.sorting": "argsort searchsorted sort",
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
        "debugging": "Assert assert_equal assert_greater assert_less assert_rank",
        "dtypes": """
            DType as_dtype bfloat16 bool complex64 complex128 double float4_e2m1fn
            float8_e4m3b11fnuz float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz float16
            float32 float64 half int2 int4 int8 int16 int32 int64 qint8 qint16 qint32 quint8 quint16
            resource string uint2 uint4 uint8 uint16 uint32 uint64 variant
        """,
        "math": """
            abs add add_n argmax argmin cos cumsum divide equal exp floor greater greater_equal less
            less_equal log logical_and logical_not logical_or maximum minimum multiply negative
            not_equal pow reduce_all reduce_any reduce_logsumexp reduce_max reduce_mean reduce_min
            reduce_prod reduce_sum round scalar_mul sigmoid sign sin softplus sqrt square subtract
            tanh truediv unsorted_segment_sum
        """,
        "strings": "as_string",
    },
    # They import the extras, which `import *` and `help` should not.
    unlisted="distributed onnx torch",
)

# The core loads now, so that its classes have their public paths, and a broken install shows.
from tfops import TensorShape, TensorSpec, context, dtypes, errors  # noqa: E402, F401
