import collections

import pytest
from support import assert_tensor

import tfops


@pytest.fixture(params=["eager", "tape outside", "tape inside"])
def derivatives(request):
    """Gives `f` and its derivatives, with `function` nowhere, around `f`, or around all."""

    def derive(lib, f):
        def derivative(x):
            with lib.GradientTape() as tape:
                tape.watch(x)
                y = f(x)
            return tape.gradient(y, x)

        return derivative

    def compute(lib, f, x, order=1):
        chain = [lib.function(f) if request.param == "tape outside" else f]
        for _ in range(order):
            chain.append(derive(lib, chain[-1]))
        wrap = lib.function if request.param == "tape inside" else lambda each: each
        return [float(wrap(each)(lib.constant(x))) for each in chain]

    return compute


def test_loop_has_gradients_of_higher_order(lib, derivatives):
    def power(x):
        return lib.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]

    assert derivatives(lib, power, 1.5, order=3) == [5.0625, 13.5, 27, 36]


@pytest.mark.parametrize(("start", "expected"), [(3.0, [27, 27]), (25.0, [25, 1])])
def test_gradient_counts_the_turns_that_ran(lib, derivatives, start, expected):
    def f(x):
        return lib.while_loop(
            lambda i, y: (i < 10) & (y < 20), lambda i, y: (i + 1, y * x), [0, x]
        )[1]

    assert derivatives(lib, f, start) == expected


@pytest.mark.parametrize("index", [7, -1, 2])
def test_switch_case_falls_to_the_last_branch(lib, derivatives, index):
    def f(x):
        return lib.switch_case(
            lib.constant(index), [lambda: 2 * x, lambda: x * x, lambda: x * x * x]
        )

    assert derivatives(lib, f, 3.0, order=2) == [27, 27, 18]


def test_branch_in_a_loop_in_a_branch(lib, derivatives):
    def f(x):
        def turn(i, y):
            return i + 1, lib.cond(i % 2 == 0, lambda: y * x, lambda: y + x)

        return lib.cond(
            x > 0,
            lambda: lib.while_loop(lambda i, y: i < 3, turn, [lib.constant(0), x])[1],
            lambda: x,
        )

    assert derivatives(lib, f, 2.0, order=2) == [12, 16, 14]  # x**3 + x**2


@pytest.mark.parametrize("where", ["nowhere", "inside the tape", "around the tape"])
def test_branch_not_taken_never_gives_nan(lib, where):
    def f(a, b):
        return lib.cond(lib.constant(True), lambda: a * a, lambda: lib.sqrt(b))

    def gradients(a, b):
        with lib.GradientTape() as tape:
            tape.watch([a, b])
            y = (lib.function(f) if where == "inside the tape" else f)(a, b)
        return y, *tape.gradient(y, [a, b])

    run = lib.function(gradients) if where == "around the tape" else gradients
    y, by_a, by_b = run(lib.constant(3.0), lib.constant(-4.0))
    assert (float(y), float(by_a)) == (9, 6)
    assert by_b is None if where == "nowhere" else float(by_b) == 0


def test_traced_gradient_runs_no_body_again_and_sees_old_values(tf):
    runs, weight = tf.Variable(0), tf.Variable(2.0)

    def turn(i, y):
        runs.assign_add(1)
        y = y * weight
        weight.assign_add(1.0)
        return i + 1, y

    @tf.function
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.while_loop(lambda i, y: i < 3, turn, [0, x])[1]
        return tape.gradient(y, [x, weight])

    assert list(map(float, slope(tf.constant(1.0)))) == [2 * 3 * 4, 12 + 8 + 6]
    assert int(runs) == 3


def test_variable_of_both_branches_gets_one_gradient(tf):
    weight = tf.Variable([1.0, 2.0])

    @tf.function
    def slope(pick):
        with tf.GradientTape() as tape:
            y = tf.cond(pick, lambda: weight * 3, lambda: tf.gather(weight, [1, 1]))
        return tape.gradient(y, weight)

    assert_tensor(slope(tf.constant(True)), [3, 3])
    assert_tensor(slope(tf.constant(False)), [0, 2])


def test_structures_pass_through(lib):
    Pair = collections.namedtuple("Pair", "low high")

    def f(n):
        step = lambda i, s: (i + 1, {"pair": Pair(s["pair"].high, s["pair"].low + s["pair"].high)})  # noqa: E731
        state = lib.while_loop(lambda i, s: i < n, step, (0, {"pair": Pair(0, 1)}))[1]
        return lib.cond(n > 0, lambda: [state, None], lambda: [{"pair": Pair(n, n)}, None])

    for run in (f, lib.function(f)):
        state, nothing = run(lib.constant(6))
        assert (int(state["pair"].low), int(state["pair"].high), nothing) == (8, 13, None)


def test_maximum_iterations_and_default_branch(lib):
    def f(index):
        (count,) = lib.while_loop(lambda i: i < 9, lambda i: [i + 1], [0], maximum_iterations=4)
        return lib.switch_case(index, {1: lambda: count, 0: lambda: -count}, lambda: count * 2)

    for run in (f, lib.function(f)):
        assert [int(run(lib.constant(index))) for index in (0, 1, 2)] == [-4, 4, 8]


def test_predicate_is_one_element_eagerly_and_traced(tf):
    pick = lambda pred: tf.cond(pred, lambda: tf.constant(1), lambda: tf.constant(2))  # noqa: E731
    assert int(pick([False])) == int(tf.function(pick)(tf.constant([False]))) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"\(2,\)"):
        tf.function(pick)(tf.constant([True, True]))


def test_mismatched_structures_are_refused(lib):
    with pytest.raises((TypeError, ValueError), match="int32"):
        lib.function(lambda p: lib.cond(p, lambda: 1, lambda: 1.5))(lib.constant(True))
    with pytest.raises(ValueError, match="structure"):
        lib.while_loop(lambda i, j: i < 3, lambda i, j: [i + 1, [j]], [0, 0])
    with pytest.raises(ValueError, match="branch"):
        lib.switch_case(lib.constant(0), {1: lambda: 1})


def test_long_tapes_and_loops_differentiate(derivatives):
    def f(x):
        return tfops.while_loop(lambda i, y: i < 100_000, lambda i, y: (i + 1, y + x), [0, x])[1]

    assert derivatives(tfops, f, 1.0) == [100_001, 100_001]


def test_gradient_taken_in_a_later_branch_can_be_differentiated_by_a_variable(tf):
    weight = tf.Variable(2.0)

    @tf.function
    def curvature():
        with tf.GradientTape() as outer:
            with tf.GradientTape() as inner:
                y = tf.cond(weight > 0, lambda: weight**3, lambda: -weight)
            slope = tf.cond(y > 0, lambda: inner.gradient(y, weight), lambda: y)
        return outer.gradient(slope, weight)

    assert_tensor(curvature(), 12)


def test_body_is_traced_for_its_shape_invariants(lib):
    def step(i, seen):
        last = lib.cond(i > 0, lambda: lib.reshape(seen[-1:], []), lambda: lib.constant(0.0))
        return i + 1, lib.concat([seen, [last + 2]], 0)

    @lib.function
    def evens():
        shapes = lib.TensorShape([]), lib.TensorShape([None])
        return lib.while_loop(lambda i, _: i < 3, step, (0, lib.zeros([0])), shapes)[1]

    assert_tensor(evens(), [2, 4, 6])


def test_traced_loop_without_back_prop_passes_no_gradient(lib):
    def slope(x):
        with lib.GradientTape() as tape:
            tape.watch(x)
            (y,) = lib.while_loop(
                lambda y: y < 100, lambda y: [y * x], [x], None, 10, False, False, 2
            )
            total = y + x
        return total, tape.gradient(total, x)

    assert list(map(float, lib.function(slope)(lib.constant(2.0)))) == [10, 1]
    assert list(map(float, slope(lib.constant(2.0)))) == [10, 13]


def doubled(lib, start, turns):
    return lib.while_loop(lambda i, x: i < turns, lambda i, x: (i + 1, x * 2), [0, start])[1]


def test_python_integer_in_an_eager_loop_does_not_wrap(lib):
    assert int(doubled(lib, 1, 40)) == 2**40


@pytest.mark.parametrize(("start", "turns"), [(1, 100), (1.0, 200)])
def test_python_number_may_outgrow_its_usual_dtype(tf, start, turns):
    assert int(doubled(tf, start, turns)) == 2**turns


def test_python_number_in_an_eager_loop_takes_the_dtype_of_the_tensor_that_it_meets(lib):
    halves = lib.constant([0.5, 1.5], lib.float64)
    _, total = lib.while_loop(lambda i, _: i < 2, lambda i, sum: (i + 1, sum + halves[i]), [0, 0])
    assert_tensor(total, 2, "float64")


def test_python_numbers_in_an_eager_loop_also_serve_as_tensors(tf):
    seen = []

    def body(i, x):
        seen.append(((i + 1).numpy(), i.dtype, x.shape, (~(i > 0)).numpy(), tf.stack([i, i]).dtype))
        return i + 1, x / 2

    count, half = tf.while_loop(lambda i, _: i < 1, body, [0, 1.0])
    assert seen == [(1, tf.int32, [], True, tf.int32)]
    assert_tensor(count, 1, "int32")
    assert_tensor(half, 0.5, "float32")
