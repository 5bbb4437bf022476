"""Ctrl-C at random moments leaves no scope open."""

import sys

import pytest
from support import INTERRUPTER, run_script

SCOPES = {
    "tape": "with tf.GradientTape(): x * x",
    "stop_recording": "with tf.GradientTape() as tape, tape.stop_recording(): x * x",
    "gradient": "with tf.GradientTape() as tape: tape.gradient(x * x, x)",
    "device": "with tf.device('/cpu:0'): x * x",
    "init_scope": "with tf.GradientTape(), tf.init_scope(): x * x",
    "tracing": "tf.function(lambda: tf.cond(x > 0, lambda: x * x, lambda: -x))()",
    "custom_gradient": "tf.custom_gradient(lambda y: (y * y, lambda g: g))(x)",
}


@pytest.mark.skipif(
    sys.version_info[:2] == (3, 14), reason="its `with` can miss the exit, even that of a Lock"
)
@pytest.mark.parametrize("name", SCOPES)
def test_thread_is_as_before_after_an_interrupt(name):
    run_script(f"""{INTERRUPTER}
    import tfops as tf
    x, context = tf.Variable(2.0), tf.context.context()

    def once():
        {SCOPES[name]}

    def often():
        for _ in range(1000):
            once()

    once()
    hits = 0
    while hits < 600:
        hits += interrupted(often, 0.001)
        state = context._state()
        assert (state.tapes, state.trace, context.device_name) == ((), None, "")
    """)
