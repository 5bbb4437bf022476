cimport cython


@cython.final
cdef class Closure:
    cdef readonly object graph
    cdef readonly tuple captures
    cdef object __weakref__


cpdef list tensors_in(arguments)
