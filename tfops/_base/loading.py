"""Imports a module at its first use, in a way that survives a fork.

A child that was forked while another thread was importing would wait for that thread for ever. So
a fork waits for these imports to end.
"""

import importlib
import os
import threading
from types import ModuleType

_LONGEST_WAIT = 60.0  # Seconds. An import may itself be waiting for the thread that forks.

_changed = threading.Condition()
_importing_threads: dict[object, int] = {}  # By call.


def load_module(name: str) -> ModuleType:
    call = object()
    try:
        with _changed:
            _importing_threads[call] = threading.get_ident()
        return importlib.import_module(name)
    finally:
        with _changed:
            _importing_threads.pop(call, None)
            _changed.notify_all()


def _wait_for_imports() -> None:
    _changed.acquire()
    own = {threading.get_ident()}
    _changed.wait_for(lambda: own.issuperset(_importing_threads.values()), _LONGEST_WAIT)


os.register_at_fork(
    before=_wait_for_imports, after_in_parent=_changed.release, after_in_child=_changed.release
)
