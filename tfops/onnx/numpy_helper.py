"""The public names of onnx 1.17's `onnx.numpy_helper`. The decoders work without onnx installed."""

from typing import Any

from tfops._base.public import publish
from tfops.onnx import _extra
from tfops.onnx._converters import (
    bfloat16_to_float32,
    combine_pairs_to_complex,
    float8e4m3_to_float32,
    float8e5m2_to_float32,
    unpack_int4,
)

if _extra.HAS_ONNX:
    from onnx.numpy_helper import (
        create_random_int,
        from_dict,
        from_list,
        from_optional,
        to_dict,
        to_list,
        to_optional,
    )

    from tfops.onnx._tensors import convert_endian, from_array, to_array
else:

    def __getattr__(name: str) -> Any:
        _extra.explain_missing(__name__, name, __all__)


__all__ = [
    "bfloat16_to_float32",
    "combine_pairs_to_complex",
    "convert_endian",
    "create_random_int",
    "float8e4m3_to_float32",
    "float8e5m2_to_float32",
    "from_array",
    "from_dict",
    "from_list",
    "from_optional",
    "to_array",
    "to_dict",
    "to_list",
    "to_optional",
    "unpack_int4",
]

publish(globals())
