from typing import Any

class OutputLayout:
    names: tuple[str, ...]
    are_lists: tuple[bool, ...]
    counted_by: tuple[int | None, ...]
    def __init__(
        self,
        names: tuple[str, ...],
        are_lists: tuple[bool, ...],
        counted_by: tuple[int | None, ...],
    ) -> None: ...
    def count(self, arguments: tuple[Any, ...]) -> int: ...
    def flatten(self, result: Any) -> list[Any]: ...
    def regroup(self, flat: list[Any], arguments: tuple[Any, ...]) -> Any: ...
