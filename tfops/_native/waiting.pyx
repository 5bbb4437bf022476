# distutils: language = c++
"""Where signals are handled: between the short waits of a long one, and not in mid-cleanup."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

# Also how long a peer's death can go unnoticed.
cdef double LONGEST_WAIT = 0.1
# More interrupts in a row than this are taken for a fault of the cleanup itself.
cdef int MOST_RETRIES = 16


cdef double now() noexcept:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return time.tv_sec + 1e-9 * time.tv_nsec


@cython.freelist(8)
cdef class Deadline:
    """A number of seconds from now, or never for None."""

    def __cinit__(self, seconds):
        self.seconds = seconds
        self.end = INFINITY if seconds is None else now() + seconds

    cpdef double next_wait(self) except? -2:
        """Seconds for the next wait, or -1 if time is up. There is always a first wait."""
        cdef double left = INFINITY if self.seconds is None else self.end - now()
        if self.has_waited:
            PyErr_CheckSignals()
            if left <= 0:
                return -1
        self.has_waited = True
        return max(0, min(left, LONGEST_WAIT))


cdef class Scope:
    """A context manager whose end an interrupt can neither skip nor cut short.

    Python handles signals on entering any function of its own, so `__exit__` cannot be one.
    `_clean_up` starts again if it raises, so it must be safe to repeat from any point.
    """

    cdef public object _clean_up

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._close()

    def _close(self):
        run_to_end(self._clean_up, MOST_RETRIES)


cdef int run_to_end(function, int retries) except -1:
    try:
        function()
    except BaseException:
        if retries > 0:
            run_to_end(function, retries - 1)
        raise
    return 0
