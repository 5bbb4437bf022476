"""Casting, packing and quantising NumPy arrays in 16-bit, 8-bit and narrower formats.

A dtype is a NumPy or `ml_dtypes` type, a tfops dtype, or a name such as "float8_e4m3fn".
"""

from tfops._base.public import publish
from tfops._values.quantized_blocks import QuantizedBlocks, quantize_blocks
from tfops._values.subbyte import cast, dequantize, pack, quantize, unpack

__all__ = ["QuantizedBlocks", "cast", "dequantize", "pack", "quantize", "quantize_blocks", "unpack"]

publish(globals())
