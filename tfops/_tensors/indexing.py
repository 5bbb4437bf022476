"""`tensor[key]`."""

import operator
from typing import Any

import numpy as np

from tfops._base.dtype import bool_, int64, uint64
from tfops._native.operand import Operand
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.recipes import shape_of
from tfops._values.conversion import convert_to_tensor, to_tensor

newaxis = None
_FARTHEST = 2**63 - 1  # Python's integers go further, and no tensor does.
_TENSOR_OR_BOOL = (Operand, np.ndarray, bool, np.bool_)


def read_integer(index: Any) -> int | Tensor:
    """A tensor only if it is traced."""
    if type(index) is int and -_FARTHEST < index < _FARTHEST:
        return index
    if isinstance(index, _TENSOR_OR_BOOL):
        index = to_tensor(index)
        if type(index) is not Tensor and index.dtype.is_integer and not index.ndim:
            return ops.Cast(
                ops.Minimum(index, _FARTHEST) if index.dtype is uint64 else index, int64
            )
    try:
        return max(-_FARTHEST, min(operator.index(index), _FARTHEST))
    except TypeError:
        raise TypeError(
            f"an index is an integer, a slice, `...`, None or a boolean mask, not {index!r}. "
            "tfops.gather takes a tensor of indices."
        ) from None


def _read_part(part: Any) -> Any:
    """Returns None, `...`, a slice, an integer or a mask."""
    if part is None or part is ... or type(part) is slice:
        return part
    if isinstance(part, _TENSOR_OR_BOOL):
        part = convert_to_tensor(part)
        if _is_mask(part):
            if part.ndim == 0:
                raise ValueError(f"a mask needs at least one axis, but is {part!r}")
            return part
    return read_integer(part)


def _is_mask(part: Any) -> bool:
    return isinstance(part, Tensor) and part.dtype is bool_


def _vector(bounds: list[Any]) -> Any:
    """A traced bound of unknown rank is checked to be a scalar when it runs."""
    for each in bounds:
        if type(each) is not int:
            return ops.Pack(bounds)
    return bounds


def _slice(tensor: Operand, parts: list[Any]) -> Tensor:
    begins: list[Any] = [0] * len(parts)
    ends: list[Any] = [0] * len(parts)
    steps: list[Any] = [1] * len(parts)
    open_begins = open_ends = ellipses = new_axes = indices = 0
    for place, part in enumerate(parts):
        bit = -(2**63) if place == 63 else 1 << place  # A mask is an int64.
        if type(part) is slice:
            if part.start is None:
                open_begins |= bit
            else:
                begins[place] = read_integer(part.start)
            if part.stop is None:
                open_ends |= bit
            else:
                ends[place] = read_integer(part.stop)
            if part.step is not None:
                steps[place] = read_integer(part.step)
        elif part is None:
            new_axes |= bit
        elif part is ...:
            ellipses |= bit
        elif _is_mask(part):
            return _select(to_tensor(tensor), parts)
        else:
            begins[place] = part
            indices |= bit
    bounds = _vector(begins), _vector(ends), _vector(steps)
    return ops.StridedSlice(tensor, *bounds, open_begins, open_ends, ellipses, new_axes, indices)


def _pattern_item(part: Any, tensors: list[Tensor]) -> Any:
    """As _KeyPlaces takes it."""
    if type(part) is slice:
        bounds = part.start, part.stop, part.step
        read = [None if each is None else read_integer(each) for each in bounds]
        return tuple(_pattern_item(each, tensors) for each in read)
    if isinstance(part, Tensor):
        tensors.append(part)
        return "mask" if _is_mask(part) else "index"
    return "..." if part is ... else part


def _select(tensor: Tensor, parts: list[Any]) -> Tensor:
    tensors: list[Tensor] = []
    pattern = [_pattern_item(part, tensors) for part in parts]
    lengths, rank = shape_of(tensor), tensors[0].ndim
    if pattern != ["mask"] or rank is None:
        return ops.Gather(ops.Reshape(tensor, [-1]), ops._KeyPlaces(lengths, tensors, pattern))
    places = ops._KeyPlaces(lengths[:rank], tensors, pattern)
    row_count = ops.Reshape(ops.Size(tensors[0], int64), [1])
    return ops.Gather(ops.Reshape(tensor, ops.ConcatV2([row_count, lengths[rank:]], 0)), places)


def get_item(tensor: Operand, key: Any) -> Tensor:
    if type(key) is int and -_FARTHEST < key < _FARTHEST:  # What iterating asks for.
        return ops.StridedSlice(tensor, [key], [0], [1], 0, 0, 0, 0, 1)
    return _slice(tensor, list(map(_read_part, key if isinstance(key, tuple) else (key,))))
