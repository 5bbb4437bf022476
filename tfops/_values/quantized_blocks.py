"""`subbyte.quantize_blocks`, which chooses the scales itself, and its result."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfops._native import low_bit
from tfops._values import number_formats
from tfops._values.subbyte import cast, dequantize


class _Scheme(NamedTuple):
    elements: str
    scales: str
    block_size: int = 32
    has_zero_points: bool = False
    has_tensor_scale: bool = False


# The kernel knows from the two formats how to choose the scales.
_SCHEMES = {
    "int4": _Scheme("int4", "float32"),
    "uint4": _Scheme("uint4", "float32", has_zero_points=True),
    "int8": _Scheme("int8", "float32"),
    "mxfp4": _Scheme("float4_e2m1fn", "float8_e8m0fnu"),
    "mxfp8": _Scheme("float8_e4m3fn", "float8_e8m0fnu"),
    "nvfp4": _Scheme("float4_e2m1fn", "float8_e4m3fn", block_size=16, has_tensor_scale=True),
}
_LARGEST_BLOCK = 2**48


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class QuantizedBlocks:
    """An array of `shape`, quantised in blocks of `block_size` along `axis`.

    `data` holds its elements as packed bytes. `scale` has one entry for each block, and so does
    `zero_point` for "uint4". For "nvfp4", `tensor_scale` multiplies every scale.
    """

    __module__ = "tfops.subbyte"

    scheme: str
    shape: tuple[int, ...]
    axis: int
    block_size: int
    data: NDArray[np.uint8] = dataclasses.field(repr=False)
    scale: NDArray[Any] = dataclasses.field(repr=False)
    zero_point: NDArray[Any] | None = dataclasses.field(default=None, repr=False)
    tensor_scale: np.float32 | None = dataclasses.field(default=None, repr=False)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements that are packed in `data`."""
        return number_formats.BY_NAME[_find_scheme("QuantizedBlocks", self.scheme).elements].dtype

    def dequantize(self) -> NDArray[np.float32]:
        """Returns the values that the blocks stand for, as a new float32 array of `shape`."""
        scale = self.scale
        if self.tensor_scale is not None:
            scale = dequantize(scale.view(np.uint8), scale.dtype, scale.shape, self.tensor_scale)
        return dequantize(
            self.data,
            self.dtype,
            self.shape,
            scale,
            self.zero_point,
            axis=self.axis,
            block_size=self.block_size,
            out_dtype=np.float32,
        )


def quantize_blocks(
    w: ArrayLike, scheme: str, axis: int = -1, block_size: int | None = None
) -> QuantizedBlocks:
    """Quantises `w` in blocks along `axis`, and chooses each block's scale for a low error.

    `scheme` is "int4", "uint4", "int8", "mxfp4", "mxfp8" or "nvfp4". A block has `block_size`
    values, by default 32, or 16 for "nvfp4"; the last one may be short. `w` must be finite.

        blocks = quantize_blocks(w, "int4")
        restored = blocks.dequantize()
    """
    function = "quantize_blocks"
    array, source = number_formats.read_numbers(function, "w", w)
    found = _find_scheme(function, scheme)
    shape = array.shape
    axis = number_formats.read_integer(function, "axis", axis)
    if not -len(shape) <= axis < len(shape):
        raise ValueError(f"{function}: `axis` is {axis}, but `w` has the shape {list(shape)}")
    axis %= len(shape)
    if block_size is None:
        block_size = found.block_size
    block_size = number_formats.read_integer(function, "block_size", block_size)
    if not 1 <= block_size <= _LARGEST_BLOCK:
        raise ValueError(f"{function}: `block_size` must be 1 to 2**48, but it is {block_size}")

    elements = number_formats.BY_NAME[found.elements]
    scales = number_formats.BY_NAME[found.scales]
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    scale = np.empty((*before, -(-length // block_size), *after), scales.dtype)
    zero_point = np.empty(scale.shape, elements.dtype) if found.has_zero_points else None
    result = low_bit.Conversion(array, source, None, elements, True).quantize_blocks(
        scale, scales, zero_point, math.prod(before), length, math.prod(after), block_size
    )
    if result is None:
        raise ValueError(f"{function}: `w` must be finite as float32, but {_find_fault(array)}")
    data, tensor_scale = result
    return QuantizedBlocks(
        scheme=scheme,
        shape=shape,
        axis=axis,
        block_size=block_size,
        data=data,
        scale=scale,
        zero_point=zero_point,
        tensor_scale=tensor_scale if found.has_tensor_scale else None,
    )


def _find_scheme(function: str, scheme: str) -> _Scheme:
    if not isinstance(scheme, str) or scheme not in _SCHEMES:
        names = ", ".join(map(repr, _SCHEMES))
        raise ValueError(f"{function}: `scheme` must be one of {names}, but it is {scheme!r}")
    return _SCHEMES[scheme]


def _find_fault(array: NDArray[Any]) -> str:
    index = np.unravel_index(np.isfinite(cast(array, np.float32)).argmin(), array.shape)
    return f"it holds {array[index]} at {list(map(int, index))}"
