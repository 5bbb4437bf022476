import array
import collections
import copy
import gc
import os
import pickle
import signal
import threading
import time
import weakref

import numpy as np
import pytest
from support import RawTable, assert_tensor

import tfops


def test_one_trace_for_each_kind_of_call(lib):
    @lib.function
    def scale(x, factor=2):
        return x * factor

    calls = [([1],), ([5],), (np.int32([7]),), ([1, 2],), ([1.0],), ([1], 3), ([1], 2)]
    counts = []
    for x, *rest in calls:
        assert_tensor(scale(lib.constant(x), *rest), np.multiply(x, *rest or [2]))
        counts.append(scale.experimental_get_tracing_count())
    assert counts == [1, 1, 1, 2, 3, 4, 4]


def test_equal_python_values_of_other_kinds_get_their_own_traces(tf):
    same = tf.function(lambda value: value)
    assert [same(each).dtype.name for each in (1, True, 1.0)] == ["int32", "bool", "float32"]
    assert [bool(np.signbit(same(each).numpy())) for each in (0.0, -0.0)] == [False, True]
    same(float("nan")), same(float("nan"))
    assert same.experimental_get_tracing_count() == 6


def test_repeated_calls_find_their_own_trace(tf):
    three = np.int32(3)

    @tf.function
    def digits(a, b, c=three, *, sign=1):
        return ((a["x"] if isinstance(a, dict) else a) * 100 + b * 10 + c) * sign

    one, two = tf.constant(1), np.int32(2)
    calls = [
        ((one, two), {}, 123),
        ((one, two, one), {"sign": -1}, -121),
        ((one, two, one), {"sign": 2}, 242),
        (({"x": two, "w": one}, 5, one), {}, 251),
        (({"w": two, "x": one}, 5, one), {}, 151),
        ((), {"c": two, "b": one, "a": one}, 112),
    ]
    for arguments, keywords, expected in calls * 2:
        assert int(digits(*arguments, **keywords)) == expected
    assert int(digits.get_concrete_function(one, 4, one)(one, c=two)) == 142


def test_input_signature_is_traced_once_and_checked(lib):
    @lib.function(input_signature=[lib.TensorSpec([None, 2], lib.float32)])
    def flat(x):
        assert x.shape.as_list() == [None, 2]
        return lib.reshape(x, [lib.shape(x)[0] * 2])

    assert_tensor(flat([[1, 2]]), [1, 2], "float32")
    assert_tensor(flat(x=lib.ones([2, 2])), [1] * 4)
    assert flat.experimental_get_tracing_count() == 1
    for bad in (lib.ones([2, 3]), lib.ones([2, 2], lib.int32)):
        with pytest.raises(TypeError):
            flat(bad)


def test_concrete_function_takes_what_it_was_traced_for(lib):
    def f(pair, power, *, shift):
        return {"sum": (pair[0] + pair[1]) ** power + shift, "none": None}

    spec, one = lib.TensorSpec([], lib.int32), lib.constant(1)
    concrete = lib.function(f).get_concrete_function((spec, spec), 3, shift=spec)
    result = concrete((one, one), 3, shift=one)
    assert (int(result["sum"]), result["none"]) == (9, None)
    assert int(concrete(shift=one, power=3, pair=(one, one))["sum"]) == 9
    for arguments in [((one, one), 4), ((one,), 3), ((one, lib.constant("a")), 3)]:
        with pytest.raises((TypeError, lib.errors.InvalidArgumentError)):
            concrete(*arguments, shift=one)


def test_stateful_ops_run_in_order_on_each_call(lib):
    table, total = RawTable(lib, "mutable"), lib.Variable(0, dtype=lib.int64)
    key = lib.constant(1, lib.int64)

    @lib.function
    def step():
        before = table.find(key, key * 0)
        table.insert(key, before + 10)
        total.assign_add(table.find(key, key))
        return before, total

    assert [list(map(int, step())) for _ in range(2)] == [[0, 10], [10, 30]]


def test_each_variable_argument_is_its_own(lib):
    bump = lib.function(lambda variable: variable.assign_add(1))
    first, second = lib.Variable(1), lib.Variable(10)
    assert [int(bump(each)) for each in (first, second, first)] == [2, 11, 3]


def test_arrays_are_copied_into_the_graph(tf):
    array = np.float32([1, 2])
    shift = tf.function(lambda x: tf.concat([x + array, array], 0))
    shift(tf.zeros([2]))
    array[:] = 9
    assert_tensor(shift(tf.zeros([2])), [1, 2, 1, 2])


def test_results_of_two_calls_are_distinct_to_a_tape(tf):
    constant = tf.constant(2.0)
    make = tf.function(lambda: tf.cond(True, lambda: constant, lambda: constant))
    first, second = make(), make()
    with tf.GradientTape() as tape:
        tape.watch(first)
        product = first * second
    assert float(tape.gradient(product, first)) == 2


def test_variable_is_made_by_the_first_call_only(lib):
    made = []

    @lib.function
    def count():
        if not made:
            made.append(lib.Variable(lib.zeros([200]) + 1))
        return made[0].assign_add(lib.ones([200]))[0]

    assert [float(count()), float(count())] == [2, 3]
    with pytest.raises(ValueError, match="Variable"):
        lib.function(lambda: lib.Variable(1.0) + 1)()


def test_init_scope_runs_once_and_refuses_inputs(tf):
    @tf.function
    def look_up(key):
        keys = tf.range(100, dtype=tf.int64)
        with tf.init_scope():
            assert tf.executing_eagerly()
            table = RawTable(tf, "static").fill(keys, tf.concat([keys], 0) * 2)
            with pytest.raises(TypeError, match="only when the function runs"):
                table.find(key, -1)
        assert not tf.executing_eagerly()
        return table.find(key, -1)

    assert [int(look_up(np.int64(key))) for key in (21, 100)] == [42, -1]


class Model:
    def __init__(self, weight):
        self.weight = tfops.Variable(weight)

    @tfops.function
    def predict(self, x):
        return self.weight * x


def test_methods_belong_to_their_instance():
    first, second = Model(2.0), Model(3.0)
    assert [float(each.predict(tfops.constant(5.0))) for each in (first, second)] == [10, 15]
    for twin in (copy.copy(first), copy.deepcopy(first)):
        twin.weight = tfops.Variable(4.0)
        assert float(twin.predict(tfops.constant(5.0))) == 20
    alive = weakref.ref(first)
    del first
    gc.collect()
    assert alive() is None


class Masked:
    """A composite tensor."""

    def __init__(self, values, mask):
        self.values, self.mask = values, mask

    def _components(self):
        return self.values, self.mask

    @classmethod
    def _from_components(cls, components):
        return cls(*components)


def test_composites_are_structures_to_function_and_tape(tf):
    square = tf.function(lambda each: Masked(each.values**2, ~each.mask))
    given = Masked(tf.constant([3.0]), tf.constant([True]))
    with tf.GradientTape() as tape:
        tape.watch(given)
        result = square.get_concrete_function(given)(given)
    assert_tensor(square(given).mask, [False])
    gradient = tape.gradient(result, {"x": given})["x"]
    assert_tensor(gradient.values, [6])
    assert gradient.mask is given.mask


def test_inner_function_may_capture_from_each_outer_trace(tf):
    held = []
    inner = tf.function(lambda: held[-1] + 1)
    outer = tf.function(lambda x: held.append(x) or inner())
    assert [outer(tf.constant(each)).numpy().tolist() for each in (1, [2.5])] == [2, [3.5]]


def test_python_cannot_branch_on_or_read_a_traced_tensor(tf):
    with pytest.raises(TypeError, match=r"tfops\.cond"):
        tf.function(lambda x: x if x > 0 else -x)(tf.constant(1))
    for read in (np.asarray, int, float, lambda x: x.numpy(), lambda x: [0][x]):
        with pytest.raises(TypeError, match="being traced"):
            tf.function(lambda x, read: read(x))(tf.constant(0), read)
    assert tf.executing_eagerly()


def test_leaked_tensor_is_refused_everywhere(tf):
    leaked, table = [], RawTable(tf, "mutable")
    tf.function(leaked.append)(np.int64(1))
    (x,) = leaked
    uses = [lambda: x + 1, x.numpy, lambda: table.find(x, 0), tf.function(lambda: x + 1)]
    uses += [lambda: tf.function(abs)(x), lambda: tf.stack([x]), lambda: tf.Variable(x)]
    for use in uses:
        with pytest.raises(TypeError, match="outside"):
            use()


def test_error_says_where_in_the_graph_it_arose(tf):
    def pick(x, index):
        return tf.cond(index > 0, lambda: tf.gather(x, index, name="row"), lambda: x[0])

    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.function(pick)(tf.constant([1]), tf.constant(5))
    place = f"traced at {__file__}:{pick.__code__.co_firstlineno + 1}"
    assert str(caught.value).splitlines() == [
        "GatherV2: element 0 of `indices` is 5, which is not in [0, 1)",
        f"  in node 'row' of <lambda>, {place}",
        f"  in node 'If' of pick, {place}",
    ]


def test_graph_prints_without_what_is_unused():
    def halve(x):
        tfops.exp(x)
        return tfops.reduce_sum(x * 0.5, axis=1)

    assert str(tfops.function(halve).get_concrete_function(tfops.TensorSpec([None, 2]))) == (
        "graph halve(%0: float32[?, 2]):\n"
        "  %1: float32[] = 0.5\n"
        "  %2: int32[] = 1\n"
        "  %3: float32[?, 2] = Mul(x=%0, y=%1)\n"
        "  %4: float32[?] = Sum(input=%3, axis=%2)\n"
        "  return %4"
    )


def test_callbacks_see_the_ops_of_a_graph_as_it_runs():
    seen, f = [], tfops.function(lambda x: tfops.stack([-x]))
    tfops.context.context().add_op_callback(seen.append)
    try:
        f(tfops.constant(1))
    finally:
        tfops.context.context().remove_op_callback(seen.append)
    assert [call.op_type for call in seen] == ["Neg", "Pack"]


def test_tracing_belongs_to_its_thread():
    seen = []

    @tfops.function
    def f(x):
        thread = threading.Thread(target=lambda: seen.append(float(tfops.exp(0.0))))
        thread.start()
        thread.join()
        return x

    assert (int(f(tfops.constant(2))), seen) == (2, [1.0])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_function_runs_after_a_fork_while_another_thread_calls_it():
    total, stop = tfops.Variable(0), threading.Event()
    f = tfops.function(lambda x: x * 2 + total.assign_add(1) * 0)

    def keep_calling():
        while not stop.wait(1e-4):
            f(tfops.constant(1))

    thread = threading.Thread(target=keep_calling)
    thread.start()
    try:
        for number in range(10):
            if (child := os.fork()) == 0:
                try:
                    os._exit(int(f(tfops.constant([number]))[0]))
                finally:
                    os._exit(99)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2 * number
    finally:
        stop.set()
        thread.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_child_traces_what_another_thread_was_tracing_at_the_fork():
    parent, is_tracing, may_finish = os.getpid(), threading.Event(), threading.Event()

    @tfops.function
    def f(x):
        if os.getpid() == parent:
            is_tracing.set()
            may_finish.wait()
        return x * 2

    thread = threading.Thread(target=f, args=[tfops.constant(1)])
    thread.start()
    is_tracing.wait()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(20)
            os._exit(int(f(tfops.constant(3))))
        finally:
            os._exit(99)
    may_finish.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 6


def test_threads_that_make_the_first_call_at_once_share_one_variable(tf):
    made = []

    @tf.function
    def count():
        if not made:
            time.sleep(0.05)
            made.append(tf.Variable(0))
        made[-1].assign_add(1)

    threads = [threading.Thread(target=count) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [int(each) for each in made] == [4]


def test_copy_of_a_model_traces_its_own_variables(tf):
    class Model:
        def __init__(self):
            self.weight = tf.Variable(2.0)
            self.predict = tf.function(self.scale)

        def scale(self, x):
            return x * self.weight

    model = Model()
    assert_tensor(model.predict(tf.constant(3.0)), 6)
    other = copy.deepcopy(model)
    other.weight.assign(5.0)
    assert [float(each.predict(tf.constant(3.0))) for each in (model, other)] == [6, 15]


def test_any_mapping_is_a_structure(lib):
    double = lib.function(lambda batch: batch["x"] * 2)
    batch = collections.UserDict()
    for value in (1.0, 4.0):
        batch["x"] = lib.constant(value)
        assert_tensor(double(batch), value * 2)
    assert double.experimental_get_tracing_count() == 1


def test_function_that_keeps_retracing_warns_once_at_the_call():
    @tfops.function
    def shift(x, step):
        return x + step

    with pytest.warns(RuntimeWarning, match=r"shift .* 32 times.*\(int32\[2\], 31\)") as caught:
        results = [int(shift(tfops.constant([0, 1]), step)[0]) for step in range(70)]
    assert results == list(range(70))
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize("make", [lambda: array.array("i", [1]), lambda: collections.deque([1])])
def test_refilled_sequence_gives_a_new_answer(make):
    double, numbers = tfops.function(lambda x: tfops.constant(x) * 2), make()
    assert_tensor(double(numbers), [2])
    numbers[0] = 5
    assert_tensor(double(numbers), [10])


def test_refilled_torch_tensor_gives_a_new_answer():
    batch = pytest.importorskip("torch").zeros(2)
    total = tfops.function(lambda inputs, *, more: tfops.reduce_sum(inputs["x"] + more))
    for step in range(3):
        assert float(total({"x": batch.fill_(step)}, more=batch)) == 4 * step
    assert total.experimental_get_tracing_count() == 1


def test_object_that_only_resembles_an_array_stays_itself():
    class Options:
        def __getattr__(self, name):
            return {"scale": 2}[name]

    seen = []
    for value in (np.float32, np.ndarray, np.dtype("f4"), Options(), range(2)):
        tfops.function(seen.append)(value)
        assert seen.pop() is value


def test_array_that_cannot_be_converted_is_named():
    @tfops.function
    def step(x):
        return x

    with pytest.raises(ValueError, match=r"^step: `arguments`: element 0 is null"):
        step(np.array([None]))


@pytest.fixture
def four_traces(monkeypatch):
    monkeypatch.setattr("tfops._transforms.function._MOST_TRACES", 4)


def test_full_cache_drops_the_traces_that_are_not_used(four_traces):
    traced = []
    add = tfops.function(lambda x, n: traced.append(n) or x + n)
    one = tfops.constant(1)
    first = weakref.ref(add.get_concrete_function(one, 1))
    for n in range(2, 20):
        assert (int(add(one, n)), int(add(one, 0))) == (n + 1, 1)
    assert traced.count(0) <= 2
    gc.collect()
    assert first() is None
    assert (int(add(one, 1)), traced.count(1)) == (2, 2)


def test_full_cache_keeps_a_trace_that_owns_a_table(four_traces):
    @tfops.function
    def size_after(key, n):
        if n:
            return key + n
        table = tfops.raw_ops.MutableHashTableV2(key_dtype=tfops.int32, value_dtype=tfops.int32)
        tfops.ops.lookup_table_insert_v2(table, key, key)
        return tfops.ops.lookup_table_size_v2(table)

    for n in range(12):
        size_after(tfops.constant(1), n)
    assert int(size_after(tfops.constant(2), 0)) == 2


def test_structured_outputs_have_the_dtypes_and_shapes_of_the_result(lib):
    def body(x):
        return {"x": x, "none": None, "more": [1, lib.RaggedTensor.from_row_lengths(x, [1, 1])]}

    result = lib.function(body).get_concrete_function(lib.TensorSpec([None])).structured_outputs
    assert (result["x"].shape.as_list(), result["x"].dtype) == ([None], lib.float32)
    assert (result["none"], result["more"][0].dtype) == (None, lib.int32)
    assert result["more"][1].shape.as_list() == [2, None]


def test_reduce_retracing_leaves_open_what_has_differed(lib):
    shapes = []

    class Model:
        @lib.function(reduce_retracing=True)
        def total(self, x, scale):
            shapes.append(None if x.shape.rank is None else x.shape.as_list())
            return lib.reduce_sum(x) * scale

    model = Model()
    calls = [([1, 2], 1), ([3, 2], 1), ([4, 2], 1), ([1, 2], 1), ([4, 2], 2), ([5], 1), ([], 1)]
    assert [int(model.total(lib.ones(s), scale)) for s, scale in calls] == [2, 6, 8, 2, 16, 5, 1]
    assert shapes == [[1, 2], [None, 2], [4, 2], None]


def test_copy_of_a_function_still_reduces_retracing():
    negative = pickle.loads(pickle.dumps(tfops.function(tfops.negative, reduce_retracing=True)))
    for length in range(5):
        assert_tensor(negative(tfops.ones([length])), [-1] * length)
    assert negative.experimental_get_tracing_count() == 2


@pytest.mark.parametrize("option", ["autograph", "jit_compile"])
@pytest.mark.parametrize("value", [False, True])
def test_compiler_options_change_no_result(lib, option, value):
    assert_tensor(lib.function(**{option: value})(lambda x: x + 1)(lib.constant(1)), 2)


@pytest.mark.parametrize("make_range", [range, tfops.range])
def test_for_over_a_traced_range_points_to_while_loop(make_range):
    @tfops.function(autograph=True)
    def total(count):
        return sum(each for each in make_range(count))

    assert_tensor(total(4), 6)
    with pytest.raises(TypeError, match="while_loop"):
        total(tfops.constant(4))
