"""The ops that deal rows out to several tensors by number, and weave them together again."""

from collections.abc import Sequence
from typing import Annotated, Any

from tfops._base.dtype import int32
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import InputOf, ListOf, OutputCount
from tfops._dispatch.declaration import Native, list_output
from tfops._dispatch.registry import op, twin
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.arrays.common import Alike, Elements, Integers
from tfops._ops.arrays.recipes import moved_back, reshape_like, with_zeros
from tfops._ops.shape_rules import Dims, common_shape, dims


def _rows_dims(data: Tensor, numbers: Tensor) -> Dims:
    shape = dims(data)
    return None if shape is None or numbers.ndim is None else (None, *shape[numbers.ndim :])


def _weave_back(call: Call, upstreams: list[Any]) -> Any:
    numbers = reshape_like(ops.Range(0, ops.Size(call.partitions), 1), call.partitions)
    places = DynamicPartition(numbers, call.partitions, call.num_partitions)
    return reshape_like(DynamicStitch(places, with_zeros(upstreams, call.outputs)), call.data)


def _part_specs(call: Call) -> list[TensorSpec]:
    return [
        TensorSpec(_rows_dims(call.data, call.partitions), call.data.dtype)
    ] * call.num_partitions


@op(
    kernel=Native(),
    outputs=[list_output("outputs", counted_by="num_partitions")],
    shape=_part_specs,
    gradients={"data": _weave_back},
)
def DynamicPartition(
    data: Elements, partitions: Integers, num_partitions: Annotated[int, OutputCount(1)]
) -> list[Tensor]:
    """Sends each row of `data`, in order, to the output that its number in `partitions` names."""


class _Places(ListOf):
    """As many tensors as the next argument has, since the kernel gets both lists as one."""

    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        places, data = super().convert(value, arguments), arguments[1]
        if isinstance(data, list | tuple) and len(data) != len(places):
            raise ValueError(f"has {len(places)} tensors, but `data` has {len(data)}")
        return places


def _woven_spec(call: Call) -> TensorSpec:
    shape = common_shape("data", list(map(_rows_dims, call.data, call.indices)), call.data)
    if shape is not None and all(type(each) is Tensor for each in call.indices):
        last = max(int(array_view(each).max(initial=-1)) for each in call.indices)
        shape = (last + 1, *shape[1:])
    return TensorSpec(shape, call.data[0].dtype)


def _deal_back(call: Call, upstream: Tensor) -> Any:
    return moved_back(lambda numbers: DynamicStitch(call.indices, numbers), upstream, call.data)


@op(
    kernel=Native("DynamicStitch"),
    outputs="merged",
    shape=_woven_spec,
    gradients={"data": _deal_back},
)
def DynamicStitch(indices: Annotated[Any, _Places(InputOf(int32))], data: Alike) -> Tensor:
    """Puts the rows of each tensor in `data` at the places that its `indices` name.

    The last row for a place wins, and gets its gradient. A place that gets none is zeros.
    """


twin(DynamicStitch, "ParallelDynamicStitch", doc="The same as DynamicStitch.")
