"""The general passes: what they spare, and that nobody can tell."""

import gc
import threading
import weakref

import numpy as np
import pytest
from pass_support import assert_same_both_ways, ops_run, without_passes

import tfops as tf

X = tf.constant([[1.0, -2.0], [3.0, 4.0]])
ROWS = [tf.TensorSpec([None, 2], tf.float32)]


def test_the_switch_takes_effect_at_the_next_call():
    function = tf.function(lambda x: tf.identity(tf.transpose(x)))
    assert ops_run(function, X) == {"Transpose": 1}
    with without_passes():
        assert tf.config.optimizer.get_experimental_options()["disable_meta_optimizer"]
        assert ops_run(function, X) == {"Transpose": 1, "Identity": 1}
    assert ops_run(function, X) == {"Transpose": 1}


def test_options_must_be_a_dict():
    with pytest.raises(TypeError, match="`options` must be a dict, but is True"):
        tf.config.optimizer.set_experimental_options(True)


def test_nodes_that_change_nothing_do_not_run():
    @tf.function(input_signature=ROWS)
    def function(x):
        tf.raw_ops.Assert(condition=True, data=[x])
        x = tf.raw_ops.Cast(x=tf.stop_gradient(x), DstT=tf.float32)
        return tf.ensure_shape(tf.reshape(x, [-1, 2]), [None, 2])

    assert assert_same_both_ways(function, X) == {}


def test_results_are_new_tensors_though_the_nodes_are_gone():
    first, second = tf.function(lambda x: [tf.identity(x), tf.identity(x)])(X)
    with tf.GradientTape() as tape:
        tape.watch(first)
        total = second * X
    assert tape.gradient(total, first) is None


def test_a_check_that_can_fail_stays():
    function = tf.function(lambda x: tf.ensure_shape(x, [3, 2]), input_signature=ROWS)
    with pytest.raises(tf.errors.InvalidArgumentError, match="EnsureShape"):
        function(X)


def test_constants_are_computed_once():
    function = tf.function(lambda x: tf.concat([x, tf.exp([[1.0, 2.0]])], 0))
    assert assert_same_both_ways(function, X) == {"ConcatV2": 1}


def test_a_constant_that_cannot_be_computed_fails_only_if_it_runs():
    @tf.function
    def function(flag):
        return tf.cond(flag, lambda: tf.gather([1.0], 5), lambda: tf.constant(2.0))

    assert float(function(tf.constant(False))) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="GatherV2"):
        function(tf.constant(True))


def test_equal_nodes_run_once():
    function = tf.function(lambda x: [tf.reverse(x, [0]), tf.reverse(x, [0]), tf.reverse(x, [1])])
    assert assert_same_both_ways(function, X) == {"ReverseV2": 2}


def test_zeros_of_either_sign_are_not_equal():
    function = tf.function(lambda x: [tf.concat([x, [0.0]], 0), tf.concat([x, [-0.0]], 0)])
    found = function(tf.constant([1.0]))
    assert [np.signbit(each.numpy()[1]) for each in found] == [False, True]


def test_reads_are_merged_but_not_across_a_write():
    variable = tf.Variable(1)

    @tf.function
    def function(value):
        before = [variable.read_value(), variable.read_value()]
        variable.assign(value)
        return [*before, variable.read_value()]

    assert [int(each) for each in function(tf.constant(2))] == [1, 1, 2]
    assert ops_run(function, tf.constant(3))["ReadVariableOp"] == 2


def test_calls_are_inlined_and_errors_still_name_them():
    inner = tf.function(lambda x, i: [tf.gather(x, i)])

    @tf.function
    def outer(x, i):
        return tf.raw_ops.PartitionedCall(args=[x, i], Tout=[tf.float32], f=inner, name="call")

    assert assert_same_both_ways(outer, X, tf.constant(1)) == {"GatherV2": 1}
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)GatherV2: .*'call' of outer"):
        outer(X, tf.constant(2))


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_a_reshape_infers_the_batch_size_that_it_was_given(rows):
    function = tf.function(lambda x: tf.reshape(x, [1, tf.shape(x)[0], 2]), input_signature=ROWS)
    assert assert_same_both_ways(function, tf.ones([rows, 2])) == {"Reshape": 1}


def test_a_reshape_to_another_tensors_batch_size_is_still_checked():
    @tf.function(input_signature=ROWS * 2)
    def function(x, y):
        return tf.reshape(x, [tf.shape(y)[0], 2, 1])

    with pytest.raises(tf.errors.InvalidArgumentError, match="Reshape"):
        function(X, tf.ones([3, 2]))


def _gathering_loop(x, index, turns):
    def body(turn, rows):
        return turn + 1, tf.concat([rows, tf.gather(x, index)], 0)

    state, shapes = [tf.constant(0), x[0]], [[], [None]]
    return tf.while_loop(lambda turn, _: turn < turns, body, state, shapes)


def test_a_loop_computes_its_invariants_once():
    ran = assert_same_both_ways(tf.function(_gathering_loop), X, tf.constant(1), tf.constant(5))
    assert (ran["GatherV2"], ran["ConcatV2"]) == (1, 5)
    assert "While" not in ran


def test_a_loop_with_no_turn_computes_no_invariant():
    turns, rows = tf.function(_gathering_loop)(X, tf.constant(7), tf.constant(0))
    assert (int(turns), rows.numpy().tolist()) == (0, [1, -2])


def test_a_failing_invariant_does_not_undo_the_write_before_it():
    count = tf.Variable(0)

    @tf.function
    def function(x, index):
        def body(turn, _):
            count.assign_add(1)
            return turn + 1, tf.gather(x, index)

        return tf.while_loop(lambda turn, _: turn < 3, body, [0, x[0]])

    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)GatherV2: .* in .* in "):
        function(X, tf.constant(7))
    assert int(count) == 1


def test_a_loop_may_swap_its_variables():
    @tf.function
    def function(a, b, turns):
        return tf.while_loop(lambda i, *_: i < turns, lambda i, a, b: (i + 1, b, a), [0, a, b])[1:]

    found = function(tf.constant("a"), tf.constant("b"), tf.constant(3))
    assert [each.numpy() for each in found] == [b"b", b"a"]


def test_a_loop_sees_what_another_thread_assigns():
    flag = tf.Variable(False)

    @tf.function
    def wait():
        return tf.while_loop(lambda seen: ~seen, lambda _: [flag.read_value()], [False])[0]

    timer = threading.Timer(0.05, flag.assign, [True])
    timer.start()
    assert bool(wait())
    timer.join()


def test_what_depends_only_on_weights_is_kept_until_an_assignment():
    weights = tf.Variable(X)
    function = tf.function(lambda x: tf.concat([x, tf.transpose(weights)], 0))
    assert ops_run(function, X) == {"ReadVariableOp": 1, "Transpose": 1, "ConcatV2": 1}
    assert ops_run(function, X) == {"ConcatV2": 1}
    weights.assign_add(X)
    assert function(X).numpy()[2:].tolist() == [[2, 6], [-4, 8]]
    tf.function(lambda: weights.assign(-X))()
    assert function(X).numpy()[2:].tolist() == [[-1, -3], [2, -4]]


def test_a_variable_that_is_an_argument_is_read_in_each_call():
    function = tf.function(lambda variable: tf.transpose(variable))
    first, second = tf.Variable([[1.0]]), tf.Variable([[2.0]])
    assert [function(each).numpy().item() for each in (first, second, first)] == [1, 2, 1]


def test_no_thread_gets_weights_from_before_a_finished_assignment():
    weights = tf.Variable(tf.zeros([100, 100]))
    function = tf.function(lambda: tf.reduce_max(tf.transpose(weights)))
    stop = threading.Event()

    def serve():
        while not stop.is_set():
            function()

    server = threading.Thread(target=serve)
    server.start()
    try:
        for step in range(100):
            weights.assign(np.full((100, 100), step, np.float32))
            assert float(function()) == step
    finally:
        stop.set()
        server.join()


def test_what_a_function_keeps_of_its_weights_goes_with_it():
    weights = tf.Variable(X)
    function = tf.function(lambda weights=weights: tf.transpose(weights))
    function()
    alive = weakref.ref(weights)
    del weights, function
    gc.collect()
    assert alive() is None


def test_a_tape_sees_the_nodes_as_they_were_traced():
    weights = tf.Variable(X)
    function = tf.function(lambda x: tf.reduce_sum(x * tf.stop_gradient(weights) * weights))
    function(X)
    with tf.GradientTape() as tape:
        total = function(X)
    assert tape.gradient(total, weights).numpy().tolist() == [[1, 4], [9, 16]]


def test_branches_that_share_a_function_do_not_multiply():
    def nested(inner):
        return tf.function(
            lambda x: tf.raw_ops.If(
                cond=x[0, 0] > 0, input=[x], Tout=[tf.float32], then_branch=inner, else_branch=inner
            )
        ).get_concrete_function(X)

    function = tf.function(lambda x: [-x]).get_concrete_function(X)
    for _ in range(40):
        function = nested(function)
    assert function(X)[0].numpy().tolist() == [[-1, 2], [-3, -4]]


@pytest.mark.parametrize(
    "shape", [(1, 5, 19, 1), (1, 900, 8, 8), (1, 3, 1, 1), (2, 5, 4, 1), (1, 0, 4, 1)]
)
def test_the_layer_normalization_of_keras_2_runs_natively(shape, every_kernel):
    random = np.random.default_rng(shape)
    x, scale, offset = (random.normal(3, 2, each).astype("f") for each in (shape, *[shape[1]] * 2))
    options = {"mean": [], "variance": [], "epsilon": 0.001, "data_format": "NCHW"}
    function = tf.function(
        lambda x: tf.raw_ops.FusedBatchNormV3(x=x, scale=scale, offset=offset, **options)
    )
    is_native = shape[0] == 1 and x.size > 0
    ran = assert_same_both_ways(function, x)
    assert ran == {"_NormalizeChannels" if is_native else "FusedBatchNormV3": 1}
