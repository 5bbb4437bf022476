"""Device names."""

import re

from tfops._native.tensor import LOCAL_DEVICE
from tfops.errors import _invalid_argument

_SPEC = (
    r"(?:/job:(?P<job>[A-Za-z]\w*))?(?:/replica:(?P<replica>\d+))?(?:/task:(?P<task>\d+))?"
    r"(?:/(?:device:[A-Za-z]\w*(?::(?:\d+|\*))?|(?i:[cgt]pu)(?::(?:\d+|\*))?))?"
)


def place(name: str) -> str:
    """The device on which ops run when `name` is asked for. Every local name means the CPU."""
    spec = re.fullmatch(_SPEC, "/" + name.lstrip("/") if name.strip("/") else "", re.ASCII)
    if spec is None:
        raise ValueError(f"{name!r} is not a device name, as '/cpu:0' or {LOCAL_DEVICE!r} is")
    if spec["job"] not in (None, "localhost") or int(spec["replica"] or 0) + int(spec["task"] or 0):
        raise _invalid_argument(f"there is no device {name!r}; this process has {LOCAL_DEVICE}")
    return LOCAL_DEVICE
