from typing import Any

from numpy.typing import NDArray

from tfops._native.tensor import Tensor

def to_dlpack(tensor: Tensor, stream: Any, max_version: Any, dl_device: Any, copy: Any) -> Any: ...
def array_from_dlpack(source: Any) -> NDArray[Any]: ...
