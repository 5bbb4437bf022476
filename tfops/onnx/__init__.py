"""onnx 1.17's `helper` and `numpy_helper`, for onnx 1.17 and later, on fast low-bit kernels."""

from tfops._base.public import publish
from tfops.onnx import helper, numpy_helper
from tfops.onnx._dequantizing import make_dequantize_linear
from tfops.onnx._restoring import restore_removed_names

__all__ = ["helper", "make_dequantize_linear", "numpy_helper", "restore_removed_names"]

publish(globals())
