"""Makes processes on one machine the tasks of a group, between which Send and Recv work."""

import numbers as _numbers
import os as _os
import reprlib as _reprlib
import threading as _threading

from tfops import errors as _errors
from tfops._native import transport as _transport
from tfops._native.waiting import Deadline as _Deadline
from tfops._runtime.context import context as _context

__all__ = ["Membership", "join"]

_ROOT = b"/dev/shm"
_MOST_TASKS = 1024

# Held from the start of a join until the leave.
_membership_lock = _threading.Lock()


class Membership:
    """This process's place in a group, as `join` returns it. A `with` block leaves at its end."""

    def __init__(self, group: str, member: _transport.Member) -> None:
        # Unlike atexit, this also runs at the end of a process that multiprocessing forked.
        from multiprocessing.util import Finalize

        self._group, self._member = group, member
        self._leave_once = Finalize(None, _leave, (member,), exitpriority=0)

    @property
    def group(self) -> str:
        return self._group

    @property
    def task(self) -> int:
        return self._member.task

    @property
    def num_tasks(self) -> int:
        return self._member.task_count

    def device(self, task: int | None = None) -> str:
        """The full name of a task's first CPU device, by default this task's."""
        task = self.task if task is None else _integer("task", task, 0, self.num_tasks - 1)
        return f"/job:worker/replica:0/task:{task}/device:CPU:0"

    def leave(self) -> None:
        """Leaves the group. What was sent stays receivable, and what was received stays valid."""
        self._leave_once()

    def __enter__(self) -> "Membership":
        return self

    def __exit__(self, *exception: object) -> None:
        self.leave()

    def __repr__(self) -> str:
        return f"<task {self.task} of {self.num_tasks} in the group {self.group!r}>"


def join(group: str, task: int, num_tasks: int, timeout: float | None = None) -> Membership:
    """Makes this process `/job:worker/replica:0/task:{task}` of a group, until it leaves or ends.

    Returns once all tasks have arrived, and at once when a task comes back to a live group.

    Args:
        group: Any text. Processes of one user that give the same text meet.
        task: From 0 to `num_tasks - 1`.
        num_tasks: The same for every task, and at most 1024.
        timeout: Seconds after which to raise DeadlineExceededError, or None to wait for ever.

    Raises:
        AlreadyExistsError: A live process is this task.
        FailedPreconditionError: This process is in a group.
    """
    if not isinstance(group, str):
        raise TypeError(f"cluster.join: `group` must be a string, but is {_reprlib.repr(group)}")
    if not group:
        raise ValueError("cluster.join: `group` must not be empty")
    num_tasks = _integer("num_tasks", num_tasks, 1, _MOST_TASKS)
    task = _integer("task", task, 0, num_tasks - 1)
    deadline = _Deadline(_seconds(timeout))
    try:
        return _join(group, task, num_tasks, deadline)
    except _errors.OpError as error:
        error._name_op("cluster.join")
        raise


def _join(group: str, task: int, num_tasks: int, deadline: _Deadline) -> Membership:
    if not _membership_lock.acquire(blocking=False):
        message = f"cannot join {group!r}, since this process is in a group; leave that first"
        raise _errors.FailedPreconditionError(None, None, message)
    member = None
    try:
        name = group.encode(errors="surrogatepass")
        member = _transport.join(_ROOT, name, task, num_tasks, deadline)
        if member is None or not member.await_complete(deadline):
            message = f"{_describe_delay(group, member)} after {deadline.seconds:g} s"
            raise _errors.DeadlineExceededError(None, None, message)
        _context()._rendezvous.member = member
        return Membership(group, member)
    except BaseException:
        _leave(member)
        raise


def _leave(member: _transport.Member | None) -> None:
    _context()._rendezvous.member = None
    try:
        if member is not None:
            member.leave()
    finally:
        _membership_lock.release()


def _forget_parent_group() -> None:
    global _membership_lock
    _membership_lock = _threading.Lock()
    _context()._rendezvous.member = None


_os.register_at_fork(after_in_child=_forget_parent_group)


def _describe_delay(group: str, member: _transport.Member | None) -> str:
    if member is None:
        return f"another process still had the group {group!r} locked"
    missing = [task for task in range(member.task_count) if not member.incarnation_of(task)]
    return f"the group {group!r} still lacked the tasks {_reprlib.repr(missing)}"


def _integer(name: str, value: int, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, _numbers.Integral):
        raise TypeError(f"cluster: `{name}` must be an integer, but is {_reprlib.repr(value)}")
    if not least <= value <= most:
        raise ValueError(f"cluster: `{name}` must be from {least} to {most}, but is {value}")
    return int(value)


def _seconds(timeout: float | None) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, _numbers.Real):
        raise TypeError(f"cluster.join: `timeout` must be a number or None, but is {timeout!r}")
    if not timeout >= 0:
        raise ValueError(f"cluster.join: `timeout` must be at least 0 seconds, but is {timeout}")
    return float(timeout)
