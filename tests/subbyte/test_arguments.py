import re

import ml_dtypes
import numpy as np
import pytest
from support import run_script

import tfops
from tfops.subbyte import cast, dequantize, pack, quantize, unpack

X = np.ones((2, 6), np.float32)


@pytest.mark.parametrize("dtype", ["int4", ml_dtypes.int4, np.dtype(ml_dtypes.int4), tfops.int4])
def test_a_format_has_many_spellings(dtype):
    assert cast([1.5], dtype).dtype == ml_dtypes.int4


def test_tensors_are_arrays():
    packed = pack(tfops.constant([1.0, 2.0]), tfops.int4)
    assert unpack(tfops.constant(packed), tfops.int4, tfops.TensorShape([2])).tolist() == [1, 2]


@pytest.mark.parametrize("name", ["float32", "bfloat16", "float8_e4m3fn"])
def test_pytorch_tensors_are_arrays(name):
    torch = pytest.importorskip("torch")
    x = torch.tensor([[1.0, 2.0], [3.0, 4.0]]).to(getattr(torch, name))
    assert pack(x.T, "int4").tolist() == [0x31, 0x42]


def test_the_modules_load_when_first_used():
    run_script("""
        import sys
        import tfops
        assert tfops.subbyte.pack([1, 2], "int4").tolist() == [0x21]
        assert "onnx" not in sys.modules
        assert tfops.onnx.helper.float32_to_bfloat16(-2.0) == 0xC000
    """)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: cast(X, "e4m3"), TypeError, "cast: `dtype` must be one of .*int4.* 'e4m3'"),
        (lambda: cast(X, None), TypeError, "cast: `dtype` .* None"),
        (lambda: cast(X, np.dtype(">f2")), TypeError, "cast: `dtype` .*>f2"),
        (lambda: pack(X, tfops.string), TypeError, "pack: `dtype` .*string"),
        (lambda: cast(["1"], "int4"), TypeError, "cast: `x` must hold real numbers.* <U1"),
        (lambda: cast([1j], "int4"), TypeError, "cast: `x` .* complex128"),
        (lambda: cast(None, "int4"), TypeError, "cast: `x` .* object"),
        (lambda: cast([[1], [1, 2]], "int4"), ValueError, "cast: `x` is not an array"),
        (lambda: cast([1.0], "int64"), TypeError, "cast: neither float64 nor int64"),
        (lambda: cast(X, "int4", round_mode="even"), ValueError, "cast: `round_mode` .* 'even'"),
        (lambda: cast(X, "int4", round_mode="down"), ValueError, "cast: `round_mode` .* int4"),
        (lambda: unpack(b"12", "int4", 5), ValueError, "unpack: `data` must have 3 bytes.* has 2"),
        (lambda: unpack(b"12", "int4", 2), ValueError, "unpack: `data` must have 1 bytes.* has 2"),
        (lambda: unpack(b"1", "int4", [2**40] * 2), ValueError, "unpack: `data` must have"),
        (lambda: unpack(b"1", "int4", (-1, -2)), ValueError, "unpack: `shape` .*-1, -2"),
        (lambda: unpack(b"1", "int4", (2.0,)), TypeError, "unpack: `shape` .*2.0"),
        (lambda: unpack("1", "int4", 2), TypeError, "unpack: `data` .* str"),
        (lambda: unpack(X, "int4", 96), TypeError, "unpack: `data` .* float32"),
        (lambda: unpack(b"1", "int4", 2, out_dtype="x"), TypeError, "unpack: `out_dtype` .* 'x'"),
        (lambda: quantize(X, "float32", 1), TypeError, "quantize: `dtype` .* float32"),
        (lambda: quantize(X, "int4", [1, 2]), ValueError, r"quantize: `scale` .*\[6\].* has \[2\]"),
        (lambda: quantize(X, "int4", X, block_size=4), ValueError, r"quantize: `scale` .*\[2, 2\]"),
        (lambda: quantize(X, "int4", [1, 2], axis=2), ValueError, "quantize: `axis` is 2"),
        (lambda: quantize(X, "int4", 1, axis=1.0), TypeError, "quantize: `axis` .* 1.0"),
        (lambda: quantize(X, "int4", 1, block_size=-1), ValueError, "quantize: `block_size` .* -1"),
        (lambda: quantize(X, "int4", 1, [0, 0]), ValueError, r"quantize: `zero_point` .* \[2\]"),
        (lambda: quantize(X, "int4", 1, 8), ValueError, "quantize: `zero_point` .* int4.* 8"),
        (lambda: quantize(X, "int4", 1, 0.5), ValueError, "quantize: `zero_point` .* 0.5"),
        (lambda: quantize(X, "float4_e2m1fn", 1, 1), ValueError, "quantize: `zero_point` .* zeros"),
        (lambda: dequantize(b"", "int4", 2, 1), ValueError, "dequantize: `data` must have 1 bytes"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=re.compile("^" + message)):
        call()


def test_a_result_too_large_for_memory_is_an_error():
    with pytest.raises(MemoryError):
        pack(np.broadcast_to(np.float32(1), (2**30, 2**30)), "int4")


def test_a_block_longer_than_the_axis_is_one_block():
    assert quantize(X, "int8", [[1], [0.5]], block_size=2**70).tolist() == [1] * 6 + [2] * 6
