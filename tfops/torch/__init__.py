"""Embedding tables as a layer of a PyTorch model. This needs the extra `torch`."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(
        "tfops.torch needs PyTorch, which the extra `tfops[torch]` brings: pip install torch",
        name="torch",
    ) from None

from tfops._base.public import publish
from tfops.torch._bags import EmbeddingBags
from tfops.torch._optimizer import Optimizer

__all__ = ["EmbeddingBags", "Optimizer"]

publish(globals())
