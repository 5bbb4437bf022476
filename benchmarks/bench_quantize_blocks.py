"""Low-bit formats."""

import functools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import gguf
import numpy as np
import torch
from harness import Row, benchmark, best_seconds, figure, short
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime.capi import _pybind_state as onnxruntime_kernels
from safetensors.numpy import load_file
from torchao.prototype.mx_formats.mx_tensor import MXTensor, ScaleCalculationMode
from torchao.prototype.mx_formats.nvfp4_tensor import NVFP4Tensor, per_tensor_amax_to_scale
from torchao.quantization import quant_primitives

from tfops import subbyte

Array = NDArray[Any]
BLOCK = 32
SPEEDUP = 5


class Contender(NamedTuple):
    """Blocks lie along the rows of a matrix. Only `quantize` is timed."""

    quantize: Callable[[Any], Any]
    restore: Callable[[Any], Any]
    prepare: Callable[[Array], Any] = np.asarray


@functools.cache
def minilm_matrices() -> list[Array]:
    path = hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    return [each for each in load_file(path).values() if each.ndim == 2 and each.dtype.kind == "f"]


def in_gguf(name: str) -> Contender:
    kind = gguf.GGMLQuantizationType[name]
    return Contender(lambda w: gguf.quantize(w, kind), lambda data: gguf.dequantize(data, kind))


def transposed(w: Array) -> Array:
    """onnxruntime's blocks lie along columns."""
    return np.ascontiguousarray(w.T)


def four_bits_in_onnxruntime(dtype: str) -> Contender:
    """The kernel behind its QDQ format, which is faster than the one for MatMulNBits."""

    def quantize(w: Array) -> Any:
        rows, columns = w.shape
        data, scale = np.empty(w.size // 2, np.uint8), np.empty((rows // BLOCK, columns), w.dtype)
        zero_point = np.zeros(scale.size // 2, np.uint8)
        onnxruntime_kernels.quantize_qdq_matmul_4bits(
            data, w, scale, zero_point, BLOCK, columns, rows, dtype == "int4"
        )
        return w.shape, data, scale, zero_point

    def restore(result: Any) -> Array:
        shape, data, scale, packed_zero_point = result
        zero_point = subbyte.unpack(packed_zero_point, dtype, scale.shape)
        return subbyte.dequantize(data, dtype, shape, scale, zero_point, axis=0, block_size=BLOCK).T

    return Contender(quantize, restore, transposed)


def eight_bits_in_onnxruntime() -> Contender:
    def quantize(w: Array) -> Any:
        rows, columns = w.shape
        scale = np.empty((columns, rows // BLOCK), w.dtype)
        data, unused = np.empty((*scale.shape, BLOCK), np.uint8), np.empty(scale.shape, np.uint8)
        onnxruntime_kernels.quantize_matmul_8bits(
            data, w, scale, unused, BLOCK, columns, rows, True
        )
        return data, scale

    def restore(result: Any) -> Array:
        data, scale = result
        return ((data - np.float32(128)) * scale[..., None]).reshape(len(data), -1)

    return Contender(quantize, restore, transposed)


def integers_in_torchao(mapping: str, low: int, high: int) -> Contender:
    """It leaves a code in each byte, and so does less than the others."""
    block, codes = (1, BLOCK), (torch.int8, low, high)

    def quantize(w: torch.Tensor) -> Any:
        kind = quant_primitives.MappingType[mapping]
        parameters = quant_primitives.choose_qparams_affine(w, kind, block, *codes)
        return quant_primitives.quantize_affine(w, block, *parameters, *codes), block, *parameters

    return Contender(
        quantize,
        lambda result: quant_primitives.dequantize_affine(*result, *codes),
        torch.from_numpy,
    )


def floats_in_torchao(quantize: Callable[[torch.Tensor], Any]) -> Contender:
    return Contender(quantize, lambda result: result.dequantize(torch.float32), torch.from_numpy)


def mx_in_torchao(dtype: torch.dtype, mode: str) -> Contender:
    return floats_in_torchao(lambda w: MXTensor.to_mx(w, dtype, BLOCK, ScaleCalculationMode[mode]))


def to_nvfp4(w: torch.Tensor) -> Any:
    return NVFP4Tensor.to_nvfp4(w, per_tensor_scale=per_tensor_amax_to_scale(w.abs().max()))


def quantize_all(contender: Contender, inputs: list[Any]) -> list[Any]:
    return [contender.quantize(each) for each in inputs]


def relative_error(contender: Contender, results: list[Any]) -> float:
    errors = energy = 0.0
    for result, w in zip(results, minilm_matrices(), strict=True):
        errors += np.square(np.asarray(contender.restore(result)) - w).sum(dtype=np.float64)
        energy += np.square(w).sum(dtype=np.float64)
    return math.sqrt(errors / energy)


def compare(scheme: str, peers: dict[str, Contender]) -> Row:
    """Each chooses other scales, so their errors are compared in place of their results."""
    ours = Contender(lambda w: subbyte.quantize_blocks(w, scheme), lambda each: each.dequantize())
    calls, seconds, errors = {}, {}, {}
    for name, contender in {"tfops": ours, **peers}.items():
        inputs = [contender.prepare(w) for w in minilm_matrices()]
        calls[name] = functools.partial(quantize_all, contender, inputs)
        start = time.perf_counter()
        results = calls[name]()
        seconds[name] = time.perf_counter() - start
        errors[name] = relative_error(contender, results)
    # One run is enough for a peer that is far behind the fastest.
    slow = 3 * min(seconds[name] for name in peers)
    seconds |= best_seconds({name: call for name, call in calls.items() if seconds[name] < slow})

    def describe(name: str) -> str:
        return f"{figure(1e3 * seconds[name])} ms (error {figure(100 * errors[name])}%)"

    ranked = sorted(peers, key=seconds.__getitem__)
    lead = seconds[ranked[0]] / seconds["tfops"]
    count = round(sum(w.size for w in minilm_matrices()), -5)
    return Row(
        f"`quantize_blocks` to {scheme}, MiniLM's {short(count)} weights",
        describe("tfops"),
        ", ".join(f"{name} {describe(name)}" for name in ranked),
        f"{lead:.1f}x",
        f"{SPEEDUP}x, at no greater error",
        lead >= SPEEDUP and math.isclose(errors["tfops"], min(errors.values()), rel_tol=1e-6),
    )


@benchmark
def blocks_of_int4(scale: int) -> Row:
    peers = {
        "onnxruntime": four_bits_in_onnxruntime("int4"),
        "gguf": in_gguf("Q4_0"),
        "torchao": integers_in_torchao("SYMMETRIC_NO_CLIPPING_ERR", -8, 7),
    }
    return compare("int4", peers)


@benchmark
def blocks_of_uint4(scale: int) -> Row:
    peers = {
        "onnxruntime": four_bits_in_onnxruntime("uint4"),
        "gguf": in_gguf("Q4_1"),
        "torchao": integers_in_torchao("ASYMMETRIC", -8, 7),
    }
    return compare("uint4", peers)


@benchmark
def blocks_of_int8(scale: int) -> Row:
    peers = {
        "onnxruntime": eight_bits_in_onnxruntime(),
        "gguf": in_gguf("Q8_0"),
        "torchao": integers_in_torchao("SYMMETRIC_NO_CLIPPING_ERR", -128, 127),
    }
    return compare("int8", peers)


# For the MX formats, torchao runs with its default rule for scales and with its most exact one.


@benchmark
def blocks_of_mxfp4(scale: int) -> Row:
    peers = {
        "gguf": in_gguf("MXFP4"),
        "torchao": mx_in_torchao(torch.float4_e2m1fn_x2, "FLOOR"),
        "torchao EVEN": mx_in_torchao(torch.float4_e2m1fn_x2, "EVEN"),
    }
    return compare("mxfp4", peers)


@benchmark
def blocks_of_mxfp8(scale: int) -> Row:
    peers = {
        "torchao": mx_in_torchao(torch.float8_e4m3fn, "FLOOR"),
        "torchao RCEIL": mx_in_torchao(torch.float8_e4m3fn, "RCEIL"),
    }
    return compare("mxfp8", peers)


@benchmark
def blocks_of_nvfp4(scale: int) -> Row:
    return compare("nvfp4", {"torchao": floats_in_torchao(to_nvfp4)})
