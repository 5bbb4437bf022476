"""The ops that take a block of a tensor, or every n-th element of one."""

from collections.abc import Iterator
from typing import Any

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Int
from tfops._dispatch.declaration import Native
from tfops._dispatch.registry import op
from tfops._native.tape import Call
from tfops._native.tensor import Tensor
from tfops._ops import ops
from tfops._ops.arrays.common import Elements, Integers
from tfops._ops.arrays.recipes import shape_of
from tfops._ops.shape_rules import Dims, dims, known_integers, known_shape, only_rank
from tfops._values.spec import describe

# The parts of a key, beside None, `...`, integers and slices.
_SOME_INDEX, _SOME_SLICE = "an index that is not known yet", "a slice that is not known yet"


def _key_parts(call: Call, begins: Any, ends: Any, steps: Any) -> Iterator[Any]:
    for position, (begin, end, step) in enumerate(zip(begins, ends, steps, strict=True)):
        bit = 1 << position
        if call.ellipsis_mask & bit:
            yield ...
        elif call.new_axis_mask & bit:
            yield None
        elif call.shrink_axis_mask & bit:
            is_known = begin is not None and step is not None and step > 0
            yield begin if is_known else _SOME_INDEX
        else:
            has_begin, has_end = not call.begin_mask & bit, not call.end_mask & bit
            if not step or (has_begin and begin is None) or (has_end and end is None):
                yield _SOME_SLICE
            else:
                yield slice(begin if has_begin else None, end if has_end else None, step)


def _key_of(call: Call) -> list[Any] | None:
    """The key as Python writes it, as far as it is known."""
    begins, ends, steps = map(known_integers, (call.begin, call.end, call.strides))
    if begins is None or ends is None or steps is None:
        return None
    if not len(begins) == len(ends) == len(steps):
        raise invalid_argument(
            f"`begin`, `end` and `strides` must have one length, but have {len(begins)}, "
            f"{len(ends)} and {len(steps)} elements"
        )
    return list(_key_parts(call, begins, ends, steps))


def _strided_spec(call: Call) -> TensorSpec:
    shape, key = dims(call.input), _key_of(call)
    if shape is None or key is None:
        return TensorSpec(None, call.input.dtype)
    spare = len(shape) - sum(part is not None and part is not ... for part in key)
    if spare < 0 or key.count(...) > 1:
        raise invalid_argument(f"the key has too many parts for {describe(call.input)}")
    at = key.index(...) if ... in key else len(key)
    key[at : at + 1] = [slice(None)] * spare
    lengths: list[int | None] = []
    axes = iter(shape)
    for part in key:
        length = 1 if part is None else next(axes)
        if part is None:
            lengths.append(1)
        elif isinstance(part, slice) and length is not None:
            lengths.append(len(range(length)[part]))
        elif isinstance(part, slice) or part is _SOME_SLICE:
            lengths.append(None)
    return TensorSpec(lengths, call.input.dtype)


def _sliced_elements(call: Call) -> Dims:
    if call.input.ndim != 1 or not call.input.dtype.is_integer:
        return None
    elements, key = known_integers(call.input), _key_of(call)
    if elements is None or key is None or len(key) != 1:
        return None
    (part,) = key
    if isinstance(part, slice):
        return elements[part]
    is_in_range = type(part) is int and -len(elements) <= part < len(elements)
    return (elements[part],) if is_in_range else None


def _masks(call: Call) -> tuple[int, ...]:
    before_name = slice(-6, -1)
    return call.arguments[before_name]


def _unslice(call: Call, upstream: Tensor) -> Any:
    key = call.begin, call.end, call.strides
    return StridedSliceGrad(shape_of(call.input), *key, upstream, *_masks(call))


@op(kernel=Native(), shape=_strided_spec, fold=_sliced_elements, gradients={"input": _unslice})
def StridedSlice(
    input: Elements,
    begin: Integers,
    end: Integers,
    strides: Integers,
    begin_mask: Int = 0,
    end_mask: Int = 0,
    ellipsis_mask: Int = 0,
    new_axis_mask: Int = 0,
    shrink_axis_mask: Int = 0,
) -> Tensor:
    """Returns `input[key]`, where part i of the key is `begin[i]:end[i]:strides[i]`.

    Bit i of a mask changes part i. In the order of the masks: it leaves `begin[i]` out, leaves
    `end[i]` out, makes the part `...`, makes it None, or makes it the one index `begin[i]`.
    """


@op(
    kernel=Native(),
    shape=lambda call: TensorSpec(known_shape("shape", call.shape), call.dy.dtype),
    gradients={
        "dy": lambda call, g: StridedSlice(g, call.begin, call.end, call.strides, *_masks(call))
    },
)
def StridedSliceGrad(
    shape: Integers,
    begin: Integers,
    end: Integers,
    strides: Integers,
    dy: Elements,
    begin_mask: Int = 0,
    end_mask: Int = 0,
    ellipsis_mask: Int = 0,
    new_axis_mask: Int = 0,
    shrink_axis_mask: Int = 0,
) -> Tensor:
    """Returns zeros of `shape`, with `dy` in the part that StridedSlice would take."""


def _block_spec(call: Call) -> TensorSpec:
    shape, sizes = dims(call.input), known_shape("size", call.size, lowest=-1)
    if sizes is None:
        return TensorSpec(only_rank(shape), call.input.dtype)
    unknown = (None,) * len(sizes)
    shape, begins = unknown if shape is None else shape, known_integers(call.begin) or unknown
    if not len(shape) == len(begins) == len(sizes):
        raise invalid_argument(
            f"`begin` and `size` need an element for each axis of {describe(call.input)}, but "
            f"have {len(begins)} and {len(sizes)}"
        )
    lengths = []
    for whole, begin, size in zip(shape, begins, sizes, strict=True):
        rest = None if whole is None or begin is None else max(whole - begin, 0)
        lengths.append(rest if size == -1 else size)
    return TensorSpec(lengths, call.input.dtype)


def _pad_back(call: Call, upstream: Tensor) -> Any:
    before = ops.Reshape(ops.Cast(call.begin, int64), [-1])
    after = shape_of(call.input) - shape_of(upstream) - before
    return ops.Reshape(ops.Pad(upstream, ops.Pack([before, after], 1)), shape_of(call.input))


@op(kernel=Native(), shape=_block_spec, gradients={"input": _pad_back}, snake_case="_slice")
def Slice(input: Elements, begin: Integers, size: Integers) -> Tensor:
    """Takes `size[i]` elements of axis i from `begin[i]` on. A size of -1 takes the rest."""
