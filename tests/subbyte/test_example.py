import numpy as np
import pytest
from support import ROOT, run_python

from tfops.onnx import helper, numpy_helper

EXAMPLE = ROOT / "examples" / "quantize_weights.py"
TENSORS = {
    "matrix": np.random.default_rng(0).standard_normal((8, 70)).astype("bfloat16"),
    "kernel": np.zeros((2, 3, 3), np.float16),
    "bias": np.ones(8, np.float32),
    "ids": np.ones((2, 2), np.int64),
    "mask": np.full((2, 2), -np.inf, np.float32),
}


def bits_and_errors(output):
    rows = [line for line in output.splitlines() if "%" in line]
    return {row[:28].strip(): (float(row.split()[-4]), float(row.split()[-3][:-1])) for row in rows}


def test_fewer_bits_cost_more_error():
    report = bits_and_errors(run_python(EXAMPLE).stdout)
    titles = ["bfloat16", "float8 e4m3fn, per tensor", "MXFP4", "uint2, blocks, zero points"]
    bits, errors = zip(*(report[title] for title in titles), strict=True)
    assert bits == (16, 8, 4.25, 2.56)
    assert 0 < errors[0] < errors[1] < errors[2] < errors[3] < 50


def write_model(path):
    if path.suffix == ".safetensors":
        pytest.importorskip("safetensors.numpy").save_file(TENSORS, path)
    else:
        onnx = pytest.importorskip("onnx")
        tensors = [numpy_helper.from_array(array, name) for name, array in TENSORS.items()]
        onnx.save(helper.make_model(helper.make_graph([], "g", [], [], tensors)), path)


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx"])
def test_the_float_matrices_of_a_file_are_read(tmp_path, name):
    write_model(tmp_path / name)
    result = run_python(EXAMPLE, tmp_path / name)
    assert "2 tensors, 578 weights" in result.stdout
    assert "Skipping mask" in result.stdout
    assert bits_and_errors(result.stdout)["bfloat16"] == (16, 0)
    assert result.stderr == ""


@pytest.mark.parametrize("name", ["model.safetensors", "model.onnx", "model.bin"])
def test_a_damaged_file_is_named(tmp_path, name):
    (tmp_path / name).write_bytes(b"not a model")
    result = run_python(EXAMPLE, tmp_path / name, check=False)
    assert result.returncode == 1
    assert result.stderr.startswith(f"{tmp_path / name}: ")
