import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tfops import subbyte
from tfops.onnx import helper, make_dequantize_linear

onnx = pytest.importorskip("onnx")

OPSETS = {"int4": 21, "uint4": 21, "int8": 21, "nvfp4": 23, "mxfp4": 24, "mxfp8": 24}
# With short last blocks, odd counts, and a single block.
every_layout = pytest.mark.parametrize(
    ("shape", "axis"),
    [((4, 64), 1), ((37, 5), 0), ((3, 33, 3), 1), ((70,), 0), ((7,), 0), ((1, 7), 1), ((3, 7), 1)],
)


def quantize_into_model(scheme, shape, axis):
    if onnx.defs.onnx_opset_version() < OPSETS[scheme]:
        pytest.skip("this onnx lacks the types")
    w = np.random.default_rng(0).standard_normal(shape, np.float32)
    blocks = subbyte.quantize_blocks(w, scheme, axis)
    initializers, nodes = make_dequantize_linear(blocks, "w")
    output = helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, shape)
    graph = helper.make_graph(nodes, "g", [], [output], initializers)
    return blocks, helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSETS[scheme])])


@every_layout
@pytest.mark.parametrize("scheme", OPSETS)
def test_model_is_valid_and_the_reference_gives_the_same_values(scheme, shape, axis):
    from onnx.reference import ReferenceEvaluator

    blocks, model = quantize_into_model(scheme, shape, axis)
    onnx.checker.check_model(model, full_check=True)
    assert_array_equal(ReferenceEvaluator(model).run(None, {})[0], blocks.dequantize(), strict=True)


@every_layout
@pytest.mark.parametrize("scheme", ["int4", "uint4", "int8"])
def test_onnxruntime_gives_the_same_values(scheme, shape, axis):
    onnxruntime = pytest.importorskip("onnxruntime")
    blocks, model = quantize_into_model(scheme, shape, axis)
    (found,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})
    assert_array_equal(found, blocks.dequantize(), strict=True)


@pytest.mark.parametrize(
    ("scheme", "sizes", "node_count"),
    [
        ("int4", {"w_data": 128, "w_scale": 32}, 1),
        ("uint4", {"w_data": 128, "w_scale": 32, "w_zero_point": 4}, 1),
        ("mxfp8", {"w_data": 256, "w_scale": 8}, 1),
        ("nvfp4", {"w_data": 128, "w_scale": 16, "w_tensor_scale": 4}, 2),
    ],
)
def test_initializers_stay_packed(scheme, sizes, node_count):
    graph = quantize_into_model(scheme, (4, 64), 1)[1].graph
    assert {tensor.name: len(tensor.raw_data) for tensor in graph.initializer} == sizes
    assert [node.op_type for node in graph.node] == ["DequantizeLinear"] * node_count


@pytest.mark.parametrize(
    ("scheme", "dtype"), [("nvfp4", "float4_e2m1fn"), ("mxfp8", "float8_e8m0fnu")]
)
def test_type_that_onnx_lacks_is_named(monkeypatch, scheme, dtype):
    from tfops.onnx import _element_types

    monkeypatch.delitem(_element_types._BY_DTYPE, np.dtype(dtype), raising=False)
    with pytest.raises(ValueError, match=f"'{scheme}' needs the element type {dtype}, which onnx"):
        make_dequantize_linear(subbyte.quantize_blocks([1.0], scheme), "w")


def test_bad_argument_is_named():
    blocks = subbyte.quantize_blocks([1.0], "int4")
    with pytest.raises(TypeError, match=r"`blocks` must be a result of .* ndarray"):
        make_dequantize_linear(blocks.data, "w")
    with pytest.raises(TypeError, match="`name` must be a str, but it is None"):
        make_dequantize_linear(blocks, None)
    with pytest.raises(ValueError, match="`name` must not be empty"):
        make_dequantize_linear(blocks, "")
