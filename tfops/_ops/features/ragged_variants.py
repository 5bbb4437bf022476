"""The ops that put a ragged tensor into a variant, and take it out again."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import int64, variant
from tfops._base.errors import UnimplementedError
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import AtLeast, Bool, Input, Inputs, OutputCount, Type
from tfops._dispatch.declaration import Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops.arrays.common import Elements
from tfops._ops.arrays.recipes import reshape_like
from tfops._ops.features.splits import row_count
from tfops._ops.shape_rules import index_dtype


def _encoded_spec(call: Call) -> TensorSpec:
    if not call.batched_input:
        return TensorSpec((), variant)
    splits = call.rt_nested_splits
    return TensorSpec([row_count(splits[0]) if splits else None], variant)


def _decode_back(call: Call, upstream: Tensor) -> Any:
    """The gradient of a variant carries the same splits, around the gradients of the values."""
    values = call.rt_dense_values
    ragged_rank = max(len(call.rt_nested_splits), int(call.batched_input))
    _, gradients = RaggedTensorFromVariant(upstream, -1, ragged_rank, values.dtype)
    return reshape_like(gradients, values)


@op(
    kernel=Native(),
    outputs="encoded_ragged",
    shape=_encoded_spec,
    gradients={"rt_dense_values": _decode_back},
)
def RaggedTensorToVariant(
    rt_nested_splits: Inputs, rt_dense_values: Elements, batched_input: Bool
) -> Tensor:
    """Returns a scalar that carries the ragged tensor, or with `batched_input` one for each row."""


def _encode_back(call: Call, upstreams: list[Any]) -> Any:
    rank, (splits, _) = call.encoded_ragged.ndim, call.result
    if rank not in (0, 1):
        message = f"the gradient needs `encoded_ragged` of rank 0 or 1, not {rank}"
        raise UnimplementedError(None, call.op.name, f"{call.op.name}: {message}")
    return RaggedTensorToVariant(splits, upstreams[-1], rank == 1)


def _decoded_specs(call: Call) -> tuple[list[TensorSpec], TensorSpec]:
    splits = TensorSpec([None], index_dtype("Tsplits", call.Tsplits))
    return [splits] * call.output_ragged_rank, TensorSpec(None, call.Tvalues)


@op(
    kernel=Native(),
    outputs=[
        list_output("output_nested_splits", counted_by="output_ragged_rank"),
        "output_dense_values",
    ],
    shape=_decoded_specs,
    gradients={"encoded_ragged": _encode_back},
)
def RaggedTensorFromVariant(
    encoded_ragged: Input,
    input_ragged_rank: Annotated[int, AtLeast(-1)],
    output_ragged_rank: Annotated[int, OutputCount(0)],
    Tvalues: Type,
    Tsplits: Type = int64,
) -> tuple[Sequence[Tensor], Tensor]:
    """Stacks the ragged tensors that the variants carry. Each axis of them adds a ragged axis.

    `input_ragged_rank` is that of each carried tensor, or -1 to have it worked out.
    """
