"""Groups of elementwise ops run as one node, and give the bits that the ops give."""

import numpy as np
import pytest
from pass_support import assert_same_both_ways, ops_run, without_passes

import tfops as tf
from tfops import errors
from tfops._ops import ops
from tfops._ops.arrays.common import run_kernel

ODD_FLOATS = [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-42, -1e-30, 3e38, -100.0, 88.5]


def floats(*shape, seed=0):
    return np.random.default_rng(seed).normal(0, 2, shape).astype(np.float32)


def traced(body, *shapes):
    return tf.function(body, input_signature=[tf.TensorSpec(each) for each in shapes])


def lstm_cell(z, c):
    i, f, g, o = tf.split(z + floats(48, seed=1), 4, axis=1)
    state = tf.sigmoid(f) * c + tf.sigmoid(i) * tf.tanh(g)
    mask = tf.tile(z[:, :1] > 0, [1, 12])
    return tf.where(mask, tf.sigmoid(o) * tf.tanh(state), c), ops.Select(mask, state, c)


def gru_cell(z, h):
    update, reset = tf.sigmoid(z[:, :12] + z[:, 12:24]), tf.sigmoid(z[..., 24:-12])
    return update * h + (1 - update) * tf.tanh(reset * z[:, -12:])


def layer_norm(x, _):
    centred = x - tf.reduce_mean(x, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    return ops.BiasAdd(centred * ops.Rsqrt(variance + 1e-3), floats(48, seed=2)), variance


def masked_softmax(x, _):
    scores = x * 0.35
    mask = tf.fill(tf.shape(scores), True) & (floats(48, seed=3) > 0)
    return ops.Softmax(tf.where(mask, scores, -1e9))


def both_gelus(x, _):
    return 0.5 * x * ops.Erfc(-x * 0.7071) - 0.5 * x * (1 + tf.tanh(0.8 * (x + 0.04 * x**3)))


def cosine(z, y):
    unit = y * ops.Rsqrt(tf.maximum(tf.reduce_sum(y * y, 1, keepdims=True), 1e-12))
    return tf.reduce_sum(unit * z[:, 5:17], axis=1)


@pytest.mark.parametrize("rows", [0, 1, 7, 1500])
@pytest.mark.parametrize(
    "layer", [lstm_cell, gru_cell, layer_norm, masked_softmax, both_gelus, cosine]
)
def test_a_layer_becomes_one_node(layer, rows):
    function = traced(layer, [None, 48], [None, 12])
    ran = assert_same_both_ways(function, floats(rows, 48), floats(rows, 12, seed=5))
    ran.pop("Shape", None)
    assert ran == {"_Chain": 1}


def test_chains_give_the_same_bits_on_every_kernel(every_kernel):
    z, c = floats(1500, 48), floats(1500, 12, seed=5)
    for layer in (lstm_cell, layer_norm, masked_softmax):
        assert_same_both_ways(traced(layer, [None, 48], [None, 12]), z, c)


UNARY = ["Neg", "Abs", "Square", "Reciprocal", "Sqrt", "Rsqrt", "Exp", "Log", "Log1p", "Erf"]
UNARY += ["Erfc", "Relu", "Relu6", "LeakyRelu", "Softsign", "Elu", "Selu", "Sigmoid", "Tanh"]
UNARY += ["Softplus", "Softmax", "LogSoftmax"]
BINARY = ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum"]
DIVIDING = ["RealDiv", "Div", "DivNoNan", "MulNoNan", "SquaredDifference"]
TESTS = ["Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual"]


@pytest.mark.parametrize("dtype", ["float32", "int32", "int64"])
def test_each_op_keeps_its_odd_cases(dtype):
    is_float = dtype == "float32"
    odd = ODD_FLOATS if is_float else [0, -1, 7, np.iinfo(dtype).min, np.iinfo(dtype).max]
    x, y = np.meshgrid(np.array(odd, dtype), np.array(odd, dtype))

    def body(x, y):
        x = tf.where(x < y, x, x)
        less = x < y
        made = [getattr(ops, name)(x, y) for name in BINARY + TESTS + DIVIDING * is_float]
        made += [
            tf.cast(x, each) for each in ("float32", "int32", "int64", "bool") if each != dtype
        ]
        made += [tf.cast(~less | (less & (x > 0)), dtype), ops.AddN([x, y, x])]
        made += [ops.ZerosLike(x), ops.OnesLike(x)]
        if is_float:
            made += [getattr(ops, name)(x) for name in UNARY]
            made += [getattr(ops, name)(x, -1) for name in ("Sum", "Mean", "Max", "Min")]
            made += [ops.ClipByValue(x, -1.0, 2.0), x**3]
        return made

    assert assert_same_both_ways(tf.function(body), x, y) == {"_Chain": 1}


def random_step(random, values):
    x, y, z = (values[i] for i in random.integers(len(values), size=3))
    choice, width = random.integers(11), x.shape[-1] if x.shape.rank else None
    if choice < 2:
        return getattr(ops, random.choice(["Tanh", "Abs", "Sigmoid", "Neg", "Floor"]))(x)
    if choice < 5:
        return getattr(ops, random.choice(BINARY))(x, y)
    if choice == 5:
        return tf.where(x > y, z, tf.fill(tf.shape(x), 2.0))
    if choice == 6 and x.shape.rank:
        name = random.choice(["Sum", "Mean", "Max"])
        return getattr(ops, name)(x, random.choice([-1, -1, 0]), bool(random.integers(3)))
    if choice == 7 and width:
        return x[..., random.integers(width) :]
    if choice == 8 and width and width % 2 == 0:
        return tf.split(x, [width // 2, -1], -1)[random.integers(2)]
    if choice == 9 and width == 1:
        return tf.tile(x, [1] * (x.shape.rank - 1) + [6])
    return ops.AddN([x, y])


def outcome(function, arrays):
    try:
        return [each.numpy() for each in function(*arrays)]
    except errors.InvalidArgumentError as error:
        return str(error)


@pytest.mark.parametrize("seed", range(120))
def test_random_graphs_give_the_same_results_or_errors(seed):
    random = np.random.default_rng(seed)
    whole = [[3, 5, 6], [40, 50, 6], [2, 1, 600], [9, 4], [700]][seed % 5]
    shapes = [
        [n if random.random() < 0.75 else 1 for n in whole][random.choice([0, 0, 0, 1, 3]) :]
        for _ in range(4)
    ]
    specs = [[n if random.random() < 0.7 else None for n in shape] for shape in shapes]

    def body(*inputs):
        values = list(inputs)
        while len(values) < 24:
            try:
                values.append(random_step(random, values[-7:]))
            except (errors.InvalidArgumentError, ValueError):
                continue
        return values[8::5]

    function = traced(body, *specs)
    arrays = [floats(*shape, seed=i) for i, shape in enumerate(shapes)]
    found = outcome(function, arrays)
    with without_passes():
        expected = outcome(function, arrays)
    if isinstance(expected, str):
        assert isinstance(found, str)
        return
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_an_output_keeps_its_own_shape_when_an_unknown_length_is_one():
    function = traced(lambda x, y: (tf.tanh(x), tf.tanh(x) * y), [None, 3], [None, 3])
    assert assert_same_both_ways(function, floats(4, 3), floats(1, 3)) == {"_Chain": 1}
    assert assert_same_both_ways(function, floats(1, 3), floats(4, 3)) == {"Tanh": 1, "Mul": 1}


@pytest.mark.parametrize(
    ("name", "rows", "call"),
    [
        ("Mul", 2, ops.Mul),
        ("AddN", 1, lambda x, y: ops.AddN([x, y])),
        ("Select", 1, lambda x, y: ops.Select(x > 0, x, y)),
    ],
)
def test_shapes_that_an_op_refuses_give_its_own_error(name, rows, call):
    function = traced(lambda x, y: call(tf.tanh(x), y), [None, 3], [None, 3])
    assert ops_run(function, floats(4, 3), floats(4, 3)) == {"_Chain": 1}
    with pytest.raises(errors.InvalidArgumentError, match=name):
        function(floats(4, 3), floats(rows, 3))


def test_a_chain_ends_at_a_write():
    variable = tf.Variable([1.0, 2.0])

    @tf.function
    def body(x):
        before = tf.abs(x * variable)
        variable.assign(before)
        return before + 2 * variable

    np.testing.assert_array_equal(body(tf.constant([-1.0, 3.0])), [3, 18])
    assert ops_run(body, tf.constant([1.0, 1.0]))["_Chain"] == 2


def test_a_long_chain_with_many_constants_outgrows_the_stack():
    def body(x):
        for i in range(300):
            x = x * 0.5 + float(i)
        return x

    assert assert_same_both_ways(traced(body, [None]), floats(1000)) == {"_Chain": 1}


@pytest.mark.parametrize(
    "steps",
    [
        "Neg float32 3 0",
        "Neg float32 3 1\ngive float32 3 1",
        "Neg float32 4 0\ngive float32 4 1",
        "Neg int32 3 0\ngive int32 3 1",
        "Mul float32 3 0\ngive float32 3 1",
        "columns float32 2 0 2\ngive float32 2 1",
        "spread float32 6 0\ngive float32 6 1",
        "give float32 3 0",
        "read float32 3 1\nNeg float32 3 1\ngive float32 3 2",
        "read float32 4 0\nNeg float32 4 1\ngive float32 4 2",
        "read int64 3 0\nNeg float32 3 0\ngive float32 3 2",
    ],
)
def test_a_program_that_does_not_fit_is_refused(steps):
    inputs, program = (tf.constant(floats(2, 3)),), f"read float32 3 0\n{steps}".encode()
    with pytest.raises(errors.InvalidArgumentError, match=r"program|routine"):
        run_kernel(ops._Chain, inputs, program, 1, False, (tf.float32,))
