"""The parts from which ops build their shape rules, and their checks of shapes."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias

from tfops._base.dtype import DType, int32, int64
from tfops._base.errors import invalid_argument
from tfops._base.shape import TensorShape
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.declaration import ShapeRule
from tfops._native.tape import Call
from tfops._native.tensor import Tensor, array_view
from tfops._values.nesting import MAX_RANK
from tfops._values.spec import spec_of

Dims: TypeAlias = tuple[Any, ...] | None  # None for an unknown rank, and for each unknown length.


def like_first(call: Call) -> TensorSpec:
    return spec_of(call.arguments[0])


def shaped_like(call: Call) -> TensorSpec:
    """The dtype of the first argument, and the shape of `like`."""
    return TensorSpec(call.like.shape, call.arguments[0].dtype)


def scalar_of(dtype: DType) -> ShapeRule:
    return lambda call: TensorSpec((), dtype)


def unknown_shapes(*dtypes: DType | str) -> ShapeRule:
    """The rule "these dtypes, unknown shapes". A name stands for the attribute with that name."""

    def rule(call: Call) -> TensorSpec | list[TensorSpec]:
        specs = [TensorSpec(None, getattr(call, e) if isinstance(e, str) else e) for e in dtypes]
        return specs if len(specs) > 1 else specs[0]

    return rule


def dims(tensor: Tensor) -> Dims:
    return tensor.shape._dims


def only_rank(shape: Dims) -> Dims:
    """As many axes, of unknown lengths."""
    return None if shape is None else (None,) * len(shape)


def valid_length(count: int | None) -> int | None:
    """A negative count is as good as unknown, since the kernel will refuse it."""
    return None if count is None or count < 0 else count


def broadcast(*shapes: Dims) -> Dims:
    if any(shape is None for shape in shapes):
        return None
    lengths = []
    for column in itertools.zip_longest(*(reversed(each or ()) for each in shapes), fillvalue=1):
        known = set(column) - {1, None}
        if len(known) > 1:
            raise invalid_argument(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
        if known:
            lengths.append(known.pop())
        else:
            lengths.append(None if None in column else 1)
    return tuple(reversed(lengths))


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise invalid_argument(f"`axis` is {axis}, which is out of range for rank {rank}")
    return axis % rank


def replaced(shape: Dims, axis: int | None, length: int | None) -> Dims:
    """The shape with another length on one axis. If that is not known, no length is."""
    if shape is None or axis is None:
        return only_rank(shape)
    axis = checked_axis(axis, len(shape))
    return (*shape[:axis], length, *shape[axis + 1 :])


def with_axis(shape: Dims, axis: int | None, length: int | None) -> Dims:
    if shape is None:
        return None
    if axis is None:
        return (None,) * (len(shape) + 1)
    axis = checked_axis(axis, len(shape) + 1)
    return (*shape[:axis], length, *shape[axis:])


def reduced_dims(shape: tuple[Any, ...], axes: Collection[int], keep_dims: bool) -> Dims:
    """The shape without these axes, which count from the front, or with a length of 1 on them."""
    if keep_dims:
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def segments_spec(data: Tensor, segment_ids: Tensor, num_segments: Tensor) -> TensorSpec:
    """Of a result that has a row for each segment, whose ids come in any order."""
    shape, rank, count = dims(data), segment_ids.ndim, known_integer(num_segments)
    if shape is None or rank is None or (count is not None and count < 0):
        return TensorSpec(None, data.dtype)
    return TensorSpec((count, *shape[rank:]), data.dtype)


def index_dtype(argument: str, dtype: DType) -> DType:
    if dtype is not int32 and dtype is not int64:
        raise invalid_argument(f"`{argument}` must be int32 or int64, but is {dtype.name}")
    return dtype


def check_rank(argument: str, tensor: Tensor, lowest: int, highest: int = MAX_RANK) -> None:
    """Passes a tensor whose rank is not known yet."""
    if tensor.ndim is not None and not lowest <= tensor.ndim <= highest:
        wanted = f"{lowest} or more" if highest == MAX_RANK else f"{lowest} to {highest}"
        raise invalid_argument(
            f"`{argument}` must have a rank of {lowest if lowest == highest else wanted}, but has "
            f"the shape {tensor.shape}"
        )


def common_shape(argument: str, shapes: Sequence[Dims], tensors: Sequence[Tensor]) -> Dims:
    """All that the shapes say together. The error lists those of `tensors`."""
    merged = TensorShape(None)
    for shape in shapes:
        if not merged.is_compatible_with(shape):
            listed = ", ".join(str(each.shape) for each in tensors[:8])
            raise invalid_argument(f"the shapes of `{argument}` do not match: {listed}")
        merged = merged.merge_with(shape)
    return merged._dims


def check_shape(argument: str, array: Any, expected: tuple[int, ...]) -> None:
    if array.shape != expected:
        raise invalid_argument(f"`{argument}` must have shape {expected}, but has {array.shape}")


def known_integers(tensor: Any) -> Dims:
    """What tracing knows of the elements of a short integer tensor, in order."""
    count: int | None = tensor.shape.num_elements()
    if count is None or count > 2 * MAX_RANK:
        return None
    if type(tensor) is Tensor:
        return tuple(array_view(tensor).ravel().tolist())
    known: Dims = tensor._known
    return (None,) * count if known is None else known


def known_integer(tensor: Any) -> int | None:
    elements = known_integers(tensor)
    return elements[0] if elements is not None and len(elements) == 1 else None


def known_height(dense_shape: Any) -> int | None:
    """The first length in the shape of a sparse tensor."""
    lengths = known_integers(dense_shape)
    return valid_length(lengths[0]) if lengths else None


def known_shape(argument: str, vector: Any, lowest: int = 0) -> Dims:
    """As `known_integers`, for the lengths of a shape."""
    if (vector.ndim or 0) > 1 or (vector.shape.num_elements() or 0) > MAX_RANK:
        raise invalid_argument(f"`{argument}` must be a short vector, but has shape {vector.shape}")
    lengths = known_integers(vector)
    if not all(each is None or lowest <= each < 2**63 for each in lengths or ()):
        raise invalid_argument(
            f"`{argument}` must hold no negative length and fit in int64, but is {lengths}"
        )
    return lengths
