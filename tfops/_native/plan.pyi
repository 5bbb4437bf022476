from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tfops._base.dtype import DType
from tfops._base.tensor_spec import TensorSpec
from tfops._native.dispatch import Dispatcher, Op
from tfops._native.kernels import BuiltKernel
from tfops._native.tensor import Tensor

class Slot:
    number: int
    def __init__(self, number: int) -> None: ...

class Closure:
    graph: Any
    captures: tuple[Any, ...]
    def __init__(self, graph: Any, captures: tuple[Any, ...]) -> None: ...
    def __call__(self, *inputs: Tensor) -> list[Tensor]: ...

class Step: ...

class NodeStep(Step):
    kernel: BuiltKernel | Callable[..., Any]
    def __init__(
        self,
        op: Op,
        kernel: BuiltKernel | Callable[..., Any],
        arguments: tuple[Any, ...],
        *,
        outputs: range,
        last_uses: Iterable[int],
        place: str,
        link: Callable[..., list[Tensor]] | None,
    ) -> None: ...

class NativeRun(Step):
    def __init__(
        self, *, imports: Iterable[int], exports: dict[int, int], last_uses: Iterable[int]
    ) -> None: ...
    def add(
        self, step: NodeStep, *, inputs: Iterable[int], first_output: int, dead: Iterable[int]
    ) -> None: ...

class Plan:
    def __init__(
        self,
        dispatcher: Dispatcher,
        *,
        name: str,
        specs: Sequence[TensorSpec],
        frame: list[Tensor | None],
        steps: Sequence[Step],
        watched_steps: Sequence[Step],
        outputs: Sequence[int],
        refuse: Callable[[int, Any], None],
    ) -> None: ...
    def accepts(self, inputs: tuple[Any, ...]) -> bool: ...

def tensors_in(arguments: Any) -> list[Any]: ...
def map_tensors(function: Callable[[Any], Any], argument: Any) -> Any: ...
def layout_key(values: tuple[Any, ...]) -> bytes | None: ...
def have_dtypes(values: Any, dtypes: tuple[DType, ...]) -> bool: ...
def truth(tensor: Tensor) -> bool: ...
