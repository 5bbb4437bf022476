"""The functions of tfops.io that parse strings."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from tfops._base.dtype import DTypeLike, int64, string
from tfops._native.readers import read_common
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._tensors.arrays import concat, reshape, shape, stack
from tfops._tensors.feature_request import NO_NAMES, index_keys, request_for
from tfops._tensors.feature_specs import RaggedFeature, SparseFeature
from tfops._tensors.ragged_tensor import RaggedTensor, in_name_of, partitioned
from tfops._tensors.sparse_tensor import SparseTensor
from tfops._values.conversion import TensorLike, convert_to_tensor, naming, to_dtype


def _records(owner: str, serialized: TensorLike) -> Tensor:
    records = (
        serialized if isinstance(serialized, Tensor) else read_common(serialized, string._enum)
    )
    if records is None or records.dtype is not string:
        with naming(owner, "serialized"):
            return to_dtype(serialized, string)
    return records


def _in_rows_of(length: int, items: Any) -> Any:
    if isinstance(items, RaggedTensor):
        return RaggedTensor.from_uniform_row_length(items, length)
    return reshape(items, [-1, length, *items.shape[1:]])


def _ragged(
    key: str, feature: RaggedFeature, parsed: Mapping[str, tuple[Tensor, Tensor]], rank: int | None
) -> Any:
    """`parsed` has the values and the splits of each key, and `rank` is that of the records."""

    def as_batch(key: str) -> tuple[Any, Tensor]:
        values, splits = parsed[key]
        if rank == 0 and feature.partitions:
            splits = stack([0, shape(values, int64)[0]])
        return values, splits

    if rank is None:
        raise ValueError(f"parse_example: the feature {key!r} needs the rank of `serialized`")
    items, splits = as_batch(feature.value_key or key)
    for partition in reversed(feature.partitions):
        if isinstance(partition, RaggedFeature.UniformRowLength):
            splits = in_name_of(
                "parse_example", ops._GroupRecords, splits, partition.length, repr(key)
            )
            items = _in_rows_of(partition.length, items)
        else:
            numbers, kind = as_batch(partition.key), type(partition).__name__
            arguments = splits, *numbers, kind, repr(key)
            rows, splits = in_name_of("parse_example", ops._PartitionRecords, *arguments)
            items = partitioned(items, rows)
    return partitioned(items, splits) if rank else items


def _sparse(key: str, feature: SparseFeature, parsed: Mapping[str, Any]) -> SparseTensor:
    values, ids = parsed[feature.value_key], [parsed[each] for each in index_keys(feature)]
    size = reshape(convert_to_tensor(feature.size, int64), [-1])
    if size.shape[0] != len(ids):
        raise ValueError(
            f"parse_example: the feature {key!r} has {len(ids)} index keys, "
            f"but its `size` is {feature.size}"
        )
    places, numbers = [each.indices for each in ids], [each.values for each in ids]
    indices = in_name_of(
        "parse_example", ops._IndicesOfRecords, values.indices, places, numbers, repr(key)
    )
    entries, dense_shape = (indices, values.values), concat([values.dense_shape[:-1], size], 0)
    if not feature.already_sorted:
        entries = ops.SparseReorder(*entries, dense_shape)
    return SparseTensor(*entries, dense_shape)


def parse_example(
    serialized: TensorLike,
    features: Mapping[str, Any],
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    """Parses a vector of tf.Example messages, or one, into a dict with the keys of `features`.

    `features` says how to read each key: as a FixedLenFeature, FixedLenSequenceFeature,
    VarLenFeature, SparseFeature or RaggedFeature. `example_names` names the records in errors.

        parse_example(records, {"age": FixedLenFeature([], int64), "tags": RaggedFeature(string)})
    """
    request, records = request_for(features), _records("parse_example", serialized)
    names = NO_NAMES if example_names is None else example_names
    arguments: tuple[Any, ...] = records, names, *request.arguments, name
    *sparse, dense, values, splits = ops.ParseExampleV2(*arguments)
    parsed: dict[str, Any] = dict(zip(request.dense, dense, strict=True))
    for key, components in zip(request.sparse, zip(*sparse, strict=True), strict=True):
        parsed[key] = SparseTensor._from_components(components)
    parsed.update(zip(request.ragged, zip(values, splits, strict=True), strict=True))

    results, rank = {}, records.ndim
    for key in request.result_keys:
        feature = features[key]
        if isinstance(feature, RaggedFeature):
            results[key] = _ragged(key, feature, parsed, rank)
        elif isinstance(feature, SparseFeature):
            results[key] = _sparse(key, feature, parsed)
        else:
            results[key] = parsed[key]
    return results


def parse_single_example(
    serialized: TensorLike,
    features: Mapping[str, Any],
    example_names: TensorLike | None = None,
    name: str | None = None,
) -> dict[str, Any]:
    """As `parse_example` for one record, so the results have no axis of records."""
    record = _records("parse_single_example", serialized)
    if record.ndim is None:
        record = ops.EnsureShape(record, [])
    if record.ndim != 0:
        raise ValueError(
            f"parse_single_example: `serialized` must be a scalar, but has the shape {record.shape}"
        )
    return parse_example(record, features, example_names, name)


def decode_csv(
    records: TensorLike,
    record_defaults: Sequence[TensorLike],
    field_delim: str = ",",
    use_quote_delim: bool = True,
    na_value: str = "",
    select_cols: Sequence[int] | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """Splits lines, which have no line break at their end, and returns a tensor for each column.

    Each column has the dtype of its default, which stands in for an empty field and for `na_value`.
    An empty default, such as `constant([], int64)`, makes it required. `select_cols` lists, in
    rising order, the positions of the columns that the defaults are for.
    """
    positions = [] if select_cols is None else list(select_cols)
    if any(before >= after for before, after in itertools.pairwise([-1, *positions])):
        raise ValueError(f"decode_csv: `select_cols` must rise from 0 or more, but is {positions}")
    if select_cols is not None and len(positions) != len(record_defaults):
        raise ValueError(
            f"decode_csv: `select_cols` has {len(positions)} items, "
            f"but `record_defaults` has {len(record_defaults)}"
        )
    return ops.DecodeCSV(
        records, record_defaults, field_delim, use_quote_delim, na_value, positions, name
    )


def decode_raw(
    input_bytes: TensorLike,
    out_type: DTypeLike,
    little_endian: bool = True,
    fixed_length: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Reads the bytes of each string as numbers, along a new last axis.

    The strings must have one length, unless `fixed_length` cuts or pads each to that many bytes.
    """
    if fixed_length is None:
        return ops.DecodeRaw(input_bytes, out_type, little_endian, name)
    return ops.DecodePaddedRaw(input_bytes, fixed_length, out_type, little_endian, name)
