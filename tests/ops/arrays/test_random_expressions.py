"""Random expressions and their gradients against TensorFlow, on zeros, ties, inf and NaN."""

import random

import numpy as np
import pytest

import tfops

ELEMENTS = [0.0, 0.0, -0.0, 1.0, 1.0, -1.0, 0.5, 0.1, 2.0, 4.0, 6.0, -3.0]
ODD_ELEMENTS = [np.inf, -np.inf, np.nan]
# Each maps matrices of 4 x 4 to another: TensorFlow's `tanh` rounds otherwise past the last whole
# vector, which would break ties. `{0}` and `{1}` are expressions.
FORMS = [
    *(f"({{0}} {sign} {{1}})" for sign in ("+", "-", "*", "/", "//", "%", "@")),
    *(f"tf.{name}({{0}})" for name in ("abs", "sign", "square", "sqrt", "exp", "tanh", "sigmoid")),
    *(f"tf.{name}({{0}}, {{1}})" for name in ("maximum", "minimum")),
    *(f"(tf.reduce_{name}({{0}}, 1) + {{1}})" for name in ("sum", "mean", "max", "min")),
    "(-{0})",
    "({0} ** ({1} + 0.37))",  # Never 0 ** 0, whose slope is 0 here and NaN in TensorFlow.
    "tf.math.log({0})",
    "tf.math.softplus({0})",
    "tf.where(x > 0, {0}, {1})",
    "tf.where(x == y, {0}, 0)",
    "tf.transpose({0})",
    "tf.gather({0}, [2, 0, 2, 3])",
    "tf.concat([{0}[:, :1], {1}[::-1, 1:]], 1)",
    "tf.math.unsorted_segment_sum({0}, [1, 1, -1, 0], 4)",
]


def expression(chance, depth):
    if depth == 0:
        return chance.choice("xy")
    operands = [expression(chance, chance.randrange(depth)) for _ in range(2)]
    return chance.choice(FORMS).format(*operands)


def evaluate(lib, source, arrays):
    x, y = map(lib.constant, arrays)
    with lib.GradientTape() as tape:
        tape.watch([x, y])
        value = eval(source, {"tf": lib, "x": x, "y": y})
    gradients = tape.gradient(value, [x, y], unconnected_gradients="zero")
    return [lib.convert_to_tensor(each).numpy() for each in (value, *gradients)]


@pytest.mark.tensorflow
@pytest.mark.parametrize("elements", [ELEMENTS, ELEMENTS + ODD_ELEMENTS], ids=["finite", "odd"])
def test_values_and_gradients_are_tensorflows(tensorflow, elements):
    differences = []
    for seed in range(1500):
        chance = random.Random(seed)
        source = expression(chance, 3)
        arrays = np.reshape(chance.choices(elements, k=32), (2, 4, 4))
        pairs = zip(
            evaluate(tfops, source, arrays), evaluate(tensorflow, source, arrays), strict=True
        )
        for part, (ours, theirs) in enumerate(pairs):
            if not np.allclose(ours, theirs, 1e-9, 1e-9, equal_nan=True):
                differences.append((seed, source, ["value", "dx", "dy"][part]))
                break
    assert differences == []
