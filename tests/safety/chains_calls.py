"""Calls of fused elementwise ops."""

import numpy as np
from support import failing

import tfops as tf
from tfops import errors


def chains():
    @tf.function(input_signature=[tf.TensorSpec([None, 4]), tf.TensorSpec([None, 2])])
    def cell(z, state):
        gate, candidate = tf.split(z, 2, axis=1)
        gate = tf.sigmoid(gate)
        return gate, tf.reduce_sum(gate * state + tf.tanh(candidate), axis=1)

    def call(rows, state_rows):
        z, state = np.ones((rows, 4), np.float32), np.ones((state_rows, 2), np.float32)
        return lambda: cell(z, state)

    return [call(3, 3), call(1, 3), failing(errors.InvalidArgumentError, call(2, 3))]


def layer_normalizations():
    @tf.function(input_signature=[tf.TensorSpec([None, 2, 3, 1])])
    def normalize(x):
        options = {"mean": [], "variance": [], "data_format": "NCHW"}
        return tf.raw_ops.FusedBatchNormV3(x=x, scale=[1.0, 2.0], offset=[0.0, 1.0], **options)

    x = np.ones((1, 2, 3, 1), np.float32)
    return [lambda: normalize(x), lambda: tf.cast(tf.cast(x, tf.float16), tf.int32)]


FAMILIES = [chains, layer_normalizations]
