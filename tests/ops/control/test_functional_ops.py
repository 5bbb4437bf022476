import numpy as np
import pytest
from support import RawTable, assert_tensor, run_script

import tfops


@pytest.fixture(params=["eager", "traced"])
def run(request):
    """Calls a function of no arguments at once, or through a graph."""
    return lambda lib, body: body() if request.param == "eager" else lib.function(body)()


def concrete(lib, body, *dtypes, shape=()):
    return lib.function(body).get_concrete_function(*(lib.TensorSpec(shape, e) for e in dtypes))


def scalars(tensors):
    assert type(tensors) is list
    return [each.numpy().item() for each in tensors]


def branch(lib, cond, op="If", **changes):
    arguments = {
        "input": [lib.constant(3.0)],
        "Tout": [lib.float32],
        "then_branch": concrete(lib, lambda x: x * x, "float32"),
        "else_branch": concrete(lib, lambda x: -x, "float32"),
    }
    return getattr(lib.raw_ops, op)(cond=cond, **{**arguments, **changes})


TRUTHS = [(True, True), (0, False), (np.nan, True), ("", False), ("a", True)]
TRUTHS += [([False], True), ([[]], False)]


@pytest.mark.parametrize(("value", "truth"), TRUTHS)
def test_truth(lib, value, truth):
    assert_tensor(lib.raw_ops.ToBool(input=value), truth, "bool")
    for op in ("If", "StatelessIf"):
        assert scalars(branch(lib, value, op)) == [9 if truth else -3]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint32", "uint64", "complex64"])
def test_every_number_has_a_truth_value(tf, run, dtype):
    both = run(tf, lambda: [branch(tf, tf.constant(n, dtype))[0] for n in (1, 0)])
    assert scalars(both) == [9, -3]


@pytest.mark.parametrize(("index", "expected"), [(0, 6), (1, 9), (2, 27), (7, 27), (-1, 27)])
@pytest.mark.parametrize("op", ["Case", "StatelessCase"])
def test_case_takes_the_last_branch_when_out_of_range(lib, run, op, index, expected):
    bodies = [
        concrete(lib, f, "float32") for f in (lambda x: 2 * x, lambda x: x * x, lambda x: x**3)
    ]
    case = getattr(lib.raw_ops, op)
    result = run(
        lib, lambda: case(branch_index=index, input=[3.0], Tout=["float32"], branches=bodies)
    )
    assert scalars(result) == [expected]


@pytest.mark.parametrize(("index", "count"), [([1], 1), (0, 0)])
def test_case_needs_a_scalar_index_and_a_branch(lib, index, count):
    branches = [concrete(lib, lambda x: x, "float32")] * count
    with pytest.raises(lib.errors.InvalidArgumentError, match="branch"):
        lib.raw_ops.Case(branch_index=index, input=[1.0], Tout=["float32"], branches=branches)


def test_index_is_never_truncated(tf):
    with pytest.raises(ValueError, match="branch_index"):
        tf.ops.case(np.int64(2**32 + 1), [], [], [lambda: None])
    with pytest.raises(TypeError, match="start"):
        tf.ops._for(0.0, 1, 1, [], lambda i: None)
    with pytest.raises(tf.errors.InvalidArgumentError, match="limit"):
        tf.ops._for(0, tf.constant(1, tf.int64), 1, [], lambda i: None)


@pytest.mark.parametrize("op", ["While", "StatelessWhile"])
def test_while_lets_shapes_change(lib, op):
    cond = concrete(lib, lambda x: lib.size(x) < 5, "int32", shape=[None])
    body = concrete(lib, lambda x: lib.concat([x, x + 1], 0), "int32", shape=[None])
    (result,) = getattr(lib.raw_ops, op)(input=[[0]], cond=cond, body=body, parallel_iterations=0)
    assert_tensor(result, [0, 1, 1, 2, 1, 2, 2, 3])


def test_function_traced_for_one_shape_is_right_for_another(tf, run):
    cond = concrete(tf, lambda x: tf.shape(x)[0] < 3, "int32", shape=[1])
    body = concrete(tf, lambda x: tf.concat([x, tf.shape(x)], 0), "int32", shape=[1])
    assert_tensor(run(tf, lambda: tf.ops._while([[7]], cond, body))[0], [7, 1, 2])


@pytest.mark.parametrize(
    ("cond", "body"),
    [
        (lambda a, b: a < 3, lambda a, b: a + 1),
        (lambda a, b: a < 3, lambda a, b: (a + 1, b, b)),
        (lambda a, b: a < 3, lambda a, b: (a + 1, 1.5)),
        (lambda a, b: (a < 3, b), lambda a, b: (a + 1, b)),
        (lambda a: a < 3, lambda a, b: (a + 1, b)),
    ],
)
def test_while_refuses_functions_that_do_not_fit(tf, run, cond, body):
    with pytest.raises(tf.errors.InvalidArgumentError, match="While"):
        run(tf, lambda: tf.ops._while([0, 0], cond, body))


@pytest.mark.parametrize(
    ("bounds", "expected"), [((0, 4, 1), 123), ((5, 0, -2), 531), ((3, 3, 0), 0)]
)
def test_for_counts_as_range_does(lib, run, bounds, expected):
    body = concrete(lib, lambda i, digits: digits * 10 + i, "int32", "int32")
    named = dict(zip(("start", "limit", "delta"), bounds, strict=True))
    assert scalars(run(lib, lambda: lib.raw_ops.For(**named, input=[0], body=body))) == [expected]


@pytest.mark.parametrize("delta", [0, -1])
def test_for_refuses_a_delta_that_never_arrives(lib, delta):
    body = concrete(lib, lambda i, x: x, "int32", "int32")
    with pytest.raises(lib.errors.InvalidArgumentError, match="delta"):
        lib.raw_ops.For(start=0, limit=3, delta=delta, input=[0], body=body)


def test_for_ends_near_the_largest_int32(tf):
    assert scalars(tf.ops._for(2**31 - 2, 2**31 - 1, 2, [0], lambda i, n: n + 1)) == [1]


@pytest.mark.parametrize("op", ["PartitionedCall", "StatefulPartitionedCall"])
def test_call_flattens_a_dict_in_key_order(lib, run, op):
    f = concrete(lib, lambda x: {"b": x + 1, "a": x + 2, "c": None}, "int32")
    call = getattr(lib.raw_ops, op)
    assert scalars(run(lib, lambda: call(args=[1], Tout=["int32"] * 2, f=f, config="x"))) == [3, 2]


def test_call_checks_its_attributes_and_inputs(lib):
    def call(args=(1,), **attrs):
        f = concrete(lib, lambda x: x, "int32")
        return lib.raw_ops.PartitionedCall(args=list(args), Tout=["int32"], f=f, **attrs)

    assert scalars(call(config_proto=b"\x10\x02", executor_type="DEFAULT")) == [1]
    with pytest.raises(lib.errors.NotFoundError):
        call(executor_type="foo")
    for bad in ({"config_proto": "foo"}, {"args": [1, 2]}, {"args": [1.5]}):
        with pytest.raises(lib.errors.InvalidArgumentError):
            call(**bad)


CALLS = {
    "If": lambda tf, x, Tout, f: tf.ops._if(True, [x], Tout, f, f),
    "Case": lambda tf, x, Tout, f: tf.ops.case(0, [x], Tout, [f]),
    "PartitionedCall": lambda tf, x, Tout, f: tf.ops.partitioned_call([x], Tout, f),
    "RemoteCall": lambda tf, x, Tout, f: tf.ops.remote_call("/cpu:0", [x], Tout, f),
}
ALL_CALLS = {
    **CALLS,
    "For": lambda tf, x, _, f: tf.ops._for(0, 1, 1, [x], lambda i, x: f(x)),
    "While": lambda tf, x, _, f: tf.ops._while([x, 1], lambda x, n: n, lambda x, n: (f(x), 0))[:1],
}


@pytest.mark.parametrize("Tout", [[], ["float32"] * 2, ["int32"]], ids=str)
@pytest.mark.parametrize("op", CALLS)
def test_results_must_match_tout(tf, op, Tout):
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"{op}.*`Tout`"):
        CALLS[op](tf, 1.0, Tout, lambda x: x)


def test_only_the_branch_that_runs_is_checked(tf):
    pick = tf.function(lambda c: tf.ops._if(c, [], ["int32"], lambda: 1, lambda: 2.5))
    assert scalars(pick(tf.constant(True))) == [1]
    with pytest.raises(tf.errors.InvalidArgumentError, match="output 0 of `else_branch`"):
        pick(tf.constant(False))


@pytest.mark.parametrize("form", ["closure", "function", "concrete"])
@pytest.mark.parametrize("op", ALL_CALLS)
def test_gradient_is_that_of_the_code_that_ran(tf, run, op, form):
    x, scale = tf.constant(3.0), tf.Variable(2.0)
    plain = lambda x: x * x * scale  # noqa: E731
    f = {
        "closure": plain,
        "function": tf.function(plain),
        "concrete": concrete(tf, plain, "float32"),
    }

    def gradients():
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as inner:
                inner.watch(x)
                (y,) = ALL_CALLS[op](tf, x, ["float32"], f[form])
            first = inner.gradient(y, [x, scale])
        return [y, *first, *outer.gradient(first[0], [x, scale])]

    assert scalars(run(tf, gradients)) == [18, 12, 9, 4, 6]


@pytest.mark.parametrize("op", ALL_CALLS)
def test_error_in_a_body_keeps_its_class_and_runs_it_once(tf, run, op):
    runs, table = tf.Variable(0), RawTable(tf, "static")

    def body(x):
        runs.assign_add(1)
        table.find([1], -1)
        return x

    with pytest.raises(tf.errors.FailedPreconditionError, match=r"^LookupTableFindV2"):
        run(tf, lambda: ALL_CALLS[op](tf, 1.0, ["float32"], body))
    assert int(runs) == 1


LOCAL = [
    "",
    "CPU:0",
    "/cpu:0",
    "/CPU:0",
    "/device:CPU:0",
    "/job:localhost",
    tfops.constant(1).device,
]


@pytest.mark.parametrize("target", LOCAL)
def test_remote_call_runs_here(lib, target):
    f = concrete(lib, lambda x: x + 1, "int32")
    assert scalars(lib.raw_ops.RemoteCall(target=target, args=[1], Tout=["int32"], f=f)) == [2]


def test_remote_call_refuses_unknown_targets(lib):
    f = concrete(lib, lambda x: x + 1, "int32")
    with pytest.raises(lib.errors.InvalidArgumentError, match="foo"):
        lib.raw_ops.RemoteCall(target="foo", args=[1], Tout=["int32"], f=f)
    for target in ("/cpu:7", "/job:worker/task:1/cpu:0"):
        with pytest.raises(lib.errors.InternalError):
            lib.raw_ops.RemoteCall(target=target, args=[1], Tout=["int32"], f=f)


def test_remote_call_reaches_logical_devices(monkeypatch):
    monkeypatch.setattr("tfops._dispatch.devices.logical_cpu_count", None)
    config = tfops.config
    (cpu,) = config.list_physical_devices("CPU")
    assert config.get_logical_device_configuration(cpu) is None
    config.set_logical_device_configuration(cpu, [config.LogicalDeviceConfiguration()] * 2)
    assert [each.name for each in config.list_logical_devices()] == [
        "/device:CPU:0",
        "/device:CPU:1",
    ]
    assert config.list_logical_devices("GPU") == []
    where = lambda: tfops.context.context().device_name  # noqa: E731
    assert tfops.ops.remote_call("/cpu:1", [], ["string"], where)[0].numpy().endswith(b"CPU:1")
    with pytest.raises(ValueError, match="memory_limit"):
        config.set_logical_device_configuration(cpu, [config.LogicalDeviceConfiguration(10)])


def test_symbolic_gradient_in_a_graph(lib):
    f = concrete(lib, lambda x, y: x * x * y, "float32", "float32")
    gradient = lib.function(lambda *xs: lib.raw_ops.SymbolicGradient(input=xs, Tout=[1, 1], f=f))
    assert scalars(list(gradient(*map(lib.constant, [3.0, 2.0, 10.0])))) == [120, 90]


def test_symbolic_gradient_works_eagerly_and_checks_counts(tf):
    gradient, f, x = tf.ops.symbolic_gradient, lambda x, y: x * x * y, tf.constant(3.0)
    assert scalars(gradient([x, x, 10.0], ["float32"] * 2, f)) == [180, 90]
    for inputs, count in [([3.0, 2.0], 2), ([3.0] * 4, 2), ([3.0] * 3, 1), ([3.0, 2.0, [1.0]], 2)]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="SymbolicGradient"):
            gradient(inputs, ["float32"] * count, f)


@pytest.mark.parametrize(("names", "index"), [(["GPU", "CPU", "CPU"], 1), (["cpu"], 1), ([], 0)])
def test_device_index(lib, names, index):
    assert_tensor(lib.raw_ops.DeviceIndex(device_names=names), index, "int32")


@pytest.mark.parametrize(("shape", "lengths"), [([2, 3], [2, 3]), ([None, 2], [0, 2]), (None, [])])
def test_fake_param_is_zeros(tf, run, shape, lengths):
    assert_tensor(run(tf, lambda: tf.ops.fake_param("int64", shape)), np.zeros(lengths), "int64")


@pytest.mark.parametrize(
    "loop",
    [
        "tf.function(lambda: tf.while_loop(lambda x: True, lambda x: [x], [0]))()",
        "tf.function(lambda: tf.ops._for(0, 2**31 - 1, 1, [0], lambda i, x: x))()",
    ],
)
def test_interrupt_from_another_thread_stops_a_loop(loop):
    source = f"""
        import os, signal, threading
        import tfops as tf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {loop}
        except KeyboardInterrupt:
            print(tf.executing_eagerly())
    """
    assert run_script(source, timeout=30).stdout == "True\n"
