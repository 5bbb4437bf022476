from typing import Any

import numpy as np
from numpy.typing import NDArray

ROUND_MODES: dict[str, int]

class Format:
    dtype: np.dtype[Any]
    name: str
    bits: int
    is_integer: bool
    is_wide: bool
    def __init__(self, dtype: np.dtype[Any]) -> None: ...
    def packed_size(self, count: int) -> int: ...
    def encode(self, value: float, saturate: bool) -> int: ...

def format_names() -> list[str]: ...

class Parameters:
    def __init__(
        self,
        scales: NDArray[Any],
        scale_format: Format,
        zero_points: NDArray[Any] | None,
        zero_point_format: Format | None,
        outer: int,
        length: int,
        inner: int,
        block_size: int,
    ) -> None: ...

class Conversion:
    def __init__(
        self,
        source: NDArray[Any],
        source_format: Format,
        packed_shape: tuple[int, ...] | None,
        target_format: Format,
        pack: bool,
        saturate: bool = True,
        direction: int = 0,
    ) -> None: ...
    def convert(self) -> NDArray[Any]: ...
    def quantize(self, parameters: Parameters) -> NDArray[Any]: ...
    def quantize_blocks(
        self,
        scales: NDArray[Any],
        scale_format: Format,
        zero_points: NDArray[Any] | None,
        outer: int,
        length: int,
        inner: int,
        block_size: int,
    ) -> tuple[NDArray[np.uint8], np.float32] | None: ...
    def dequantize(self, parameters: Parameters) -> NDArray[Any]: ...
