"""Ops whose outputs are several lists."""

from typing import Annotated

import pytest
from support import assert_tensor

import tfops as tf
from tfops._dispatch import registry
from tfops._dispatch.arguments import Inputs, OutputCount
from tfops._dispatch.declaration import list_output
from tfops._graph.wire_format import from_bytes, to_bytes
from tfops._native.plan import Closure


@pytest.fixture
def parse():
    """Has the form of ParseExampleV2."""

    def specs(call):
        counters = [tf.TensorSpec([], tf.int32)] * call.count
        return counters, tf.TensorSpec([], tf.string), [tf.TensorSpec(e.shape) for e in call.dense]

    def gradient(call, upstreams):
        return [each * 2 for each in upstreams[call.count + 1 :]]

    @registry.op(
        outputs=[list_output("counters", "count"), "label", list_output("doubled", "dense")],
        shape=specs,
        gradients={"dense": gradient},
    )
    def _ParseLike(dense: Inputs, count: Annotated[int, OutputCount(0)]) -> tuple:
        doubled = [tf.constant(each.numpy() * 2) for each in dense]
        return list(map(tf.constant, range(count))), tf.constant("label"), doubled

    yield _ParseLike
    del registry.declared["_ParseLike"]


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("wrap", [lambda f: f, tf.function], ids=["eager", "traced"])
def test_lists_keep_their_names_their_lengths_and_their_gradients(parse, wrap, count):
    def body(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            result = parse([x, x[:1]], count)
        return result, tape.gradient(result.doubled, x)

    result, gradient = wrap(body)(tf.constant([1.0, 2.0]))
    assert list(map(int, result.counters)) == list(range(count))
    assert_tensor(result.label, b"label")
    assert [each.numpy().tolist() for each in result.doubled] == [[2, 4], [2]]
    assert_tensor(gradient, [4, 2])


def test_graph_with_lists_survives_as_bytes(parse):
    concrete = tf.function(lambda x: parse([x], 2)).get_concrete_function(tf.TensorSpec([]))
    outputs = Closure(from_bytes(to_bytes(concrete._graph)), ())(tf.constant(4.0))
    assert [each.numpy() for each in outputs] == [0, 1, b"label", 8]
