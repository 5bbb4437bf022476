"""The ops that lay tensors side by side, and those that take them apart again."""

from typing import Annotated, Any

from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Int, OutputCount
from tfops._dispatch.declaration import Native, list_output
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Alike, Elements, Integers
from tfops._ops.arrays.recipes import shape_of, with_zeros
from tfops._ops.shape_rules import (
    Dims,
    checked_axis,
    common_shape,
    dims,
    known_integer,
    known_integers,
    replaced,
    with_axis,
)

_PartCount = Annotated[int, OutputCount(1)]


def _joined_elements(call: Call) -> Dims:
    """Right wherever the result is a vector."""
    if not call.values[0].dtype.is_integer:
        return None
    parts = [known_integers(each) for each in call.values]
    return None if None in parts else tuple(each for part in parts for each in part or ())


def _concat_spec(call: Call) -> TensorSpec:
    values, axis = call.values, known_integer(call.axis)
    shape = common_shape("values", [replaced(dims(each), axis, None) for each in values], values)
    lengths = [None if axis is None else each.shape[axis] for each in values]
    total = None if None in lengths else sum(filter(None, lengths))
    return TensorSpec(replaced(shape, axis, total), values[0].dtype)


def _split_back(call: Call, upstream: Tensor) -> Any:
    axis = known_integer(call.axis)
    sizes: Any = [None if axis is None else each.shape[axis] for each in call.values]
    if None in sizes:
        index = ops.Reshape(call.axis, [])
        sizes = Pack([shape_of(each)[index] for each in call.values])
    return SplitV(upstream, sizes, call.axis, len(call.values))


@op(kernel=Native(), shape=_concat_spec, fold=_joined_elements, gradients={"values": _split_back})
def ConcatV2(values: Alike, axis: Integers) -> Tensor:
    """Joins tensors along an axis. Their other lengths must be equal."""


def _join_back(call: Call, upstreams: list[Any]) -> Any:
    return ConcatV2(with_zeros(upstreams, call.outputs), call.axis)


def _equal_part_specs(call: Call) -> list[TensorSpec]:
    shape, axis = dims(call.value), known_integer(call.axis)
    whole = None if shape is None or axis is None else shape[checked_axis(axis, len(shape))]
    if whole is not None and whole % call.num_split:
        raise invalid_argument(
            f"`num_split` is {call.num_split}, which does not divide axis {axis} of {shape}"
        )
    length = None if whole is None else whole // call.num_split
    return [TensorSpec(replaced(shape, axis, length), call.value.dtype)] * call.num_split


_PARTS = [list_output("output", counted_by="num_split")]


@op(kernel=Native(), outputs=_PARTS, shape=_equal_part_specs, gradients={"value": _join_back})
def Split(axis: Integers, value: Elements, num_split: _PartCount) -> list[Tensor]:
    """Cuts `value` along an axis into parts of equal length."""


def _part_specs(call: Call) -> list[TensorSpec]:
    shape, axis = dims(call.value), known_integer(call.axis)
    sizes = known_integers(call.size_splits)
    if sizes is None:
        return [TensorSpec(replaced(shape, axis, None), call.value.dtype)] * call.num_split
    if len(sizes) != call.num_split or any(size is not None and size < -1 for size in sizes):
        raise invalid_argument(f"`size_splits` must be {call.num_split} sizes, but is {sizes}")
    whole = None if shape is None or axis is None else shape[checked_axis(axis, len(shape))]
    rest = None
    if whole is not None and None not in sizes:
        rest = max(whole - sum(size for size in sizes if size > 0), 0)
    lengths = [rest if size == -1 else size for size in sizes]
    return [TensorSpec(replaced(shape, axis, length), call.value.dtype) for length in lengths]


@op(kernel=Native(), outputs=_PARTS, shape=_part_specs, gradients={"value": _join_back})
def SplitV(
    value: Elements, size_splits: Integers, axis: Integers, num_split: _PartCount
) -> list[Tensor]:
    """Cuts `value` along an axis into parts of these lengths. One may be -1, for the rest."""


def _pack_spec(call: Call) -> TensorSpec:
    shape = common_shape("values", [dims(each) for each in call.values], call.values)
    return TensorSpec(with_axis(shape, call.axis, len(call.values)), call.values[0].dtype)


@op(
    kernel=Native(),
    shape=_pack_spec,
    fold=_joined_elements,
    gradients={"values": lambda call, g: ops.Unpack(g, len(call.values), call.axis)},
)
def Pack(values: Alike, axis: Int = 0) -> Tensor:
    """Joins tensors of one shape along a new axis."""


def _unpack_specs(call: Call) -> list[TensorSpec]:
    shape = dims(call.value)
    if shape is not None:
        axis = checked_axis(call.axis, len(shape))
        if shape[axis] not in (None, call.num):
            raise invalid_argument(
                f"`num` is {call.num}, but axis {call.axis} of {shape} has length {shape[axis]}"
            )
        shape = (*shape[:axis], *shape[axis + 1 :])
    return [TensorSpec(shape, call.value.dtype)] * call.num


@op(
    kernel=Native(),
    outputs=[list_output("output", counted_by="num")],
    shape=_unpack_specs,
    gradients={"value": lambda call, g: Pack(with_zeros(g, call.outputs), call.axis)},
)
def Unpack(value: Elements, num: Annotated[int, OutputCount(0)], axis: Int = 0) -> list[Tensor]:
    """Undoes Pack. `num` must be the length of the axis."""
