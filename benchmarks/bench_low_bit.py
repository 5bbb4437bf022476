"""Low-bit formats."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import torch
from harness import (
    Call,
    Row,
    benchmark,
    benchmark_at_two_sizes,
    in_new_process,
    memory_floor,
    race,
    short,
)
from numpy.typing import NDArray

from tfops import subbyte
from tfops.onnx import helper

COUNT = 16_000_000
E4M3 = onnx.TensorProto.FLOAT8E4M3FN


def weights(count: int) -> NDArray[np.float32]:
    """Past the range of four bits, but within float8's, where the peers' rules agree."""
    return 3 * np.random.default_rng(0).standard_normal(count, np.float32)


def as_bytes(result: Any) -> NDArray[np.uint8]:
    if isinstance(result, torch.Tensor):
        result = result.view(torch.uint8).numpy()
    elif isinstance(result, onnx.TensorProto):
        result = result.raw_data
    return np.frombuffer(result, np.uint8)


def in_onnxruntime(node: Any, x: NDArray[Any], output_type: int, *constants: Any) -> Call:
    inputs = [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)]
    outputs = [helper.make_tensor_value_info("y", output_type, x.shape)]
    model = helper.make_model(helper.make_graph([node], "g", inputs, outputs, constants))
    options = onnxruntime.SessionOptions()
    # Its idle threads would otherwise spin while the next contender is timed.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"x": x})[0]


@benchmark_at_two_sizes
def float32_to_float8(scale: int) -> Row:
    x = weights(COUNT * scale)
    return race(
        f"float32 to float8 e4m3fn, {short(x.size)}",
        lambda: subbyte.cast(x, ml_dtypes.float8_e4m3fn),
        {
            "PyTorch": lambda: torch.from_numpy(x).to(torch.float8_e4m3fn),
            "ml_dtypes": lambda: x.astype(ml_dtypes.float8_e4m3fn),
            "onnxruntime": in_onnxruntime(helper.make_node("Cast", "x", "y", to=E4M3), x, E4M3),
        },
        speedup=1.4,
        floor=memory_floor(x, x.size),
        items=x.size,
        view=as_bytes,
    )


@benchmark_at_two_sizes
def float8_to_float32(scale: int) -> Row:
    x = subbyte.cast(weights(COUNT * scale), ml_dtypes.float8_e4m3fn)
    tensor = torch.from_numpy(x.view(np.uint8)).view(torch.float8_e4m3fn)
    return race(
        f"float8 e4m3fn to float32, {short(x.size)}",
        lambda: subbyte.cast(x, np.float32),
        {"PyTorch": tensor.float, "ml_dtypes": lambda: x.astype(np.float32)},
        speedup=8,
        floor=memory_floor(x, 4 * x.size),
        items=x.size,
        view=as_bytes,
    )


@benchmark_at_two_sizes
def float32_to_bfloat16(scale: int) -> Row:
    x = weights(COUNT * scale)
    return race(
        f"float32 to bfloat16, {short(x.size)}",
        lambda: subbyte.cast(x, ml_dtypes.bfloat16),
        {"PyTorch": torch.from_numpy(x).bfloat16, "ml_dtypes": lambda: x.astype("bfloat16")},
        speedup=0.9,
        floor=memory_floor(x, 2 * x.size),
        items=x.size,
        view=lambda result: as_bytes(result if torch.is_tensor(result) else result.view(np.uint8)),
    )


@benchmark_at_two_sizes
def float32_to_packed_float4(scale: int) -> Row:
    x = weights(COUNT * scale)
    return race(
        f"float32 to packed float4, {short(x.size)}",
        lambda: subbyte.pack(x, ml_dtypes.float4_e2m1fn),
        {"ml_dtypes and onnx": lambda: onnx.numpy_helper.from_array(x.astype("float4_e2m1fn"))},
        speedup=15,
        floor=memory_floor(x, x.size // 2),
        items=x.size,
        view=as_bytes,
    )


@benchmark
def float32_to_packed_int4(scale: int) -> Row:
    x = weights(COUNT * scale)

    def with_numpy() -> Any:
        return onnx.numpy_helper.from_array(np.clip(np.rint(x), -8, 7).astype(ml_dtypes.int4))

    return race(
        f"float32 to packed int4, {short(x.size)}",
        lambda: subbyte.pack(x, ml_dtypes.int4),
        {"NumPy and onnx": with_numpy},
        speedup=10,
        floor=memory_floor(x, x.size // 2),
        items=x.size,
        view=as_bytes,
    )


@benchmark_at_two_sizes
def quantize_by_block(scale: int) -> Row:
    x = weights(COUNT * scale).reshape(-1, 3200)
    blocks = x.reshape(len(x), -1, 32)
    scales = np.abs(blocks).max(axis=2) / 7

    def with_numpy() -> Any:
        rounded = np.clip(np.rint(blocks / scales[..., None]), -8, 7)
        return onnx.numpy_helper.from_array(rounded.astype(ml_dtypes.int4))

    return race(
        f"Quantise to packed int4 in blocks of 32, {short(x.size)}",
        lambda: subbyte.quantize(x, ml_dtypes.int4, scales, block_size=32),
        {"NumPy and onnx": with_numpy},
        speedup=10,
        floor=memory_floor(x, x.size // 2),
        items=x.size,
        view=as_bytes,
    )


# Runs `make_tensor` for each line that it reads, and answers when it is done.
_OLD_ONNX_WORKER = """
import sys, numpy, onnx
assert onnx.__version__.startswith("1.17.")
x = numpy.load(sys.argv[1] + "/x.npy")
for request in sys.stdin:
    tensor = onnx.helper.make_tensor("x", onnx.TensorProto.FLOAT8E4M3FN, x.shape, x)
    onnx.save_tensor(tensor, sys.argv[1] + "/tensor.pb")
    print(flush=True)
"""


@contextmanager
def make_tensor_of_onnx_1_17(x: NDArray[Any]) -> Iterator[Call]:
    """Two versions cannot share a process, so this one is installed and run apart."""
    with tempfile.TemporaryDirectory() as folder:
        install = ["install", "--quiet", "--no-deps", "--target", folder, "onnx==1.17.0"]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        np.save(f"{folder}/x.npy", x)
        with subprocess.Popen(
            [sys.executable, "-c", _OLD_ONNX_WORKER, folder],
            env={**os.environ, "PYTHONPATH": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        ) as worker:

            def call() -> Any:
                assert worker.stdin
                assert worker.stdout
                worker.stdin.write(b"\n")
                worker.stdout.readline()
                return onnx.load_tensor(f"{folder}/tensor.pb")

            yield call


@benchmark
def make_tensor(scale: int) -> Row:
    x = weights(1_000_000 * scale)
    with make_tensor_of_onnx_1_17(x) as old:
        return race(
            f"`make_tensor` of {short(x.size)} floats as float8",
            lambda: helper.make_tensor("x", E4M3, x.shape, x),
            {
                f"onnx {onnx.__version__}": lambda: onnx.helper.make_tensor("x", E4M3, x.shape, x),
                "onnx 1.17": old,
            },
            speedup=2,
            items=x.size,
            view=lambda tensor: tensor.SerializeToString(),
        )


@benchmark
def memory_beyond_the_result(scale: int) -> Row:
    source = f"""
        import numpy as np
        from tfops import subbyte

        def peak():
            with open("/proc/self/status") as status:
                return next(int(line.split()[1]) * 1024 for line in status if "VmHWM" in line)

        x = np.ones(({5000 * scale}, 3200), np.float32)
        scales = np.ones((len(x), 100), np.float16)
        before = peak()
        results = [subbyte.cast(x, "float8_e4m3fn"), subbyte.pack(x, "float4_e2m1fn")]
        results.append(subbyte.quantize(x, "int4", scales, block_size=32))
        results.append(subbyte.dequantize(results[-1], "int4", x.shape, scales, block_size=32))
        print(peak() - before - sum(result.nbytes for result in results))
    """
    extra = int(in_new_process(source)) / 1e6
    work = f"Memory beyond the results: cast, pack, quantise and dequantise {short(COUNT * scale)}"
    return Row(work, f"{extra:.1f} MB", "", "", "under 4 MB", extra < 4)
