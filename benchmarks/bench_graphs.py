"""Graphs and gradients."""

from typing import Any

import numpy as np
import tensorflow
from harness import Call, Row, benchmark, benchmark_at_two_sizes, race, short

import tfops


def _rounded(result: Any) -> Any:
    """The libraries' `exp` and `tanh` differ in the last bits."""
    parts = result if isinstance(result, list | tuple) else [result]
    return [np.round(np.asarray(each, np.float64), 3) for each in parts]


def _inputs(lib: Any, rows: int) -> list[Any]:
    random = np.random.default_rng(0)
    shapes = [(rows, 8), (8, 8), (8,)]
    return [lib.constant(random.uniform(-1, 1, shape), lib.float32) for shape in shapes]


def _fifteen_ops(lib: Any, x: Any, weights: Any, bias: Any) -> Any:
    hidden = lib.tanh(lib.matmul(x, weights) + bias)
    gated = lib.sigmoid(hidden * 2.0 - x) * hidden
    spread = lib.sqrt(lib.square(gated) + 1.0)
    return lib.reduce_sum(lib.maximum(lib.exp(-spread), gated))


def _gradients(lib: Any, *inputs: Any) -> Any:
    with lib.GradientTape() as tape:
        tape.watch(inputs)
        loss = _fifteen_ops(lib, *inputs)
    return tape.gradient(loss, inputs)


def _against_tensorflow(work: str, prepare: Any, **options: Any) -> Row:
    peers = {"TensorFlow": prepare(tensorflow)}
    return race(work, prepare(tfops), peers, unit="µs", view=_rounded, **options)


def _calling(body: Any, traced: bool, scale: int) -> Any:
    def prepare(lib: Any) -> Call:
        def f(*inputs: Any) -> Any:
            return body(lib, *inputs)

        run, inputs = lib.function(f, autograph=False) if traced else f, _inputs(lib, 4 * scale)
        return lambda: run(*inputs)

    return prepare


@benchmark_at_two_sizes
def traced_call(scale: int) -> Row:
    work = f"Call a traced function of 15 ops on [{4 * scale}, 8]"
    return _against_tensorflow(work, _calling(_fifteen_ops, True, scale), speedup=10, calls=50)


@benchmark_at_two_sizes
def traced_layers(scale: int) -> Row:
    rows = 1000 * scale

    def prepare(lib: Any) -> Call:
        def f(x: Any) -> Any:
            centred = x - lib.reduce_mean(x, -1, keepdims=True)
            variance = lib.reduce_mean(lib.square(centred), -1, keepdims=True)
            normal = centred * lib.math.rsqrt(variance + 1e-3)
            gelu = 0.5 * normal * (1 + lib.math.erf(normal * 0.5**0.5))
            return gelu + 1  # Away from 0, since the tolerance is a share of each result.

        x = lib.constant(np.random.default_rng(0).normal(size=(rows, 64)), lib.float32)
        run = lib.function(f, autograph=False)
        return lambda: run(x)

    work = f"Call a traced layer normalization and GELU on [{rows}, 64]"
    peers = {"TensorFlow": prepare(tensorflow)}
    return race(work, prepare(tfops), peers, speedup=1, unit="µs", tolerance=1e-4)


@benchmark
def eager_gradient(scale: int) -> Row:
    work = "Tape and differentiate the 15 ops"
    return _against_tensorflow(work, _calling(_gradients, False, scale), speedup=10, calls=10)


@benchmark
def traced_gradient(scale: int) -> Row:
    work = "Call a traced function that differentiates the 15 ops"
    return _against_tensorflow(work, _calling(_gradients, True, scale), speedup=1, calls=50)


@benchmark_at_two_sizes
def traced_loop(scale: int) -> Row:
    turns = 10_000 * scale

    def prepare(lib: Any) -> Call:
        def f(count: Any, x: Any) -> Any:
            return lib.while_loop(lambda i, y: i < count, lambda i, y: (i + 1, y * 0.5 + x), [0, x])

        run, inputs = lib.function(f, autograph=False), [lib.constant(turns), lib.constant(1.5)]
        return lambda: run(*inputs)

    work = f"One of {short(turns)} turns of a traced `while_loop` of four scalar ops"
    return _against_tensorflow(work, prepare, speedup=1, items=turns)
