"""Quantises a model's weights to each low-bit format, and reports the size, error and time.

    python examples/quantize_weights.py [model.safetensors | model.onnx]

Without a file, it makes random weights. Reading a file needs `safetensors` or `onnx`.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfops import subbyte

Array = NDArray[Any]
BLOCK = 32


def read_safetensors(path: Path) -> Iterator[tuple[str, Array]]:
    from safetensors import safe_open

    with safe_open(path, "numpy") as file:
        for name in file.keys():  # noqa: SIM118 (it is not a dict)
            if file.get_slice(name).get_dtype() in ("F64", "F32", "F16", "BF16"):
                yield name, file.get_tensor(name)


def read_onnx(path: Path) -> Iterator[tuple[str, Array]]:
    import onnx

    from tfops.onnx import numpy_helper

    types = onnx.TensorProto
    for tensor in onnx.load(path).graph.initializer:
        if tensor.data_type in (types.DOUBLE, types.FLOAT, types.FLOAT16, types.BFLOAT16):
            yield tensor.name, numpy_helper.to_array(tensor)


def read_weights(path: Path) -> list[Array]:
    """The file's float tensors of two or more axes, as float32 matrices."""
    read = {".safetensors": read_safetensors, ".onnx": read_onnx}.get(path.suffix.lower())
    if read is None:
        sys.exit(f"{path}: expected a .safetensors or .onnx file")
    try:
        tensors = [(name, array) for name, array in read(path) if array.ndim >= 2 and array.size]
    except Exception as error:  # Each library has its own classes for a damaged file.
        sys.exit(f"{path}: cannot read it: {error}")
    weights = []
    for name, array in tensors:
        matrix = subbyte.cast(array, np.float32).reshape(len(array), -1)
        if np.isfinite(matrix).all():
            weights.append(matrix)
        else:
            print(f"Skipping {name}, which holds infinity or NaN.")
    if not any(matrix.any() for matrix in weights):
        sys.exit(f"{path}: it has no float weights of two or more axes")
    return weights


def make_weights() -> list[Array]:
    """Heavy tails, as trained weights have."""
    rng = np.random.default_rng(0)
    shapes = [(4096, 384), (1536, 384), (384, 1536)]
    return [(0.03 * rng.standard_t(6, shape)).astype(np.float32) for shape in shapes]


def by_block(reduce: np.ufunc, matrix: Array) -> Array:
    return reduce.reduceat(matrix, np.arange(0, matrix.shape[1], BLOCK), axis=1)


def positive(scale: Any, dtype: str = "float32") -> Array:
    """A block of zeros still needs a scale that one can divide by."""
    limits = np.finfo(dtype)
    return subbyte.cast(np.clip(scale, limits.smallest_subnormal, limits.max), dtype)


# Each of these chooses the scales for a matrix, and returns them as keywords of `quantize`.


def per_tensor(largest: float) -> Callable[[Array], dict[str, Any]]:
    return lambda matrix: {"scale": positive(np.abs(matrix).max() / largest)}


def int8_rows(matrix: Array) -> dict[str, Any]:
    return {"scale": positive(np.abs(matrix).max(axis=1) / 127), "axis": 0}


def uint2_blocks(matrix: Array) -> dict[str, Any]:
    low = np.minimum(by_block(np.minimum, matrix), 0)
    high = np.maximum(by_block(np.maximum, matrix), 0)
    scale = positive((high - low) / 3, "float16")
    return {"scale": scale, "zero_point": subbyte.cast(-low / scale, "uint2"), "block_size": BLOCK}


class Scheme(NamedTuple):
    title: str
    dtype: str
    choose_scales: Callable[[Array], dict[str, Any]] | None = None


SCHEMES = [
    Scheme("float16", "float16"),
    Scheme("bfloat16", "bfloat16"),
    Scheme("float8 e4m3fn, per tensor", "float8_e4m3fn", per_tensor(448)),
    Scheme("float8 e5m2, per tensor", "float8_e5m2", per_tensor(57344)),
    Scheme("int8, per row", "int8", int8_rows),
    Scheme("uint2, blocks, zero points", "uint2", uint2_blocks),
]

# For these, `quantize_blocks` chooses the scales.
BLOCK_SCHEMES = {
    "int8": "int8, blocks",
    "mxfp8": "MXFP8",
    "uint4": "uint4, blocks, zero points",
    "int4": "int4, blocks",
    "nvfp4": "NVFP4",
    "mxfp4": "MXFP4",
}


def sum_of_squares(array: Array) -> float:
    return float(np.square(array, dtype=np.float64).sum())


def stored_size(*parameters: Any) -> int:
    arrays = [each for each in parameters if isinstance(each, np.ndarray | np.generic)]
    return sum(subbyte.pack(array, array.dtype).size for array in arrays)


def measure(scheme: Scheme, matrix: Array) -> tuple[int, float, float, float]:
    """Returns the bytes stored, the squared error, and the seconds to pack and to restore."""
    dtype, shape = scheme.dtype, matrix.shape
    start = time.perf_counter()
    scales = scheme.choose_scales(matrix) if scheme.choose_scales else {}
    packed = subbyte.quantize(matrix, dtype, **scales) if scales else subbyte.pack(matrix, dtype)
    middle = time.perf_counter()
    restore = subbyte.dequantize if scales else subbyte.unpack
    restored = restore(packed, dtype, shape, out_dtype=np.float32, **scales)
    end = time.perf_counter()
    size = stored_size(packed, *scales.values())
    return size, sum_of_squares(restored - matrix), middle - start, end - middle


def measure_blocks(scheme: str, matrix: Array) -> tuple[int, float, float, float]:
    start = time.perf_counter()
    blocks = subbyte.quantize_blocks(matrix, scheme)
    middle = time.perf_counter()
    restored = blocks.dequantize()
    end = time.perf_counter()
    size = stored_size(blocks.data, blocks.scale, blocks.zero_point, blocks.tensor_scale)
    return size, sum_of_squares(restored - matrix), middle - start, end - middle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("model", nargs="?", type=Path, help="a .safetensors or .onnx file")
    model = parser.parse_args().model
    weights = make_weights() if model is None else read_weights(model)
    count = sum(matrix.size for matrix in weights)
    energy = sum(map(sum_of_squares, weights))

    print(f"{len(weights)} tensors, {count:,} weights, {4 * count / 1e6:.1f} MB as float32\n")
    print(f"{'Format':28}{'MB':>8}{'Bits':>7}{'Error':>9}{'Pack ms':>9}{'Restore ms':>12}")
    results = {scheme.title: [measure(scheme, m) for m in weights] for scheme in SCHEMES}
    for name, title in BLOCK_SCHEMES.items():
        results[title] = [measure_blocks(name, m) for m in weights]
    for title, measures in results.items():
        size, error, packing, restoring = np.sum(measures, axis=0)
        print(
            f"{title:28}{size / 1e6:8.2f}{8 * size / count:7.2f}"
            f"{math.sqrt(error / energy):9.2%}{packing * 1e3:9.1f}{restoring * 1e3:12.1f}"
        )
    print(f"\nBlocks hold {BLOCK} weights, or 16 in NVFP4. Sizes and times include the scales.")
    print("The error is the root mean square, relative to that of the weights.")


if __name__ == "__main__":
    main()
