"""Objects other than tables and tensors, as the stored pickle holds them.

`python tests/stored_objects.py FOLDER` writes it if FOLDER lacks it. Never replace a fixture.
"""

import pickle
import sys
from pathlib import Path

import tfops as tf


def make():
    return {
        "variable": tf.Variable([1.5], False, name="mine", shape=[None]),
        "slices": tf.IndexedSlices([[2.0]], [1], [2, 1]),
        "spec": tf.TensorSpec([None], tf.int64, "ids"),
        "counts": tf.ops.dense_count_sparse_output([3, 3], [], False),
        "unique": tf.unique([5, 5, 2]),
        "error": tf.errors.NotFoundError(None, "Mine", "why"),
        "optimizer": tf.optimizers.Adam(0.5),
        "device": tf.config.list_physical_devices()[0],
        "initializer": tf.lookup.KeyValueTensorInitializer(["ash"], [4]),
        "function": tf.function(tf.square, [tf.TensorSpec([])]),
        "functions": [tf.concat, tf.raw_ops.If, tf.ops.cast, tf.lookup.load, tf.Tensor],
    }


if __name__ == "__main__":
    with (Path(sys.argv[1]) / "objects.pickle").open("xb") as file:
        pickle.dump(make(), file, 4)
