"""A box is a part of a tensor, with a range of indices for each axis."""

import collections
import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from tfops._base.errors import invalid_argument

Box: TypeAlias = tuple[range, ...]

WHOLE_AXIS = -1  # In place of a length.

_NUMBER = r"\+?[0-9]{1,19}"
_EXTENT = f"(?:-|{_NUMBER},{_NUMBER})"


def whole_box(shape: Sequence[int]) -> Box:
    return tuple(map(range, shape))


def shape_of(box: Box) -> tuple[int, ...]:
    return tuple(map(len, box))


def volume(box: Box) -> int:
    return math.prod(map(len, box))


def box_within(shape: Sequence[int], extents: Sequence[tuple[int, int]]) -> Box | None:
    """The box with that start and length on each axis, unless it does not fit the shape."""
    if len(extents) != len(shape):
        return None
    box = tuple(
        range(size) if (start, length) == (0, WHOLE_AXIS) else range(start, start + length)
        for size, (start, length) in zip(shape, extents, strict=True)
    )
    fits = all(0 <= axis.start <= axis.stop <= size for axis, size in zip(box, shape, strict=True))
    return box if fits else None


def parse_box(shape_and_slice: str, key: str, shape: tuple[int, ...]) -> Box:
    """Reads RestoreV2's form: "10 4 0,5:-" is 5 rows from row 0 of a tensor of shape [10, 4]."""
    *lengths, ranges = shape_and_slice.split(" ")
    words = [word for word in ranges.split(":") if word]
    quoted = f"`shape_and_slice` {shape_and_slice!r}"
    if not (
        lengths
        and all(re.fullmatch(_NUMBER, length) for length in lengths)
        and all(re.fullmatch(_EXTENT, word) for word in words)
    ):
        raise invalid_argument(f"{quoted} is not a shape and a slice, such as '10 4 0,5:-'")
    if tuple(map(int, lengths)) != shape:
        raise invalid_argument(f"{quoted} is of another shape than {key!r}, {list(shape)}")
    pairs = [(0, WHOLE_AXIS) if word == "-" else word.split(",") for word in words]
    extents = [(int(start), int(length)) for start, length in pairs]
    box = box_within(shape, extents)
    if box is None or any(length == 0 for _, length in extents):
        raise invalid_argument(
            f"{quoted} needs, for each axis of {key!r}, '-' or a start and a length of at least 1 "
            "that lie within the axis"
        )
    return box


def overlap(left: Box, right: Box) -> Box:
    return tuple(
        range(max(one.start, other.start), min(one.stop, other.stop))
        for one, other in zip(left, right, strict=True)
    )


def index_within(outer: Box, inner: Box) -> tuple[slice, ...]:
    """Picks `inner` from an array that holds `outer`."""
    return tuple(
        slice(axis.start - around.start, axis.stop - around.start)
        for around, axis in zip(outer, inner, strict=True)
    )


def tile(pieces: Iterable[Box], whole: Box) -> bool:
    """Whether the pieces, none of them empty, hold each element of `whole` exactly once.

    Comparing all pairs would be quadratic. So this moves every boundary to a random place, after
    which the volumes add up only for a true tiling, but for a chance below 2**-58.
    """
    moved: dict[tuple[int, int], int] = collections.defaultdict(
        lambda: int.from_bytes(os.urandom(8), "little")
    )

    def moved_volume(box: Box) -> int:
        return math.prod(moved[i, axis.stop] - moved[i, axis.start] for i, axis in enumerate(box))

    return sum(map(moved_volume, pieces)) == moved_volume(whole)
