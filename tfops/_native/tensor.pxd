from tfops._native.cpp cimport DType, Value
from tfops._native.operand cimport Operand


cdef class Tensor(Operand):
    cdef Value value
    cdef object owner  # Keeps borrowed elements alive. For a handle, it is the resource.
    cdef bint is_borrowed  # The elements belong to a caller, who may change them later.
    cdef object __weakref__

    cdef object view(self)
    cdef object to_array(self)
    cdef object scalar(self, str purpose)


cdef inline Tensor new_tensor():
    return Tensor.__new__(Tensor)


cpdef Tensor new_handle(resource)
cdef Tensor borrow_array(array, DType dtype)
cpdef Tensor owned(Tensor tensor)
