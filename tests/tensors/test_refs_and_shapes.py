"""`ref` and `set_shape`, of tensors and of variables."""

import copy

import pytest
from support import assert_tensor


@pytest.mark.parametrize("maker", ["constant", "Variable"])
def test_ref_is_a_key_for_one_object(lib, maker):
    first, second = (getattr(lib, maker)([1, 2]) for _ in range(2))
    labels = {first.ref(): "first", second.ref(): "second"}
    assert (labels[first.ref()], labels[second.ref()]) == ("first", "second")
    assert first.ref().deref() is first
    assert first.ref() != second.ref()


def test_traced_tensor_has_a_ref(lib):
    assert lib.function(lambda x: len({x.ref(), x.ref(), (-x).ref()}))(lib.constant(1)) == 2


def test_copied_ref_refers_to_the_copied_variable(tf):
    variable = tf.Variable(1)
    twin, labels = copy.deepcopy((variable, {variable.ref(): "one"}))
    assert labels[twin.ref()] == "one"


@pytest.mark.parametrize("maker", ["constant", "Variable"])
def test_set_shape_checks_a_known_shape(lib, maker):
    value = getattr(lib, maker)([[1, 2]])
    value.set_shape([None, 2])
    assert value.shape == [1, 2]
    with pytest.raises(ValueError, match=r"\(2,\)"):
        value.set_shape([2])


def test_set_shape_completes_the_shape_of_a_variable(lib):
    variable = lib.Variable([1, 2], shape=[None])
    variable.set_shape([2])
    assert variable.get_shape() == [2]


def test_set_shape_adds_to_what_tracing_knows(lib):
    @lib.function(input_signature=[lib.TensorSpec([None, 1], lib.int32)])
    def difference(x):
        x.set_shape([2, None])
        assert x.shape == [2, 1]
        with pytest.raises(ValueError, match="3"):
            x.set_shape([3, 1])
        first, second = lib.unstack(x)
        return first - second

    assert_tensor(difference([[5], [3]]), [2])


def test_shape_that_was_set_reaches_the_caller_of_a_function(lib):
    @lib.function
    def ones(count):
        result = lib.ones([count])
        result.set_shape([2])
        return result

    outer = lib.function(lambda count: ones(count) * 2)
    assert outer.get_concrete_function(lib.constant(2)).structured_outputs.shape == [2]
