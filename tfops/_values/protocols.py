"""The ways in which another library's object can offer its elements."""

from typing import Any, Protocol


class SupportsArray(Protocol):
    """NumPy's arrays and scalars, pandas, PyTorch and most others."""

    def __array__(self) -> Any: ...


class SupportsArrayInterface(Protocol):
    @property
    def __array_interface__(self) -> Any: ...


class SupportsBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> Any: ...
    def __dlpack_device__(self) -> Any: ...


class SupportsArrowArray(Protocol):
    def __arrow_c_array__(self) -> Any: ...


class SupportsArrowStream(Protocol):
    def __arrow_c_stream__(self) -> Any: ...


class SupportsValues(Protocol):
    """A sparse or ragged tensor, which tables, `strings` and `cast` take element by element."""

    def with_values(self, new_values: Any) -> Any: ...
