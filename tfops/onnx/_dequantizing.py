"""Quantised blocks as part of a graph."""

from typing import TYPE_CHECKING, Any

import numpy as np

from tfops._values.quantized_blocks import QuantizedBlocks
from tfops.onnx import helper, numpy_helper
from tfops.onnx._extra import require_onnx

if TYPE_CHECKING:
    from onnx import NodeProto, TensorProto


def make_dequantize_linear(
    blocks: QuantizedBlocks, name: str
) -> "tuple[list[TensorProto], list[NodeProto]]":
    """Returns the initializers and the nodes that give `blocks.dequantize()` as the value `name`.

    `blocks` is a result of `subbyte.quantize_blocks`. There is one DequantizeLinear node, and for
    "nvfp4" another before it, which applies the tensor's scale to those of the blocks. The model
    needs opset 21 for integers, 23 for "nvfp4", and 24 for "mxfp4" and "mxfp8".
    """
    function = "make_dequantize_linear"
    require_onnx(function)
    if not isinstance(blocks, QuantizedBlocks):
        raise TypeError(
            f"{function}: `blocks` must be a result of `subbyte.quantize_blocks`, "
            f"but it is a {type(blocks).__name__}"
        )
    if not isinstance(name, str):
        raise TypeError(f"{function}: `name` must be a str, but it is {name!r}")
    if not name:
        raise ValueError(f"{function}: `name` must not be empty")
    _require_types(function, blocks)

    data_type = helper.np_dtype_to_tensor_dtype(blocks.dtype)
    data = helper.make_tensor(f"{name}_data", data_type, blocks.shape, blocks.data.data, raw=True)
    scale = numpy_helper.from_array(blocks.scale, f"{name}_scale")
    initializers, nodes = [data, scale], []
    inputs = [data.name, scale.name]
    if blocks.zero_point is not None:
        initializers.append(numpy_helper.from_array(blocks.zero_point, f"{name}_zero_point"))
        inputs.append(initializers[-1].name)
    if blocks.tensor_scale is not None:
        factor = numpy_helper.from_array(np.asarray(blocks.tensor_scale), f"{name}_tensor_scale")
        initializers.append(factor)
        inputs[1] = f"{name}_float_scale"
        nodes.append(_make_node([scale.name, factor.name], inputs[1]))

    # onnxruntime takes a vector of one scale for that of a whole tensor, and refuses a block size.
    is_blocked = blocks.scale.shape != (1,)
    attributes = {"axis": blocks.axis, "block_size": blocks.block_size} if is_blocked else {}
    if blocks.scale.dtype.name == "float8_e8m0fnu":
        # The result would otherwise have the type of the scale.
        attributes["output_dtype"] = helper.np_dtype_to_tensor_dtype(np.float32)
    nodes.append(_make_node(inputs, name, **attributes))
    return initializers, nodes


def _make_node(inputs: list[str], output: str, **attributes: Any) -> "NodeProto":
    name = f"{output}_dequantize"
    return helper.make_node("DequantizeLinear", inputs, [output], name, **attributes)


def _require_types(function: str, blocks: QuantizedBlocks) -> None:
    import onnx

    from tfops.onnx._element_types import find_number

    for dtype in (blocks.dtype, blocks.scale.dtype):
        if find_number(dtype) is None:
            raise ValueError(
                f"{function}: {blocks.scheme!r} needs the element type {dtype}, which onnx "
                f"{onnx.__version__} lacks: pip install --upgrade onnx"
            )
