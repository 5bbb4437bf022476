"""Device names, and this process's logical devices."""

import functools
import re
from typing import NamedTuple

from tfops._base.errors import invalid_argument
from tfops._native import tensor
from tfops._native.tensor import LOCAL_DEVICE

_SPEC = (
    r"(?:/job:(?P<job>[A-Za-z]\w*))?(?:/replica:(?P<replica>\d{1,9}))?(?:/task:(?P<task>\d{1,9}))?"
    r"(?:/(?:device:(?P<kind>[A-Za-z]\w*)|(?P<short>(?i:[cgt]pu)))(?::(?:(?P<index>\d{1,9})|\*))?)?"
)

# None until it is configured, which means one.
logical_cpu_count: int | None = None
# The job, replica and task of this process. It answers to "localhost" also while in a group.
_LOCAL_TASK = _own_task = ("localhost", 0, 0)


class Device(NamedTuple):
    """A name, with the parts that it leaves out filled in."""

    job: str
    replica: int
    task: int
    kind: str
    number: int

    def __str__(self) -> str:
        task = f"/job:{self.job}/replica:{self.replica}/task:{self.task}"
        return f"{task}/device:{self.kind}:{self.number}"

    @property
    def is_in_this_task(self) -> bool:
        return self[:3] in (_own_task, _LOCAL_TASK)

    @property
    def exists_here(self) -> bool:
        is_cpu = self.kind == "CPU" and self.number < (logical_cpu_count or 1)
        return self.is_in_this_task and is_cpu


def become_task(task: int | None) -> None:
    """Names this process after its task in a group, or for None after no group."""
    global _own_task
    _own_task = _LOCAL_TASK if task is None else ("worker", 0, task)
    tensor.own_device = str(Device(*_own_task, "CPU", 0))
    parse.cache_clear()


@functools.lru_cache(maxsize=1024)
def parse(name: str) -> Device:
    spec = re.fullmatch(_SPEC, "/" + name.lstrip("/") if name.strip("/") else "", re.ASCII)
    if spec is None:
        raise ValueError(f"{name!r} is not a device name, as '/cpu:0' or {LOCAL_DEVICE!r} is")
    replica, task, index = (int(spec[part] or 0) for part in ("replica", "task", "index"))
    kind = (spec["kind"] or spec["short"] or "CPU").upper()
    if spec["job"] is None and spec["task"] is None:
        task = _own_task[2]
    return Device(spec["job"] or _own_task[0], replica, task, kind, index)


def place(name: str) -> str:
    """The device on which ops run when `name` is asked for. One that we lack means CPU:0."""
    device = parse(name)
    if not device.is_in_this_task:
        raise invalid_argument(
            f"there is no device {name!r} in this process, which has {tensor.own_device}; "
            "RemoteCall runs a function in another task"
        )
    return str(device) if device.exists_here else tensor.own_device
