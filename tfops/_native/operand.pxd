cdef class Operand:
    pass
