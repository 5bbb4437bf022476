"""Graphs that are written by hand: TensorFlow 1's ways, missing ops, and damage."""

import copy
import pickle

import numpy as np
import pytest
from model_support import Function, const, function, meta_graph, node, placeholder, write_model
from support import run_script

import tfops as tf
from tfops import errors

X = placeholder("x")


@pytest.fixture
def load(tmp_path):
    def load(nodes, *, only=None, **parts):
        return tf.saved_model.load(
            write_model(tmp_path, meta_graph(nodes, **parts)), signatures=only
        )

    return load


def answer(model, x, name="serving_default"):
    (value,) = model.signatures[name](x=x).values()
    return value.numpy().tolist()


def counter(name):
    return [
        node(name, "VariableV2", dtype=tf.float32, shape=tf.TensorShape([])),
        const("zero", 0.0),
        const("one", 1.0),
        node("init", "Assign", name, "zero"),
    ]


def is_positive(name, of):
    return [const(f"{name}/zero", 0.0), node(name, "Greater", of, f"{name}/zero")]


def test_input_is_also_taken_by_the_name_that_tensorflow_2_makes_of_it(load):
    nodes = [placeholder("a/b"), placeholder("1st"), node("y", "Sub", "a/b", "1st")]
    subtract = load(nodes, signatures={"f": (["a/b", "1st"], ["y"])}).signatures["f"]
    for inputs in ({"a/b": [5], "1st": [1]}, {"a_b": [5], "arg_1st": [1]}):
        assert subtract(**inputs)["y"].numpy().tolist() == [4]
    with pytest.raises(TypeError, match="no input `a_b`"):
        subtract(**{"a/b": [5], "1st": [1]}, a_b=[6])


def test_custom_gradient_is_refused_and_not_replaced(load):
    marked = node("y", "IdentityN", "x", _gradient_op_type=b"CustomGradient-1")
    signature, x = load([X, marked]).signatures["serving_default"], tf.constant([3.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = signature(x)["y"]
    assert y.numpy().tolist() == [3]
    with pytest.raises(LookupError, match="PreventGradient"):
        tape.gradient(y, x)


def test_reference_is_read_after_its_controls(load):
    add, read = node("add", "AssignAdd", "count", "one"), node("y", "Mul", "count", "x", "^add")
    model = load([X, *counter("count"), add, read], init="init")
    assert [answer(model, [10]) for _ in range(3)] == [[10], [20], [30]]


def test_switch_runs_one_side_once_however_many_merges_it_has(load):
    nodes = [
        placeholder("x", shape=()),
        *counter("count"),
        *is_positive("p", "x"),
        node("s", "Switch", "x", "p"),
        node("ref", "RefSwitch", "count", "p"),
        node("bumped", "AssignAdd", "ref:1", "s:1"),
        node("negated", "Neg", "s"),
        node("first", "Merge", "negated", "bumped"),
        node("second", "Merge", "bumped", "s:0"),
        node("y", "Pack", "first", "second"),
    ]
    model = load(nodes, init="init")
    assert [answer(model, x) for x in (2, -5, 3)] == [[2, 2], [5, -5], [5, 5]]


def test_switches_nest_and_follow_each_other(load):
    nodes = [
        placeholder("x", shape=()),
        *is_positive("p", "x"),
        node("s", "Switch", "x", "p"),
        const("ten", 10.0, "^pivot"),
        node("pivot", "Identity", "s:1"),
        node("is_large", "Greater", "s:1", "ten"),
        node("inner", "Switch", "s:1", "is_large"),
        node("square", "Square", "inner:0"),
        node("inner_merge", "Merge", "square", "inner:1"),
        node("merge", "Merge", "s:0", "inner_merge"),
        node("again", "Switch", "merge", "p"),
        node("negated", "Neg", "again:1"),
        node("y", "Merge", "again:0", "negated"),
    ]
    model = load(nodes)
    assert [answer(model, x) for x in (-3, 3, 11)] == [-3, -9, -11]


def test_branch_that_a_constant_rules_out_may_hold_any_op(load):
    nodes = [
        X,
        const("no", False),
        node("training", "PlaceholderWithDefault", "no"),
        node("s", "Switch", "x", "training"),
        node("dropped", "RandomUniform", "s:1"),
        node("y", "Merge", "s:0", "dropped"),
    ]
    assert answer(load(nodes), [4]) == [4]


def test_result_that_is_sometimes_dead_is_refused(load):
    nodes = [X, *is_positive("p", "x"), node("s", "Switch", "x", "p"), node("y", "Neg", "s:1")]
    with pytest.raises(errors.UnimplementedError, match=r"'y'.* Switch and Merge"):
        load(nodes)


def test_loop_keeps_only_the_state_that_its_results_need(load):
    body = function(
        "body",
        ["n", "limit", "log"],
        ["next:y:0", "limit", "logged:out:0"],
        node("next", "Square", "n"),
        node("logged", "PluginLog", "log", "n"),
    )
    condition = function("cond", ["n", "limit", "_"], ["go:z:0"], node("go", "Less", "n", "limit"))
    loop = node("y", "While", "x", "limit", "x", body=Function("body"), cond=Function("cond"))
    nodes = [placeholder("x", shape=()), const("limit", 100.0), loop]
    assert answer(load(nodes, functions=[body, condition]), 2) == 256
    with pytest.raises(errors.UnimplementedError, match="PluginLog"):
        load(nodes, functions=[body, condition], signatures={"log": (["x"], ["y:2"])})


def test_for_runs_its_body(load):
    body = function("body", ["i", "a"], ["twice:z:0"], node("twice", "AddV2", "a", "a"))
    loop = node("y", "For", "one", "four", "one", "x", body=Function("body"))
    model = load([X, const("one", 1), const("four", 4), loop], functions=[body])
    assert answer(model, [1]) == [8]


def test_branch_for_another_device_may_hold_any_op(load):
    functions = [
        function("on_gpu", ["a"], ["b:y:0"], node("b", "CudnnRNN", "a")),
        function("on_cpu", ["a"], ["b:y:0"], node("b", "Neg", "a")),
    ]
    index = node("index", "DeviceIndex", device_names={"list": {"s": [b"GPU"]}})
    branches = {"list": {"func": [{"name": "on_gpu"}, {"name": "on_cpu"}]}}
    choice = node("y", "StatelessCase", "index", "x", branches=branches)
    assert answer(load([X, index, choice], functions=functions), [1]) == [-1]


def test_function_can_be_called_by_its_name_as_an_op(load):
    twice = function("Twice", ["a"], ["a", "sum:z:0"], node("sum", "AddV2", "a", "a"))
    outer = function("Outer", ["a"], ["call:result1:0"], node("call", "Twice", "a"))
    assert answer(load([X, node("y", "Outer", "x")], functions=[twice, outer]), [3]) == [6]


def test_signature_for_one_size_of_batch_takes_others(load):
    size = [node("n", "Size", "x"), node("f", "Cast", "n", DstT=tf.float32)]
    model = load([placeholder("x", shape=(1, 2)), *size, node("y", "Mul", "x", "f")])
    assert answer(model, [[1, 2]]) == [[2, 4]]
    assert answer(model, [[1, 2], [0, 1]]) == [[4, 8], [0, 4]]
    with pytest.raises(ValueError, match=r"`x` must be float32\[1, 2\], but is float32\[1, 3\]"):
        answer(model, [[1, 2, 3]])


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({"dtype": 1, "float_val": [1, 2]}, np.float32([1, 2, 2])),
        ({"dtype": 2}, np.float64([0, 0, 0])),
        ({"dtype": 6, "int_val": [-3]}, np.int8([-3, -3, -3])),
        ({"dtype": 7, "string_val": [b"a\0", b"\xff"]}, np.array([b"a\0", b"\xff", b"\xff"], "O")),
        ({"dtype": 8, "scomplex_val": [1, 2]}, np.complex64([1 + 2j] * 3)),
        ({"dtype": 10, "tensor_content": b"\0\1\7"}, np.array([False, True, True])),
        ({"dtype": 19, "half_val": [0x3C00, 0xC000]}, np.float16([1, -2, -2])),
        ({"dtype": 23, "uint64_val": [2**64 - 1]}, np.uint64([2**64 - 1] * 3)),
    ],
)
def test_constant_repeats_its_last_element(load, stored, expected):
    value = {"tensor": {**stored, "tensor_shape": {"dim": [{"size": 3}]}}}
    model = load([node("y", "Const", value=value)], signatures={"get": ([], ["y"])})
    np.testing.assert_array_equal(model.signatures["get"]()["y"], expected, strict=True)


def test_missing_ops_are_listed_by_signature(load):
    nodes = [X, node("u", "PluginUpper", "x"), node("y", "Rare", "u"), node("z", "Neg", "x")]
    nodes += [node("never", "SaveV2", "x")]
    signatures = {"both": (["x"], ["y"]), "one": (["x"], ["u"]), "fine": (["x"], ["z"])}
    listed = "signature both: PluginUpper, Rare\n  signature one: PluginUpper\n`load"
    with pytest.raises(errors.UnimplementedError, match=listed):
        load(nodes, signatures=signatures)
    assert answer(load(nodes, signatures=signatures, only=["fine"]), [1], "fine") == [-1]


@pytest.mark.parametrize(
    "op",
    [
        "Send",
        "Recv",
        "RemoteCall",
        "_Send",
        "ReadFile",
        "WriteFile",
        "SaveV2",
        "RestoreV2",
        "PyFunc",
        "_SumLike",
    ],
)
def test_model_cannot_reach_outside_itself(load, op):
    with pytest.raises(errors.UnimplementedError, match=f"serving_default: .*{op}"):
        load([X, node("y", op, "x")])
    with pytest.raises(errors.UnimplementedError, match=f"init op: {op}"):
        load([X, node("y", "Neg", "x"), node("init", op)], init="init")


def test_loop_of_tensorflow_1_is_refused_by_name(load):
    nodes = [
        X,
        node("enter", "Enter", "x"),
        node("merge", "Merge", "enter", "next"),
        node("go", "LoopCond", "merge"),
        node("s", "Switch", "merge", "go"),
        node("next", "NextIteration", "s:1"),
        node("y", "Exit", "s"),
    ]
    with pytest.raises(errors.UnimplementedError, match="loop of TensorFlow 1"):
        load(nodes)


def call(name, f, *inputs):
    return node(name, "PartitionedCall", *inputs, f=Function(f))


HUGE = {"tensor": {"dtype": 1, "tensor_shape": {"dim": [{"size": 2**40}]}}}


@pytest.mark.parametrize(
    ("nodes", "error", "message"),
    [
        ([node("y", "Neg", "w")], errors.DataLossError, "no node 'w'"),
        *(
            ([node("y", op, "x")], errors.DataLossError, f"op {op}, which TensorFlow lacks")
            for op in ("_Input", "_Call", "_Returned", "_Stored")
        ),
        (
            [node("s", "Switch", "x", "x"), node("y", "Neg", "x", "^s")],
            errors.UnimplementedError,
            "uses Switch and Merge in a way",
        ),
        ([node("y", "Neg", "x:3")], errors.DataLossError, "no output"),
        ([node("y", "Neg", "x:a")], errors.DataLossError, "not the name of a tensor"),
        ([node("y", "Neg", "y")], errors.DataLossError, "depends on itself"),
        ([node("y", "Neg", "x", "x")], errors.DataLossError, "number of inputs"),
        ([node("y", "AddV2", "x")], errors.DataLossError, "number of inputs"),
        ([node("y", "Cast", "x")], errors.DataLossError, "no attribute `DstT`"),
        ([call("y", "absent", "x")], errors.DataLossError, "no function 'absent'"),
        ([node("y", "Const", value=HUGE)], errors.DataLossError, "over 2 GiB"),
        ([node("y", "Cast", "x", DstT=b"x")], errors.InvalidArgumentError, "node 'y'"),
        ([placeholder("y")], errors.InvalidArgumentError, "not among the inputs\n.*'y'"),
    ],
)
def test_damaged_graph_is_refused(load, nodes, error, message, tmp_path):
    with pytest.raises(error, match=message) as caught:
        load([X, *nodes])
    assert str(tmp_path) in str(caught.value)


def test_recursion_is_refused(load):
    again = function("again", ["a"], ["c:output:0"], call("c", "again", "a"))
    with pytest.raises(errors.ResourceExhaustedError, match="64 deep"):
        load([X, call("y", "again", "x")], functions=[again])


def test_calls_that_multiply_are_refused_before_they_are_inlined(load):
    def level(n):
        calls = call("c", f"f{n + 1}", "a"), call("d", f"f{n + 1}", "c:output:0")
        return function(f"f{n}", ["a"], ["d:output:0"], *calls)

    functions = [*map(level, range(50)), function("f50", ["a"], ["a"])]
    with pytest.raises(errors.ResourceExhaustedError, match="once its calls are inlined"):
        load([X, call("y", "f0", "x")], functions=functions)


def test_long_chain_of_nodes_loads(load):
    chain = [node(f"n{n + 1}", "Identity" if n % 2 else "Neg", f"n{n}") for n in range(1200)]
    nodes = [X, node("n0", "Neg", "x"), *chain, node("y", "Identity", "n1200")]
    assert answer(load(nodes), [1]) == [-1]


def frozen_lookup(count):
    """Gives twice the number that it gets. It is saved for batches of one."""
    weights = const("weights", np.arange(0, 2 * count, 2, dtype=np.float32))
    return [placeholder("x", tf.int32, (1,)), weights, node("y", "Gather", "weights", "x")]


@pytest.mark.parametrize("duplicate", [copy.copy, lambda each: pickle.loads(pickle.dumps(each))])
def test_frozen_weights_are_in_copies_and_serve_other_sizes_of_batch(load, duplicate):
    model = load(frozen_lookup(3_000_000))
    for each in (duplicate(duplicate(model)), model):
        assert answer(each, [3, 49_999]) == [6, 99_998]
        assert duplicate(each.signatures["serving_default"])([7])["y"].numpy().tolist() == [14]


@pytest.mark.unsanitized
@pytest.mark.unemulated
def test_frozen_weights_are_held_once(tmp_path):
    size = 64 << 20
    write_model(tmp_path, meta_graph(frozen_lookup(size // 4)))
    script = f"""
        import tfops as tf
        from support import memory_bytes
        load, before = tf.saved_model.load, memory_bytes("RssAnon")
        signature = load({str(tmp_path)!r}).signatures["serving_default"]
        assert signature([3, 4])["y"].numpy().tolist() == [6, 8]
        print(memory_bytes("RssAnon") - before)
    """
    assert size < int(run_script(script).stdout) < 1.3 * size
