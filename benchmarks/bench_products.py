"""Matrix products of float32."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow
import torch
from harness import BENCHMARKS, Benchmark, Row, race

import tfops

# Gets a library and its tensors.
Work = Callable[..., Any]


def _floats(shape: tuple[int, ...], seed: int) -> Any:
    return np.random.default_rng(seed).uniform(0.5, 1.5, shape).astype(np.float32)


def _as_graph(lib: Any, work: Work, arrays: list[Any]) -> Callable[[], Any]:
    function = lib.function(lambda *each: work(lib, *each))
    tensors = [lib.constant(each) for each in arrays]
    return lambda: function(*tensors)


def _register(
    title: str, shapes: list[tuple[int, ...]], work: Work, in_numpy: Work, in_torch: Work
) -> None:
    def measure(scale: int) -> Row:
        arrays = [_floats(shape, seed) for seed, shape in enumerate(shapes)]
        for_torch = list(map(torch.from_numpy, arrays))
        peers = {
            "NumPy": lambda: in_numpy(*arrays),
            "PyTorch": lambda: in_torch(*for_torch),
            "TensorFlow graph": _as_graph(tensorflow, work, arrays),
        }
        ours = _as_graph(tfops, work, arrays)
        return race(title, ours, peers, speedup=0.8, unit="µs", tolerance=1e-4)

    measure.__name__ = title
    BENCHMARKS.append(Benchmark(measure, (1,)))


for _batch in (1, 256):
    _register(
        f"Dense layer of 845 by 512 with bias and ReLU, batch {_batch}",
        [(_batch, 845), (845, 512), (512,)],
        lambda lib, x, weights, bias: lib.nn.relu(lib.nn.bias_add(x @ weights, bias)),
        lambda x, weights, bias: np.maximum(x @ weights + bias, 0),
        lambda x, weights, bias: torch.addmm(bias, x, weights).relu_(),
    )

_register(
    "`matmul` of two matrices of 1,024 by 1,024",
    [(1024, 1024)] * 2,
    lambda lib, a, b: a @ b,
    np.matmul,
    torch.matmul,
)
_register(
    "`einsum` of attention scores, 40 tokens and 2 heads of 8, batch 256",
    [(256, 40, 2, 8)] * 2,
    lambda lib, q, k: lib.einsum("btnh,bsnh->bnts", q, k),
    lambda q, k: q.transpose(0, 2, 1, 3) @ k.transpose(0, 2, 3, 1),
    lambda q, k: torch.einsum("btnh,bsnh->bnts", q, k),
)
_register(
    "The best 10 scores of 100k items of width 64, batch 64",
    [(64, 64), (100_000, 64)],
    lambda lib, x, items: lib.math.top_k(lib.matmul(x, items, transpose_b=True), 10).values,
    lambda x, items: np.sort(np.partition(x @ items.T, -10)[:, -10:])[:, ::-1],
    lambda x, items: torch.topk(x @ items.T, 10).values,
)
