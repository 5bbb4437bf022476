"""Functions through ragged tensors, with their arguments' shapes, for test_gradient_rules.py."""

import tfops as tf

SPLITS = [0, 3, 3, 5]


def rows(x, *inner):
    """`x` has 5 rows. Broadcasting needs the rank, which a trace may not know."""
    return tf.RaggedTensor.from_row_splits(tf.reshape(x, [5, *inner]), SPLITS)


def nested(x):
    return tf.RaggedTensor.from_row_lengths(rows(x), [2, 0, 1])


def along_axes(reduce, x):
    parts = reduce(rows(x, 2), 0), reduce(rows(x, 2)[::2], 1), reduce(nested(x[:, 0]), 1).values
    return tf.concat([tf.reshape(each, [-1]) for each in parts], 0)


CASES = {
    "ragged cut and padded": (lambda x, y: nested(x).to_tensor(y, shape=[4, 1, 2]), (5,), ()),
    "ragged to sparse": (lambda x: rows(x, 2).to_sparse().values, (5, 2)),
    "ragged gather": (lambda x: tf.gather(nested(x), [[2, 0], [2, 1]]).flat_values, (5,)),
    "ragged slices": (lambda x: (rows(x)[:, 1:] * rows(x)[:, :0:-1]).values, (5,)),
    "ragged concat": (
        lambda x, y: tf.concat([rows(x), tf.reshape(y, [3, 1])], 1).values,
        (5,),
        (3,),
    ),
    "ragged broadcast": (lambda x, y: (rows(x) * tf.reshape(y, [3, 1])).values, (5,), (3,)),
    "ragged softmax": (lambda x: tf.nn.softmax(rows(x)).values, (5,)),
    "ragged cumsum": (lambda x: tf.cumsum(rows(x), 1, exclusive=True).values, (5,)),
    "ragged from tensor": (
        lambda x: tf.RaggedTensor.from_tensor(tf.reshape(x, [2, 3]), [2, 1]).values,
        (6,),
    ),
    "ragged bincount": (lambda w: tf.ops.ragged_bincount(SPLITS, [1, 7, 1, 0, 2], 3, w), (5,)),
    **{
        f"ragged {each.__name__}": (lambda x, each=each: along_axes(each, x), (5, 2))
        for each in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min, tf.reduce_mean)
    },
}
