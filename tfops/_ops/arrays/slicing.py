"""`tensor[key]`.

A key is split into a pattern, which is plain data, and the tensors in it. The pattern's items are
integers, None, "...", "index" and "mask" for the next tensor, and (start, stop, step) for a slice.
"""

import operator
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import bool_, string
from tfops._base.errors import invalid_argument
from tfops._dispatch.arguments import Argument, Inputs, wrong_type
from tfops._dispatch.registry import op
from tfops._native import elements
from tfops._native.dispatch import FastRule
from tfops._native.operand import Operand, methods
from tfops._native.readers import adopt_array
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._ops.arrays.common import Elements, dims, numpy_op, shaped_like
from tfops._values.conversion import convert_to_tensor
from tfops._values.spec import TensorSpec, describe


def _is_bound(item: Any) -> bool:
    return item is None or type(item) is int or (type(item) is str and item == "index")


class _Pattern(Argument):
    def convert(self, value: Any, arguments: Sequence[Any]) -> tuple[Any, ...]:
        for item in value:
            if type(item) is tuple:
                is_valid = len(item) == 3 and all(map(_is_bound, item))
            else:
                is_valid = _is_bound(item) or (type(item) is str and item in ("...", "mask"))
            if not is_valid:
                raise wrong_type("a part of a key", item)
        return tuple(value)


Pattern = Annotated[Any, _Pattern(FastRule.IN_PYTHON)]


def _encode(index: Any, tensors: list[Tensor], in_slice: bool = False) -> Any:
    if index is None or type(index) is int:
        return index
    if not in_slice and type(index) is slice:
        return tuple(
            [_encode(each, tensors, True) for each in (index.start, index.stop, index.step)]
        )
    if not in_slice and index is Ellipsis:
        return "..."
    if isinstance(index, Operand | np.ndarray | bool | np.bool_):
        index = tensor = convert_to_tensor(index)
        is_mask = tensor.dtype is bool_ and not in_slice
        if is_mask and tensor.ndim == 0:
            raise ValueError(f"a mask needs at least one axis, but is {tensor!r}")
        if is_mask or (type(tensor) is not Tensor and tensor.dtype.is_integer and not tensor.ndim):
            tensors.append(tensor)
            return "mask" if is_mask else "index"
    try:
        return int(operator.index(index))
    except TypeError:
        raise TypeError(
            f"an index is an integer, a slice, `...`, None or a boolean mask, not {index!r}. "
            "tfops.gather takes a tensor of indices."
        ) from None


def _decode(item: Any, tensors: Iterator[Any]) -> Any:
    if type(item) is tuple:
        return slice(*[_decode(each, tensors) for each in item])
    if type(item) is not str:
        return item
    if item == "...":
        return ...
    found = np.asarray(next(tensors, None))
    if item == "mask" and found.dtype == bool:
        return found
    if item == "mask" or found.ndim or found.dtype.kind not in "iu":
        raise IndexError(
            f"an index must be an integer scalar, not {found.dtype}{list(found.shape)}"
        )
    return int(found)


def _key(pattern: Sequence[Any], tensors: Sequence[Any]) -> tuple[Any, ...]:
    remaining = iter(tensors)
    return tuple([_decode(item, remaining) for item in pattern])


def _slice_spec(call: Call) -> TensorSpec:
    shape, pattern, dtype = dims(call.input), list(call.pattern), call.input.dtype
    if shape is None or "mask" in pattern:
        rank = call.tensors[0].ndim if pattern == ["mask"] and call.tensors else None
        return TensorSpec(None if shape is None or rank is None else (None, *shape[rank:]), dtype)
    spare = len(shape) - sum(item not in (None, "...") for item in pattern)
    if spare < 0 or pattern.count("...") > 1:
        raise invalid_argument(f"the key has too many parts for {describe(call.input)}")
    at = pattern.index("...") if "..." in pattern else len(pattern)
    pattern[at : at + 1] = [(None, None, None)] * spare
    lengths: list[int | None] = []
    axes = iter(shape)
    for item in pattern:
        length = 1 if item is None else next(axes)
        if item is None:
            lengths.append(1)
        elif type(item) is tuple:
            is_known = length is not None and "index" not in item and item[2] != 0
            lengths.append(len(range(length)[slice(*item)]) if is_known else None)
    return TensorSpec(lengths, dtype)


def _select_strings(tensor: Tensor, key: tuple[Any, ...]) -> Tensor:
    """Indexes the coordinates, not the strings, so the cost is that of the result."""
    shape = tensor.shape.as_list()
    if shape and len(key) == 1 and type(key[0]) is int:
        return elements.take(tensor, range(shape[0])[key[0]])
    positions = np.broadcast_to(0, shape)[key]
    for length, coordinates in zip(shape, np.indices(shape, sparse=True), strict=True):
        positions = positions * length + np.broadcast_to(coordinates, shape)[key]
    return elements.take(elements.reshape(tensor, [tensor.shape.num_elements() or 0]), positions)


def _unslice(call: Call, upstream: Tensor) -> Any:
    return _Unslice(upstream, call.input, call.tensors, call.pattern)


@op(shape=_slice_spec, gradients={"input": _unslice})
def _Slice(input: Elements, tensors: Inputs, pattern: Pattern) -> Tensor:
    key: Any = pattern
    try:
        key = _key(pattern, tensors)
        if input.dtype is string:
            return _select_strings(input, key)
        return adopt_array(np.array(array_view(input)[key], order="C"), input.dtype)
    except (IndexError, OverflowError, ValueError) as error:
        shown = key[0] if len(key) == 1 else key
        raise invalid_argument(
            f"the index {shown!r} is out of range for a tensor of shape {input.shape}: {error}"
        ) from None


@numpy_op(
    shape=shaped_like,
    gradients={"part": lambda call, g: _Slice(g, call.tensors, call.pattern)},
)
def _Unslice(part: Elements, like: Elements, tensors: Inputs, pattern: Pattern) -> Any:
    """Zeros in the shape of `like`, with `part` where the key selects."""
    if part.dtype == object:
        raise invalid_argument("`part` is a gradient, and cannot be string")
    whole = np.zeros(like.shape, part.dtype)
    whole[_key(pattern, tensors)] = part
    return whole


def _getitem(tensor: Operand, key: Any) -> Any:
    tensors: list[Tensor] = []
    pattern = [_encode(index, tensors) for index in (key if isinstance(key, tuple) else (key,))]
    return _Slice(tensor, tensors, pattern)


methods["getitem"] = _getitem
