from collections.abc import Sequence

from tfops._native.tensor import Tensor

def static_image(handle: Tensor) -> tuple[list[int], tuple[Tensor, Tensor, Tensor]]: ...
def use_in_place(
    keys: Tensor,
    values: Tensor,
    secret: Sequence[int],
    parts: Sequence[Tensor],
    stamp_place: Tensor,
    stamp: bytes,
    source: object,
) -> Tensor: ...
def dense_entries(handle: Tensor) -> tuple[Tensor, Tensor, int]: ...
