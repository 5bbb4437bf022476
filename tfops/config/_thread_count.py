"""The size of the thread pool."""

import operator

from tfops._native import host

_MAX_THREADS = 1024


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets the number, at any time.

    0, the default, means `TF_NUM_INTRAOP_THREADS` if that is set, and otherwise one thread for each
    CPU that the process may use, within its container's CPU quota.
    """
    if not 0 <= operator.index(num_threads) <= _MAX_THREADS:
        raise ValueError(f"`num_threads` must be from 0 to {_MAX_THREADS}, but is {num_threads}")
    host.set_thread_count(num_threads)


def get_intra_op_parallelism_threads() -> int:
    """Returns the number that was set."""
    return host.requested_thread_count()
