from collections.abc import Callable, Sequence
from typing import Any

from tfops._base.dtype import DType
from tfops._native.dispatch import Dispatcher, Op
from tfops._native.tensor import Tensor

class Slot:
    number: int
    def __init__(self, number: int) -> None: ...

class Closure:
    graph: Any
    captures: tuple[Any, ...]
    def __init__(self, graph: Any, captures: tuple[Any, ...]) -> None: ...
    def __call__(self, *inputs: Tensor) -> list[Tensor]: ...

class Step:
    def __init__(
        self,
        op: Op,
        kernel: Callable[..., Any],
        arguments: tuple[Any, ...],
        first_output: int,
        output_count: int,
        last_uses: Sequence[int],
        place: str,
    ) -> None: ...

class Plan:
    def __init__(
        self,
        dispatcher: Dispatcher,
        name: str,
        specs: tuple[Any, ...],
        frame: list[Tensor | None],
        steps: Sequence[Step],
        outputs: Sequence[int],
    ) -> None: ...
    def accepts(self, inputs: tuple[Any, ...]) -> bool: ...

def tensors_in(arguments: Any) -> list[Any]: ...
def map_tensors(function: Callable[[Any], Any], argument: Any) -> Any: ...
def layout_key(values: tuple[Any, ...]) -> bytes | None: ...
def have_dtypes(values: Any, dtypes: tuple[DType, ...]) -> bool: ...
def truth(tensor: Tensor) -> bool: ...
