import pickle
import threading
import weakref
from typing import Annotated

import numpy as np
import pytest
from support import assert_tensor

import tfops
from tfops._base.tensor_spec import ResourceSpec
from tfops._dispatch import registry
from tfops._dispatch.arguments import AnyInput, Input
from tfops._native.resources import Resource, new_handle, resource_of
from tfops._native.tensor import Tensor


@pytest.fixture(params=["eager", "traced"])
def run(request):
    return lambda lib, body: body() if request.param == "eager" else lib.function(body)()


def test_gradients_have_the_structure_of_the_sources(lib):
    x, unwatched, count = lib.constant(3.0), lib.constant(2.0), lib.constant(2)
    weight, frozen = lib.Variable([1.0, 2.0]), lib.Variable(5.0, trainable=False)
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = x * unwatched * weight * frozen
    assert [each is weight for each in tape.watched_variables()] == [True]
    found = tape.gradient([y, x], {"x": x, "rest": (weight, frozen, count)})
    assert_tensor(found["x"], 31)
    assert_tensor(found["rest"][0], [30, 30])
    assert found["rest"][1:] == (None, None)


def test_only_a_persistent_tape_answers_twice(lib):
    x = lib.Variable(3.0)
    with lib.GradientTape() as once, lib.GradientTape(persistent=True) as often:
        square = x * x
        y = square * square
    assert [float(often.gradient(y, each)) for each in (x, square, y)] == [108, 18, 1]
    assert float(once.gradient(y, x)) == 108
    with pytest.raises(RuntimeError, match="persistent"):
        once.gradient(y, x)


def test_what_is_not_recorded(lib, run):
    x, other = lib.Variable(3.0), lib.Variable([1.0, 1.0])

    def gradients():
        with lib.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(x)
            with tape.stop_recording():
                hidden = x * x
            y = x * hidden * lib.stop_gradient(x) * other
        return tape.gradient(y, [x, other], lib.constant([1.0, 0.5]), "zero")

    by_x, by_other = run(lib, gradients)
    assert_tensor(by_x, 40.5)
    assert_tensor(by_other, [0, 0])


def test_reset_forgets_and_reentry_is_refused(lib):
    x = lib.Variable(3.0)
    with lib.GradientTape() as tape:
        early = x * x
        tape.reset()
        y = early + x
        with pytest.raises(ValueError, match="recording"):
            tape.__enter__()
    assert float(tape.gradient(y, x)) == 1


def test_bad_arguments_do_not_spend_the_tape(tf):
    x = tf.Variable([1.0, 2.0])
    with tf.GradientTape() as tape:
        y = x * x
        with pytest.raises(ValueError, match=r"3\.0"):
            tape.watch(3.0)
    with pytest.raises(ValueError, match=r"float32\[3\]"):
        tape.gradient(y, x, tf.ones([3]))
    with pytest.raises(ValueError, match="sources"):
        tape.gradient(y, [None])
    with pytest.raises(ValueError, match="zeros"):
        tape.gradient(y, x, unconnected_gradients="zeros")
    assert_tensor(tape.gradient(y, x, [1.0, 10.0]), [2, 40])


def test_tape_keeps_the_values_that_the_ops_saw(tf):
    x, array = tf.Variable([1.0, 2.0]), np.float32([3, 4])
    with tf.GradientTape() as tape:
        y = x * x * array
    array[:] = 0
    x.assign([0, 0])
    assert_tensor(tape.gradient(y, x), [6, 16])


def test_tape_belongs_to_its_thread():
    x, made = tfops.Variable(3.0), []
    with tfops.GradientTape() as tape:
        thread = threading.Thread(target=lambda: made.append(x * x))
        thread.start()
        thread.join()
    assert tape.gradient(made[0], x) is None


def test_spent_tape_and_dropped_variable_are_freed_at_once():
    x = tfops.Variable(3.0)
    with tfops.GradientTape() as tape:
        middle = tfops.exp(x)
        y = middle + 1
    alive = weakref.ref(middle)
    tape.gradient(y, x)
    del middle
    assert alive() is None
    alive = weakref.ref(x)
    del x, tape
    assert alive() is None


def test_gather_gives_slices(lib, run):
    rows = lib.Variable([[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])

    def gradient():
        with lib.GradientTape() as tape:
            y = lib.gather(rows, [2, 2]) * 2 + lib.gather(rows, lib.constant(0, lib.int64))
        return tape.gradient(y, rows)

    slices = run(lib, gradient)
    assert isinstance(slices, lib.IndexedSlices)
    assert sorted(slices.indices.numpy()) == [0, 2, 2]
    assert_tensor(lib.convert_to_tensor(slices), [[2, 2], [0, 0], [4, 4]])


def test_cast_and_lists_of_tensors_pass_gradients(lib, run):
    x = lib.Variable(3.0)

    def gradient():
        with lib.GradientTape() as tape:
            y = lib.cast(lib.reduce_sum([x * x, x, 1.0]), lib.float64) * 2
            y += lib.cast(lib.cast(x, lib.int32), lib.float64)
        return tape.gradient(y, x)

    assert_tensor(run(lib, gradient), 14, "float32")


def test_power_has_finite_derivatives_at_zero(tf):
    x = tf.Variable(0.0)
    with tf.GradientTape(persistent=True) as tape:
        chain = [x**2]
        for _ in range(3):
            chain.append(tape.gradient(chain[-1], x))
    assert list(map(float, chain)) == [0, 0, 2, 0]


def test_complex_gradient_is_an_error_and_not_none(tf):
    x = tf.Variable(1j)
    with tf.GradientTape() as tape:
        y = x * x
    with pytest.raises(tf.errors.UnimplementedError, match="complex"):
        tape.gradient(y, x)


@pytest.mark.parametrize("inner", ["plain", "function", "cond"])
def test_custom_gradient_replaces_the_rule(lib, run, inner):
    x, weight = lib.Variable(3.0), lib.Variable(2.0)

    @lib.custom_gradient
    def scaled(x, other):
        def backward(upstream, variables):
            assert len(variables) == 1
            return (upstream * 100, None), [upstream * x * 10]

        return x * weight * other, backward

    def f(x):
        return scaled(x * 1, lib.constant(1.0))

    forms = {"plain": f, "function": lib.function(f)}
    forms["cond"] = lambda x: lib.cond(x > 0, lambda: f(x), lambda: x * 1)

    def gradients():
        with lib.GradientTape() as tape:
            y = forms[inner](x) * 2
        return y, *tape.gradient(y, [x, weight])

    assert list(map(float, run(lib, gradients))) == [12, 200, 60]


@pytest.mark.parametrize("backward", [lambda g: (g, g), lambda g: tfops.ones([2])])
def test_custom_gradient_must_fit_the_arguments(tf, backward):
    x = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = tf.custom_gradient(lambda x: (x, backward))(x)
    with pytest.raises(ValueError, match="gradient"):
        tape.gradient(y, x)


def test_variable_assignments(lib):
    variable = lib.Variable([1, 2], dtype=lib.float64, name="mine")
    before = variable.read_value()
    variable.assign([3, 4]).assign_add([1, 1]).assign_sub(np.float64([2, 2]))
    assert_tensor(before, [1, 2])
    assert_tensor(variable, [2, 3], "float64")
    assert (variable.name, variable.shape, variable.trainable) == ("mine:0", [2], True)
    with pytest.raises(ValueError, match="mine"):
        variable.assign([1, 2, 3])
    with pytest.raises(lib.errors.InvalidArgumentError):
        variable.assign_add(1)
    with pytest.raises(RuntimeError, match="assign_add"):
        variable += 1
    assert_tensor(pickle.loads(pickle.dumps(variable)), [2, 3], "float64")
    assert_tensor(lib.Variable([1], shape=[None]).assign([1, 2]), [1, 2])


def test_updates_from_several_threads_lose_nothing():
    total, ones = tfops.Variable(tfops.zeros([20_000])), tfops.ones([20_000])
    work = lambda: [total.assign_add(ones) for _ in range(500)]  # noqa: E731
    threads = [threading.Thread(target=work) for _ in range(3)]
    for each in threads:
        each.start()
    for each in threads:
        each.join()
    assert set(total.numpy()) == {1500}


class Lengths(Resource):
    """A table that trains: the row of a word is its length."""

    spec = ResourceSpec(tfops.TensorSpec([], "string"), tfops.TensorSpec([1]))
    trainable = True


class Embedding:
    def __init__(self):
        self._gradient_handle = new_handle(Lengths())


@pytest.fixture
def embed():
    def declaration(handle: Input, words: Annotated[Tensor, AnyInput()]) -> Tensor:
        assert isinstance(resource_of(handle), Lengths)
        return tfops.constant([[float(len(word))] for word in words.numpy()])

    def declare(name, **rules):
        declaration.__name__ = name
        return registry.op(shape=lambda call: tfops.TensorSpec([None, 1]), **rules)(declaration)

    rule = {"handle": lambda call, upstream: tfops.IndexedSlices(upstream, call.words)}
    yield declare("_Embed", gradients=rule, stateful=True), declare("_Forgotten")
    del registry.declared["_Embed"], registry.declared["_Forgotten"]


@pytest.mark.parametrize("turns", [0, 2])
def test_trainable_resource_gets_rows_by_key(tf, run, embed, turns):
    table = Embedding()

    def gradient():
        def turn(i, total):
            return i + 1, total + embed[0](table._gradient_handle, ["pear"]) ** 2

        with tf.GradientTape() as tape:
            start = embed[0](table._gradient_handle, ["a"])
            total = tf.while_loop(lambda i, _: i < turns, turn, [0, start])[1]
        return tape.gradient(total, table)

    slices = run(tf, gradient)
    rows = sorted(zip(slices.indices.numpy(), slices.values.numpy().tolist(), strict=True))
    assert rows == [(b"a", [1]), *[(b"pear", [8])] * turns]


def test_forgotten_rule_is_an_error(embed):
    table = Embedding()
    with tfops.GradientTape() as tape:
        rows = embed[1](table._gradient_handle, ["a"])
    with pytest.raises(LookupError, match="Forgotten"):
        tape.gradient(rows, table)


def test_tape_that_is_spent_while_hidden_ends_with_its_scope(tf):
    weight = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        y = weight * weight
        with tape.stop_recording():
            assert_tensor(tape.gradient(y, weight), 6)
    assert tf.context.context()._state().tapes == ()


def test_tape_that_is_reset_while_hidden_records_afresh(tf):
    weight = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        before = weight * 5
        with tape.stop_recording():
            tape.reset()
            hidden = weight * 7
        after = weight * weight
    assert_tensor(tape.gradient([before, hidden, after], weight), 6)


def test_custom_gradient_of_a_method_gives_none_for_self(lib):
    class Layer:
        slope = 5.0

        @lib.custom_gradient
        def double(self, x):
            return x * 2, lambda upstream: upstream * self.slope

        traced = lib.function(double)

    x, layer = lib.constant(3.0), Layer()
    # TensorFlow cannot trace such a method.
    for double in (layer.double, layer.traced) if lib is tfops else (layer.double,):
        with lib.GradientTape() as tape:
            tape.watch(x)
            y = double(x)
        assert (float(y), float(tape.gradient(y, x))) == (6, 5)


def test_sign_has_a_gradient_of_zero(lib):
    x = lib.constant([-2.0, 3.0])
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = lib.sign(x)
    assert_tensor(tape.gradient(y, x), [0, 0])


@tfops.custom_gradient
def straight_through(x):
    return x // 1, lambda upstream: upstream


def test_custom_gradient_pickles_by_name():
    assert pickle.loads(pickle.dumps(straight_through)) is straight_through


def test_assignment_need_not_return_the_variable(lib):
    total = lib.Variable(1)
    assert total.assign(5, True, "set", False) is None
    assert total.assign_add(3, read_value=False) is None
    assert total.assign_sub(1, read_value=False) is None
    assert int(total.assign_add(1, use_locking=True, name="last")) == 8
