import numpy as np
import pytest
from support import assert_tensor

import tfops


@pytest.fixture(params=["eager", "traced"])
def run(request):
    def call(lib, body, *arguments):
        return (body if request.param == "eager" else lib.function(body))(*arguments)

    return call


def test_items_read_as_written_and_unwritten_ones_as_zeros(lib, run):
    def body():
        array = lib.TensorArray(lib.float32, 3, clear_after_read=False)
        array = array.write(2, [1, 2]).write(0, [9, 9]).write(0, np.array([3.0, 4.0]))
        return array.read(2), array.read(1), array.identity().stack(), array.size()

    written, unwritten, stacked, size = run(lib, body)
    assert_tensor(written, [1, 2], "float32")
    assert_tensor(unwritten, [0, 0])
    assert_tensor(stacked, [[3, 4], [0, 0], [1, 2]])
    assert_tensor(size, 3, "int32")


def test_dynamic_array_grows_to_the_highest_index(lib, run):
    def body():
        array = lib.TensorArray(lib.string, 0, dynamic_size=True).write(1, "b")
        return array.scatter([2, 0], lib.constant(["c", "a"])).stack()

    assert_tensor(run(lib, body), [b"a", b"b", b"c"])


def test_gather_picks_unstacked_rows(lib, run):
    def body(rows):
        return lib.TensorArray(lib.int32, 3).unstack(rows).gather([2, 0, 2])

    assert_tensor(run(lib, body, lib.constant([[1], [2], [3]])), [[3], [1], [3]])


def test_gather_gives_zeros_for_an_unwritten_item(tf, run):
    def body():
        return tf.TensorArray(tf.int32, 3, infer_shape=False).write(2, [5]).gather([0, 2])

    assert_tensor(run(tf, body), [[0], [5]])


def test_split_makes_items_that_concat_joins(lib, run):
    def body(rows):
        array = lib.TensorArray(lib.int32, 3, clear_after_read=False).split(rows, [1, 0, 2])
        return array.read(2), array.concat()

    last, joined = run(lib, body, lib.constant([[1], [2], [3]]))
    assert_tensor(last, [[2], [3]])
    assert_tensor(joined, [[1], [2], [3]])


def test_items_may_differ_in_shape_only_without_infer_shape(lib, run):
    def body(infer_shape):
        array = lib.TensorArray(lib.int32, 2, infer_shape=infer_shape)
        return array.write(0, [1]).write(1, [2, 3]).concat()

    assert_tensor(run(lib, body, False), [1, 2, 3])
    with pytest.raises(ValueError, match="shape"):
        run(lib, body, True)


def test_element_shape_is_checked_and_completed(lib, run):
    def body(item):
        array = lib.TensorArray(lib.int32, 1, element_shape=[None, 1]).write(0, item)
        assert array.element_shape == [2, 1]
        return array.stack()

    assert_tensor(run(lib, body, [[1], [2]]), [[[1], [2]]])
    with pytest.raises(ValueError, match="shape"):
        run(lib, body, [1, 2])


def test_empty_array_stacks_to_its_element_shape(lib, run):
    assert run(lib, lambda: lib.TensorArray("int32", 0, element_shape=[3]).stack()).shape == [0, 3]
    assert_tensor(lib.TensorArray("int32", 0).stack(), [], "int32")


def test_eager_array_changes_in_place(lib):
    array = lib.TensorArray(lib.int32, 2)
    assert_tensor(array.write(1, 5).size(), 2)
    assert_tensor(array.stack(), [0, 5])
    array.close()
    assert_tensor(array.size(), 0)


def test_traced_write_leaves_the_old_array_as_it_was(lib):
    @lib.function
    def both():
        old = lib.TensorArray(lib.int32, 2).write(0, 1)
        return old.write(1, 2).stack(), old.stack(), old.read(0) + old.read(0)

    assert [each.numpy().tolist() for each in both()] == [[1, 2], [1, 0], 2]


def test_eager_read_clears_the_item_until_it_is_written_again(lib):
    array = lib.TensorArray(lib.int32, 2).write(0, 4).write(1, 5)
    assert_tensor(array.read(0), 4)
    with pytest.raises(lib.errors.InvalidArgumentError, match="clear"):
        array.read(0)
    assert_tensor(array.stack(), [0, 5])
    assert_tensor(array.write(0, 6).read(0), 6)


def test_eager_loop_keeps_what_was_cleared(lib):
    array = lib.TensorArray(lib.int32, 1).write(0, 4)
    with pytest.raises(lib.errors.InvalidArgumentError, match="clear"):
        lib.while_loop(lambda i, _: i < 9, lambda i, a: (i + a.read(0), a), (0, array))


@pytest.mark.parametrize("index", [-1, 2])
@pytest.mark.parametrize(
    "use",
    [lambda a, i: a.read(i), lambda a, i: a.write(i, 1).stack()],
    ids=["read", "write"],
)
def test_index_outside_a_fixed_array_is_refused(lib, use, index):
    def body():
        return use(lib.TensorArray(lib.int32, 2, element_shape=[]), index)

    with pytest.raises(lib.errors.OutOfRangeError, match=str(index)):
        body()
    with pytest.raises(lib.errors.InvalidArgumentError, match=str(index)):
        lib.function(body)()


@pytest.mark.parametrize(
    ("use", "error"),
    [
        (lambda lib, a: a.write(0, lib.constant(1.0)), "InvalidArgumentError"),
        (lambda lib, a: a.scatter([2], lib.constant([1])), "OutOfRangeError"),
        (lambda lib, a: a.split([1, 2], [2]), "InvalidArgumentError"),
        (lambda lib, a: a.split([1, 2], [2, 1]), "InvalidArgumentError"),
        (lambda lib, a: a.split([1, 2], 2), "InvalidArgumentError"),
        (lambda lib, a: a.split(1, [1, 0]), "InvalidArgumentError"),
        (lambda lib, a: a.write(0, 1).write(1, 2).concat(), "InvalidArgumentError"),
        (lambda lib, a: a.unstack([1, 2, 3]), ValueError),
        (lambda lib, a: a.unstack(1), ValueError),
        (lambda lib, a: lib.TensorArray(lib.int32), ValueError),
        (lambda lib, a: lib.TensorArray(lib.int32, 1, handle=1), ValueError),
    ],
)
def test_bad_use_raises_tensorflows_error(lib, use, error):
    with pytest.raises(getattr(lib.errors, error) if isinstance(error, str) else error):
        use(lib, lib.TensorArray(lib.int32, 2))


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda a: a.read(0), "never set needs a full `element_shape`"),
        (lambda a: a.read(0.5), r"TensorArray.read: `index` must be an integer, but is float32"),
        (lambda a: a.write(0, 1).gather([0, 2]), "`indices`.* 2"),
        (lambda a: a.scatter([0, 1], [1]), "a row for each of the 2 `indices`"),
        (lambda a: tfops.TensorArray("int32", -1), "not -1"),
    ],
)
def test_error_says_what_is_wrong(tf, use, words):
    with pytest.raises(tf.errors.InvalidArgumentError, match=words):
        use(tf.TensorArray(tf.int32, 2))


def squares(lib, x, count, **options):
    def step(i, array):
        return i + 1, array.write(i, x * x * lib.cast(i, lib.float32))

    array = lib.TensorArray(lib.float32, **options)
    return lib.while_loop(lambda i, _: i < count, step, (0, array))[1].stack()


@pytest.mark.parametrize(
    ("options", "shape"), [({"size": 3}, [3, 2]), ({"size": 0, "dynamic_size": True}, [None, 2])]
)
def test_tracing_knows_the_shape_that_a_loop_writes(lib, options, shape):
    traced = lib.function(lambda x: squares(lib, x, 3, **options))
    x = lib.constant([1.0, 2.0])
    assert traced.get_concrete_function(x).structured_outputs.shape.as_list() == shape
    assert_tensor(traced(x), [[0, 0], [1, 4], [2, 8]])


def test_loop_with_no_turns_stacks_to_the_shape_that_it_would_write(lib):
    traced = lib.function(lambda x, count: squares(lib, x, count, size=count))
    assert traced(lib.ones([2]), lib.constant(0)).shape == [0, 2]


def test_gradients_of_two_orders_pass_through_a_loop(lib, run):
    def slopes(x, count):
        with lib.GradientTape() as outer:
            outer.watch(x)
            with lib.GradientTape() as inner:
                inner.watch(x)
                y = squares(lib, x, count, size=count)
            slope = inner.gradient(y, x)
        return slope, outer.gradient(slope, x)

    assert list(map(float, run(lib, slopes, lib.constant(5.0), lib.constant(4)))) == [60, 12]


def gradient_of(lib, f, x):
    with lib.GradientTape() as tape:
        tape.watch(x)
        y = f(x)
    return lib.convert_to_tensor(tape.gradient(y, x))


def test_gradient_passes_through_reads_that_clear(lib, run):
    def f(x):
        array = lib.TensorArray(lib.float32, 3).unstack(x)
        return array.read(0) * array.read(2)

    x = lib.constant([2.0, 3.0, 4.0])
    assert_tensor(run(lib, lambda x: gradient_of(lib, f, x), x), [4, 0, 2])


def test_gradient_counts_repeated_gathers_and_skips_replaced_rows(tf, run):
    def f(x):
        return tf.TensorArray(tf.float32, 2).scatter([1, 0, 1], x).gather([1, 1, 0])

    assert_tensor(run(tf, lambda x: gradient_of(tf, f, x), tf.ones([3])), [0, 1, 2])


@pytest.mark.parametrize(("writes", "expected"), [(True, [[1, 2]]), (False, [[0, 0]])])
def test_one_branch_may_write_to_an_array(lib, writes, expected):
    @lib.function
    def body(writes):
        array = lib.TensorArray(lib.int32, 1, element_shape=[2])
        return lib.cond(writes, lambda: array.write(0, [1, 2]), lambda: array).stack()

    assert_tensor(body(lib.constant(writes)), expected)


@pytest.mark.parametrize("writer", [0, 1])
def test_tracing_knows_the_shape_that_either_branch_writes(tf, writer):
    @tf.function
    def body(index):
        array = tf.TensorArray(tf.int32, 1)
        branches = {writer: lambda: array.write(0, [1, 2]), 1 - writer: lambda: array}
        return tf.switch_case(index, branches).stack()

    assert body.get_concrete_function(tf.constant(0)).structured_outputs.shape == [1, 2]
    assert_tensor(body(tf.constant(1 - writer)), [[0, 0]])


def test_array_is_an_argument_and_a_result_of_a_function(tf):
    @tf.function
    def append(array, item):
        return array.write(array.size(), item)

    first = array = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[])
    for item in range(4):
        array = append(array, tf.constant(item))
    assert_tensor(array.stack(), [0, 1, 2, 3])
    assert_tensor(first.size(), 0)
    assert append.experimental_get_tracing_count() == 1


def test_arrays_of_other_dtypes_and_sizes_get_their_own_traces(tf):
    stack = tf.function(lambda array: array.stack())
    for dtype, size in [("int32", 1), ("float32", 1), ("float32", 2)]:
        assert_tensor(stack(tf.TensorArray(dtype, size, element_shape=[])), [0] * size, dtype)


def test_array_can_be_the_only_loop_variable(tf, run):
    def body():
        array = tf.TensorArray(tf.int32, 0, dynamic_size=True)
        grown = tf.while_loop(lambda a: a.size() < 2, lambda a: a.write(a.size(), 7), [array])
        return grown[0].stack()

    assert_tensor(run(tf, body), [7, 7])


def test_loop_must_return_an_array_for_an_array(tf, run):
    def body():
        return tf.while_loop(
            lambda i, _: i < 1, lambda i, _: (1, 1), (0, tf.TensorArray("bool", 1))
        )

    with pytest.raises(ValueError, match="TensorArray"):
        run(tf, body)


def test_flow_makes_an_array_of_the_same_items(lib):
    @lib.function
    def body():
        flow = lib.TensorArray(lib.int32, 1).write(0, 3).flow
        return lib.TensorArray(lib.int32, flow=flow).stack()

    assert_tensor(body(), [3])
