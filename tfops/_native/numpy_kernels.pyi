from collections.abc import Callable
from typing import Any

import numpy as np

from tfops._native.tensor import Tensor

class OnArrays:
    def __init__(
        self, function: Callable[..., Any], like: int | None, explain: Callable[..., Any]
    ) -> None: ...
    def __call__(self, *arguments: Any) -> Any: ...

class Elementwise:
    def __init__(self, ufunc: np.ufunc, gives_bool: bool = False) -> None: ...
    def unary(self, x: Tensor) -> Tensor: ...
    def binary(self, x: Tensor, y: Tensor) -> Tensor: ...
