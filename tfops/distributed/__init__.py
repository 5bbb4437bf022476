"""Embedding tables that are spread over Ray actors. This needs the extra `ray`."""

try:
    import ray  # noqa: F401
except ModuleNotFoundError as error:
    if error.name != "ray":
        raise
    raise ModuleNotFoundError(
        "tfops.distributed needs Ray, which the extra `tfops[ray]` brings: pip install ray",
        name="ray",
    ) from None

from tfops._base.public import publish
from tfops.distributed._connection import ensure_ray
from tfops.distributed._table import ShardedTable

__all__ = ["ShardedTable", "ensure_ray"]

publish(globals())
