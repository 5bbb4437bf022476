from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfops._native.outputs import OutputLayout

class BuiltKernel: ...

class NativeKernel:
    otherwise: Callable[..., Any]
    def __init__(
        self,
        name: str,
        *,
        ufunc: np.ufunc | None,
        argument_names: Sequence[str],
        input_positions: Sequence[int],
        attribute_positions: Sequence[int],
        outputs: OutputLayout,
        limits: tuple[tuple[int, int], ...],
        otherwise: Callable[..., Any],
    ) -> None: ...
    def __call__(self, *arguments: Any) -> Any: ...
    def takes(self, arguments: tuple[Any, ...]) -> bool: ...
    def build(self, arguments: tuple[Any, ...]) -> BuiltKernel: ...
