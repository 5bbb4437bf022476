from collections.abc import Callable
from enum import IntEnum
from typing import Any

from tfops._native.outputs import OutputLayout

REQUIRED: object

class Redirect(Exception): ...

class FastRule(IntEnum):
    NEVER = ...
    ANY_TENSOR = ...
    FIXED_TENSOR = ...
    LIKE_ARGUMENT = ...
    TABLE_HANDLE = ...
    TABLE_KEYS = ...
    TABLE_VALUES = ...
    EXACT_TYPE = ...
    INTEGER = ...
    OPERAND = ...
    TENSOR_LIST = ...
    IN_PYTHON = ...

class Converter:
    def __init__(
        self,
        rule: FastRule = ...,
        number: int = ...,
        exact_type: type | None = None,
        dtypes: int = 0,
    ) -> None: ...

class Op:
    name: str
    argument_names: tuple[str, ...]
    converters: tuple[Any, ...]
    defaults: tuple[Any, ...]
    kernel: Callable[..., Any]
    kernel_arity: int
    outputs: OutputLayout
    result_type: type | None
    prepare_rule: Callable[..., Any] | None
    shape_rule: Callable[..., Any] | None
    fold_rule: Callable[..., Any] | None
    gradient_rules: tuple[Callable[..., Any] | None, ...] | None
    call_rule: Callable[..., Any] | None
    is_stateful: bool
    is_eager: bool
    calls_functions: bool
    runs_once: bool
    names_resources: bool
    def __init__(self, **fields: object) -> None: ...

class ThreadState:
    @property
    def tapes(self) -> tuple[Any, ...]: ...
    @property
    def trace(self) -> Any: ...

class Dispatcher:
    force_fallback: bool
    _has_callbacks: bool
    def _state(self) -> ThreadState: ...
    def _watch(self, tapes: tuple[Any, ...], trace: Any) -> None: ...

class OpFunction:
    __name__: str
    _op: Op
    def __init__(self, dispatcher: Dispatcher, op: Op, keywords_only: bool) -> None: ...
    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...
