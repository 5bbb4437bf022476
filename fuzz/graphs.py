"""Fuzzes what one task takes from another in a RemoteCall: a graph, or an error's description."""

import builtins
import contextlib
import json
import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np
from mutation import MutateBytes, change_elements, change_json

import tfops as tf
from tfops._dispatch.op_index import INDEX
from tfops._dispatch.registry import find
from tfops._graph.graph import Graph, Node
from tfops._graph.wire_format import MAGIC, from_bytes, to_bytes
from tfops._native.plan import Closure
from tfops._tasks import call_protocol

_WORDS = [*INDEX, "", "a", "0x1p-1", "inf", "nan"]
_ERROR_NAMES = [name.encode() for name in (*dir(builtins), *dir(tf.errors))]
_LARGEST_RUN = 4096  # Elements of a tensor, and any number in an attribute.
# Parts of the names of ops that read files, wait, or may loop for ever.
_NEVER_RUN = ("TextFile", "Send", "Recv", "RemoteCall", "CallInTask", "While", "For")
# The elements of an input decide how much memory these need, unless the result's shape is known.
_SIZED_BY_ELEMENTS = (
    *("Range", "BroadcastTo", "Fill", "Tile", "Pad", "StridedSliceGrad", "UnsortedSegmentSum"),
    *("SparseToDense", "Pools", "RowOfEachValue", "TensorList"),
)


def _arithmetic(x: Any, ids: Any, words: Any) -> Any:
    picked = tf.where([True, False], x[::-1], -0.0) * tf.gather(x, [1, 1])
    return tf.cast(tf.reduce_sum(picked, axis=0), tf.bfloat16), tf.unique(ids)


def _shapes(x: Any, ids: Any, words: Any) -> Any:
    square = tf.transpose(tf.stack([x, x], axis=1), [1, 0])
    rows = tf.unstack(tf.concat([square, tf.matmul(square, square)], 0))
    return rows, tf.reshape(ids, [-1, 1]), tf.broadcast_to(x, [2, 2]), tf.range(tf.shape(ids)[0])


def _counts(x: Any, ids: Any, words: Any) -> Any:
    counts = tf.sparse.bincount(ids, maxlength=9, axis=-1)
    hashed = tf.ops.string_to_hash_bucket_strong(words, 7, [1, 2])
    return tf.sparse.to_dense(counts), hashed, tf.ops.as_string(x, precision=2, width=6)


def _rows(x: Any, ids: Any, words: Any) -> Any:
    rows: Any = tf.RaggedTensor.from_row_lengths(tf.concat([x, x[:1]], 0), ids)
    return rows.to_tensor(), rows[1:].to_sparse()


def _tables(x: Any, ids: Any, words: Any) -> Any:
    table = tf.ops.mutable_dense_hash_table_v2("\0é", b"\xff", tf.int32, initial_num_buckets=8)
    tf.ops.lookup_table_insert_v2(table, ["a", ""], [5, 6])
    found = tf.ops.lookup_table_find_v2(table, words, -1)
    return found, tf.ops.lookup_table_export_v2(table, tf.string, tf.int32)


def _branches(x: Any, ids: Any, words: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.cond(tf.reduce_any(ids > 0), lambda: x * x, lambda: x + 1.5)
    return tape.gradient(y, x)


def _calls(x: Any, ids: Any, words: Any) -> Any:
    (y,) = tf.ops.case(1, [x], [tf.float32], [tf.square, tf.tanh])
    (z,) = tf.ops.partitioned_call([y], [tf.float32], tf.exp, config_proto=b"\x08\x01\x12\x01a")
    return tf.ops.symbolic_gradient([z, x], [tf.float32], tf.square)


def _loops(x: Any, ids: Any, words: Any) -> Any:
    (y,) = tf.ops._for(0, 2, 1, [x], lambda _, y: y * x)
    tf.ops.send(y, "y", "/cpu:0", 0, "/cpu:0")
    return tf.while_loop(lambda y: tf.reduce_sum(y) < 99, lambda y: y * y, [y])


_PROGRAMS: list[Callable[..., Any]] = [
    *(_arithmetic, _shapes, _counts, _rows, _tables),
    *(_branches, _calls, _loops),
]


def seeds() -> list[bytes]:
    specs = tf.TensorSpec([2]), tf.TensorSpec([None], tf.int64), tf.TensorSpec(None, tf.string)
    graphs = [tf.function(each).get_concrete_function(*specs)._graph for each in _PROGRAMS]
    error = call_protocol.describe_error(tf.errors.NotFoundError(None, "Recv", "gone"))
    return [*map(to_bytes, graphs), b"\0".join(error.numpy())]


def _change_node(nodes: list[Any], random: Random) -> None:
    """Makes a node a call of another op, with as many arguments as that takes."""
    node, name = random.choice(nodes), random.choice(list(INDEX))
    pool = [argument for _, _, arguments in nodes for argument in arguments[:-1]]
    arguments: list[Any] = []
    for converter in find(name).op.converters[:-1]:
        slot, dtype = {"slot": random.randrange(5)}, {"dtype": random.choice([1, 3, 7, 9])}
        if converter.is_input:
            arguments.append(random.choice([slot, slot, slot, [slot]]))
        else:
            arguments.append(random.choice([None, None, None, 1, [1], dtype, random.choice(pool)]))
    node[0], node[2] = name, [*arguments, "node"]


def _change_op(node: list[Any], random: Random) -> None:
    """Keeps the arguments, and takes an op that has its inputs in the same places."""

    def kinds(name: str) -> list[bool]:
        return [converter.is_input for converter in find(name).op.converters]

    wanted = kinds(node[0])
    node[0] = random.choice([name for name in INDEX if kinds(name) == wanted])


def _change_graph(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    start = len(MAGIC) + 8
    end = start + int.from_bytes(data[len(MAGIC) : start], "little")
    graphs, elements, way = json.loads(data[start:end]), data[end:], random.randrange(12)
    if way == 0:
        elements = change_elements(elements, random, mutate_bytes)
    elif way < 4:
        _, inputs, constants, nodes, outputs = graphs[-1]
        if way > 1:  # The other nodes would seldom suit the new one.
            nodes[:], outputs[:] = [random.choice(nodes)], [len(inputs) + len(constants)]
        _change_node(nodes, random)
    elif way < 6:
        _change_op(random.choice(graphs[-1][3]), random)
    else:
        change_json(graphs, random, _WORDS)
    text = json.dumps(graphs, separators=(",", ":")).encode()
    return MAGIC + len(text).to_bytes(8, "little") + text + elements


def mutate(data: bytes, random: Random, mutate_bytes: MutateBytes) -> bytes:
    if not data.startswith(MAGIC[:5]) and random.randrange(2):
        return b"\0".join([random.choice(_ERROR_NAMES), *data.split(b"\0")[1:]])
    if random.randrange(20):
        with contextlib.suppress(ValueError, TypeError, LookupError):  # It has lost its structure.
            return _change_graph(data, random, mutate_bytes)
    return mutate_bytes(data)


def _is_small(value: Any) -> bool:
    if isinstance(value, tf.TensorSpec):
        return math.prod(each or 1 for each in value.shape.dims or ()) <= _LARGEST_RUN
    if isinstance(value, tuple):
        return all(map(_is_small, value))
    return not isinstance(value, int) or abs(value) <= _LARGEST_RUN


def _is_bounded(node: Node) -> bool:
    name, given = node.op.name, dict(zip(node.op.argument_names, node.arguments, strict=True))
    outlives_the_run = given.get("shared_name") or given.get("use_node_name_sharing")
    is_sized = all(spec.shape.is_fully_defined() for spec in node.outputs)
    return (
        not any(part in name for part in _NEVER_RUN)
        and (is_sized or not any(part in name for part in _SIZED_BY_ELEMENTS))
        and not outlives_the_run
        and _is_small((node.arguments, node.outputs))
    )


def _can_run(graph: Graph) -> bool:
    nodes = [node for each in graph.with_called_graphs() for node in each.nodes]
    has_values = all(spec.dtype.is_numpy_compatible for spec in graph.inputs)
    return has_values and _is_small(graph.inputs) and all(map(_is_bounded, nodes))


def _input_for(spec: Any) -> Any:
    lengths = [3 if each is None else each for each in spec.shape.dims or ()]
    if spec.dtype is tf.string:
        return tf.constant(np.full(lengths, b"a", object), tf.string)
    return tf.constant(np.ones(lengths, spec.dtype._array_dtype), spec.dtype)


def check(data: bytes) -> int:
    """Returns 0 if the input is refused, 1 if it is taken, and 2 if it also runs to its end."""
    if not data.startswith(MAGIC[:5]):
        error = call_protocol.rebuild_error(tf.constant(data.split(b"\0")), 1)
        assert "task 1" in str(error)
        return 0 if isinstance(error, tf.errors.DataLossError) else 1
    try:
        graph = from_bytes(data)
    except tf.errors.DataLossError:
        return 0
    assert str(from_bytes(to_bytes(graph))) == str(graph)
    if not _can_run(graph):
        return 1
    try:
        results = Closure(graph, ())(*map(_input_for, graph.inputs))
    except tf.errors.OpError:
        return 1
    for spec, result in zip(graph.output_specs, results, strict=True):
        assert spec.is_compatible_with(result), (spec, result)
    return 2
