cimport cython


@cython.final
cdef class OutputLayout:
    cdef readonly tuple names
    cdef readonly tuple are_lists
    cdef readonly tuple counted_by
    cdef bint is_one_tensor

    cpdef Py_ssize_t count(self, tuple arguments) except? -1
    cpdef list flatten(self, result)
    cpdef object regroup(self, list flat, tuple arguments)
