from collections.abc import Callable
from enum import IntEnum
from typing import Any

REQUIRED: object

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

class Converter:
    def __init__(
        self, rule: FastRule = ..., number: int = ..., exact_type: type | None = None
    ) -> None: ...

class Op:
    name: str
    argument_names: tuple[str, ...]
    converters: tuple[Any, ...]
    defaults: tuple[Any, ...]
    kernel: Callable[..., Any] | None
    result_type: type | None
    is_stateful: bool
    def __init__(
        self,
        name: str,
        argument_names: tuple[str, ...],
        converters: tuple[Converter, ...],
        defaults: tuple[Any, ...],
        kernel: Callable[..., Any] | None,
        kernel_arity: int,
        result_type: type | None,
        is_stateful: bool,
    ) -> None: ...

class Dispatcher:
    force_fallback: bool
    _is_recording: bool

class OpFunction:
    __name__: str
    _op: Op
    def __init__(self, dispatcher: Dispatcher, op: Op, keywords_only: bool) -> None: ...
    def __call__(self, *arguments: Any, **keywords: Any) -> Any: ...
