"""The ops on a list of tensors, which a scalar of dtype variant carries.

An op that changes a list returns a new one, which shares the items with the old. An item that was
never set reads as zeros. So the gradient of a list is a list of its length, with few items set.
Items of dtype variant may carry ragged tensors, but not lists, and have no zeros.
"""

from typing import Any

import numpy as np

from tfops._base.dtype import int32, int64, variant
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Bool, Input, Int, Type
from tfops._dispatch.declaration import NO_GRADIENT, GradientRule, Native
from tfops._dispatch.registry import Decorator, op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, ElementsOrVariants, Integers, pass_on
from tfops._ops.arrays.recipes import shape_of, with_zeros, zeros_like
from tfops._ops.shape_rules import Dims, known_shape, scalar_of, valid_length

_ANY_SHAPE = -1


def _gives_list(
    output: str = "output_handle", ufunc: Any = None, **rules: GradientRule
) -> Decorator:
    return op(kernel=Native(ufunc=ufunc), outputs=output, shape=scalar_of(variant), gradients=rules)


def _item_dims(call: Call) -> Dims:
    if call.element_shape.ndim != 1:
        return None
    lengths = known_shape("element_shape", call.element_shape, lowest=-1)
    return None if lengths is None else tuple(map(valid_length, lengths))


@_gives_list("handle")
def EmptyTensorList(
    element_shape: Integers, max_num_elements: Integers, element_dtype: Type
) -> Tensor:
    """Makes a list with no items, to push to. A `max_num_elements` of -1 sets no bound.

    In `element_shape`, -1 is any length. A scalar -1 is any shape.
    """


@_gives_list("handle")
def TensorListReserve(
    element_shape: Integers, num_elements: Integers, element_dtype: Type
) -> Tensor:
    """Makes a list of items that are not set yet."""


def _stack_back(call: Call, upstream: Tensor) -> Any:
    return TensorListStack(upstream, shape_of(call.tensor)[1:], call.tensor.dtype)


@_gives_list(tensor=_stack_back)
def TensorListFromTensor(tensor: ElementsOrVariants, element_shape: Integers) -> Tensor:
    """Makes a list of the rows of a tensor."""


def _concat_back(call: Call, upstream: Tensor) -> Any:
    shape = ops.ConcatV2([[-1], shape_of(call.tensor)[1:]], 0)
    return TensorListConcatV2(upstream, shape, call.lengths, call.tensor.dtype)[0]


@_gives_list(tensor=_concat_back)
def TensorListSplit(tensor: Elements, element_shape: Integers, lengths: Integers) -> Tensor:
    """Makes a list whose item i is the next `lengths[i]` rows of a tensor."""


def _only_that_item(call: Call, upstream: Tensor) -> Any:
    return TensorListSetItem(_ZerosLikeList(call.input_handle), call.index, upstream)


@op(
    kernel=Native(),
    outputs="item",
    shape=lambda call: TensorSpec(_item_dims(call), call.element_dtype),
    gradients={"input_handle": _only_that_item},
)
def TensorListGetItem(
    input_handle: Input, index: Integers, element_shape: Integers, element_dtype: Type
) -> Tensor:
    """Returns one item."""


def _resize_back(call: Call, upstream: Tensor) -> Any:
    return TensorListResize(upstream, TensorListLength(call.input_handle))


def _item_like(gradients: Tensor, index: Tensor, item: Tensor) -> Any:
    return TensorListGetItem(gradients, index, shape_of(item), item.dtype)


@_gives_list(
    input_handle=lambda call, g: _resize_back(call, ops._UnsetItems(g, call.index)),
    item=lambda call, g: _item_like(g, call.index, call.item),
)
def TensorListSetItem(
    input_handle: Input,
    index: Integers,
    item: ElementsOrVariants,
    resize_if_index_out_of_bounds: Bool = False,
) -> Tensor:
    """Returns the list with one item replaced."""


@_gives_list(
    input_handle=_resize_back,
    tensor=lambda call, g: _item_like(g, ops.TensorListLength(call.input_handle), call.tensor),
)
def TensorListPushBack(input_handle: Input, tensor: ElementsOrVariants) -> Tensor:
    """Returns the list with one more item at its end."""


@_gives_list(input_handle=_resize_back)
def TensorListResize(input_handle: Input, size: Integers) -> Tensor:
    """Returns the list cut short, or lengthened by items that are not set."""


@op(kernel=Native(), outputs="length", shape=scalar_of(int32), gradients=NO_GRADIENT)
def TensorListLength(input_handle: Input) -> Tensor:
    """Returns the number of items."""


def _stacked_spec(call: Call) -> TensorSpec:
    item, count = _item_dims(call), valid_length(call.num_elements)
    return TensorSpec(None if item is None else (count, *item), call.element_dtype)


@op(
    kernel=Native(),
    outputs="tensor",
    shape=_stacked_spec,
    gradients={"input_handle": lambda call, g: TensorListFromTensor(g, _ANY_SHAPE)},
)
def TensorListStack(
    input_handle: Input, element_shape: Integers, element_dtype: Type, num_elements: Int = -1
) -> Tensor:
    """Returns the items as the rows of a tensor. `num_elements` is their number, or -1."""


def _gathered_spec(call: Call) -> TensorSpec:
    item, count = _item_dims(call), call.indices.shape.num_elements()
    return TensorSpec(None if item is None else (count, *item), call.element_dtype)


def _gather_back(call: Call, upstream: Tensor) -> Any:
    indices, places = ops.Unique(ops.Reshape(call.indices, [-1]))
    sums = ops.UnsortedSegmentSum(upstream, places, ops.Size(indices))
    return TensorListScatterIntoExistingList(_ZerosLikeList(call.input_handle), sums, indices)


@op(
    kernel=Native(),
    outputs="values",
    shape=_gathered_spec,
    gradients={"input_handle": _gather_back},
)
def TensorListGather(
    input_handle: Input, indices: Integers, element_shape: Integers, element_dtype: Type
) -> Tensor:
    """Returns the items at `indices` as the rows of a tensor."""


def _scatter_back(call: Call, upstream: Tensor) -> Any:
    """A row that a later one replaced gets zeros. Scattering the rows' numbers shows which."""
    numbers = ops.Range(0, ops.Size(call.indices), 1)
    placed = TensorListScatterIntoExistingList(
        TensorListReserve([], 0, int32), numbers, call.indices
    )
    stayed = ops.Equal(TensorListGather(placed, call.indices, [], int32), numbers)
    rows = TensorListGather(upstream, call.indices, shape_of(call.tensor)[1:], call.tensor.dtype)
    return ops.Select(stayed, rows, zeros_like(rows))


@_gives_list(
    input_handle=lambda call, g: _resize_back(call, ops._UnsetItems(g, call.indices)),
    tensor=_scatter_back,
)
def TensorListScatterIntoExistingList(
    input_handle: Input, tensor: ElementsOrVariants, indices: Integers
) -> Tensor:
    """Returns the list with row i of `tensor` at `indices[i]`, and lengthened if need be."""


def _concatenated_specs(call: Call) -> list[TensorSpec]:
    item = _item_dims(call)
    joined = TensorSpec((None, *item[1:]) if item else None, call.element_dtype)
    return [joined, TensorSpec([None], int64)]


def _split_back(call: Call, upstreams: list[Any]) -> Any:
    rows, _ = with_zeros(upstreams, call.outputs)
    return TensorListSplit(rows, _ANY_SHAPE, call.outputs[1])


@op(
    kernel=Native(),
    outputs=("tensor", "lengths"),
    shape=_concatenated_specs,
    gradients={"input_handle": _split_back},
)
def TensorListConcatV2(
    input_handle: Input, element_shape: Integers, leading_dims: Integers, element_dtype: Type
) -> tuple[Tensor, Tensor]:
    """Joins the items along their first axis, and also returns the length of each.

    `leading_dims` has the lengths of the items that were never set, and may be empty.
    """


@_gives_list(input_handle=lambda call, g: ops._UnsetItems(g, call.indices))
def _UnsetItems(input_handle: Input, indices: Integers) -> Tensor:
    """Returns the list with the items at a scalar or a vector of indices no longer set."""


@_gives_list()
def _ZerosLikeList(input_handle: Input) -> Tensor:
    """Returns a list of the same length, with no item set."""


@_gives_list(ufunc=np.add, x=pass_on, y=pass_on)
def _AddLists(x: Input, y: Input) -> Tensor:
    """Adds two gradients of one list."""
