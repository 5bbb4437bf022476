"""Embedding tables that are spread over Ray actors. This needs the extra `ray`."""

try:
    import ray as _ray  # noqa: F401
except ModuleNotFoundError as _error:
    if _error.name != "ray":
        raise
    raise ModuleNotFoundError(
        "tfops.distributed needs Ray, which the extra `tfops[ray]` brings: pip install ray",
        name="ray",
    ) from None

from tfops.distributed._table import ShardedTable

__all__ = ["ShardedTable"]
