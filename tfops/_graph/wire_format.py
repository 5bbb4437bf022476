"""Graphs as bytes, for other processes. Loading runs no code from the bytes, and trusts nothing.

Layout   MAGIC | length of the JSON, uint64 | JSON | the elements of the constants
JSON     [graph, ..], each after those that it calls, and the main one last
graph    [name, [spec, ..], [constant, ..], [node, ..], [number of an output, ..]]
spec     [dtype, lengths or null, [key spec or null, value spec] or null]
constant [dtype, lengths]. Strings are stored as size + 1 int64 offsets, then their bytes.
node     [op, origin, [argument, ..]]
argument null, a bool, an int, text, a list, or one of {"slot": number}, {"dtype": number},
         {"bytes": latin-1}, {"float": hex} and {"graph": [index, [slot, ..]]}

The loader traces the nodes again. So each passes the checks of a call, and no dtype or shape of
a node's output is taken on trust.
"""

import json
import math
import struct
from typing import Any

import numpy as np

from tfops._base.dtype import BY_ENUM, DType, bool_, string
from tfops._base.errors import DataLossError, OpError
from tfops._base.tensor_spec import ResourceSpec, TensorSpec
from tfops._dispatch.arguments import ListOf
from tfops._dispatch.registry import call_op, find
from tfops._graph.graph import Graph
from tfops._graph.tracing import init_scope, tracing
from tfops._native import elements
from tfops._native.plan import Closure, Slot
from tfops._native.readers import adopt_array
from tfops._native.tensor import Tensor, array_view, owned
from tfops._values.nesting import MAX_RANK

MAGIC = b"tfops graph 2\n"
_LENGTH = struct.Struct("<Q")
_DEEPEST_CALLS = 64
_DEEPEST_LISTS = 16  # Within a graph, which needs fewer than half as many.
_LONGEST_NAME = 4096  # Of a graph. Each of its nodes keeps a copy.
_SPARE_OUTPUTS = 100_000  # All nodes together may have these, and one more for each byte.
# What reading, or tracing a node, raises for bad bytes.
_FAULTS = (
    OpError,
    ValueError,
    TypeError,
    LookupError,
    ArithmeticError,
    RecursionError,
    NotImplementedError,
)


def _write_spec(spec: TensorSpec | None) -> Any:
    if spec is None:
        return None
    contents = spec._contents and list(map(_write_spec, spec._contents))
    return [spec.dtype.as_datatype_enum, spec.shape.dims, contents]


def _write_argument(value: Any, indices: dict[Graph, int]) -> Any:
    if isinstance(value, tuple):
        return [_write_argument(item, indices) for item in value]
    if isinstance(value, Closure):
        return {"graph": [indices[value.graph], _write_argument(value.captures, indices)]}
    if isinstance(value, Slot):
        return {"slot": value.number}
    if isinstance(value, DType):
        return {"dtype": value.as_datatype_enum}
    if isinstance(value, bytes):
        return {"bytes": value.decode("latin-1")}
    return {"float": value.hex()} if isinstance(value, float) else value


def to_bytes(graph: Graph) -> bytes:
    """What the graph captured is among its inputs, and is not written."""
    indices = {each: index for index, each in enumerate(graph.with_called_graphs())}
    arrays: list[Any] = []
    written = []
    for each in indices:
        constants = [[e.dtype.as_datatype_enum, e.shape.dims] for e in each.constants]
        for tensor in each.constants:
            is_text = tensor.dtype is string
            arrays += elements.split_strings(tensor) if is_text else [array_view(tensor)]
        nodes = [[n.op.name, n.origin, _write_argument(n.arguments, indices)] for n in each.nodes]
        written.append(
            [each.name, list(map(_write_spec, each.inputs)), constants, nodes, each.outputs]
        )
    text = json.dumps(written, separators=(",", ":")).encode()
    return b"".join([MAGIC, _LENGTH.pack(len(text)), text, *(each.tobytes() for each in arrays)])


def _expect(value: Any, cls: type) -> Any:
    if type(value) is not cls:
        raise ValueError(f"expected {cls.__name__}, but found {type(value).__name__}")
    return value


def _pick(items: list[Any], index: Any) -> Any:
    if not 0 <= _expect(index, int) < len(items):
        raise ValueError(f"{index} refers to nothing")
    return items[index]


def _check_nesting(written: Any, levels_left: int = _DEEPEST_LISTS) -> None:
    if type(written) is list:
        if not levels_left:
            raise ValueError(f"its lists are nested more than {_DEEPEST_LISTS} deep")
        for item in written:
            _check_nesting(item, levels_left - 1)


def _read_spec(written: Any) -> TensorSpec:
    number, lengths, contents = _expect(written, list)
    if lengths is not None:
        known = [_expect(each, int) for each in _expect(lengths, list) if each is not None]
        if len(lengths) > MAX_RANK or max(known, default=0) >= 2**63:
            raise ValueError("a shape is too large")
    spec = TensorSpec(lengths, BY_ENUM[_expect(number, int)])
    if contents is not None:
        key, value = _expect(contents, list)
        spec._contents = ResourceSpec(None if key is None else _read_spec(key), _read_spec(value))
    return spec


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._rest = memoryview(data)
        self._closures: list[Closure] = []
        self._depths: list[int] = []
        self._depth = 0
        self._outputs_left = _SPARE_OUTPUTS + len(data)

    def _take(self, count: int) -> memoryview:
        if not 0 <= count <= len(self._rest):
            raise ValueError(f"{count} bytes are needed where {len(self._rest)} are left")
        taken, self._rest = self._rest[:count], self._rest[count:]
        return taken

    def _constant(self, written: Any) -> Tensor:
        spec = _read_spec([*_expect(written, list), None])
        lengths, dtype = spec.shape.as_list(), spec.dtype
        count = math.prod(lengths)
        if dtype is string:
            offsets = np.frombuffer(self._take(8 * (count + 1)), np.int64).copy()
            return owned(elements.join_strings(offsets, self._take(int(offsets[-1])), lengths))
        array = np.frombuffer(self._take(count * dtype.size), dtype._array_dtype).reshape(lengths)
        return adopt_array(np.array(array.view(np.uint8) != 0 if dtype is bool_ else array), dtype)

    def _argument(self, written: Any, values: list[Tensor]) -> Any:
        if type(written) is list:
            return tuple([self._argument(item, values) for item in written])
        if type(written) is not dict:
            return written
        ((kind, value),) = written.items()
        if kind == "graph":
            index, slots = _expect(value, list)
            self._depth = max(self._depth, _pick(self._depths, index) + 1)
            captures = tuple(_pick(values, each["slot"]) for each in _expect(slots, list))
            return Closure(self._closures[index].graph, captures)
        if kind == "slot":
            return _pick(values, value)
        if kind == "dtype":
            return BY_ENUM[_expect(value, int)]
        if kind == "bytes":
            return _expect(value, str).encode("latin-1")
        if kind == "float":
            return float.fromhex(value)
        raise ValueError(f"{kind!r} is no kind of argument")

    def _add_node(self, name: Any, written: Any, values: list[Tensor]) -> list[Tensor]:
        try:
            op = find(name).op
        except KeyError:
            raise ValueError(f"there is no op {name!r}") from None
        arguments = self._argument(written, values)
        for converter, argument in zip(op.converters, _expect(arguments, tuple), strict=True):
            is_list = isinstance(converter, ListOf) and type(argument) is tuple
            items = argument if is_list else [argument]
            # A literal could name a file's worth of elements in a few bytes of nested lists.
            if converter.is_input and not all(isinstance(each, Tensor) for each in items):
                raise ValueError(f"an input of {name} is not a tensor")
        self._check_room(op.outputs.count(arguments))  # A number in the bytes may say how many.
        outputs = call_op(op, arguments)
        self._check_room(len(outputs))
        self._outputs_left -= len(outputs)
        return outputs

    def _check_room(self, output_count: int) -> None:
        if output_count > self._outputs_left:
            raise ValueError(f"it has over {_SPARE_OUTPUTS:,} more node outputs than bytes")

    def _add_graph(self, written: Any) -> None:
        _check_nesting(written)
        name, specs, constants, nodes, outputs = _expect(written, list)
        if len(_expect(name, str)) > _LONGEST_NAME:
            raise ValueError(f"a function's name has more than {_LONGEST_NAME} characters")
        self._depth = 0
        with tracing(name) as trace:
            values: list[Tensor] = [trace.add_input(_read_spec(each)) for each in specs]
            values += map(self._constant, _expect(constants, list))
            trace.add_literals(values[len(trace.inputs) :])
            for op_name, origin, arguments in _expect(nodes, list):
                trace.origin = _expect(origin, str)
                values += self._add_node(op_name, arguments, values)
            closure = trace.finish([_pick(values, each) for each in _expect(outputs, list)])
        if self._depth > _DEEPEST_CALLS:
            raise ValueError(f"its functions are nested more than {_DEEPEST_CALLS} deep")
        self._closures.append(closure)
        self._depths.append(self._depth)

    def read(self) -> Graph:
        if self._take(len(MAGIC)) != MAGIC:
            raise ValueError(f"they do not start with {MAGIC!r}")
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size))
        for written in _expect(json.loads(bytes(self._take(length))), list):
            self._add_graph(written)
        if self._rest:
            raise ValueError(f"{len(self._rest)} bytes are left over")
        graph: Graph = _pick(self._closures, len(self._closures) - 1).graph
        return graph


def from_bytes(data: bytes) -> Graph:
    """Raises DataLossError for anything that is not a graph. `Closure(graph, ())` runs one."""
    try:
        with init_scope():
            return _Reader(data).read()
    except _FAULTS as error:
        raise DataLossError(None, None, f"the bytes are not a graph: {error}") from error
