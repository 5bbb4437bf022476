from tfops._native.cpp cimport DType, Value
from tfops._native.operand cimport Operand


cdef class Tensor(Operand):
    cdef Value value
    cdef object owner  # Keeps borrowed elements alive. For a handle, it is the Resource.
    cdef bint is_kept  # tfops holds on to this very object, so nobody may write to it.
    cdef object __weakref__

    cdef object view(self)
    cdef object to_array(self)
    cdef object scalar(self, str purpose)


cdef inline Tensor new_tensor():
    return Tensor.__new__(Tensor)


cdef int hold(Tensor tensor, holder) except -1
cdef Tensor borrow_array(array, DType dtype)
cpdef Tensor owned(Tensor tensor)
cpdef Tensor kept(Tensor tensor)
