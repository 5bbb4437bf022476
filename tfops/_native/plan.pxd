cimport cython


@cython.final
cdef class Closure:
    cdef readonly object graph
    cdef readonly tuple captures


cpdef list tensors_in(arguments)
