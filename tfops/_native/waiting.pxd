cdef class Deadline:
    cdef readonly object seconds  # None for no limit.
    cdef double end
    cdef bint has_waited

    cpdef double next_wait(self) except? -2
