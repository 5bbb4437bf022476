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

# Held from the start of a join until the leave.
_in_group = threading.Lock()


class Presence:
    def __init__(self, group: str, task: int, num_tasks: int, deadline: Deadline) -> None:
        self._member: transport.Member | None = None
        self._server: CallServer | None = None
        # It runs once, and only in this process. Unlike with atexit, it also runs at the end of a
        # process that multiprocessing forked.
        self.leave = Finalize(None, self._leave, exitpriority=0)
        if not _in_group.acquire(blocking=False):
            self.leave.cancel()
            message = f"cannot join {group!r}, since this process is in a group; leave that first"
            raise FailedPreconditionError(None, None, message)
        try:
            name = group.encode(errors="surrogatepass")
            member = self._member = transport.join(ROOT, name, task, num_tasks, deadline)
            if member is None or not member.await_complete(deadline):
                message = f"{_describe_delay(group, member)} after {deadline.seconds:g} s"
                raise DeadlineExceededError(None, None, message)
            _route_through(member)
            self._server = CallServer(member)
        except BaseException:
            self.leave()
            raise

    def _leave(self) -> None:
        try:
            if self._member is not None:
                self._member.leave()
        finally:
            _route_through(None)
            _in_group.release()
        if self._server is not None:
            self._server.join_idle_threads()
        self._member = self._server = None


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
    global _in_group
    _in_group = threading.Lock()
    _route_through(None)


os.register_at_fork(after_in_child=_forget_parents_group)
