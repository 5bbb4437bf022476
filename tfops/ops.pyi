# Written by tools/write_stubs.py from the op declarations.

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, NamedTuple

from tfops._base.dtype import DTypeLike
from tfops._native.tensor import Tensor
from tfops._values.conversion import TensorLike
from tfops._base.shape import ShapeLike

def _for(
    start: TensorLike,
    limit: TensorLike,
    delta: TensorLike,
    input: Sequence[TensorLike],
    body: Callable[..., Any],
    name: str | None = None,
) -> list[Tensor]:
    """Replaces the state by `body(i, *state)` for each `i` in `range(start, limit, delta)`.
    """

def _if(
    cond: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    then_branch: Callable[..., Any],
    else_branch: Callable[..., Any],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """Runs one of two functions on `input`. `cond` is true or false as in ToBool.
    """

def _while(
    input: Sequence[TensorLike],
    cond: Callable[..., Any],
    body: Callable[..., Any],
    output_shapes: Sequence[ShapeLike] | None = [],
    parallel_iterations: int | None = 10,
    name: str | None = None,
) -> list[Tensor]:
    """Replaces the state by `body(*state)` for as long as `cond(*state)` is true, as in ToBool.

    Shapes may change from turn to turn, and dtypes may not.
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

def as_string(
    input: TensorLike,
    precision: int | None = -1,
    scientific: bool | None = False,
    shortest: bool | None = False,
    width: int | None = -1,
    fill: str | bytes | None = '',
    name: str | None = None,
) -> Tensor:
    """Writes integers as decimal text. `width` and `fill` are printf's field width and flag.
    """

def case(
    branch_index: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    branches: Sequence[Callable[..., Any]],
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

def device_index(
    device_names: Sequence[str | bytes],
    name: str | None = None,
) -> Tensor:
    """Returns the first position of "CPU" among the names, or their number if it is absent.
    """

def fake_param(
    dtype: DTypeLike,
    shape: ShapeLike,
    name: str | None = None,
) -> Tensor:
    """Returns zeros. An unknown length counts as 0, and an unknown rank as a scalar.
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
    filename: TensorLike | PathLike[Any],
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
    filename: TensorLike | PathLike[Any],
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

def partitioned_call(
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., Any],
    config: str | bytes | None = '',
    config_proto: str | bytes | None = '',
    executor_type: str | bytes | None = '',
    name: str | None = None,
) -> list[Tensor]:
    """Runs `f` on `args`. The other attributes are checked, and change nothing.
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

def remote_call(
    target: TensorLike,
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., Any],
    name: str | None = None,
) -> list[Tensor]:
    """Runs `f` on `args` on the device named by `target`. Another task is sent `f` as a graph.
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

def stateful_partitioned_call(
    args: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., Any],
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
    branches: Sequence[Callable[..., Any]],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """The same as Case.
    """

def stateless_if(
    cond: TensorLike,
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    then_branch: Callable[..., Any],
    else_branch: Callable[..., Any],
    output_shapes: Sequence[ShapeLike] | None = [],
    name: str | None = None,
) -> list[Tensor]:
    """The same as If.
    """

def stateless_while(
    input: Sequence[TensorLike],
    cond: Callable[..., Any],
    body: Callable[..., Any],
    output_shapes: Sequence[ShapeLike] | None = [],
    parallel_iterations: int | None = 10,
    name: str | None = None,
) -> list[Tensor]:
    """The same as While.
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

def symbolic_gradient(
    input: Sequence[TensorLike],
    Tout: Sequence[DTypeLike],
    f: Callable[..., Any],
    name: str | None = None,
) -> list[Tensor]:
    """Takes the inputs of `f`, then a gradient for each output, and returns one for each input.
    """

def to_bool(
    input: TensorLike,
    name: str | None = None,
) -> Tensor:
    """A scalar is true unless it is zero or "". Any other tensor is true if it has elements.
    """
