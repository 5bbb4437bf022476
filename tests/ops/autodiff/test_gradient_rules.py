"""Every gradient rule against finite differences, to second order, eagerly and traced."""

import numpy as np
import pytest
import ragged_gradient_cases
import sparse_gradient_cases

import tfops as tf
from tfops._dispatch import registry
from tfops._dispatch.op_index import INDEX
from tfops._ops.autodiff import backprop

MASK = np.array([[True, False, True], [False, False, True]])
POINTS = [[1, 0], [0, 1], [1, 0], [2, 0]]  # One repeats, and one is out of range.
VALUES = [[1, 7, 1], [0, 2, 2]]


@tf.custom_gradient
def cube(x):
    return x * x * x, lambda upstream: upstream * 3 * x * x


def loop(op):
    return lambda x: op([0, x], lambda i, y: i < 2, lambda i, y: (i + 1, y * x))[1]


def slope_in_a_loop(x):
    """The gradient of a branch is taken in the body of a loop that comes after it."""
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.cond(x[0] > 0, lambda: tf.exp(x * x), lambda: x)

    def step(i, total):
        return i + 1, tape.gradient(y, x, total) * 0.1

    return tf.while_loop(lambda i, _: i < 2, step, (0, x))[1]


def through_lists(x):
    ops = tf.ops
    rows = ops.tensor_list_from_tensor(x, [2])
    first = ops.tensor_list_get_item(rows, 0, [2], x.dtype)
    rows = ops.tensor_list_push_back(ops.tensor_list_set_item(rows, 1, first * first), x[1])
    return ops.tensor_list_stack(ops.tensor_list_resize(rows, 5), [2], x.dtype)


def through_scatter(x):
    rows = tf.ops.tensor_list_from_tensor(x, [2])
    rows = tf.ops.tensor_list_scatter_into_existing_list(rows, x * x, [1, 4, 1])
    return tf.ops.tensor_list_gather(rows, [4, 1, 0, 3, 1], [2], x.dtype)


def through_pieces(x):
    pieces = tf.ops.tensor_list_split(x, [-1, 2], [2, 0, 1])
    first = tf.ops.tensor_list_get_item(pieces, 0, [-1, 2], x.dtype)
    return tf.ops.tensor_list_concat_v2(pieces, [-1, 2], [], x.dtype).tensor * first[1]


def through_variants(x, batched):
    encoded = tf.ops.ragged_tensor_to_variant([[0, 2, 2, 3]], x, batched)
    return tf.ops.ragged_tensor_from_variant(encoded, -1, 1, x.dtype).output_dense_values


# A function and the shapes of its arguments.
CASES = {
    **{
        name: (getattr(tf.math, name), (2, 1, 3), (4, 1))
        for name in [
            "add",
            "subtract",
            "multiply",
            "divide",
            "floormod",
            "pow",
            "maximum",
            "minimum",
        ]
    },
    **{
        name: (lambda x, name=name: getattr(tf, name)(x - 1), (2, 3))
        for name in [
            "negative",
            "abs",
            "sign",
            "square",
            "exp",
            "tanh",
            "sigmoid",
            "softplus",
            "identity",
            "transpose",
        ]
    },
    **{
        name: (lambda x, name=name: getattr(tf.ops, name)(x * 7 - 6), (2, 3))
        for name in [
            "expm1",
            "sin",
            "cos",
            "erf",
            "erfc",
            "relu",
            "relu6",
            "leaky_relu",
            "elu",
            "selu",
            "softsign",
            "softmax",
        ]
    },
    **{
        name: (getattr(tf.ops, name), (2, 3))
        for name in ["rsqrt", "reciprocal", "log1p", "log_softmax"]
    },
    **{name: (getattr(tf.ops, name), (2, 1), (3,)) for name in ["div", "squared_difference"]},
    **{
        f"{name} {exclusive} {reverse}": (
            lambda x, how=(name, exclusive, reverse): getattr(tf.ops, how[0])(x, -1, *how[1:]),
            (2, 3),
        )
        for name in ["cumsum", "cumprod"]
        for exclusive in [False, True]
        for reverse in [False, True]
    },
    **{
        name: (lambda x, name=name: getattr(tf.ops, name)(x, [0, 0, 0, 2]), (4, 2))
        for name in ["segment_sum", "segment_mean", "segment_max", "segment_min"]
    },
    **{
        name: (lambda x, name=name: getattr(tf.ops, name)(x, [[2, -1], [2, 0]], 3)[::2], (2, 2, 3))
        for name in ["unsorted_segment_max", "unsorted_segment_min"]
    },
    **{
        equation: (lambda *xs, equation=equation: tf.ops.einsum(xs, equation), *shapes)
        for equation, *shapes in [
            ("ij,jk->ki", (2, 3), (3, 4)),
            ("a...b,...bc->c...", (2, 3, 1, 2), (4, 2, 3)),
            ("iij,k->jj", (2, 2, 3), (2,)),
            ("...i,j->...j", (2, 3), (2,)),
            ("ii->", (3, 3)),
        ]
    },
    **{
        mode: (lambda x, mode=mode: tf.ops.mirror_pad(x, [[1, 0], [2, 1]], mode), (2, 3))
        for mode in ["REFLECT", "SYMMETRIC"]
    },
    **{
        layout: (lambda x, b, layout=layout: tf.ops.bias_add(x, b, layout), (2, 3, 3), (3,))
        for layout in ["NHWC", "NCHW"]
    },
    **{
        name: (
            lambda x, y, name=name: getattr(tf.ops, name)([[0, 4], [[1], [0]]], [x, y]),
            (2, 3),
            (2, 1, 3),
        )
        for name in ["dynamic_stitch", "parallel_dynamic_stitch"]
    },
    **{
        name: (
            lambda x, y, name=name: getattr(tf.ops, name)(x, POINTS, y, "IGNORE"),
            (2, 2, 3),
            (4, 3),
        )
        for name in ["tensor_scatter_add", "tensor_scatter_update"]
    },
    "scatter": (lambda x: tf.ops.scatter_nd(POINTS, x, [2, 2, 3], "IGNORE"), (4, 3)),
    "gather points": (lambda x: tf.ops.gather_nd(x, POINTS, "IGNORE"), (2, 2, 3)),
    "gather rows as points": (lambda x: tf.ops.gather_nd(x, [[1], [1], [0]]), (3, 2)),
    "partition": (
        lambda x: tf.multiply(*tf.ops.dynamic_partition(x, [[1, 0], [2, 1]], 3)[:2]),
        (2, 2, 3),
    ),
    "product": (lambda x: tf.ops.prod(x, [2, 0]) + tf.ops.prod(x, -1, True), (2, 3, 2)),
    "top k": (lambda x: tf.ops.top_kv2(x, 2).values, (2, 4)),
    "add many": (lambda x, y: tf.ops.add_n([x, y, x]), (2,), (2,)),
    "clip": (lambda x, y: tf.ops._clip_by_value(x, y - 0.2, y[0, 0] * 0 + x[0, 0]), (3, 4), (3, 4)),
    "one hot": (lambda x: tf.ops.one_hot([1, -1], 3, x[0], x[1], 0), (2,)),
    "band": (lambda x: tf.ops.matrix_band_part(x, 0, 1), (2, 3, 3)),
    "equal batches": (lambda x, y: tf.ops.batch_mat_mul(x, y, True), (2, 3, 2), (2, 3, 4)),
    "checks": (lambda x: tf.ops.check_numerics(tf.ops.ensure_shape(x, [None]), "x"), (2,)),
    "identities": (lambda x, y: tf.multiply(*tf.ops.identity_n([x, y, x])[:2]), (2,), (2,)),
    "bins": (lambda w: tf.ops.bincount(VALUES, 3, w), (2, 3)),
    "bins of rows": (lambda w: tf.ops.dense_bincount(VALUES, 3, w), (2, 3)),
    "bins of presence": (lambda w: tf.ops.dense_bincount(VALUES, 3, w, True), (2, 3)),
    "sqrt": (tf.sqrt, (3,)),
    "log": (tf.log, (3,)),
    **{
        f"{name} {axis} {keepdims}": (
            lambda x, how=(name, axis, keepdims): getattr(tf, how[0])(x, *how[1:]),
            (2, 3, 2),
        )
        for name in ["reduce_sum", "reduce_mean", "reduce_max", "reduce_min"]
        for axis, keepdims in [(None, False), (-1, False), ([0, 2], True)]
    },
    "matmul": (tf.matmul, (2, 2, 3), (3, 4)),
    "matmul a": (lambda a, b: tf.matmul(a, b, True), (3, 2), (2, 3, 4)),
    "matmul b": (lambda a, b: tf.matmul(a, b, False, True), (2, 3), (4, 3)),
    "matmul both": (lambda a, b: tf.matmul(a, b, True, True), (3, 2), (4, 3)),
    "where": (lambda x, y: tf.where(MASK, x, y), (3,), (2, 1)),
    "reshape": (lambda x: tf.squeeze(tf.expand_dims(tf.reshape(x, [3, -1]), 1), 1), (2, 3)),
    "permute": (lambda x: tf.transpose(x, [1, 2, 0]), (2, 3, 4)),
    "broadcast_to": (lambda x: tf.broadcast_to(x, [2, 3, 2]), (3, 1)),
    "fill": (lambda x: tf.fill([2, 3], x[0]), (2,)),
    "tile": (lambda x: tf.ops.tile(x, [2, 3]), (2, 2)),
    "reverse": (lambda x: tf.ops.reverse_v2(x, [1]) * x, (2, 3)),
    "block": (lambda x: tf.ops._slice(x, [1, 0], [-1, 2]), (3, 3)),
    "pad with zeros": (lambda x: tf.ops.pad(x, [[1, 0], [2, 1]]), (2, 2)),
    "pad with a value": (lambda x: tf.ops.pad_v2(x, [[1, 2]], x[1] * x[0]), (2,)),
    "split": (lambda x: tf.multiply(*tf.ops.split(1, x, 3)[1:]), (2, 3)),
    "split by sizes": (lambda x: tf.multiply(*tf.ops.split_v(x, [1, -1], 1, 2)), (2, 3)),
    "select rows": (lambda x, y: tf.ops.select([True, False], x, y), (2, 3), (2, 3)),
    "old add": (tf.ops.add, (2, 1), (3,)),
    "no nan": (lambda x, y: tf.ops.mul_no_nan(tf.ops.div_no_nan(x, y), x), (2, 1), (3,)),
    "conjugate": (lambda x: registry.find("_Conj").positional(x), (2,)),
    "lists": (through_lists, (3, 2)),
    "list scatter and gather": (through_scatter, (3, 2)),
    "list of pieces": (through_pieces, (3, 2)),
    **ragged_gradient_cases.CASES,
    "ragged variants": (lambda x: through_variants(through_variants(x, True) * x, False), (3, 2)),
    "concat": (lambda x, y: tf.concat([x, y, x], -1), (2, 1), (2, 3)),
    "stack": (lambda x, y: tf.stack([x, y], -2) * [[x[0, 0]], [y[1, 1]]], (2, 3), (2, 3)),
    "unstack": (lambda x: tf.multiply(*tf.unstack(x, 3, -1)[::2]), (2, 3)),
    "slice": (lambda x: x[::-2, None, ..., tf.size(x) - 23], (3, 2, 4)),
    "mask": (lambda x: x[MASK], (2, 3)),
    "gather": (lambda x: tf.gather(x, [[2, 0], [2, 2]]) + tf.gather(x, 1), (3, 2)),
    "gather columns": (lambda x: tf.gather(x, [[2, 0], [2, 2]], axis=1), (2, 3, 2)),
    "gather in batches": (lambda x: tf.gather(x, [[2, 2], [0, 1]], batch_dims=1), (2, 3, 2)),
    "segments": (lambda x: tf.unsorted_segment_sum(x, [2, -1, 2, 0], 3), (4, 2)),
    "cast": (lambda x: tf.ops.cast(x, tf.float64), (2,)),
    "to_dense": (
        lambda x: tf.sparse.to_dense(tf.SparseTensor([[0, 1], [1, 0]], x[:2], [2, 3]), x[2]),
        (3,),
    ),
    "pad": (
        lambda x, y: tf.RaggedTensor.from_row_lengths(x, [2, 0, 1]).to_tensor(y),
        (3, 2),
        (2,),
    ),
    "custom": (cube, (2,)),
    "count": (lambda w: tf.ops.dense_count_sparse_output(VALUES, w, False, -1, 5)[1], (2, 3)),
    "count vector": (lambda w: tf.ops.dense_count_sparse_output([3, 0, 3], w, False)[1], (3,)),
    "count binary": (lambda w: tf.ops.dense_count_sparse_output([3, 0, 3], w, True)[1], (3,)),
    "count ragged": (
        lambda w: tf.ops.ragged_count_sparse_output([0, 3, 3, 4], [2**62, 1, 2**62, 1], w, False)[
            1
        ],
        (4,),
    ),
    "count sparse": (
        lambda w: tf.ops.sparse_count_sparse_output(
            [[2**40, 0], [0, 1], [2**40, 1]], [4, 4, 4], [2**41, 2], w, False
        )[1],
        (3,),
    ),
    "if": (lambda x: tf.ops._if(0, [x], [2], tf.exp, lambda y: y * x)[0], (2,)),
    "stateless if": (lambda x: tf.ops.stateless_if(1, [x], [2], tf.exp, tf.log)[0], (2,)),
    "case": (lambda x: tf.ops.case(1, [x], [2], [tf.exp, tf.log])[0], (2,)),
    "stateless case": (lambda x: tf.ops.stateless_case(0, [x], [2], [tf.exp, tf.log])[0], (2,)),
    "while": (loop(tf.ops._while), (2,)),
    "slope in a loop": (slope_in_a_loop, (2,)),
    "stateless while": (loop(tf.ops.stateless_while), (2,)),
    "for": (lambda x: tf.ops._for(0, 2, 1, [x], lambda i, y: y * x[i])[0], (2,)),
    "call": (lambda x: tf.ops.partitioned_call([x, x], [2], tf.multiply)[0], (2,)),
    "stateful call": (lambda x: tf.ops.stateful_partitioned_call([x], [2], cube)[0], (2,)),
    "remote call": (lambda x: tf.ops.remote_call("", [x], [2], tf.exp)[0], (2,)),
    "symbolic gradient": (
        lambda x, g: tf.ops.symbolic_gradient([x, g], [2], tf.log)[0],
        (2,),
        (2,),
    ),
    **sparse_gradient_cases.CASES,
}
# Their rules are checked where there is a variable, a second task or a table: see test_tape.py,
# test_other_tasks.py, and test_gradients.py and test_pooling.py in embedding.
CHECKED_ELSEWHERE = {
    "ReadVariableOp",
    "ResourceGather",
    "_CallInTask",
    "_EmbeddingLookup",
    "_EmbeddingPool",
    "_PairedRowProducts",
}


def directional(f, directions):
    """The derivative of the scalar `f` along the directions, as a function."""

    def derivative(*xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            y = f(*xs)
        gradients = tape.gradient(y, xs, unconnected_gradients="zero")
        for gradient, x in zip(gradients, xs, strict=True):
            assert tf.convert_to_tensor(gradient).shape.is_compatible_with(x.shape)
        return sum(tf.reduce_sum(g * d) for g, d in zip(gradients, directions, strict=True))

    return derivative


def check(name, mode):
    function, *shapes = CASES[name]
    random = np.random.default_rng(0)
    xs = [random.uniform(0.5, 1.5, shape) for shape in shapes]

    def f(*xs):
        return tf.reduce_sum(tf.tanh(function(*xs) * 0.1 + 0.3))

    def traced(g):
        shapeless = [tf.TensorSpec(None, tf.float64)] * len(xs)
        return tf.function(g, shapeless if mode == "shapes unknown" else None)

    f = traced(f) if mode == "tape outside" else f
    for _ in range(2):
        directions = [random.normal(size=shape) for shape in shapes]
        ahead, behind = (
            float(f(*(tf.constant(x + step * d) for x, d in zip(xs, directions, strict=True))))
            for step in (1e-6, -1e-6)
        )
        f = directional(f, directions)
        run = traced(f) if mode in ("tape inside", "shapes unknown") else f
        found = float(run(*map(tf.constant, xs)))
        assert found == pytest.approx((ahead - behind) / 2e-6, rel=1e-5, abs=1e-8)


@pytest.mark.parametrize("mode", ["eager", "tape outside", "tape inside", "shapes unknown"])
@pytest.mark.parametrize("name", CASES)
def test_rule_agrees_with_finite_differences(name, mode):
    check(name, mode)


def test_every_op_has_its_rules_and_every_gradient_rule_is_checked(monkeypatch):
    ops = [registry.find(name).op for name in INDEX]
    # Only a pass can make an op that is neither eager nor traceable, so no file can name one.
    ops = [op for op in ops if op.is_eager or op.shape_rule or not op.name.startswith("_")]
    assert [op.name for op in ops if op.shape_rule is None] == []
    forward_only = [op.name for op in ops if op.gradient_rules is None and op.call_rule is None]
    assert [n for n in forward_only if not INDEX[n][0].startswith(("nn.", "exported."))] == []

    applied, apply_rules = set(), backprop._apply_rules

    def spy(call, op, upstreams, edges):
        applied.update((op.name, position) for position, _, _ in edges)
        return apply_rules(call, op, upstreams, edges)

    monkeypatch.setattr(backprop, "_apply_rules", spy)
    for name in CASES:
        check(name, "tape outside")
        check(name, "tape inside")
    rules = {(op.name, None) for op in ops if op.call_rule and not op.name.startswith("_Taped")}
    rules |= {(op.name, n) for op in ops for n, rule in enumerate(op.gradient_rules or ()) if rule}
    assert {name for name, _ in rules - applied} == CHECKED_ELSEWHERE
