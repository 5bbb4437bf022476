"""Single array ops."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
from harness import BENCHMARKS, Benchmark, Row, race, short

import tfops

# Gets the library and the tensors.
Work = Callable[..., Any]


def _floats(*shape: int) -> Any:
    return np.random.default_rng(0).uniform(0.5, 1.5, shape).astype(np.float32)


def _ids(count: int, limit: int) -> Any:
    return np.random.default_rng(1).integers(limit, size=count, dtype=np.int32)


def _bound(lib: Any, work: Work, arrays: Any) -> Any:
    tensors = list(map(lib.constant, arrays))
    return lambda: work(lib, *tensors)


def _register(name: str, measure: Callable[[int], Row], scales: tuple[int, ...]) -> None:
    measure.__name__ = name
    BENCHMARKS.append(Benchmark(measure, scales))


def _small(name: str, work: Work, *arrays: Any) -> None:
    def measure(scale: int) -> Row:
        return race(
            f"Eager `{name}` on [4, 8]",
            _bound(tfops, work, arrays),
            {"TensorFlow": _bound(tensorflow, work, arrays)},
            speedup=5,
            calls=200,
            unit="µs",
            tolerance=1e-5,
        )

    _register(f"small_{name}", measure, (1,))


def _large(title: str, work: Work, in_numpy: Work, make: Callable[[int], Any]) -> None:
    def measure(scale: int) -> Row:
        count = 10**6 * scale
        arrays = make(count)
        return race(
            title.format(f"{short(count)} floats"),
            _bound(tfops, work, arrays),
            {"TensorFlow": _bound(tensorflow, work, arrays), "NumPy": lambda: in_numpy(*arrays)},
            speedup=0.8,
            items=count,
            tolerance=1e-3,
        )

    _register(f"large_{title}", measure, (1, 10))


def _rows_of(width: int) -> Callable[[int], Any]:
    return lambda count: [_floats(count // width, width)]


def _softmax(x: Any) -> Any:
    powers = np.exp(x - x.max(-1, keepdims=True))
    powers /= powers.sum(-1, keepdims=True)
    return powers


def _top_ten(x: Any) -> Any:
    places = np.argpartition(x, -10)[:, -10:]
    order = np.argsort(-np.take_along_axis(x, places, 1), kind="stable")
    return np.take_along_axis(x, np.take_along_axis(places, order, 1), 1)


def _sum_by_id(x: Any, ids: Any) -> Any:
    if x.ndim == 1:
        return np.bincount(ids, x, 1000)
    sums = np.zeros((1000, x.shape[1]), x.dtype)
    np.add.at(sums, ids, x)
    return sums


def _sum_runs(x: Any, ids: Any) -> Any:
    return np.add.reduceat(x, np.searchsorted(ids, np.arange(ids[-1] + 1)))


_SMALL = _floats(4, 8)
_small("add", lambda tf, x: tf.add(x, x), _SMALL)
_small("exp", lambda tf, x: tf.exp(x), _SMALL)
_small("reduce_sum", lambda tf, x: tf.reduce_sum(x, 1), _SMALL)
_small("matmul", lambda tf, x: tf.matmul(x, x, transpose_b=True), _SMALL)
_small("gather", lambda tf, x, ids: tf.gather(x, ids), _SMALL, _ids(3, 4))
_small("concat", lambda tf, x: tf.concat([x, x], 1), _SMALL)
_small("softmax", lambda tf, x: tf.nn.softmax(x), _SMALL)
_small("top_k", lambda tf, x: tf.math.top_k(x, 3).values, _SMALL)
_small("cumsum", lambda tf, x: tf.cumsum(x, 1), _SMALL)
_small("einsum", lambda tf, x: tf.einsum("ik,jk->ij", x, x), _SMALL)

for _width in (1, 32):
    _large(
        f"Gather {{}} in rows of {_width}",
        lambda tf, x, ids: tf.gather(x, ids),
        lambda x, ids: x.take(ids, 0),
        lambda n, width=_width: [_floats(n // width, width), _ids(n // width, n // width)],  # type: ignore[misc]
    )
for _width, _axis in ((500, 0), (500, 1), (4, 1)):
    _large(
        f"Concat two halves of {{}}, in rows of {_width}, along axis {_axis}",
        lambda tf, x, y, axis=_axis: tf.concat([x, y], axis),
        lambda x, y, axis=_axis: np.concatenate([x, y], axis),
        lambda n, width=_width: list(_floats(2, n // 2 // width, width)),  # type: ignore[misc]
    )
for _width in (1000, 4):
    _large(
        f"Transpose {{}} in rows of {_width}",
        lambda tf, x: tf.transpose(x),
        lambda x: x.T.copy(),
        _rows_of(_width),
    )
for _width in (10_000, 100):
    _large(
        f"Top 10 of each row of {_width:,}, in {{}}",
        lambda tf, x: tf.math.top_k(x, 10).values,
        _top_ten,
        _rows_of(_width),
    )
for _width in (1000, 10):
    _large(
        f"Softmax of {{}} in rows of {_width}",
        lambda tf, x: tf.nn.softmax(x),
        _softmax,
        _rows_of(_width),
    )
_large(
    "`unsorted_segment_sum` of {} into 1,000",
    lambda tf, x, ids: tf.math.unsorted_segment_sum(x, ids, 1000),
    _sum_by_id,
    lambda n: [_floats(n), _ids(n, 1000)],
)
_large(
    "`unsorted_segment_sum` of {} in rows of 32, into 1,000",
    lambda tf, x, ids: tf.math.unsorted_segment_sum(x, ids, 1000),
    _sum_by_id,
    lambda n: [_floats(n // 32, 32), _ids(n // 32, 1000)],
)
for _width in (1, 32):
    _large(
        f"`segment_sum` of {{}} in rows of {_width}, 25 to a segment",
        lambda tf, x, ids: tf.math.segment_sum(x, ids),
        _sum_runs,
        lambda n, width=_width: [  # type: ignore[misc]
            _floats(n // width, width),
            np.arange(n // width, dtype=np.int32) // 25,
        ],
    )
for _name, _method in (("reduce_sum", "sum"), ("reduce_max", "max"), ("argmax", "argmax")):
    for _width, _axis in ((1000, 0), (1000, 1), (10, 0), (10, 1)):
        _large(
            f"`{_name}` of {{}} in rows of {_width}, along axis {_axis}",
            lambda tf, x, name=_name, axis=_axis: getattr(tf, name)(x, axis),
            lambda x, method=_method, axis=_axis: getattr(x, method)(axis),
            _rows_of(_width),
        )
_large("`reduce_mean` of all of {}", lambda tf, x: tf.reduce_mean(x), np.mean, _rows_of(1000))
