# Written by tools/write_stubs.py from the op declarations.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any as _Unknown, NamedTuple

from tfops._base.dtype import DTypeLike
from tfops._native.tensor import Tensor
from tfops._values.conversion import TensorLike
from tfops._base.shape import ShapeLike

def _abs(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `abs(x)`.
    """

def add(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x + y`. Strings are joined.
    """

def add_n(
    inputs: Sequence[TensorLike],
    name: str | None = None,
) -> Tensor:
    """Adds up tensors of one shape.
    """

def add_v2(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x + y`.
    """

def _all(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns whether every element is true along the axes.
    """

def anonymous_hash_table(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Makes a static table, to be initialized once. It is freed with its last handle.
    """

def anonymous_mutable_dense_hash_table(
    empty_key: TensorLike,
    deleted_key: TensorLike,
    value_dtype: DTypeLike,
    value_shape: ShapeLike | None = [],
    initial_num_buckets: int | None = 131072,
    max_load_factor: float | None = 0.8,
    name: str | None = None,
) -> Tensor:
    """Makes a mutable table that exports TensorFlow's buckets. It is freed with its last handle.

    Keys have the dtype and shape of `empty_key`. Neither it nor `deleted_key` can be a key.
    """

def anonymous_mutable_hash_table(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Makes a mutable table of scalars. It is freed with its last handle.
    """

def anonymous_mutable_hash_table_of_tensors(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    value_shape: ShapeLike | None = [],
    name: str | None = None,
) -> Tensor:
    """Makes a mutable table of vectors. It is freed with its last handle.
    """

def _any(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns whether any element is true along the axes.
    """

def arg_max(
    input: TensorLike,
    dimension: TensorLike,
    output_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """Returns the place of the largest element along the axis `dimension`.
    """

def arg_min(
    input: TensorLike,
    dimension: TensorLike,
    output_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """Returns the place of the smallest element along the axis `dimension`.
    """

def as_string(
    input: TensorLike,
    precision: int | None = -1,
    scientific: bool | None = False,
    shortest: bool | None = False,
    width: int | None = -1,
    fill: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Writes numbers, bools or strings as text, as printf does.

    Floats get `%f`, or `%e` if `scientific`, or `%g` if `shortest`. `fill` is printf's flag.
    """

def _assert(
    condition: TensorLike,
    data: Sequence[TensorLike],
    summarize: int | None = 3,
    name: str | None = None,
) -> None:
    """Fails unless the scalar `condition` holds. Shows `summarize` elements of each of `data`.
    """

def assign_add_variable_op(
    resource: Tensor,
    value: TensorLike,
    name: str | None = None,
) -> None:
    """Adds a tensor of the variable's shape to it, as one step.
    """

def assign_sub_variable_op(
    resource: Tensor,
    value: TensorLike,
    name: str | None = None,
) -> None:
    """Subtracts a tensor of the variable's shape from it, as one step.
    """

def assign_variable_op(
    resource: Tensor,
    value: TensorLike,
    validate_shape: bool | None = False,
    name: str | None = None,
) -> None:
    """Replaces the value. It must fit the handle's shape, whatever `validate_shape` is.
    """

def avg_pool(
    value: TensorLike,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str | bytes,
    data_format: str | bytes | None = 'NHWC',
    name: str | None = None,
) -> Tensor:
    """Returns the mean of the pixels under a window of `ksize`. Padding does not count.
    """

def batch_mat_mul(
    x: TensorLike,
    y: TensorLike,
    adj_x: bool | None = False,
    adj_y: bool | None = False,
    grad_x: bool | None = False,
    grad_y: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As BatchMatMulV2, but the other axes must be equal.
    """

def batch_mat_mul_v2(
    x: TensorLike,
    y: TensorLike,
    adj_x: bool | None = False,
    adj_y: bool | None = False,
    grad_x: bool | None = False,
    grad_y: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices in the last two axes. The other axes broadcast.

    `adj_x` and `adj_y` transpose and conjugate a factor. `grad_x` and `grad_y` change nothing.
    """

def batch_mat_mul_v3(
    x: TensorLike,
    y: TensorLike,
    Tout: DTypeLike,
    adj_x: bool | None = False,
    adj_y: bool | None = False,
    grad_x: bool | None = False,
    grad_y: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As BatchMatMulV2 in the dtype `Tout`. If that is int32 or bfloat16, a factor may be 8-bit.
    """

def batch_to_space_nd(
    input: TensorLike,
    block_shape: TensorLike,
    crops: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Undoes SpaceToBatchND. `crops` says how much to cut from both ends of each blocked axis.
    """

def bias_add(
    value: TensorLike,
    bias: TensorLike,
    data_format: str | bytes | None = 'NHWC',
    name: str | None = None,
) -> Tensor:
    """Adds a vector along the last axis, or with "NCHW" along the second.
    """

def bincount(
    arr: TensorLike,
    size: TensorLike,
    weights: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Counts each value below `size`, or adds up its weights unless `weights` is empty.
    """

def bitcast(
    input: TensorLike,
    type: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Reads the same bytes as another dtype. A narrower one adds an axis, a wider one takes one.
    """

def bitwise_and(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x & y`.
    """

def bitwise_or(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x | y`.
    """

def bitwise_xor(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x ^ y`.
    """

def boosted_trees_bucketize(
    float_values: Sequence[TensorLike],
    bucket_boundaries: Sequence[TensorLike],
    name: str | None = None,
) -> list[Tensor]:
    """For each feature's values, the place of the first of its sorted boundaries that is not less.

    A value above them all gets the last place, and NaN gets 0.
    """

def broadcast_args(
    s0: TensorLike,
    s1: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the shape to which the two shapes broadcast.
    """

def broadcast_to(
    input: TensorLike,
    shape: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Repeats `input` along the axes where it has length 1, and along new first axes.
    """

def bucketize(
    input: TensorLike,
    boundaries: Sequence[float],
    name: str | None = None,
) -> Tensor:
    """Returns how many of the sorted `boundaries` each number has reached, as int32.

    The boundaries are rounded to float32, and so are integers. A NaN gets the last bucket.
    """

def case(
    branch_index: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    branches: Sequence[Callable[..., _Unknown]],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """Runs one of the functions on `input`. An index out of range, or negative, runs the last.
    """

def cast(
    x: TensorLike,
    DstT: DTypeLike,
    Truncate: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Casts `x` to the dtype `DstT`.

    Floats round to nearest even, or with `Truncate` lose their extra mantissa bits, and overflow
    to infinity or NaN. Integer dtypes drop the fraction and wrap. A real dtype takes the real part.
    """

def ceil(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x` rounded up.
    """

def check_numerics(
    tensor: TensorLike,
    message: str | bytes,
    name: str | None = None,
) -> Tensor:
    """Returns `tensor`, which must hold no infinity and no NaN. Nor may its gradient.
    """

def _clip_by_value(
    t: TensorLike,
    clip_value_min: TensorLike,
    clip_value_max: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Keeps `t` within the bounds, which are scalars or have its shape.
    """

def concat_v2(
    values: Sequence[TensorLike],
    axis: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Joins tensors along an axis. Their other lengths must be equal.
    """

def conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Sequence[int],
    padding: str | bytes,
    use_cudnn_on_gpu: bool | None = True,
    explicit_paddings: Sequence[int] | None = [],
    data_format: str | bytes | None = 'NHWC',
    dilations: Sequence[int] | None = [1, 1, 1, 1],
    name: str | None = None,
) -> Tensor:
    """Slides `filter`, of shape [height, width, channels, outputs], over a batch of images.

    If the images have several times as many channels, each such group feeds its share of the
    outputs. `strides` and `dilations` have a number for each axis, in the order of `data_format`,
    and `explicit_paddings` has two. `use_cudnn_on_gpu` changes nothing.
    """

def cos(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the cosine.
    """

def cumprod(
    x: TensorLike,
    axis: TensorLike,
    exclusive: bool | None = False,
    reverse: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As Cumsum, for the product.
    """

def cumsum(
    x: TensorLike,
    axis: TensorLike,
    exclusive: bool | None = False,
    reverse: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns the sum up to each element: without it if `exclusive`, from the end if `reverse`.
    """

def decode_base64(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Decodes base64 that has - and _ for + and /. The padding may be left out.
    """

def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[TensorLike],
    field_delim: str | bytes | None = ',',
    use_quote_delim: bool | None = True,
    na_value: str | bytes | None = '',
    select_cols: Sequence[int] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """Splits each line into fields, and returns a tensor for each column.

    A column has the dtype of its default, which stands in for an empty field and for `na_value`.
    A column whose default is empty is required.
    """

def decode_padded_raw(
    input_bytes: TensorLike,
    fixed_length: TensorLike,
    out_type: DTypeLike,
    little_endian: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """As DecodeRaw, after each string is cut or padded with zeros to `fixed_length` bytes.
    """

def decode_raw(
    bytes: TensorLike,
    out_type: DTypeLike,
    little_endian: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Reads the bytes of strings of one length as numbers, along a new last axis.
    """

def dense_bincount(
    input: TensorLike,
    size: TensorLike,
    weights: TensorLike,
    binary_output: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Bincount of a vector, or of each row of a matrix. With `binary_output` a bin is 0 or 1.
    """

class _DenseCountSparseOutput(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_dense_shape: Tensor

def dense_count_sparse_output(
    values: TensorLike,
    weights: TensorLike,
    binary_output: bool,
    minlength: int | None = -1,
    maxlength: int | None = -1,
    name: str | None = None,
) -> _DenseCountSparseOutput:
    """Counts each value in a vector, or in each row of a matrix, as a sparse tensor.

    `weights` has the shape of `values` and is summed, or is empty and only sets the dtype of the
    counts. `binary_output` gives 1 for each value seen. A `maxlength` of 0 or more is the width,
    whatever `minlength` is, and drops the values that it does not reach.
    """

def depthwise_conv2d_native(
    input: TensorLike,
    filter: TensorLike,
    strides: Sequence[int],
    padding: str | bytes,
    explicit_paddings: Sequence[int] | None = [],
    data_format: str | bytes | None = 'NHWC',
    dilations: Sequence[int] | None = [1, 1, 1, 1],
    name: str | None = None,
) -> Tensor:
    """As Conv2D, but each channel feeds outputs of its own, which lie side by side.

    `filter` has the shape [height, width, channels, outputs of each channel].
    """

def device_index(
    device_names: Sequence[str | bytes],
    name: str | None = None,
) -> Tensor:
    """Returns the first position of "CPU" among the names, or their number if it is absent.
    """

def disable_copy_on_read(
    resource: Tensor,
    name: str | None = None,
) -> None:
    """Does nothing, since reading a variable never copies it.
    """

def div(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x / y`. Integers round towards zero.
    """

def div_no_nan(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x / y`, or 0 where `y` is 0.
    """

def dynamic_partition(
    data: TensorLike,
    partitions: TensorLike,
    num_partitions: int,
    name: str | None = None,
) -> list[Tensor]:
    """Sends each row of `data`, in order, to the output that its number in `partitions` names.
    """

def dynamic_stitch(
    indices: Sequence[TensorLike],
    data: Sequence[TensorLike],
    name: str | None = None,
) -> Tensor:
    """Puts the rows of each tensor in `data` at the places that its `indices` name.

    The last row for a place wins, and gets its gradient. A place that gets none is zeros.
    """

def einsum(
    inputs: Sequence[TensorLike],
    equation: str | bytes,
    name: str | None = None,
) -> Tensor:
    """Multiplies one or two tensors, and sums over the labels that the output lacks.

    "..." stands for axes that broadcast. A label that repeats in one term is a diagonal.
    """

def elu(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Replaces what is negative by `exp(features) - 1`.
    """

def empty_tensor_list(
    element_shape: TensorLike,
    max_num_elements: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Makes a list with no items, to push to. A `max_num_elements` of -1 sets no bound.

    In `element_shape`, -1 is any length. A scalar -1 is any shape.
    """

def ensure_shape(
    input: TensorLike,
    shape: ShapeLike,
    name: str | None = None,
) -> Tensor:
    """Returns `input`, whose shape must fit `shape`. A trace learns that shape.
    """

def equal(
    x: TensorLike,
    y: TensorLike,
    incompatible_shape_error: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Returns `x == y`. Shapes that do not broadcast are an error, or else give one False.
    """

def erf(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the error function.
    """

def erfc(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `1 - erf(x)`, accurately for large `x`.
    """

def exp(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `e ** x`.
    """

def expand_dims(
    input: TensorLike,
    axis: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Adds an axis of length 1.
    """

def expm1(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `exp(x) - 1`, accurately for small `x`.
    """

def fake_param(
    dtype: DTypeLike,
    shape: ShapeLike,
    name: str | None = None,
) -> Tensor:
    """Returns zeros. An unknown length counts as 0, and an unknown rank as a scalar.
    """

def fill(
    dims: TensorLike,
    value: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns a tensor of the shape `dims` that holds one value.
    """

def floor(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x` rounded down.
    """

def floor_div(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x / y`, rounded down.
    """

def floor_mod(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x % y`, which has the sign of `y`.
    """

def _for(
    start: TensorLike,
    limit: TensorLike,
    delta: TensorLike,
    input: Sequence[TensorLike],
    body: Callable[..., _Unknown],
    name: str | None = None,
) -> list[Tensor]:
    """Replaces the state by `body(i, *state)` for each `i` in `range(start, limit, delta)`.
    """

class _FusedBatchNorm(NamedTuple):
    y: Tensor
    batch_mean: Tensor
    batch_variance: Tensor
    reserve_space_1: Tensor
    reserve_space_2: Tensor

def _fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    epsilon: float | None = 0.0001,
    exponential_avg_factor: float | None = 1,
    data_format: str | bytes | None = 'NHWC',
    is_training: bool | None = True,
    name: str | None = None,
) -> _FusedBatchNorm:
    """As FusedBatchNormV3, without its last output.
    """

class _FusedBatchNormV2(NamedTuple):
    y: Tensor
    batch_mean: Tensor
    batch_variance: Tensor
    reserve_space_1: Tensor
    reserve_space_2: Tensor

def fused_batch_norm_v2(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    epsilon: float | None = 0.0001,
    exponential_avg_factor: float | None = 1,
    data_format: str | bytes | None = 'NHWC',
    is_training: bool | None = True,
    name: str | None = None,
) -> _FusedBatchNormV2:
    """As FusedBatchNormV3, without its last output.
    """

class _FusedBatchNormV3(NamedTuple):
    y: Tensor
    batch_mean: Tensor
    batch_variance: Tensor
    reserve_space_1: Tensor
    reserve_space_2: Tensor
    reserve_space_3: Tensor

def fused_batch_norm_v3(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    epsilon: float | None = 0.0001,
    exponential_avg_factor: float | None = 1,
    data_format: str | bytes | None = 'NHWC',
    is_training: bool | None = True,
    name: str | None = None,
) -> _FusedBatchNormV3:
    """Returns `(x - mean) / sqrt(variance + epsilon) * scale + offset` for each channel.

    In training it uses the mean and variance of `x` itself. `batch_mean` and `batch_variance` are
    then `mean` and `variance`, moved towards those by the share `exponential_avg_factor`. The first
    two reserve spaces hold the mean and variance that were used, and the third is 0.
    """

def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Picks rows. Indices are always checked, so `validate_indices` changes nothing.
    """

def gather_nd(
    params: TensorLike,
    indices: TensorLike,
    bad_indices_policy: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Picks the rows that `indices` names. An ignored one is zeros.
    """

def gather_v2(
    params: TensorLike,
    indices: TensorLike,
    axis: TensorLike,
    batch_dims: int | None = 0,
    name: str | None = None,
) -> Tensor:
    """Picks along `axis`. `params` and `indices` share their first `batch_dims` axes.

    Along axis 0 the gradient is IndexedSlices.
    """

def greater(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x > y`.
    """

def greater_equal(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x >= y`.
    """

def hash_table(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """The form of HashTableV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def hash_table_v2(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As AnonymousHashTable, but one table per `shared_name` lasts as long as the process.

    With `use_node_name_sharing` and no `shared_name`, `name` is the shared name.
    """

def identity(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns a new tensor with the same elements.
    """

def identity_n(
    input: Sequence[TensorLike],
    name: str | None = None,
) -> list[Tensor]:
    """Identity of each tensor.
    """

def _if(
    cond: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    then_branch: Callable[..., _Unknown],
    else_branch: Callable[..., _Unknown],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """Runs one of two functions on `input`. `cond` is true or false as in ToBool.
    """

def initialize_table(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """The form of InitializeTableV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def initialize_table_from_text_file(
    table_handle: Tensor,
    filename: TensorLike | PathLike[_Unknown],
    key_index: int,
    value_index: int,
    vocab_size: int | None = -1,
    delimiter: str | bytes | None = '\t',
    offset: int | None = 0,
    name: str | None = None,
) -> None:
    """The form of InitializeTableFromTextFileV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def initialize_table_from_text_file_v2(
    table_handle: Tensor,
    filename: TensorLike | PathLike[_Unknown],
    key_index: int,
    value_index: int,
    vocab_size: int | None = -1,
    delimiter: str | bytes | None = '\t',
    offset: int | None = 0,
    name: str | None = None,
) -> None:
    """Fills a static table with one entry per line of a file.

    An index is a column, from 0, or -1 for the line number plus `offset`, or -2 for the whole line.
    `vocab_size` is the number of lines to read, or -1 for all.
    """

def initialize_table_v2(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """Fills a static table from two vectors. Doing so again is an error unless they are equal.
    """

def invert(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `~x`.
    """

def is_finite(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns whether `x` is neither infinite nor NaN.
    """

def is_inf(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns whether `x` is infinite.
    """

def is_nan(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns whether `x` is NaN.
    """

def leaky_relu(
    features: TensorLike,
    alpha: float | None = 0.2,
    name: str | None = None,
) -> Tensor:
    """Multiplies what is not positive by `alpha`.
    """

def left_shift(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x << y`, with `y` clamped to the bits of the dtype.
    """

def less(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x < y`.
    """

def less_equal(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x <= y`.
    """

class _ListDiff(NamedTuple):
    out: Tensor
    idx: Tensor

def list_diff(
    x: TensorLike,
    y: TensorLike,
    out_idx: DTypeLike | None = ...,
    name: str | None = None,
) -> _ListDiff:
    """Returns the elements of the vector `x` that are not in `y`, and their places in `x`.
    """

def log(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the natural logarithm.
    """

def log1p(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `log(1 + x)`, accurately for small `x`.
    """

def log_softmax(
    logits: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the logarithm of Softmax, also where that is too small for the dtype.
    """

def logical_and(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x & y`.
    """

def logical_not(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `~x`.
    """

def logical_or(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x | y`.
    """

class _LookupTableExport(NamedTuple):
    keys: Tensor
    values: Tensor

def lookup_table_export(
    table_handle: Tensor,
    Tkeys: DTypeLike,
    Tvalues: DTypeLike,
    name: str | None = None,
) -> _LookupTableExport:
    """The form of LookupTableExportV2 for graphs. Called eagerly, it raises RuntimeError.
    """

class _LookupTableExportV2(NamedTuple):
    keys: Tensor
    values: Tensor

def lookup_table_export_v2(
    table_handle: Tensor,
    Tkeys: DTypeLike,
    Tvalues: DTypeLike,
    name: str | None = None,
) -> _LookupTableExportV2:
    """Returns a copy of the entries, in no particular order. A dense table returns its buckets.
    """

def lookup_table_find(
    table_handle: Tensor,
    keys: TensorLike,
    default_value: TensorLike,
    name: str | None = None,
) -> Tensor:
    """The form of LookupTableFindV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def lookup_table_find_v2(
    table_handle: Tensor,
    keys: TensorLike,
    default_value: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the value of each key, or the default for a key that is absent.

    The result has shape `keys.shape + value_shape`. `default_value` is one value, or one per key.
    """

def lookup_table_import(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """The form of LookupTableImportV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def lookup_table_import_v2(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """Replaces a mutable table's entries, or initializes a static table, from an export.
    """

def lookup_table_insert(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """The form of LookupTableInsertV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def lookup_table_insert_v2(
    table_handle: Tensor,
    keys: TensorLike,
    values: TensorLike,
    name: str | None = None,
) -> None:
    """Adds or replaces entries of a mutable table. Of several equal keys, the last wins.
    """

def lookup_table_remove_v2(
    table_handle: Tensor,
    keys: TensorLike,
    name: str | None = None,
) -> None:
    """Removes those of the keys that a mutable table holds.
    """

def lookup_table_size(
    table_handle: Tensor,
    name: str | None = None,
) -> Tensor:
    """The form of LookupTableSizeV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def lookup_table_size_v2(
    table_handle: Tensor,
    name: str | None = None,
) -> Tensor:
    """Returns the number of entries, as an int64 scalar.
    """

def lower_bound(
    sorted_inputs: TensorLike,
    values: TensorLike,
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """For each of `values`, counts the smaller elements in the same row of `sorted_inputs`.
    """

def mat_mul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool | None = False,
    transpose_b: bool | None = False,
    grad_a: bool | None = False,
    grad_b: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies two matrices. `grad_a` and `grad_b` change nothing.
    """

def matrix_band_part(
    input: TensorLike,
    num_lower: TensorLike,
    num_upper: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Zeroes all but this many diagonals below and above the main one. Negative means all.
    """

def matrix_diag_v3(
    diagonal: TensorLike,
    k: TensorLike,
    num_rows: TensorLike,
    num_cols: TensorLike,
    padding_value: TensorLike,
    align: str | bytes | None = 'RIGHT_LEFT',
    name: str | None = None,
) -> Tensor:
    """Makes matrices with the diagonal `k`, or those from `k[1]` down to `k[0]`.

    A size of -1 is worked out. `align` says at which end of its row of `diagonal` a short diagonal
    is: first for those above the main one, then for those below.
    """

def _max(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns the largest element along the axes. Equal ones share the gradient.
    """

def max_pool(
    input: TensorLike,
    ksize: Sequence[int],
    strides: Sequence[int],
    padding: str | bytes,
    explicit_paddings: Sequence[int] | None = [],
    data_format: str | bytes | None = 'NHWC',
    name: str | None = None,
) -> Tensor:
    """Returns the largest element under a window of `ksize`, which has a length for each axis.

    The window covers either pixels or channels. NaN is passed over, and no result is below the
    lowest finite number.
    """

def maximum(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the larger of `x` and `y`. In a tie, `x` gets the gradient.
    """

def mean(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Averages along the axes. Integers round towards zero.
    """

def _min(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns the smallest element along the axes. Equal ones share the gradient.
    """

def minimum(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the smaller of `x` and `y`. In a tie, `x` gets the gradient.
    """

def mirror_pad(
    input: TensorLike,
    paddings: TensorLike,
    mode: str | bytes,
    name: str | None = None,
) -> Tensor:
    """As Pad, with a mirror image for a border. Only "SYMMETRIC" repeats the edge.
    """

def mul(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x * y`.
    """

def mul_no_nan(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x * y`, or 0 where `y` is 0, even if `x` is infinite or NaN.
    """

def mutable_dense_hash_table(
    empty_key: TensorLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    value_shape: ShapeLike | None = [],
    initial_num_buckets: int | None = 131072,
    max_load_factor: float | None = 0.8,
    name: str | None = None,
) -> Tensor:
    """The form of MutableDenseHashTableV2 for graphs, with no deleted key and so no removal.
    """

def mutable_dense_hash_table_v2(
    empty_key: TensorLike,
    deleted_key: TensorLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    value_shape: ShapeLike | None = [],
    initial_num_buckets: int | None = 131072,
    max_load_factor: float | None = 0.8,
    name: str | None = None,
) -> Tensor:
    """As AnonymousMutableDenseHashTable, shared by name as in HashTableV2.
    """

def mutable_hash_table(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """The form of MutableHashTableV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def mutable_hash_table_of_tensors(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    value_shape: ShapeLike | None = [],
    name: str | None = None,
) -> Tensor:
    """The form of MutableHashTableOfTensorsV2 for graphs. Called eagerly, it raises RuntimeError.
    """

def mutable_hash_table_of_tensors_v2(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    value_shape: ShapeLike | None = [],
    name: str | None = None,
) -> Tensor:
    """As AnonymousMutableHashTableOfTensors, shared by name as in HashTableV2.
    """

def mutable_hash_table_v2(
    key_dtype: DTypeLike,
    value_dtype: DTypeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    use_node_name_sharing: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As AnonymousMutableHashTable, shared by name as in HashTableV2.
    """

def neg(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `-x`.
    """

def no_op(
    name: str | None = None,
) -> None:
    """Does nothing.
    """

def not_equal(
    x: TensorLike,
    y: TensorLike,
    incompatible_shape_error: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Returns `x != y`. Shapes that do not broadcast are an error, or else give one True.
    """

def one_hot(
    indices: TensorLike,
    depth: TensorLike,
    on_value: TensorLike,
    off_value: TensorLike,
    axis: int | None = -1,
    name: str | None = None,
) -> Tensor:
    """Adds an axis of length `depth` that has `on_value` at each index, and `off_value` elsewhere.

    An index that is negative or too large is on nowhere.
    """

def ones_like(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns ones or True, with the dtype and the shape of `x`.
    """

def pack(
    values: Sequence[TensorLike],
    axis: int | None = 0,
    name: str | None = None,
) -> Tensor:
    """Joins tensors of one shape along a new axis.
    """

def pad(
    input: TensorLike,
    paddings: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Adds `paddings[i, 0]` zeros before the elements of axis i, and `paddings[i, 1]` after.
    """

def pad_v2(
    input: TensorLike,
    paddings: TensorLike,
    constant_values: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As Pad, with the scalar `constant_values` in place of zeros.
    """

def parallel_dynamic_stitch(
    indices: Sequence[TensorLike],
    data: Sequence[TensorLike],
    name: str | None = None,
) -> Tensor:
    """The same as DynamicStitch.
    """

class _ParseExample(NamedTuple):
    sparse_indices: list[Tensor]
    sparse_values: list[Tensor]
    sparse_shapes: list[Tensor]
    dense_values: list[Tensor]

def parse_example(
    serialized: TensorLike,
    names: TensorLike,
    sparse_keys: Sequence[TensorLike],
    dense_keys: Sequence[TensorLike],
    dense_defaults: Sequence[TensorLike],
    sparse_types: Sequence[DTypeLike],
    dense_shapes: Sequence[ShapeLike],
    name: str | None = None,
) -> _ParseExample:
    """As ParseExampleV2 for a vector, with a tensor for each key and no ragged features.
    """

class _ParseExampleV2(NamedTuple):
    sparse_indices: list[Tensor]
    sparse_values: list[Tensor]
    sparse_shapes: list[Tensor]
    dense_values: list[Tensor]
    ragged_values: list[Tensor]
    ragged_row_splits: list[Tensor]

def parse_example_v2(
    serialized: TensorLike,
    names: TensorLike,
    sparse_keys: TensorLike,
    dense_keys: TensorLike,
    ragged_keys: TensorLike,
    dense_defaults: Sequence[TensorLike],
    num_sparse: int,
    sparse_types: Sequence[DTypeLike],
    ragged_value_types: Sequence[DTypeLike],
    ragged_split_types: Sequence[DTypeLike],
    dense_shapes: Sequence[ShapeLike],
    name: str | None = None,
) -> _ParseExampleV2:
    """Parses a vector of tf.Example messages, or one, into sparse, dense and ragged tensors.

    A dense feature with an empty default is required. One whose shape starts with -1 is padded with
    its default to the longest in the batch. `names` is empty, or names the records in errors.
    """

class _ParseSingleExample(NamedTuple):
    sparse_indices: list[Tensor]
    sparse_values: list[Tensor]
    sparse_shapes: list[Tensor]
    dense_values: list[Tensor]

def parse_single_example(
    serialized: TensorLike,
    dense_defaults: Sequence[TensorLike],
    num_sparse: int,
    sparse_keys: Sequence[str | bytes],
    dense_keys: Sequence[str | bytes],
    sparse_types: Sequence[DTypeLike],
    dense_shapes: Sequence[ShapeLike],
    name: str | None = None,
) -> _ParseSingleExample:
    """As ParseExampleV2 for one record, with the keys as attributes and no ragged features.
    """

def partitioned_call(
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., _Unknown],
    config: str | bytes | None = '',
    config_proto: str | bytes | None = '',
    executor_type: str | bytes | None = '',
    name: str | None = None,
) -> list[Tensor]:
    """Runs `f` on `args`. The other attributes are checked, and change nothing.
    """

def _pow(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x ** y`.
    """

def prevent_gradient(
    input: TensorLike,
    message: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """As Identity, but asking for its gradient is a LookupError. `message` changes nothing.
    """

def _print(
    input: TensorLike,
    data: Sequence[TensorLike],
    message: str | bytes | None = '',
    first_n: int | None = -1,
    summarize: int | None = 3,
    name: str | None = None,
) -> Tensor:
    """Returns `input`, and writes `data` to "stderr" at every call, unless `first_n` is 0.
    """

def print_v2(
    input: TensorLike,
    output_stream: str | bytes | None = 'stderr',
    end: str | bytes | None = '\n',
    name: str | None = None,
) -> None:
    """Writes a string to "stdout" or "stderr". A log is "stderr", and a file is refused.
    """

def prod(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies along the axes.
    """

def ragged_bincount(
    splits: TensorLike,
    values: TensorLike,
    size: TensorLike,
    weights: TensorLike,
    binary_output: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Counts each value below `size` in each row, or adds up its weights unless those are empty.

    With `binary_output` a bin is 0 or 1.
    """

class _RaggedCountSparseOutput(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_dense_shape: Tensor

def ragged_count_sparse_output(
    splits: TensorLike,
    values: TensorLike,
    weights: TensorLike,
    binary_output: bool,
    minlength: int | None = -1,
    maxlength: int | None = -1,
    name: str | None = None,
) -> _RaggedCountSparseOutput:
    """As DenseCountSparseOutput, where row i is `values[splits[i]:splits[i + 1]]`.
    """

class _RaggedCross(NamedTuple):
    output_values: Tensor
    output_row_splits: Tensor

def ragged_cross(
    ragged_values: Sequence[TensorLike],
    ragged_row_splits: Sequence[TensorLike],
    sparse_indices: Sequence[TensorLike],
    sparse_values: Sequence[TensorLike],
    sparse_shape: Sequence[TensorLike],
    dense_inputs: Sequence[TensorLike],
    input_order: str | bytes,
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_values_type: DTypeLike,
    out_row_splits_type: DTypeLike,
    name: str | None = None,
) -> _RaggedCross:
    """As SparseCross, for ragged matrices too, and into a ragged one.

    `input_order` lists the inputs of the cross: R for ragged, S for sparse and D for dense.
    """

class _RaggedGather(NamedTuple):
    output_nested_splits: list[Tensor]
    output_dense_values: Tensor

def ragged_gather(
    params_nested_splits: Sequence[TensorLike],
    params_dense_values: TensorLike,
    indices: TensorLike,
    OUTPUT_RAGGED_RANK: int,
    name: str | None = None,
) -> _RaggedGather:
    """Picks rows. `OUTPUT_RAGGED_RANK` is the number of splits and of axes of `indices`, less 1.
    """

class _RaggedRange(NamedTuple):
    rt_nested_splits: Tensor
    rt_dense_values: Tensor

def ragged_range(
    starts: TensorLike,
    limits: TensorLike,
    deltas: TensorLike,
    Tsplits: DTypeLike | None = ...,
    name: str | None = None,
) -> _RaggedRange:
    """Row i counts from `starts[i]` towards `limits[i]` by `deltas[i]`. A scalar serves all.
    """

class _RaggedTensorFromVariant(NamedTuple):
    output_nested_splits: list[Tensor]
    output_dense_values: Tensor

def ragged_tensor_from_variant(
    encoded_ragged: TensorLike,
    input_ragged_rank: int,
    output_ragged_rank: int,
    Tvalues: DTypeLike,
    Tsplits: DTypeLike | None = ...,
    name: str | None = None,
) -> _RaggedTensorFromVariant:
    """Stacks the ragged tensors that the variants carry. Each axis of them adds a ragged axis.

    `input_ragged_rank` is that of each carried tensor, or -1 to have it worked out.
    """

class _RaggedTensorToSparse(NamedTuple):
    sparse_indices: Tensor
    sparse_values: Tensor
    sparse_dense_shape: Tensor

def ragged_tensor_to_sparse(
    rt_nested_splits: Sequence[TensorLike],
    rt_dense_values: TensorLike,
    name: str | None = None,
) -> _RaggedTensorToSparse:
    """Returns the parts of the sparse tensor that has the same elements.
    """

def ragged_tensor_to_tensor(
    shape: TensorLike,
    values: TensorLike,
    default_value: TensorLike,
    row_partition_tensors: Sequence[TensorLike],
    row_partition_types: Sequence[str | bytes] | bytes,
    name: str | None = None,
) -> Tensor:
    """Pads the rows with `default_value`, or cuts them, to fit `shape`.

    A length of -1 in `shape` fits the longest row, and a scalar -1 stands for all of them. Each
    ragged axis is given as "ROW_SPLITS", "VALUE_ROWIDS", "ROW_LENGTHS", "ROW_STARTS" or
    "ROW_LIMITS". Ids for the first need "FIRST_DIM_SIZE", the number of rows, before them.
    """

def ragged_tensor_to_variant(
    rt_nested_splits: Sequence[TensorLike],
    rt_dense_values: TensorLike,
    batched_input: bool,
    name: str | None = None,
) -> Tensor:
    """Returns a scalar that carries the ragged tensor, or with `batched_input` one for each row.
    """

def _range(
    start: TensorLike,
    limit: TensorLike,
    delta: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the numbers from `start` up to but without `limit`, in steps of `delta`.
    """

def rank(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the number of axes.
    """

def read_variable_op(
    resource: Tensor,
    dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Returns the value as it is now. Later assignments do not change it.
    """

def real_div(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x / y`.
    """

def reciprocal(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `1 / x`.
    """

def recv(
    tensor_type: DTypeLike,
    tensor_name: str | bytes,
    send_device: str | bytes,
    send_device_incarnation: int,
    recv_device: str | bytes,
    client_terminated: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Waits for the oldest value that Send has queued under this key, and returns it.

    Raises DeadlineExceededError after `context().operation_timeout_in_ms`, and UnavailableError
    if the sending task has gone and left no such value.
    """

def reduce_join(
    inputs: TensorLike,
    reduction_indices: TensorLike,
    keep_dims: bool | None = False,
    separator: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Joins strings along axes, in the order in which these are listed.
    """

def regex_full_match(
    input: TensorLike,
    pattern: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As StaticRegexFullMatch, with a scalar tensor for `pattern`.
    """

def regex_replace(
    input: TensorLike,
    pattern: TensorLike,
    rewrite: TensorLike,
    replace_global: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """As StaticRegexReplace, with scalar tensors for `pattern` and `rewrite`.
    """

def relu(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `max(features, 0)`.
    """

def relu6(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `min(max(features, 0), 6)`.
    """

def remote_call(
    target: TensorLike,
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., _Unknown],
    name: str | None = None,
) -> list[Tensor]:
    """Runs `f` on `args` on the device named by `target`. Another task is sent `f` as a graph.
    """

def reshape(
    tensor: TensorLike,
    shape: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the same elements under another shape, in which one length may be -1.
    """

def resource_gather(
    resource: Tensor,
    indices: TensorLike,
    dtype: DTypeLike,
    batch_dims: int | None = 0,
    validate_indices: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """GatherV2 of the value, along the axis `batch_dims`. Indices are always checked.
    """

def resource_gather_nd(
    resource: Tensor,
    indices: TensorLike,
    dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """GatherNd of the value.
    """

def resource_scatter_add(
    resource: Tensor,
    indices: TensorLike,
    updates: TensorLike,
    name: str | None = None,
) -> None:
    """Adds to rows, as one step that copies the variable. A scalar is added to every element.
    """

def resource_scatter_update(
    resource: Tensor,
    indices: TensorLike,
    updates: TensorLike,
    name: str | None = None,
) -> None:
    """Replaces rows, as one step that copies the variable. The last update of a row wins.
    """

def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_dim: int,
    batch_dim: int | None = 0,
    name: str | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` steps along `seq_dim`, for each i along `batch_dim`.
    """

def reverse_v2(
    tensor: TensorLike,
    axis: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Reverses the order along each axis in the vector `axis`.
    """

def right_shift(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x >> y`, with `y` clamped to the bits of the dtype.
    """

def rint(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the nearest whole number, and in a tie the even one.
    """

def roll(
    input: TensorLike,
    shift: TensorLike,
    axis: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Moves the elements `shift[i]` places along `axis[i]`. Those that leave come in again.
    """

def round(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns what Rint does, and integers as they are.
    """

def rsqrt(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `1 / sqrt(x)`.
    """

def scatter_nd(
    indices: TensorLike,
    updates: TensorLike,
    shape: TensorLike,
    bad_indices_policy: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Adds each row of `updates` to the row that `indices` names, in zeros of that shape.

    Strings are joined, and bools are true if any is.
    """

def segment_max(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As SegmentSum, for the largest elements. Equal ones share the gradient.
    """

def segment_mean(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As SegmentSum, for the average. Integers round towards zero.
    """

def segment_min(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As SegmentSum, for the smallest elements. Equal ones share the gradient.
    """

def segment_sum(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Adds up the rows of each segment. The ids ascend from 0 or more, and a missing one gets 0.
    """

def select(
    condition: TensorLike,
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As SelectV2 for `x` and `y` of one shape. A vector of conditions picks whole rows.
    """

def select_v2(
    condition: TensorLike,
    t: TensorLike,
    e: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Takes `t` where `condition` holds, and `e` elsewhere. All three broadcast.
    """

def selu(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As Elu, times about 1.76 below 0 and 1.05 above.
    """

def send(
    tensor: TensorLike,
    tensor_name: str | bytes,
    send_device: str | bytes,
    send_device_incarnation: int,
    recv_device: str | bytes,
    client_terminated: bool | None = False,
    name: str | None = None,
) -> None:
    """Queues the value that `tensor` has now, for the Recv with the same key. It never waits.

    The key is the name, the incarnation and the two devices, compared as text. After
    `cluster.join`, a `recv_device` of another task sends the value to that process.
    """

def shape(
    input: TensorLike,
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """Returns the lengths of the axes, as a vector of int32 or int64.
    """

def shape_n(
    input: Sequence[TensorLike],
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> list[Tensor]:
    """Returns the shape of each tensor.
    """

def sigmoid(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `1 / (1 + exp(-x))`.
    """

def sign(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x / abs(x)`, or 0 for 0.
    """

def sin(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the sine.
    """

def size(
    input: TensorLike,
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """Returns the number of elements.
    """

def _slice(
    input: TensorLike,
    begin: TensorLike,
    size: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Takes `size[i]` elements of axis i from `begin[i]` on. A size of -1 takes the rest.
    """

def snapshot(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """As Identity, with no gradient.
    """

def softmax(
    logits: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `exp(logits)`, scaled so that it adds up to 1 along the last axis.
    """

def softplus(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `log(1 + exp(features))`, without overflow.
    """

def softsign(
    features: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `features / (abs(features) + 1)`.
    """

def space_to_batch_nd(
    input: TensorLike,
    block_shape: TensorLike,
    paddings: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Pads the axes after the batch with zeros, and cuts them into blocks of `block_shape`.

    Each offset within a block becomes a batch of its own, and these are joined along axis 0.
    """

def sparse_bincount(
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    size: TensorLike,
    weights: TensorLike,
    binary_output: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """DenseBincount of the entries of a sparse vector, or of each row of a sparse tensor.
    """

class _SparseConcat(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_shape: Tensor

def sparse_concat(
    indices: Sequence[TensorLike],
    values: Sequence[TensorLike],
    shapes: Sequence[TensorLike],
    concat_dim: int,
    name: str | None = None,
) -> _SparseConcat:
    """Joins sparse tensors along one axis. The result is in row-major order.
    """

class _SparseCountSparseOutput(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_dense_shape: Tensor

def sparse_count_sparse_output(
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    weights: TensorLike,
    binary_output: bool,
    minlength: int | None = -1,
    maxlength: int | None = -1,
    name: str | None = None,
) -> _SparseCountSparseOutput:
    """As DenseCountSparseOutput, for the entries of a sparse tensor. Its first axis is the row.
    """

class _SparseCross(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_shape: Tensor

def sparse_cross(
    indices: Sequence[TensorLike],
    values: Sequence[TensorLike],
    shapes: Sequence[TensorLike],
    dense_inputs: Sequence[TensorLike],
    hashed_output: bool,
    num_buckets: int,
    hash_key: int,
    out_type: DTypeLike,
    internal_type: DTypeLike,
    name: str | None = None,
) -> _SparseCross:
    """Crosses sparse matrices and then dense ones, all of strings or int64, into a sparse matrix.

    An `out_type` of string joins the values with `_X_`. One of int64 hashes them under `hash_key`,
    modulo `num_buckets` unless that is 0. `hashed_output` and `internal_type` change nothing.
    """

class _SparseCrossHashed(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_shape: Tensor

def sparse_cross_hashed(
    indices: Sequence[TensorLike],
    values: Sequence[TensorLike],
    shapes: Sequence[TensorLike],
    dense_inputs: Sequence[TensorLike],
    num_buckets: TensorLike,
    strong_hash: TensorLike,
    salt: TensorLike,
    name: str | None = None,
) -> _SparseCrossHashed:
    """As SparseCross, with other hashes. `strong_hash` is SipHash under the two words of `salt`.

    Only the low 32 bits of an integer count, unless it is dense and `strong_hash` is false.
    """

class _SparseCrossV2(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_shape: Tensor

def sparse_cross_v2(
    indices: Sequence[TensorLike],
    values: Sequence[TensorLike],
    shapes: Sequence[TensorLike],
    dense_inputs: Sequence[TensorLike],
    sep: TensorLike,
    name: str | None = None,
) -> _SparseCrossV2:
    """As SparseCross, and joins the values with `sep`.
    """

class _SparseFillEmptyRows(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    empty_row_indicator: Tensor
    reverse_index_map: Tensor

def sparse_fill_empty_rows(
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    default_value: TensorLike,
    name: str | None = None,
) -> _SparseFillEmptyRows:
    """Puts `default_value` at the start of each row that has no entry, and groups entries by row.

    It also returns which rows were empty, and where each of the given entries went.
    """

def sparse_reduce_sum(
    input_indices: TensorLike,
    input_values: TensorLike,
    input_shape: TensorLike,
    reduction_axes: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Sums a sparse tensor along some axes, into a dense one.
    """

class _SparseReorder(NamedTuple):
    output_indices: Tensor
    output_values: Tensor

def sparse_reorder(
    input_indices: TensorLike,
    input_values: TensorLike,
    input_shape: TensorLike,
    name: str | None = None,
) -> _SparseReorder:
    """Puts the entries in row-major order. Those with the same index keep theirs.
    """

class _SparseReshape(NamedTuple):
    output_indices: Tensor
    output_shape: Tensor

def sparse_reshape(
    input_indices: TensorLike,
    input_shape: TensorLike,
    new_shape: TensorLike,
    name: str | None = None,
) -> _SparseReshape:
    """Gives each index its place in `new_shape`, in which one length may be -1.
    """

def sparse_segment_mean(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As SparseSegmentSum, divided by the number of rows in each segment.
    """

def sparse_segment_mean_with_num_segments(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As SparseSegmentMean, with `num_segments` rows whatever the last id is.
    """

def sparse_segment_sqrt_n(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As SparseSegmentSum, divided by the square root of the number of rows in each segment.
    """

def sparse_segment_sqrt_n_with_num_segments(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As SparseSegmentSqrtN, with `num_segments` rows whatever the last id is.
    """

def sparse_segment_sum(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """SegmentSum of the rows `data[indices]`. `sparse_gradient` asks for IndexedSlices.
    """

def sparse_segment_sum_with_num_segments(
    data: TensorLike,
    indices: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    sparse_gradient: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """As SparseSegmentSum, with `num_segments` rows whatever the last id is.
    """

class _SparseSlice(NamedTuple):
    output_indices: Tensor
    output_values: Tensor
    output_shape: Tensor

def sparse_slice(
    indices: TensorLike,
    values: TensorLike,
    shape: TensorLike,
    start: TensorLike,
    size: TensorLike,
    name: str | None = None,
) -> _SparseSlice:
    """Keeps the entries in a window, which ends early where the tensor does.
    """

def sparse_tensor_dense_mat_mul(
    a_indices: TensorLike,
    a_values: TensorLike,
    a_shape: TensorLike,
    b: TensorLike,
    adjoint_a: bool | None = False,
    adjoint_b: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies a sparse matrix by a dense one. An adjoint is transposed and conjugated first.
    """

def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike,
    validate_indices: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Puts each value, or one scalar, at its index, and `default_value` everywhere else.

    With `validate_indices`, the indices must be in row-major order and none may repeat.
    """

def split(
    axis: TensorLike,
    value: TensorLike,
    num_split: int,
    name: str | None = None,
) -> list[Tensor]:
    """Cuts `value` along an axis into parts of equal length.
    """

def split_v(
    value: TensorLike,
    size_splits: TensorLike,
    axis: TensorLike,
    num_split: int,
    name: str | None = None,
) -> list[Tensor]:
    """Cuts `value` along an axis into parts of these lengths. One may be -1, for the rest.
    """

def sqrt(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the square root.
    """

def square(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x * x`.
    """

def squared_difference(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `abs(x - y) ** 2`.
    """

def squeeze(
    input: TensorLike,
    axis: Sequence[int] | None = [],
    name: str | None = None,
) -> Tensor:
    """Removes the listed axes, which must have length 1, or else all axes of that length.
    """

def stateful_partitioned_call(
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., _Unknown],
    config: str | bytes | None = '',
    config_proto: str | bytes | None = '',
    executor_type: str | bytes | None = '',
    name: str | None = None,
) -> list[Tensor]:
    """The same as PartitionedCall.
    """

def stateless_case(
    branch_index: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    branches: Sequence[Callable[..., _Unknown]],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """The same as Case.
    """

def stateless_if(
    cond: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    then_branch: Callable[..., _Unknown],
    else_branch: Callable[..., _Unknown],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """The same as If.
    """

def stateless_while(
    input: Sequence[TensorLike],
    cond: Callable[..., _Unknown],
    body: Callable[..., _Unknown],
    output_shapes: Sequence[ShapeLike] | None = [],
    parallel_iterations: int | None = 10,
    name: str | None = None,
) -> list[Tensor]:
    """The same as While.
    """

def static_regex_full_match(
    input: TensorLike,
    pattern: str | bytes,
    name: str | None = None,
) -> Tensor:
    """Says whether `pattern` matches the whole of each string.
    """

def static_regex_replace(
    input: TensorLike,
    pattern: str | bytes,
    rewrite: str | bytes,
    replace_global: bool | None = True,
    name: str | None = None,
) -> Tensor:
    """Replaces every match of `pattern`, or the first, in each string.

    In `rewrite`, `\0` is the match, `\1` to `\9` are its groups and `\\` is a backslash.
    """

def stop_gradient(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the same elements, as a constant to every tape.
    """

def strided_slice(
    input: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike,
    begin_mask: int | None = 0,
    end_mask: int | None = 0,
    ellipsis_mask: int | None = 0,
    new_axis_mask: int | None = 0,
    shrink_axis_mask: int | None = 0,
    name: str | None = None,
) -> Tensor:
    """Returns `input[key]`, where part i of the key is `begin[i]:end[i]:strides[i]`.

    Bit i of a mask changes part i. In the order of the masks: it leaves `begin[i]` out, leaves
    `end[i]` out, makes the part `...`, makes it None, or makes it the one index `begin[i]`.
    """

def strided_slice_grad(
    shape: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike,
    dy: TensorLike,
    begin_mask: int | None = 0,
    end_mask: int | None = 0,
    ellipsis_mask: int | None = 0,
    new_axis_mask: int | None = 0,
    shrink_axis_mask: int | None = 0,
    name: str | None = None,
) -> Tensor:
    """Returns zeros of `shape`, with `dy` in the part that StridedSlice would take.
    """

def string_format(
    inputs: Sequence[TensorLike],
    template: str | bytes | None = '%s',
    placeholder: str | bytes | None = '%s',
    summarize: int | None = 3,
    name: str | None = None,
) -> Tensor:
    """Writes a tensor for each `placeholder`, with `summarize` items at each end of an axis.
    """

def string_join(
    inputs: Sequence[TensorLike],
    separator: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Joins tensors of one shape, element by element. A scalar goes with every element.
    """

def string_length(
    input: TensorLike,
    unit: str | bytes | None = 'BYTE',
    name: str | None = None,
) -> Tensor:
    """Returns the length of each string as int32, in bytes or in `"UTF8_CHAR"`.
    """

def string_lower(
    input: TensorLike,
    encoding: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Lowers the letters of ASCII, or with `encoding="utf-8"` those of all Unicode.
    """

class _StringNGrams(NamedTuple):
    ngrams: Tensor
    ngrams_splits: Tensor

def string_n_grams(
    data: TensorLike,
    data_splits: TensorLike,
    separator: str | bytes,
    ngram_widths: Sequence[int],
    left_pad: str | bytes,
    right_pad: str | bytes,
    pad_width: int,
    preserve_short_sequences: bool,
    name: str | None = None,
) -> _StringNGrams:
    """Joins each run of n tokens in each row, for each n in `ngram_widths` in turn.

    A row gets `pad_width` pads on each side, but at most n - 1, which a negative value also means.
    With `preserve_short_sequences`, a row that has tokens but no n-gram gives one of all of them.
    """

class _StringSplit(NamedTuple):
    indices: Tensor
    values: Tensor
    shape: Tensor

def string_split(
    input: TensorLike,
    delimiter: TensorLike,
    skip_empty: bool | None = True,
    name: str | None = None,
) -> _StringSplit:
    """Cuts a vector of strings at any byte of `delimiter`, or into bytes if that is empty.

    The tokens are the parts of a sparse matrix, with a row for each string.
    """

class _StringSplitV2(NamedTuple):
    indices: Tensor
    values: Tensor
    shape: Tensor

def string_split_v2(
    input: TensorLike,
    sep: TensorLike,
    maxsplit: int | None = -1,
    name: str | None = None,
) -> _StringSplitV2:
    """Cuts a vector of strings at `sep`, or at runs of ASCII whitespace if that is empty.

    The tokens are the parts of a sparse matrix, with a row for each string. Unless `maxsplit` is
    negative, a string is cut at most that often.
    """

def string_strip(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Removes ASCII whitespace from both ends of each string.
    """

def string_to_hash_bucket(
    string_tensor: TensorLike,
    num_buckets: int,
    name: str | None = None,
) -> Tensor:
    """Returns MurmurHash64A of each string, modulo `num_buckets`, as int64.
    """

def string_to_hash_bucket_fast(
    input: TensorLike,
    num_buckets: int,
    name: str | None = None,
) -> Tensor:
    """Returns FarmHash Fingerprint64 of each string, modulo `num_buckets`, as int64.
    """

def string_to_hash_bucket_strong(
    input: TensorLike,
    num_buckets: int,
    key: list[int] | tuple[int, int],
    name: str | None = None,
) -> Tensor:
    """Returns SipHash-2-4 of each string under `key`, modulo `num_buckets`, as int64.
    """

def string_to_number(
    string_tensor: TensorLike,
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """Reads each string as a number. Spaces may surround it, and an integer must fit.
    """

def string_upper(
    input: TensorLike,
    encoding: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Capitalises the letters of ASCII, or with `encoding="utf-8"` those of all Unicode.
    """

def sub(
    x: TensorLike,
    y: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `x - y`.
    """

def substr(
    input: TensorLike,
    pos: TensorLike,
    len: TensorLike,
    unit: str | bytes | None = 'BYTE',
    name: str | None = None,
) -> Tensor:
    """Returns up to `len` units of each string from `pos` on. A negative `pos` counts from the end.

    `pos` and `len` have one shape, which broadcasts with that of `input`.
    """

def _sum(
    input: TensorLike,
    axis: TensorLike,
    keep_dims: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Adds up along the axes. With `keep_dims` they stay, with length 1.
    """

def symbolic_gradient(
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., _Unknown],
    name: str | None = None,
) -> list[Tensor]:
    """Takes the inputs of `f`, then a gradient for each output, and returns one for each input.
    """

def tanh(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the hyperbolic tangent.
    """

class _TensorListConcatV2(NamedTuple):
    tensor: Tensor
    lengths: Tensor

def tensor_list_concat_v2(
    input_handle: TensorLike,
    element_shape: TensorLike,
    leading_dims: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> _TensorListConcatV2:
    """Joins the items along their first axis, and also returns the length of each.

    `leading_dims` has the lengths of the items that were never set, and may be empty.
    """

def tensor_list_from_tensor(
    tensor: TensorLike,
    element_shape: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Makes a list of the rows of a tensor.
    """

def tensor_list_gather(
    input_handle: TensorLike,
    indices: TensorLike,
    element_shape: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Returns the items at `indices` as the rows of a tensor.
    """

def tensor_list_get_item(
    input_handle: TensorLike,
    index: TensorLike,
    element_shape: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Returns one item.
    """

def tensor_list_length(
    input_handle: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the number of items.
    """

def tensor_list_push_back(
    input_handle: TensorLike,
    tensor: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the list with one more item at its end.
    """

def tensor_list_reserve(
    element_shape: TensorLike,
    num_elements: TensorLike,
    element_dtype: DTypeLike,
    name: str | None = None,
) -> Tensor:
    """Makes a list of items that are not set yet.
    """

def tensor_list_resize(
    input_handle: TensorLike,
    size: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the list cut short, or lengthened by items that are not set.
    """

def tensor_list_scatter_into_existing_list(
    input_handle: TensorLike,
    tensor: TensorLike,
    indices: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the list with row i of `tensor` at `indices[i]`, and lengthened if need be.
    """

def tensor_list_set_item(
    input_handle: TensorLike,
    index: TensorLike,
    item: TensorLike,
    resize_if_index_out_of_bounds: bool | None = False,
    name: str | None = None,
) -> Tensor:
    """Returns the list with one item replaced.
    """

def tensor_list_split(
    tensor: TensorLike,
    element_shape: TensorLike,
    lengths: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Makes a list whose item i is the next `lengths[i]` rows of a tensor.
    """

def tensor_list_stack(
    input_handle: TensorLike,
    element_shape: TensorLike,
    element_dtype: DTypeLike,
    num_elements: int | None = -1,
    name: str | None = None,
) -> Tensor:
    """Returns the items as the rows of a tensor. `num_elements` is their number, or -1.
    """

def tensor_scatter_add(
    tensor: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    bad_indices_policy: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """As ScatterNd, onto a copy of `tensor`.
    """

def tensor_scatter_update(
    tensor: TensorLike,
    indices: TensorLike,
    updates: TensorLike,
    bad_indices_policy: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Replaces rows in a copy of `tensor`. The last update of a row wins, and gets its gradient.
    """

def tile(
    input: TensorLike,
    multiples: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Repeats the whole of `input` along each axis, as many times as `multiples` says.
    """

def to_bool(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """A scalar is true unless it is zero or "". Any other tensor is true if it has elements.
    """

class _TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor

def top_kv2(
    input: TensorLike,
    k: TensorLike,
    sorted: bool | None = True,
    index_type: DTypeLike | None = ...,
    name: str | None = None,
) -> _TopKV2:
    """Returns the `k` largest elements along the last axis, and their places.

    They always come largest first, so `sorted` changes nothing.
    """

def transpose(
    x: TensorLike,
    perm: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Makes axis `perm[i]` of `x` the axis `i` of the result.
    """

class _UnicodeDecode(NamedTuple):
    row_splits: Tensor
    char_values: Tensor

def unicode_decode(
    input: TensorLike,
    input_encoding: str | bytes,
    errors: str | bytes | None = 'replace',
    replacement_char: int | None = 65533,
    replace_control_characters: bool | None = False,
    Tsplits: DTypeLike | None = ...,
    name: str | None = None,
) -> _UnicodeDecode:
    """Returns the code points of all the strings, with a row for each string.

    A malformed character is refused (`"strict"`), replaced or left out (`"ignore"`). With
    `replace_control_characters`, those under U+0020 are also replaced or left out.
    """

class _UnicodeDecodeWithOffsets(NamedTuple):
    row_splits: Tensor
    char_values: Tensor
    char_to_byte_starts: Tensor

def unicode_decode_with_offsets(
    input: TensorLike,
    input_encoding: str | bytes,
    errors: str | bytes | None = 'replace',
    replacement_char: int | None = 65533,
    replace_control_characters: bool | None = False,
    Tsplits: DTypeLike | None = ...,
    name: str | None = None,
) -> _UnicodeDecodeWithOffsets:
    """As UnicodeDecode, and also says at which byte of its string each character starts.
    """

def unicode_encode(
    input_values: TensorLike,
    input_splits: TensorLike,
    output_encoding: str | bytes,
    errors: str | bytes | None = 'replace',
    replacement_char: int | None = 65533,
    name: str | None = None,
) -> Tensor:
    """Makes a string of each row of code points. `errors` is for those that are no character.
    """

class _Unique(NamedTuple):
    y: Tensor
    idx: Tensor

def unique(
    x: TensorLike,
    out_idx: DTypeLike | None = ...,
    name: str | None = None,
) -> _Unique:
    """Returns a vector's distinct elements `y` as they appear, and each one's place in `y`.
    """

class _UniqueWithCounts(NamedTuple):
    y: Tensor
    idx: Tensor
    count: Tensor  # type: ignore[assignment]

def unique_with_counts(
    x: TensorLike,
    out_idx: DTypeLike | None = ...,
    name: str | None = None,
) -> _UniqueWithCounts:
    """As Unique, and also how often each element of `y` appears.
    """

def unpack(
    value: TensorLike,
    num: int,
    axis: int | None = 0,
    name: str | None = None,
) -> list[Tensor]:
    """Undoes Pack. `num` must be the length of the axis.
    """

def unsorted_segment_join(
    inputs: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    separator: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Joins the rows that have the same id. Empty strings at a segment's start get no separator.
    """

def unsorted_segment_max(
    data: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    name: str | None = None,
) -> Tensor:
    """The largest elements of each segment's rows. An empty one gets the lowest finite number.
    """

def unsorted_segment_min(
    data: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    name: str | None = None,
) -> Tensor:
    """The smallest elements of each segment's rows. An empty one gets the highest finite number.
    """

def unsorted_segment_sum(
    data: TensorLike,
    segment_ids: TensorLike,
    num_segments: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Adds each row of `data` to the row of the result that its id names. Negative ids drop.
    """

def upper_bound(
    sorted_inputs: TensorLike,
    values: TensorLike,
    out_type: DTypeLike | None = ...,
    name: str | None = None,
) -> Tensor:
    """As LowerBound, but equal elements count too.
    """

def var_handle_op(
    dtype: DTypeLike,
    shape: ShapeLike,
    container: str | bytes | None = '',
    shared_name: str | bytes | None = '',
    debug_name: str | bytes | None = '',
    allowed_devices: Sequence[str | bytes] | None = [],
    name: str | None = None,
) -> Tensor:
    """Makes a variable that has no value yet, or finds the one that has this `shared_name`.
    """

def var_is_initialized_op(
    resource: Tensor,
    name: str | None = None,
) -> Tensor:
    """Returns whether the variable has a value.
    """

def where(
    condition: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns the index of each element that is not zero or False, as a row of int64.
    """

def _while(
    input: Sequence[TensorLike],
    cond: Callable[..., _Unknown],
    body: Callable[..., _Unknown],
    output_shapes: Sequence[ShapeLike] | None = [],
    parallel_iterations: int | None = 10,
    name: str | None = None,
) -> list[Tensor]:
    """Replaces the state by `body(*state)` for as long as `cond(*state)` is true, as in ToBool.

    Shapes may change from turn to turn, and dtypes may not.
    """

def zeros_like(
    x: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns zeros, False or empty strings, with the dtype and the shape of `x`.
    """
