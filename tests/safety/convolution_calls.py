"""Calls of convolution, pooling and the other ops of saved networks."""

import functools

import numpy as np
from array_cases import Draw
from nn_cases import CASES
from op_twins import eager_outcome
from support import failing

import tfops as tf
from tfops import errors, ops


def network_ops():
    images, handle = np.ones((1, 4, 1, 3), np.float32), tf.Variable([1, 2]).handle
    ones = [1, 1, 1, 1]
    return [
        *(
            functools.partial(eager_outcome, tf, name, case(Draw(seed)))
            for name, case in CASES.items()
            for seed in range(2)
        ),
        lambda: ops.max_pool(images, ones, ones, "SAME", data_format="NCHW"),
        lambda: ops.resource_scatter_add(handle, [0], 0),
        lambda: ops.resource_gather_nd(handle, [0], tf.int32),
        failing(errors.InvalidArgumentError, lambda: ops.conv2d(images, images, ones, "VALID")),
        failing(errors.InvalidArgumentError, lambda: ops.resource_scatter_update(handle, [2], 0)),
    ]


FAMILIES = [network_ops]
