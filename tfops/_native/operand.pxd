cdef class Operand:
    pass


cdef object special_method(str name)
