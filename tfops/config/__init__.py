"""Settings of the process."""

from tfops.config import threading

__all__ = ["threading"]
