"""This process's connection to Ray."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator

import ray

from tfops._base import errors

_starting = threading.Lock()
_is_inherited = False


def is_inherited() -> bool:
    """Whether Ray came with a fork. Its threads did not, so any call would wait for ever."""
    return _is_inherited


def refuse_if_inherited() -> None:
    if _is_inherited:
        raise errors.FailedPreconditionError(
            None,
            None,
            "a ShardedTable cannot be used in a child that was forked while Ray ran; pass the "
            "table to a Ray task, or give the child a copy from `to_local()`",
        )


def connection_id() -> tuple[str, str] | None:
    """Tells one `ray.init` from the next, in which the earlier handles mean nothing."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


def ensure_ray() -> None:
    """Joins the Ray of RAY_ADDRESS or `ray start`, or starts one that stays on this machine.

    It does nothing after `ray.init`. A ShardedTable calls it by itself.
    """
    refuse_if_inherited()
    with _starting:
        if ray.is_initialized():
            return
        with _keeping_sigterm_handler():
            if os.environ.get("RAY_ADDRESS", "") not in ("", "local"):
                ray.init()
            else:
                # Imported late, so that a change in Ray's private modules breaks only this case.
                from tfops.distributed._local_ray import join_or_start

                join_or_start()


@contextlib.contextmanager
def _keeping_sigterm_handler() -> Iterator[None]:
    """`ray.init` installs its own, though only from the main thread."""
    handler = signal.getsignal(signal.SIGTERM)  # None if it was not set from Python.
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def _note_fork() -> None:
    global _is_inherited
    _is_inherited = ray.is_initialized() or _starting.locked()


os.register_at_fork(after_in_child=_note_fork)
