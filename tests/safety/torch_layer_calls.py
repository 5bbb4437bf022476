"""The native call of tfops.torch, which needs no PyTorch."""

import tfops as tf
from tfops._native.dlpack import writable_array


def handed_over_arrays():
    kept = tf.Variable([1.0, 2.0])
    return [lambda: writable_array(tf.ones([3, 9])), lambda: writable_array(kept.read_value())]


FAMILIES = [handed_over_arrays]
