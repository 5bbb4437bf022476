"""The switch of the graph passes."""

from collections.abc import Mapping
from typing import Any

from tfops._native.plan import use_passes

_options: dict[str, Any] = {}


def set_experimental_options(options: Mapping[str, Any]) -> None:
    """`{"disable_meta_optimizer": True}` runs every graph as it was traced, from its next call.

    TensorFlow's other options are remembered, and change nothing.
    """
    if not isinstance(options, Mapping):
        raise TypeError(f"set_experimental_options: `options` must be a dict, but is {options!r}")
    _options.update(options)
    use_passes(not _options.get("disable_meta_optimizer"))


def get_experimental_options() -> dict[str, Any]:
    """The options that have been set."""
    return dict(_options)
