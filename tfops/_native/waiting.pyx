# distutils: language = c++
"""Cuts a long wait into short ones, between which signals are handled."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec

# Also how long a peer's death can go unnoticed.
cdef double LONGEST_WAIT = 0.1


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
