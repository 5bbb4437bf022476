from collections.abc import Callable
from typing import Any

class OnArrays:
    def __init__(
        self, function: Callable[..., Any], like: int | None, explain: Callable[..., Any]
    ) -> None: ...
    def __call__(self, *arguments: Any) -> Any: ...
