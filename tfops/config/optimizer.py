"""The passes that rewrite a graph before it first runs."""

from tfops._base.public import publish
from tfops.config._passes import get_experimental_options, set_experimental_options

__all__ = ["get_experimental_options", "set_experimental_options"]

publish(globals())
