"""Patterns that the passes of text and features share: how TensorFlow and Keras spell things."""

from tfops._base.dtype import float32, float64, int32, int64
from tfops._graph.draft_nodes import Value
from tfops._graph.patterns import (
    Found,
    Pattern,
    PatternLike,
    anything,
    either,
    made,
    match,
    named,
    of_rank,
    where,
)

# Ids up to this survive every cast that `plain_ids` sees through.
_LARGEST_EXACT_ID = 1 << 24
ANY_ID = 2**63 - 1

EMPTY = where(lambda value: value.shape.num_elements() == 0)


def is_index(value: Value) -> bool:
    return value.dtype is int32 or value.dtype is int64


def cast(x: PatternLike) -> Pattern:
    """To int32 or int64."""
    return where(is_index, made("Cast", x=x))


def flattened(tensor: PatternLike) -> Pattern:
    return made("Reshape", tensor=tensor, shape=[-1])


def sliced(tensor: PatternLike, axes: int, **arguments: PatternLike) -> Pattern:
    """A StridedSlice in steps of 1. A bound that a mask hides must still have the right shape."""
    bounds = dict.fromkeys(["begin", "end"], where(lambda bound: bound.shape == [axes]))
    return made("StridedSlice", input=tensor, strides=[1] * axes, **{**bounds, **arguments})


def element(vector: PatternLike, index: int) -> Pattern:
    return sliced(vector, 1, begin=[index], shrink_axis_mask=1)


def first_column(matrix: PatternLike) -> Pattern:
    return sliced(matrix, 2, begin=[0, 0], begin_mask=1, end_mask=1, shrink_axis_mask=2)


def shape_of(tensor: PatternLike) -> Pattern:
    return made("Shape", input=tensor, out_type=anything)


def picked(params: PatternLike, indices: PatternLike) -> Pattern:
    return made("GatherV2", params=params, indices=indices, axis=0)


def compared(op: str, tensor: PatternLike, scalar: PatternLike) -> Pattern:
    return made(op, x=tensor, y=scalar, incompatible_shape_error=anything)


def chosen(condition: PatternLike, yes: PatternLike, no: PatternLike) -> Pattern:
    return either(
        made("SelectV2", condition=condition, t=yes, e=no),
        made("Select", condition=condition, x=yes, y=no),
    )


def with_own_rows(name: str, tensor: PatternLike, width: PatternLike) -> Pattern:
    """A Reshape to a matrix that has a row for each index on the tensor's first axis."""
    height = element(shape_of(named(name)), 0)
    return made("Reshape", tensor=named(name, tensor), shape=made("Pack", values=(height, width)))


def table_rows(table: str, ids: PatternLike) -> Pattern:
    """Rows of a float32 tensor or variable, which gets the name `table`."""
    of_variable = made(
        "ResourceGather", resource=named(table), indices=ids, validate_indices=anything
    )
    return where(lambda rows: rows.dtype is float32, either(picked(named(table), ids), of_variable))


# Keras counts a negative index from the end.
_WRAPPED = made(
    "SelectV2",
    condition=made("Less", x=named("ids"), y=0),
    t=made("AddV2", x=named("ids"), y=of_rank(0)),
    e=named("ids", where(is_index)),
)
_RECAST = either(
    cast(named("ids", where(is_index))),
    cast(
        where(
            lambda e: e.dtype in (float32, float64), made("Cast", x=named("ids", where(is_index)))
        )
    ),
)


def plain_ids(ids: Value, found: Found, *, sees_wraps: bool = True) -> tuple[Value, int]:
    """The integers that `ids` equal as long as those are from 0 up to a limit, and that limit.

    The nodes between them are added to `found`.
    """
    largest = ANY_ID
    while step := match(either(_WRAPPED, _RECAST) if sees_wraps else _RECAST, ids):
        is_exact = ids.made_by("SelectV2") or (ids.dtype is int64 and len(step.nodes) == 1)
        largest = largest if is_exact else _LARGEST_EXACT_ID
        found.add_nodes_of(step)
        ids = step["ids"]
    return ids, largest
