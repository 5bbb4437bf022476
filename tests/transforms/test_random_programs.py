"""Small random programs give the same values and gradients eagerly, traced, and from bytes."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import tfops as tf
from tfops._graph.wire_format import from_bytes, to_bytes
from tfops._native.plan import Closure


def loop(a, b, x, y):
    return tf.while_loop(lambda i, z: i < 2, lambda i, z: (i + 1, tf.tanh(b(z, y))), [0, a(x, y)])[
        1
    ]


# Each joins two programs into one. A program maps two vectors to a vector.
JOINS = [
    lambda a, b, x, y: a(x, y) + b(x, y),
    lambda a, b, x, y: a(x, y) * tf.sigmoid(b(y, x)),
    lambda a, b, x, y: a(x, y) - tf.reduce_mean(b(x, x)),
    lambda a, b, x, y: tf.gather(a(x, y), [2, 0, 0]) * b(x, y)[::-1],
    lambda a, b, x, y: tf.where(x > y, a(x, y), tf.stop_gradient(b(x, y))),
    lambda a, b, x, y: tf.cond(x[0] > y[1], lambda: a(x, y), lambda: b(y, x)),
    lambda a, b, x, y: tf.switch_case(
        tf.cast(y[0] * 2, tf.int32), [lambda: a(x, y), lambda: b(x, y)]
    ),
    lambda a, b, x, y: tf.function(a)(x, b(x, y)),
    lambda a, b, x, y: tf.ops._for(0, 2, 1, [x, y], lambda i, p, q: (q, tf.tanh(a(p, q))))[1],
    loop,
]
PROGRAMS = st.recursive(
    st.sampled_from(
        [lambda x, y: x, lambda x, y: y, lambda x, y: x * y, lambda x, y: tf.ones_like(x)]
    ),
    lambda parts: st.builds(
        lambda join, a, b: lambda x, y: join(a, b, x, y), st.sampled_from(JOINS), parts, parts
    ),
    max_leaves=8,
)


def with_gradients(program):
    def f(x, y):
        with tf.GradientTape() as outer:
            outer.watch([x, y])
            with tf.GradientTape() as inner:
                inner.watch([x, y])
                value = program(x, y)
            first = inner.gradient(value, [x, y], unconnected_gradients="zero")
            mixed = first[0] * tf.tanh(first[1])
        second = outer.gradient(mixed, [x, y], unconnected_gradients="zero")
        return [tf.convert_to_tensor(each) for each in (value, *first, *second)]

    return f


@settings(max_examples=150)
@given(PROGRAMS, st.integers(0, 99))
def test_every_way_of_running_agrees(program, seed):
    inputs = list(map(tf.constant, np.random.default_rng(seed).uniform(-1, 1, (2, 3))))
    whole = tf.function(with_gradients(program))
    concrete = whole.get_concrete_function(*[tf.TensorSpec([None], tf.float64)] * 2)
    loaded = Closure(from_bytes(to_bytes(concrete._graph)), tuple(concrete.captured_inputs))
    expected = with_gradients(program)(*inputs)
    for run in (with_gradients(tf.function(program)), whole, concrete, loaded):
        np.testing.assert_allclose(run(*inputs), expected, rtol=1e-9, atol=1e-12)
