"""Tensors share their elements where they can, and nobody can change what tfops keeps."""

import ctypes
import gc

import numpy as np
import pytest
from support import assert_tensor

import tfops as tf

VIEWS = {
    "reshape": lambda x: tf.reshape(x, [-1]),
    "expand_dims": lambda x: tf.expand_dims(x, 0),
    "rows": lambda x: tf.ops._slice(x, [0, 0], [60, -1]),
    "identity": tf.identity,
    "traced": tf.function(lambda x: tf.reshape(x, [-1])[:6000]),
}


def address(tensor):
    return np.asarray(tensor).ctypes.data


@pytest.mark.parametrize("name", VIEWS)
def test_view_shares_a_tensor_and_outlives_it(name):
    whole = tf.constant(np.ones((64, 100)))
    view = VIEWS[name](whole)
    assert address(view) == address(whole)
    del whole
    gc.collect()
    assert np.asarray(view).min() == 1


@pytest.mark.parametrize("name", VIEWS)
def test_view_never_shows_a_callers_array(name):
    array = np.ones((64, 100))
    view = VIEWS[name](array)
    array[:] = 0
    assert np.asarray(view).min() == 1


def scribble(tensor):
    """What `torch.from_dlpack(tensor).zero_()` does: it ignores the read-only flag."""
    array = np.from_dlpack(tensor)
    ctypes.memset(array.ctypes.data, 0, array.nbytes)
    return array


def ones():
    return tf.constant(np.ones(1000, np.float32))


@pytest.mark.parametrize("through", [lambda x: x, tf.identity, lambda x: x[:900]])
@pytest.mark.parametrize(
    "keeper",
    [
        lambda x: tf.Variable(x).read_value,
        lambda x: tf.function(lambda: x),
        lambda x: tf.function(lambda: tf.constant(np.ones(1000, np.float32))),
        lambda x: tf.function(lambda: tf.ones([1000], tf.int32)),
    ],
)
def test_consumer_of_dlpack_cannot_change_what_is_kept(keeper, through):
    source = ones()
    read = keeper(source)
    scribble(through(read()))
    scribble(source)
    assert np.asarray(read()).min() == 1


def test_consumer_that_came_first_cannot_change_a_variable():
    source = ones()
    array = np.from_dlpack(source)
    variable, other = tf.Variable(source), tf.Variable(ones()).assign(source)
    ctypes.memset(array.ctypes.data, 0, array.nbytes)
    assert variable.numpy().min() == other.numpy().min() == 1


def test_consumer_cannot_change_what_a_tape_or_a_table_keeps():
    x = ones()
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.exp(x - 1)
    scribble(y)
    assert np.asarray(tape.gradient(y, x)).min() == 1
    default = tf.constant([1, 1])
    table = tf.lookup.experimental.MutableHashTable(tf.int32, tf.int32, default)
    scribble(default)
    assert_tensor(table.lookup(0), [1, 1])


def test_fresh_result_is_lent_without_a_copy():
    pytest.importorskip("numpy", "2.1")  # The first that speaks DLPack 1.x.
    result = ones() * 2
    assert np.from_dlpack(result).ctypes.data == address(result)
