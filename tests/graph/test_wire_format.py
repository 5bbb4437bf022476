import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import assert_tensor, run_script

import tfops as tf
from tfops._dispatch.op_index import INDEX
from tfops._graph import wire_format
from tfops._graph.wire_format import MAGIC, from_bytes, to_bytes
from tfops._native.plan import Closure


def program(x, words):
    table = tf.raw_ops.MutableDenseHashTableV2(
        empty_key="\0é", deleted_key=b"\xff", value_dtype=tf.int32, max_load_factor=0.3
    )
    tf.ops.lookup_table_insert_v2(table, ["a", ""], [5, 6])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.ops._for(0, 2, 1, [x], lambda i, y: tf.cond(i > 0, lambda: y * x, lambda: y + 1.5))
        z = tf.reduce_sum(tf.where([True, False], y[0][::-1], -0.0) * tf.gather(x, [1, 1]))
    low = tf.cast(tf.cast(x, tf.bfloat16) * 3, tf.float32)
    return tape.gradient(z, x), tf.ops.lookup_table_find_v2(table, words, -1), low


def inputs():
    return tf.constant([2.0, 3.0]), tf.constant(["", "b", "a"])


def traced():
    return tf.function(program).get_concrete_function(*inputs())


def split(data):
    start = len(MAGIC) + 8
    (length,) = struct.unpack("<Q", data[len(MAGIC) : start])
    return json.loads(data[start : start + length]), data[start + length :]


def join(graphs, elements):
    text = json.dumps(graphs).encode()
    return MAGIC + struct.pack("<Q", len(text)) + text + elements


DATA = to_bytes(traced()._graph)
CAPTURES = tuple(traced().captured_inputs)


def test_graph_survives_the_round_trip():
    graph = from_bytes(DATA)
    assert to_bytes(graph) == DATA
    assert str(graph) == str(traced())
    gradient, found, low = Closure(graph, CAPTURES)(*inputs())
    assert_tensor(gradient, [0, 36])
    assert_tensor(found, [6, -1, 5])
    assert_tensor(low, [6, 9])


def test_graph_runs_in_another_process(tmp_path):
    square = tf.function(lambda x: tf.while_loop(lambda y: y < 99, lambda y: y * y, [x]))
    (tmp_path / "graph").write_bytes(to_bytes(square.get_concrete_function(np.int32(0))._graph))
    source = f"""
        import tfops as tf
        from tfops._native.plan import Closure
        from tfops._graph.wire_format import from_bytes
        graph = from_bytes(open({str(tmp_path / "graph")!r}, "rb").read())
        print(int(Closure(graph, ())(tf.constant(3))[0]))
    """
    assert run_script(source).stdout == "6561\n"


def test_bytes_cut_short_or_padded_are_refused():
    for data in [*(DATA[:end] for end in range(0, len(DATA), 97)), DATA[:-1], DATA + b"\0"]:
        with pytest.raises(tf.errors.DataLossError, match="not a graph"):
            from_bytes(data)


def test_deep_nesting_is_refused():
    call = ["PartitionedCall", "", [[], [], None, {"bytes": ""}, {"bytes": ""}, {"bytes": ""}, "n"]]
    graphs = [["f", [], [], [], []]]
    for index in range(100):
        arguments = [*call[2][:2], {"graph": [index, []]}, *call[2][3:]]
        graphs.append(["f", [], [], [[*call[:2], arguments]], []])
    assert from_bytes(join(graphs[:9], b"")).outputs == ()
    for data in (join(graphs, b""), MAGIC + struct.pack("<Q", 10**5) + b"[" * 10**5):
        with pytest.raises(tf.errors.DataLossError):
            from_bytes(data)


def test_deeply_nested_specs_are_refused():
    spec = [1, [], None]
    for _ in range(100):
        spec = [20, [], [None, spec]]
    with pytest.raises(tf.errors.DataLossError, match="nested more than 16 deep"):
        from_bytes(join([["f", [spec], [], [], []]], b""))


def test_a_few_bytes_cannot_ask_for_millions_of_tensors():
    def unstacking(*counts):
        nodes = [["Unpack", "", [{"slot": 0}, count, 0, "n"]] for count in counts]
        return join([["f", [[1, None, None]], [], nodes, [1]]], b"")

    assert len(from_bytes(unstacking(1000)).nodes[0].outputs) == 1000
    for counts in ([2**40], [1000, 99_500]):
        with pytest.raises(tf.errors.DataLossError, match="over 100,000 more node outputs"):
            from_bytes(unstacking(*counts))


@pytest.mark.parametrize("count", [-1, -2])
def test_negative_number_of_outputs_is_refused(count):
    nodes = [["Unpack", "", [{"slot": 0}, count, 0, "n"]]]
    with pytest.raises(tf.errors.DataLossError, match=f"at least 0, but got {count}"):
        from_bytes(join([["f", [[1, None, None]], [], nodes, [0]]], b""))


def test_list_in_place_of_one_input_is_refused():
    def negating(argument):
        return join([["f", [], [[3, [1]]], [["Neg", "", [argument, "n"]]], [1]]], bytes(4))

    assert from_bytes(negating({"slot": 0})).output_specs[0].shape == [1]
    with pytest.raises(tf.errors.DataLossError, match="an input of Neg is not a tensor"):
        from_bytes(negating([{"slot": 0}]))


def test_calls_cannot_multiply_the_outputs_of_a_function(monkeypatch):
    def calling(times):
        call = ["_CallInTask", "", [{"bytes": "/cpu:0"}, [], {"graph": [0, []]}, 1, "n"]]
        wide = ["f", [], [[3, []]], [], [0] * 500]
        return join([wide, ["g", [], [], [call] * times, []]], bytes(4))

    monkeypatch.setattr(wire_format, "_SPARE_OUTPUTS", 0)
    assert len(from_bytes(calling(2)).nodes) == 2
    with pytest.raises(tf.errors.DataLossError, match="more node outputs than bytes"):
        from_bytes(calling(20))


def test_name_that_every_node_would_copy_is_limited():
    assert from_bytes(join([["f" * 4096, [], [], [], []]], b"")).name == "f" * 4096
    with pytest.raises(tf.errors.DataLossError, match="more than 4096 characters"):
        from_bytes(join([["f" * 4097, [], [], [], []]], b""))


@pytest.mark.parametrize("op", ["_Pullback", "_TapedPullback", "_DistantPullback"])
@pytest.mark.parametrize(("position", "argument"), [(1, "primals"), (2, "seeds")])
def test_gradient_node_given_other_tensors_than_were_recorded_is_an_error(op, position, argument):
    def gradient(x, other, flag):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(flag, lambda: x + 1, lambda: x * x)
        return tape.gradient(y, x, x)

    given = tf.constant([2.0, 3.0]), tf.constant([[1.0, 1.0]]), tf.constant(True)
    graphs, elements = split(to_bytes(tf.function(gradient).get_concrete_function(*given)._graph))
    (node,) = [node for node in graphs[-1][3] if node[0] == "_Pullback"]
    node[0], arguments = op, node[2]
    arguments[position] = [{"slot": each["slot"] or 1} for each in arguments[position]]
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"`{argument}`"):
        Closure(from_bytes(join(graphs, elements)), ())(*given)


def slots(*numbers):
    return [{"slot": number} for number in numbers]


@pytest.mark.parametrize(
    ("op", "given", "arguments", "words"),
    [
        ("_Spread", [[1, 2, 3], [[1], [2]], 1], slots(0, 1, 2), "3 elements"),
        ("_SumLike", [[1, 2, 3], [1, 2]], slots(0, 1), "`like`"),
        ("_GatherOrZero", [[1, 2], [-1, 2]], slots(0, 1), "`indices`"),
        ("_LocateBins", [[[0]], [0, 0], [1], 0], [*slots(0, 1, 2, 3), False], "`values`"),
        ("_LocateBins", [[[0, 0]], [0], [1], [0, 2]], [*slots(0, 1, 2, 3), True], "broadcast"),
    ],
)
def test_op_of_a_gradient_rule_checks_that_its_inputs_fit(op, given, arguments, words):
    tensors = [tf.constant(each) for each in given]
    specs = [[each.dtype.as_datatype_enum, None, None] for each in tensors]
    graph = from_bytes(join([["f", specs, [], [[op, "", [*arguments, "n"]]], [len(specs)]]], b""))
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"{op}: .*{words}"):
        Closure(graph, ())(*tensors)


def places(value):
    """Each (container, key) within JSON."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


JUNK = st.one_of(
    st.integers(-2, 40),
    st.sampled_from([None, True, 1.5, "", "mask", [], [[]], {}, 2**31, 2**63, -(2**70), [None]]),
    st.sampled_from(sorted(set(INDEX) - {"While", "StatelessWhile", "Recv"})),
    st.builds(lambda kind, n: {kind: n}, st.sampled_from(["slot", "dtype"]), st.integers(0, 24)),
)


@settings(max_examples=600)
@given(st.randoms(use_true_random=False), JUNK)
def test_damaged_graph_is_refused_or_runs_safely(random, junk):
    graphs, elements = split(DATA)
    container, key = random.choice(list(places(graphs)))
    container[key] = junk
    try:
        graph = from_bytes(join(graphs, elements))
    except tf.errors.DataLossError:
        return
    try:
        results = Closure(graph, CAPTURES)(*inputs())
    except tf.errors.OpError:
        return
    assert all(map(tf.TensorSpec.is_compatible_with, graph.output_specs, results))
