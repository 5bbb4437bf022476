"""The ops that parse tf.Example messages."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import DType, int64, string
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import BytesList, InputOf, Inputs, Int, ListOf, Shapes, Types
from tfops._dispatch.declaration import NO_GRADIENT, Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.shape_rules import Dims, check_rank, dims
from tfops._ops.strings.common import Strings


class DenseShapes(tuple[Dims, ...]):
    """Shapes that need no converting again, which would take longer than parsing a record."""


class _DenseShapes(ListOf):
    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Dims, ...]:
        return tuple(value) if type(value) is DenseShapes else super().convert(value, arguments)


class _SparseTypes(ListOf):
    """ParseExample's kernel cannot tell where its list of sparse keys ends."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[DType, ...]:
        types, keys = super().convert(value, arguments), arguments[2]
        if len(types) != len(keys):
            raise invalid_argument(f"has {len(types)} items, but `sparse_keys` has {len(keys)}")
        return types


def _item_of(kind: Any) -> Any:
    return kind.__metadata__[0].item


Keys = Annotated[Sequence[Tensor], ListOf(InputOf(string))]
FeatureShapes = Annotated[Sequence[Dims], _DenseShapes(_item_of(Shapes))]
SparseTypes = Annotated[Sequence[DType], _SparseTypes(_item_of(Types))]

_SPARSE_AND_DENSE = [
    list_output("sparse_indices", counted_by="sparse_types"),
    list_output("sparse_values", counted_by="sparse_types"),
    list_output("sparse_shapes", counted_by="sparse_types"),
    list_output("dense_values", counted_by="dense_shapes"),
]
_RAGGED = [
    list_output("ragged_values", counted_by="ragged_value_types"),
    list_output("ragged_row_splits", counted_by="ragged_split_types"),
]


def _batch_shape(call: Call, lowest: int, highest: int) -> Dims:
    check_rank("serialized", call.serialized, lowest, highest)
    if call.serialized.ndim is None and lowest == highest:
        return (None,) * lowest
    return dims(call.serialized)


def _sparse_and_dense_specs(call: Call, batch: Dims) -> list[list[TensorSpec]]:
    if len(call.dense_defaults) != len(call.dense_shapes):
        raise invalid_argument(
            "`dense_defaults` and `dense_shapes` must agree in length, but have "
            f"{len(call.dense_defaults)} and {len(call.dense_shapes)}"
        )
    rank = None if batch is None else len(batch) + 1
    return [
        [TensorSpec([None, rank], int64) for _ in call.sparse_types],
        [TensorSpec([None], dtype) for dtype in call.sparse_types],
        [TensorSpec([rank], int64) for _ in call.sparse_types],
        [
            TensorSpec(None if batch is None or shape is None else batch + shape, default.dtype)
            for shape, default in zip(call.dense_shapes, call.dense_defaults, strict=True)
        ],
    ]


def _all_specs(call: Call) -> list[list[TensorSpec]]:
    batch = _batch_shape(call, 0, 1)
    split_count = None
    if batch is not None and None not in batch:
        split_count = batch[0] + 1 if batch else 0  # A lone record has no splits.
    return [
        *_sparse_and_dense_specs(call, batch),
        [TensorSpec([None], dtype) for dtype in call.ragged_value_types],
        [TensorSpec([split_count], dtype) for dtype in call.ragged_split_types],
    ]


@op(kernel=Native(), outputs=_SPARSE_AND_DENSE + _RAGGED, shape=_all_specs, gradients=NO_GRADIENT)
def ParseExampleV2(
    serialized: Strings,
    names: Strings,
    sparse_keys: Strings,
    dense_keys: Strings,
    ragged_keys: Strings,
    dense_defaults: Inputs,
    num_sparse: Int,
    sparse_types: Types,
    ragged_value_types: Types,
    ragged_split_types: Types,
    dense_shapes: FeatureShapes,
) -> tuple[list[Tensor], ...]:
    """Parses a vector of tf.Example messages, or one, into sparse, dense and ragged tensors.

    A dense feature with an empty default is required. One whose shape starts with -1 is padded with
    its default to the longest in the batch. `names` is empty, or names the records in errors.
    """


@op(
    kernel=Native(),
    outputs=_SPARSE_AND_DENSE,
    shape=lambda call: _sparse_and_dense_specs(call, _batch_shape(call, 1, 1)),
    gradients=NO_GRADIENT,
)
def ParseExample(
    serialized: Strings,
    names: Strings,
    sparse_keys: Keys,
    dense_keys: Keys,
    dense_defaults: Inputs,
    sparse_types: SparseTypes,
    dense_shapes: FeatureShapes,
) -> tuple[list[Tensor], ...]:
    """As ParseExampleV2 for a vector, with a tensor for each key and no ragged features."""


@op(
    kernel=Native(),
    outputs=_SPARSE_AND_DENSE,
    shape=lambda call: _sparse_and_dense_specs(call, _batch_shape(call, 0, 0)),
    gradients=NO_GRADIENT,
)
def ParseSingleExample(
    serialized: Strings,
    dense_defaults: Inputs,
    num_sparse: Int,
    sparse_keys: BytesList,
    dense_keys: BytesList,
    sparse_types: Types,
    dense_shapes: FeatureShapes,
) -> tuple[list[Tensor], ...]:
    """As ParseExampleV2 for one record, with the keys as attributes and no ragged features."""
