"""The sparse ops' part of the table in ops/autodiff/test_gradient_rules.py."""

import functools

import tfops as tf

UNORDERED = [[3, 1], [0, 2], [0, 0], [3, 0]]
IDS = tf.SparseTensor([[0, 0], [0, 1], [2, 0], [2, 1]], [2, 0, 2, 1], [4, 2])
SOME_NEGATIVE = tf.SparseTensor(UNORDERED, [2, -1, 2, 1], [4, 3])


def sparse(values):
    return tf.SparseTensor(UNORDERED, values, [4, 3])


def by_place(values):
    """Weighs each element differently, so that their order matters."""
    return values * tf.cast(tf.range(tf.size(values)) + 1, values.dtype)


def segments(combine, num_segments, sparse_gradient):
    def function(x):
        return combine(x, [2, 0, 2, 2], [0, 0, 0, 2], num_segments, sparse_gradient=sparse_gradient)

    return function, (4, 2)


def product(adjoint_a, adjoint_b):
    multiply = functools.partial(
        tf.sparse.sparse_dense_matmul, adjoint_a=adjoint_a, adjoint_b=adjoint_b
    )
    inner = 4 if adjoint_a else 3
    return lambda v, b: multiply(sparse(v), b), (4,), (2, inner) if adjoint_b else (inner, 2)


def lookup(combiner, max_norm=None):
    def function(table, weights):
        return tf.nn.embedding_lookup_sparse(
            table, IDS, IDS.with_values(weights), combiner, max_norm
        )

    return function, (3, 2, 2), (4,)


def safe_lookup(table, weights):
    return tf.nn.safe_embedding_lookup_sparse(table, SOME_NEGATIVE, sparse(weights))


def bincount(indices, shape, binary_output=False):
    return lambda w: tf.ops.sparse_bincount(indices, [1, 5, 0, 1], shape, 3, w, binary_output), (4,)


CASES = {
    "sparse reorder": (lambda v: by_place(tf.sparse.reorder(sparse(v)).values), (4,)),
    "sparse concat": (
        lambda v, w: by_place(tf.sparse.concat(1, [sparse(v), sparse(w)]).values),
        (4,),
        (4,),
    ),
    "sparse slice": (lambda v: by_place(tf.sparse.slice(sparse(v), [0, 1], [4, 2]).values), (4,)),
    "sparse fill": (
        lambda v, d: by_place(tf.sparse.fill_empty_rows(sparse(v), d)[0].values),
        (4,),
        (),
    ),
    "sparse from dense": (lambda x: by_place(tf.sparse.from_dense(x * [1, 0]).values), (2, 2)),
    "sparse to vector": (lambda v: tf.ops.sparse_to_dense([0, 2], [3], v, 0.0), (2,)),
    "sparse sum": (lambda v: tf.sparse.reduce_sum(sparse(v), -2), (4,)),
    "sparse total": (lambda v: tf.sparse.reduce_sum(sparse(v)), (4,)),
    "sparse sum, sparse": (lambda v: tf.sparse.reduce_sum(sparse(v), 0, False, True).values, (4,)),
    "sparse bincount": bincount(UNORDERED, [4, 3]),
    "sparse bincount vector": bincount([[0], [1], [2], [3]], [4]),
    "sparse bincount binary": bincount(UNORDERED, [4, 3], binary_output=True),
    "sparse segment sum": segments(tf.sparse.segment_sum, None, False),
    "sparse segment mean": segments(tf.sparse.segment_mean, None, True),
    "sparse segment sqrt n": segments(tf.sparse.segment_sqrt_n, None, False),
    "sparse segment sum, counted": segments(tf.sparse.segment_sum, 4, True),
    "sparse segment mean, counted": segments(tf.sparse.segment_mean, 4, False),
    "sparse segment sqrt n, counted": segments(tf.sparse.segment_sqrt_n, 4, True),
    "sparse product": product(False, False),
    "sparse product, adjoint a": product(True, False),
    "sparse product, adjoint b": product(False, True),
    "sparse lookup mean": lookup("mean"),
    "sparse lookup sqrtn, clipped": lookup("sqrtn", max_norm=1.5),
    "sparse lookup, safe": (safe_lookup, (3, 2), (4,)),
}
