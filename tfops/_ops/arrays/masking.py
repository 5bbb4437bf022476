"""The op behind a key that holds a boolean mask, which follows NumPy's rules.

Such a key is split into its tensors and a pattern, which is plain data. The pattern's items are
integers, None, "...", "index" and "mask" for the next tensor, and (start, stop, step) for a slice.
"""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np

from tfops._base.dtype import int64
from tfops._base.errors import invalid_argument
from tfops._base.tensor_spec import TensorSpec
from tfops._dispatch.arguments import Argument, Indices, Inputs, wrong_type
from tfops._dispatch.declaration import NO_GRADIENT
from tfops._native.dispatch import FastRule
from tfops._native.tape import Call
from tfops._ops.arrays.common import numpy_op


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


def _decode(item: Any, arrays: Iterator[Any]) -> Any:
    if type(item) is tuple:
        return slice(*[_decode(each, arrays) for each in item])
    if type(item) is not str:
        return item
    if item == "...":
        return ...
    found = np.asarray(next(arrays, None))
    if item == "mask" and found.dtype == bool:
        return found
    if item == "mask" or found.ndim or found.dtype.kind not in "iu":
        raise IndexError(
            f"an index must be an integer scalar, not {found.dtype}{list(found.shape)}"
        )
    return int(found)


def _places_spec(call: Call) -> TensorSpec:
    rank = call.tensors[0].ndim if call.pattern == ("mask",) and call.tensors else None
    covers_all_axes = rank is not None and call.shape.shape == [rank]
    return TensorSpec([None] if covers_all_axes else None, int64)


@numpy_op(shape=_places_spec, gradients=NO_GRADIENT)
def _KeyPlaces(shape: Indices, tensors: Inputs, pattern: Pattern) -> Any:
    """Where the elements that the key selects lie, in a flattened tensor of that shape."""
    lengths, arrays = tuple(np.asarray(shape).tolist()), iter(tensors)
    try:
        key = tuple([_decode(item, arrays) for item in pattern])
        if pattern == ("mask",) and key[0].shape == lengths:
            return np.flatnonzero(key[0])
        # Indexing the coordinates costs what the result does, and not what the tensor does.
        places = np.broadcast_to(0, lengths)[key]
        for length, coordinates in zip(lengths, np.indices(lengths, sparse=True), strict=True):
            places = places * length + np.broadcast_to(coordinates, lengths)[key]
        return places
    except (IndexError, OverflowError, ValueError) as error:
        raise invalid_argument(
            f"the key is out of range for a tensor of shape {lengths}: {error}"
        ) from None
