"""This process's presence in a group: what joining sets up, and leaving takes down."""

import os
import reprlib
import threading
from multiprocessing.util import Finalize

from tfops._base.errors import DeadlineExceededError, FailedPreconditionError
from tfops._dispatch import devices
from tfops._dispatch.context import context
from tfops._native import transport
from tfops._native.waiting import Deadline
from tfops._tasks.call_client import CallClient
from tfops._tasks.call_server import CallServer

ROOT = b"/dev/shm"

# By process id, from the start of a join until the leave.
_current: dict[int, "Presence"] = {}


class Presence:
    """`leave` must follow `join`, also one that failed. It may be repeated from any point."""

    def __init__(self) -> None:
        self._member: transport.Member | None = None
        self._server: CallServer | None = None
        self._at_exit: Finalize[None] | None = None
        self._leaving = threading.RLock()  # A signal handler may leave too.

    def join(self, group: str, task: int, num_tasks: int, deadline: Deadline) -> None:
        if _current.setdefault(os.getpid(), self) is not self:
            message = f"cannot join {group!r}, since this process is in a group; leave that first"
            raise FailedPreconditionError(None, None, message)
        # Unlike atexit, this also runs at the end of a process that multiprocessing forked.
        self._at_exit = Finalize(None, self.leave, exitpriority=0)
        name = group.encode(errors="surrogatepass")
        member = self._member = transport.join(ROOT, name, task, num_tasks, deadline)
        if member is None or not member.await_complete(deadline):
            message = f"{_describe_delay(group, member)} after {deadline.seconds:g} s"
            raise DeadlineExceededError(None, None, message)
        _route_through(member)
        self._server = CallServer(member)

    def leave(self) -> None:
        if not self._is_current():  # In a forked child the lock may be held for good.
            return
        with self._leaving:
            if not self._is_current():
                return
            if self._member is not None:
                self._member.leave()
            _route_through(None)
            if self._server is not None:
                self._server.join_idle_threads()
            if self._at_exit is not None:
                self._at_exit.cancel()
            self._member = self._server = self._at_exit = None
            _current.pop(os.getpid(), None)

    def _is_current(self) -> bool:
        return _current.get(os.getpid()) is self


def _route_through(member: transport.Member | None) -> None:
    context()._rendezvous.member = member
    context()._call_in_task = None if member is None else CallClient(member)
    devices.become_task(None if member is None else member.task)


def _describe_delay(group: str, member: transport.Member | None) -> str:
    if member is None:
        return f"another process still had the group {group!r} locked"
    missing = [task for task in range(member.task_count) if not member.incarnation_of(task)]
    return f"the group {group!r} still lacked the tasks {reprlib.repr(missing)}"


def _forget_parents_group() -> None:
    _current.clear()
    _route_through(None)


os.register_at_fork(after_in_child=_forget_parents_group)
