"""Convolution and pooling."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
from harness import BENCHMARKS, Benchmark, Row, race

import tfops

# Gets the library's raw ops and a batch of texts, as images with a height of 1.
Work = Callable[[Any, Any], Any]

TOKENS = 64
ONES = [1, 1, 1, 1]


def _floats(*shape: int) -> Any:
    return np.random.default_rng(0).uniform(0.5, 1.5, shape).astype(np.float32)


def _as_graph(lib: Any, work: Work, texts: Any) -> Any:
    function, tensor = lib.function(lambda x: work(lib.raw_ops, x)), lib.constant(texts)
    return lambda: function(tensor)


def _register(title: str, channels: int, work: Work, batch: int) -> None:
    def measure(scale: int) -> Row:
        texts = _floats(batch, 1, TOKENS * scale, channels)
        return race(
            f"{title}, {TOKENS * scale} tokens of {channels} channels, batch {batch}",
            _as_graph(tfops, work, texts),
            {"TensorFlow graph": _as_graph(tensorflow, work, texts)},
            speedup=2 if batch == 1 else 0.8,
            calls=20 if batch == 1 else 1,
            unit="µs",
            tolerance=1e-4,
        )

    measure.__name__ = f"{title}_{channels}_{batch}"
    BENCHMARKS.append(Benchmark(measure, (1,)))


def _convolve(width: int, channels: int, outputs: int) -> Work:
    filter = _floats(1, width, channels, outputs)
    return lambda ops, x: ops.Conv2D(input=x, filter=filter, strides=ONES, padding="SAME")


def _max_pool(ops: Any, x: Any) -> Any:
    return ops.MaxPool(input=x, ksize=[1, 1, 2, 1], strides=[1, 1, 2, 1], padding="VALID")


def _avg_pool(ops: Any, x: Any) -> Any:
    return ops.AvgPool(value=x, ksize=[1, 1, 3, 1], strides=ONES, padding="SAME")


for _batch in (1, 256):
    _register("`Conv2D` by 32 filters of width 5", 16, _convolve(5, 16, 32), _batch)
    _register("`Conv2D` by 128 filters of width 3", 300, _convolve(3, 300, 128), _batch)
    _register("`MaxPool` of pairs", 128, _max_pool, _batch)
    _register("`AvgPool` of width 3", 128, _avg_pool, _batch)
