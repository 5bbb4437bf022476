"""Joining a group of tasks, and leaving it."""

import numbers
import reprlib

from tfops._base import errors
from tfops._base.checks import checked_integer
from tfops._native.waiting import Deadline, Scope

_MOST_TASKS = 1024


class Membership(Scope):
    """This process's place in a group, as `join` returns it. A `with` block leaves at its end."""

    _group: str
    _task: int
    _num_tasks: int

    def __init__(self) -> None:
        raise TypeError("make a Membership with tfops.cluster.join")

    @property
    def group(self) -> str:
        return self._group

    @property
    def task(self) -> int:
        return self._task

    @property
    def num_tasks(self) -> int:
        return self._num_tasks

    def device(self, task: int | None = None) -> str:
        """The full name of a task's first CPU device, by default this task's."""
        given = self.task if task is None else task
        task = checked_integer("Membership.device", "task", given, 0, self.num_tasks - 1)
        return f"/job:worker/replica:0/task:{task}/device:CPU:0"

    def leave(self) -> None:
        """Leaves the group. What was sent stays receivable, and what was received stays valid."""
        self._close()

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
        raise TypeError(f"cluster.join: `group` must be a string, but is {reprlib.repr(group)}")
    if not group:
        raise ValueError("cluster.join: `group` must not be empty")
    num_tasks = checked_integer("cluster.join", "num_tasks", num_tasks, 1, _MOST_TASKS)
    task = checked_integer("cluster.join", "task", task, 0, num_tasks - 1)
    deadline = Deadline(_seconds(timeout))
    # Imported late, since it needs multiprocessing, json and hashlib.
    from tfops._tasks.presence import Presence

    presence = Presence()
    membership = Membership.__new__(Membership)
    membership._group, membership._task, membership._num_tasks = group, task, num_tasks
    membership._clean_up = presence.leave
    try:
        presence.join(group, task, num_tasks, deadline)
    except BaseException as error:
        membership._close()
        if isinstance(error, errors.OpError):
            error._name_op("cluster.join")
        raise
    return membership


def _seconds(timeout: float | None) -> float | None:
    if timeout is None:
        return None
    if not isinstance(timeout, numbers.Real):
        raise TypeError(f"cluster.join: `timeout` must be a number or None, but is {timeout!r}")
    if not timeout >= 0:
        raise ValueError(f"cluster.join: `timeout` must be at least 0 seconds, but is {timeout}")
    return float(timeout)
