"""Calls that quantise in blocks."""

import functools

import numpy as np
from support import failing

from tfops import subbyte


def quantized_blocks():
    w = np.arange(120, dtype=np.float32).reshape(3, 40)
    blocks = subbyte.quantize_blocks(w, "nvfp4")
    return [
        *(
            functools.partial(subbyte.quantize_blocks, array, scheme)
            for array in (w, w.astype(np.float16).T)
            for scheme in ("int4", "uint4", "mxfp8", "nvfp4")
        ),
        blocks.dequantize,
        failing(ValueError, lambda: subbyte.quantize_blocks([np.nan], "int8")),
    ]


FAMILIES = [quantized_blocks]
