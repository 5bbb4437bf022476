"""Says which nodes can be links of a chain, and what each does there."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tfops._base.dtype import DType, bool_, float32, int32, int64
from tfops._graph.draft_nodes import Node, Value
from tfops._values.conversion import constant
from tfops._values.spec import spec_of

# A chain that works on rows needs a few of them in cache at once.
_WIDEST_ROW = 16384
_HIGHEST_RANK = 32

_FLOATS = (float32,)
_NUMBERS = (float32, int32, int64)
_DTYPES = (*_NUMBERS, bool_)

# The ops that have a routine in csrc/chains/routines.cc, with the dtypes of its last operand.
_ROUTINES: dict[str, Sequence[DType]] = {
    **dict.fromkeys(["AddV2", "Sub", "Mul", "Maximum", "Minimum", "SelectV2"], _NUMBERS),
    **dict.fromkeys(["Less", "LessEqual", "Equal", "NotEqual"], _NUMBERS),
    **dict.fromkeys(["LogicalAnd", "LogicalOr", "LogicalNot"], (bool_,)),
    "Cast": _DTYPES,
    **dict.fromkeys(["RealDiv", "DivNoNan", "MulNoNan", "SquaredDifference"], _FLOATS),
    **dict.fromkeys(["ClipByValue", "Neg", "Abs", "Cube", "Reciprocal", "Sqrt", "Rsqrt"], _FLOATS),
    **dict.fromkeys(["Relu", "Relu6", "LeakyRelu", "Softsign", "Elu", "Selu"], _FLOATS),
    **dict.fromkeys(["Exp", "Log", "Log1p", "Sigmoid", "Tanh", "Softplus", "Erf", "Erfc"], _FLOATS),
    **dict.fromkeys(["Softmax", "LogSoftmax", "Sum", "Mean", "Max", "Min"], _FLOATS),
}


class Link(NamedTuple):
    """A routine or a step of csrc/chains/program.h, and the values that it takes."""

    action: str
    operands: Sequence[Value]
    by_rows: bool = False  # Whether it treats the last axis apart.
    must_be_alike: bool = False  # Whether operands of different shapes are an error.
    first_column: int = 0  # Of the first output. Each other starts where the one before ends.


def width_of(value: Value) -> int | None:
    """The length of the last axis, if it is known and fit for a row."""
    length = 1 if value.shape.rank == 0 else value.length(-1)
    return length if length and length <= _WIDEST_ROW else None


def _scalar(number: float, dtype: DType) -> Value:
    tensor = constant(number, dtype)
    return Value(spec_of(tensor), tensor)


def _is_last_axis(axis: Value, value: Value) -> bool:
    last = len(value.shape) - 1
    return last >= 0 and axis.known in (-1, last, [-1], [last])


def _plain(node: Node) -> Link | None:
    return Link(node.op.name, node.operands)


def _equality(node: Node) -> Link | None:
    return _plain(node) if node.incompatible_shape_error else None


def _cast(node: Node) -> Link | None:
    return _plain(node) if node.x.dtype is not node.DstT else None


def _leaky(node: Node) -> Link | None:
    if node.features.dtype is not float32:
        return None
    return Link("LeakyRelu", [node.features, _scalar(node.alpha, float32)])


def _filled_like(number: int, node: Node) -> Link | None:
    """A choice that never takes `x` still has its shape."""
    if node.x.dtype not in _NUMBERS:
        return None
    return Link("SelectV2", [_scalar(True, bool_), _scalar(number, node.x.dtype), node.x])


def _power(node: Node) -> Link | None:
    return Link("Cube", [node.x]) if node.y.shape.rank == 0 and node.y.known == 3 else None


def _clip(node: Node) -> Link | None:
    return _plain(node) if all(each.shape.rank == 0 for each in node.operands[1:]) else None


def _bias(node: Node) -> Link | None:
    lengths = node.value.shape.dims
    if node.data_format != b"NHWC" or len(lengths) < 2 or lengths[-1] is None:
        return None
    return Link("AddV2", node.operands) if node.bias.shape.as_list() == [lengths[-1]] else None


def _without_broadcast(action: str, node: Node) -> Link | None:
    """For an op that refuses operands of different shapes."""
    if any(each.shape.dims != node.result.shape.dims for each in node.operands):
        return None
    return Link(action, node.operands, must_be_alike=True)


def _sum_of_tensors(node: Node) -> Link | None:
    return _without_broadcast("AddV2", node) if len(node.operands) > 1 else None


def _softmax(node: Node) -> Link | None:
    # A pass may have learnt a width for the logits that the result's spec lacks.
    is_plain = node.logits.shape.rank and width_of(node.logits) == width_of(node.result)
    return Link(node.op.name, node.operands, by_rows=True) if is_plain else None


def _reduction(node: Node) -> Link | None:
    if not _is_last_axis(node.axis, node.input):
        return None
    return Link(node.op.name, [node.input], by_rows=True)


def _split(node: Node) -> Link | None:
    widths = [width_of(each) or 0 for each in node.outputs]
    if not _is_last_axis(node.axis, node.value) or sum(widths) != width_of(node.value):
        return None
    if node.is_a("SplitV") and node.size_splits.known_vector is None:
        return None
    return Link("columns", [node.value], by_rows=True)


def _column_slice(node: Node) -> Link | None:
    """For a key such as `[:, 4:8]` or `[..., :4]`."""
    begins, ends, steps = (each.known_vector for each in (node.begin, node.end, node.strides))
    width = width_of(node.input)
    if node.new_axis_mask or node.shrink_axis_mask or not width:
        return None
    if not begins or not ends or not steps:
        return None
    last = len(steps) - 1
    if set(steps) != {1} or len(begins) != len(steps) or len(ends) != len(steps):
        return None
    if node.ellipsis_mask >> last or (not node.ellipsis_mask and last != len(node.input.shape) - 1):
        return None

    def bounds(i: int) -> slice:
        begin = None if node.begin_mask >> i & 1 else begins[i]
        return slice(begin or None, None if node.end_mask >> i & 1 else ends[i])

    if any(bounds(i) != slice(None) for i in range(last) if not node.ellipsis_mask >> i & 1):
        return None
    return Link("columns", [node.input], by_rows=True, first_column=bounds(last).indices(width)[0])


def _tile(node: Node) -> Link | None:
    multiples = node.multiples.known_vector
    if not multiples or len(multiples) != len(node.input.shape):
        return None
    if any(each != 1 for each in multiples[:-1]) or 1 not in (multiples[-1], width_of(node.input)):
        return None
    return Link("spread", [node.input], by_rows=True)


def _fill(node: Node) -> Link | None:
    is_plain = node.value.shape.rank == 0 and node.dims.shape.as_list() == [len(node.result.shape)]
    return Link("fill", [node.value, node.dims]) if is_plain else None


_RULES: dict[str, Callable[[Node], Link | None]] = {
    **dict.fromkeys(_ROUTINES, _plain),
    **dict.fromkeys(["Equal", "NotEqual"], _equality),
    **dict.fromkeys(["Softmax", "LogSoftmax"], _softmax),
    **dict.fromkeys(["Sum", "Mean", "Max", "Min"], _reduction),
    **dict.fromkeys(["Split", "SplitV"], _split),
    "Add": lambda node: Link("AddV2", node.operands),
    "Div": lambda node: Link("RealDiv", node.operands),
    "Greater": lambda node: Link("Less", [node.y, node.x]),
    "GreaterEqual": lambda node: Link("LessEqual", [node.y, node.x]),
    "Square": lambda node: Link("Mul", [node.x, node.x]),
    "Select": lambda node: _without_broadcast("SelectV2", node),
    "ZerosLike": lambda node: _filled_like(0, node),
    "OnesLike": lambda node: _filled_like(1, node),
    "AddN": _sum_of_tensors,
    "BiasAdd": _bias,
    "Cast": _cast,
    "ClipByValue": _clip,
    "Fill": _fill,
    "LeakyRelu": _leaky,
    "Pow": _power,
    "StridedSlice": _column_slice,
    "Tile": _tile,
}


def link_of(node: Node) -> Link | None:
    rule = _RULES.get(node.op.name)
    if rule is None:
        return None
    for value in (*node.operands, *node.outputs):
        rank = value.shape.rank
        if rank is None or rank > _HIGHEST_RANK or value.dtype not in _DTYPES:
            return None
    link = rule(node)
    if link is None or link.operands[-1].dtype not in _ROUTINES.get(link.action, _DTYPES):
        return None
    if link.by_rows:
        shaped = [link.operands[0]] if link.action in _ROUTINES else [*link.operands, *node.outputs]
        return link if all(map(width_of, shaped)) else None
    return link
