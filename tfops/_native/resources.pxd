from tfops._native.cpp cimport NativeResource
from tfops._native.tensor cimport Tensor


cdef class Resource:
    cdef NativeResource* native  # What kernels see through the handle, or null.


cpdef Tensor new_handle(Resource resource)
