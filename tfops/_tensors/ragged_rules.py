"""What ops do with ragged tensors. The functions over those ops need no code of their own for it.

A rule gets the op's function and then its arguments, as they were given.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfops._base.dtype import int32
from tfops._base.errors import InvalidArgumentError, invalid_argument
from tfops._dispatch.context import context
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import declared
from tfops._native.dispatch import Op
from tfops._native.tensor import Tensor, array_view
from tfops._ops import ops
from tfops._ops.shape_rules import known_shape
from tfops._tensors import ragged_indexing, ragged_joining, ragged_reductions
from tfops._tensors.axes import axis_from_front
from tfops._tensors.casting import as_int64
from tfops._tensors.composite import ragged_part, read_rows
from tfops._tensors.ragged_broadcasting import broadcast
from tfops._tensors.ragged_conversion import from_column
from tfops._tensors.ragged_reductions import MAX, MIN, PROD, SUM
from tfops._tensors.ragged_tensor import RaggedTensor, Rows, in_name_of, rank_of
from tfops._values.columns import offers_arrow
from tfops._values.conversion import naming
from tfops._values.ragged_values import Ragged, UnevenLists

_SCALARS = {int, float, bool, complex, str, bytes, type(None)}
_PLAIN = {*_SCALARS, Tensor, RaggedTensor}


def _flat(value: Any) -> Any:
    return value.flat_values if isinstance(value, RaggedTensor) else value


def _elementwise(function: Any, *arguments: Any) -> Any:
    flats = list(map(_flat, arguments))
    others = [each for each in arguments if type(each) not in _SCALARS]
    if len(others) == 1:
        return others[0]._around_flat(function(*flats))
    op = function._op
    places = [place for place, converter in enumerate(op.converters) if converter.is_input]
    if not all(isinstance(flats[place], Tensor) for place in places):
        flats = list(context()._convert_each(op, tuple(flats)))  # Literals take a partner's dtype.
    operands = [
        arguments[n] if isinstance(arguments[n], RaggedTensor) else flats[n] for n in places
    ]
    lined_up, like = broadcast(operands)
    for place, each in zip(places, lined_up, strict=True):
        flats[place] = each
    return like._around_flat(function(*flats))


def _comparison(function: Any, x: Any, y: Any, incompatible_shape_error: Any, name: Any) -> Any:
    if incompatible_shape_error is not False:
        return _elementwise(function, x, y, True, name)
    try:
        return _elementwise(function, x, y, True, name)
    except InvalidArgumentError:
        context()._convert_each(function._op, (_flat(x), _flat(y), True, name))  # For the dtypes.
        return function is ops.NotEqual


def _on_values_at(place: int) -> Callable[..., Any]:
    """The rule of an op that gives a result for each element of one input."""

    def rule(function: Any, *arguments: Any) -> Any:
        before, ragged, after = arguments[:place], arguments[place], arguments[place + 1 :]
        _require_ragged(function, place, arguments)
        return ragged._map_values(lambda flat: function(*before, flat, *after))

    return rule


def _require_ragged(function: Any, place: int, arguments: Sequence[Any]) -> None:
    """For the ops of which only one input may be ragged."""
    for other, value in enumerate(arguments):
        if isinstance(value, RaggedTensor) and other != place:
            name = function._op.argument_names[other]
            raise ValueError(f"{function._op.name}: `{name}` must not be ragged")


def read_axis(owner: str, axis: Any) -> int:
    if type(axis) is int:
        return axis
    with naming(owner, "axis"):
        return operator.index(axis)


def read_axes(owner: str, axes: Any, ragged: RaggedTensor) -> list[int] | None:
    """From the front and ascending. They must be known while tracing."""
    if axes is None:
        return None
    if type(axes) is int:
        return [axis_from_front(owner, axes, rank_of(ragged))]
    with naming(owner, "axis"):
        listed = list(map(operator.index, np.ravel(axes)))
    found = sorted(axis_from_front(owner, each, ragged.shape.rank) for each in listed)
    if len(set(found)) < len(found):
        raise invalid_argument(f"{owner}: `axis` names an axis twice: {listed}")
    return found


def _reduction(reduce: Callable[..., Any], *reducer: Any) -> Callable[..., Any]:
    def rule(function: Any, ragged: Any, axes: Any, keepdims: Any, name: Any) -> Any:
        _require_ragged(function, 0, (ragged, axes))
        return reduce(*reducer, ragged, read_axes(function._op.name, axes, ragged), bool(keepdims))

    return rule


def _segments(reducer: Any) -> Callable[..., Any]:
    def rule(function: Any, data: Any, segment_ids: Any, count: Any, name: Any) -> Any:
        owner = function._op.name
        data, ids = read_rows(owner, "data", data), read_rows(owner, "segment_ids", segment_ids)
        return ragged_reductions.reduce_segments(reducer, data, ids, count)

    return rule


def read_parts(owner: str, values: Sequence[Any]) -> list[Rows]:
    """Literals take the dtype of the first tensor."""
    typed = (each.dtype for each in values if isinstance(each, Tensor | RaggedTensor))
    hint = next(typed, None)
    return [read_rows(owner, "values", each, hint) for each in values]


def _concat(function: Any, values: Any, axis: Any, name: Any) -> Any:
    parts = read_parts("concat", values if isinstance(values, list | tuple) else [values])
    return ragged_joining.join("concat", parts, read_axis("concat", axis), stacks=False)


def _stack(function: Any, values: Any, axis: Any, name: Any) -> Any:
    if not isinstance(values, list | tuple):
        raise TypeError("stack: `values` must be a list of tensors, but is one RaggedTensor")
    parts = read_parts("stack", values)
    return ragged_joining.join("stack", parts, read_axis("stack", axis or 0), stacks=True)


def _add_n(function: Any, inputs: Any, name: Any) -> Any:
    if not all(isinstance(each, RaggedTensor) for each in inputs):
        raise ValueError("add_n: `inputs` must be all ragged or all dense")
    return ragged_part("functions").map_flat_values(function, inputs, name)


def _gather(function: Any, params: Any, indices: Any, axis: Any, batch_dims: Any, name: Any) -> Any:
    params = read_rows("gather", "params", params)
    indices = read_rows("gather", "indices", indices, int32)
    shared = operator.index(batch_dims or 0)
    if shared < 0:
        shared = axis_from_front("gather", shared, indices.shape.rank)
    axis = axis_from_front("gather", read_axis("gather", axis), rank_of(params))
    fits = shared == 0 or params.shape[:shared].is_compatible_with(indices.shape[:shared])
    if axis < shared or not fits:
        raise ValueError(
            f"gather: `params` of shape {params.shape} and `indices` of shape {indices.shape} must "
            f"share `batch_dims` axes, {shared}, before `axis`, {axis}"
        )
    return ragged_indexing.gather(params, indices, axis, shared)


def _one_more(rank: int | None) -> int | None:
    return None if rank is None else rank + 1


def _gather_nd(function: Any, params: Any, indices: Any, policy: Any, name: Any) -> Any:
    if policy not in (None, "", b"", "DEFAULT", b"DEFAULT"):
        raise ValueError(
            f"gather_nd: ragged tensors do not take the `bad_indices_policy` {policy!r}"
        )
    params = read_rows("gather_nd", "params", params)
    return ragged_indexing.gather_nd(params, read_rows("gather_nd", "indices", indices))


def _where(function: Any, condition: RaggedTensor, name: Any) -> Any:
    coordinates, flags, _ = condition.to_sparse()._components()
    return ops.Gather(coordinates, function(flags)[:, 0])


def _size(function: Any, ragged: RaggedTensor, out_type: Any, name: Any) -> Any:
    return function(ragged.flat_values, out_type, name)


def _rank(function: Any, ragged: RaggedTensor, name: Any) -> Any:
    return function(ragged.flat_values, name) + ragged.ragged_rank


def _expand_dims(function: Any, ragged: Any, axis: Any, name: Any) -> Any:
    _require_ragged(function, 0, (ragged, axis))
    axis = axis_from_front(
        "expand_dims", read_axis("expand_dims", axis), _one_more(ragged.shape.rank)
    )
    return ragged_indexing.expand_dims(ragged, axis)


def _squeeze(function: Any, ragged: Any, axes: Any, name: Any) -> Any:
    if not axes:
        raise ValueError("squeeze: a ragged `input` needs `axis`")
    for axis in reversed(read_axes("squeeze", axes, ragged) or ()):
        ragged = ragged_joining.squeeze(ragged, axis)
    return ragged


def _reverse(function: Any, ragged: Any, axes: Any, name: Any) -> Any:
    _require_ragged(function, 0, (ragged, axes))
    found = read_axes("reverse", axes, ragged) or ()
    steps = [-1 if axis in found else 1 for axis in range(max(found, default=0) + 1)]
    return ragged[tuple(slice(None, None, step) for step in steps)]


def _tile(function: Any, ragged: Any, multiples: Any, name: Any) -> Any:
    times, rank = as_int64("tile", "multiples", multiples), ragged.shape.rank
    if rank is None or not times.shape.is_compatible_with([rank]):
        raise ValueError(f"tile: `multiples` has the shape {times.shape} for the rank {rank}")
    known_shape("multiples", times)  # Refuses a negative one.
    return ragged_joining.tile(ragged, ops.Unpack(times, rank))


def _cumsum(function: Any, ragged: Any, axis: Any, exclusive: Any, reverse: Any, name: Any) -> Any:
    _require_ragged(function, 0, (ragged, axis))
    axis = axis_from_front("cumsum", read_axis("cumsum", axis), ragged.shape.rank)
    return ragged_reductions.cumsum(ragged, axis, exclusive, reverse)


def variance(owner: str, ragged: RaggedTensor, axis: Any, keepdims: Any) -> Any:
    return ragged_reductions.variance(ragged, read_axes(owner, axis, ragged), bool(keepdims))


def softmax(function: Any, logits: Any, name: Any, axis: Any = -1) -> Any:
    """Also of LogSoftmax."""
    shifted = logits - ops.StopGradient(ops.Max(logits, axis, True))
    powers = ops.Exp(shifted)
    totals = ops.Sum(powers, axis, True)
    return powers / totals if function is ops.Softmax else shifted - ops.Log(totals)


_ELEMENTWISE_FAMILIES = "arrays.elementwise", "arrays.unary"
_OF_FIRST_INPUT = """
    AsString Cast CheckNumerics Elu Identity LeakyRelu Relu Relu6 Selu Softplus Softsign
    StopGradient StringToHashBucket StringToHashBucketFast StringToHashBucketStrong
    RegexFullMatch RegexReplace StaticRegexFullMatch StaticRegexReplace StringLength StringLower
    StringStrip StringToNumber StringUpper Substr
"""

_RULES: dict[str, Callable[..., Any]] = {
    **{
        name: _elementwise for name, (family, _) in INDEX.items() if family in _ELEMENTWISE_FAMILIES
    },
    **dict.fromkeys(_OF_FIRST_INPUT.split(), _on_values_at(0)),
    "LookupTableFindV2": _on_values_at(1),
    "_LookupTableFindOrBucket": _on_values_at(1),
    "SelectV2": _elementwise,
    "Equal": _comparison,
    "NotEqual": _comparison,
    "AddN": _add_n,
    "Sum": _reduction(ragged_reductions.reduce, SUM),
    "Prod": _reduction(ragged_reductions.reduce, PROD),
    "Max": _reduction(ragged_reductions.reduce, MAX),
    "Min": _reduction(ragged_reductions.reduce, MIN),
    "Any": _reduction(ragged_reductions.of_bools, MAX),
    "All": _reduction(ragged_reductions.of_bools, MIN),
    "Mean": _reduction(ragged_reductions.mean),
    "UnsortedSegmentSum": _segments(SUM),
    "UnsortedSegmentMax": _segments(MAX),
    "UnsortedSegmentMin": _segments(MIN),
    "Cumsum": _cumsum,
    "Softmax": softmax,
    "LogSoftmax": softmax,
    "ConcatV2": _concat,
    "Pack": _stack,
    "GatherV2": _gather,
    "GatherNd": _gather_nd,
    "Where": _where,
    "ExpandDims": _expand_dims,
    "Squeeze": _squeeze,
    "ReverseV2": _reverse,
    "Tile": _tile,
    "Size": _size,
    "Rank": _rank,
}


def _opened(owner: str, argument: str, column: Any, lists: UnevenLists | None) -> Any:
    """A column as a ragged tensor, or else as an array, which can still take a partner's dtype."""
    if lists is not None and column is lists.source:
        with naming(owner, argument):
            return from_column(lists.column)
    found = read_rows(owner, argument, column)
    return found if isinstance(found, Ragged) else array_view(found)


def ragged_call(op: Op, given: tuple[Any, ...], lists: UnevenLists | None) -> Any:
    """What to call instead of the op, or None. `lists` tells of an argument that is ragged too."""
    rule = _RULES.get(op.name)
    if rule is None or (lists is not None and not any(each is lists.source for each in given)):
        return None
    arguments = list(given)
    for place, value in enumerate(given):
        if type(value) not in _PLAIN and offers_arrow(value):
            arguments[place] = _opened(op.name, op.argument_names[place], value, lists)
    return functools.partial(in_name_of, op.name, rule, declared[op.name].positional, *arguments)
