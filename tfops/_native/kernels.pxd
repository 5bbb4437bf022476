cimport cython
from libc.stdint cimport int64_t, uint64_t

from tfops._native.cpp cimport DType, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.outputs cimport OutputLayout

ctypedef const Value* ValuePointer


cdef extern from "kernel/kernel.h" namespace "tfops":
    cdef cppclass Kernel:
        pass

    cdef cppclass Inputs:
        Inputs(ValuePointer* items, size_t count)

    cdef cppclass Outputs:
        Outputs(Value* items, size_t count)

    ctypedef void* LoopFunction "tfops::Loop::Function"

    cdef cppclass Loop:
        LoopFunction function
        void* data

    cdef cppclass Loops:
        void Set(DType dtype, Loop loop)

    cdef cppclass Attributes:
        Loops loops
        void Set[T](const char* name, const T& value) except +raise_error

cdef extern from "kernel/stack_array.h" namespace "tfops":
    cdef cppclass Pointers "tfops::StackArray<const tfops::Tensor*, 16>":
        void Make(size_t size) except +raise_error
        ValuePointer* data()

    cdef cppclass Values "tfops::StackArray<tfops::Tensor, 4>":
        void Make(size_t size) except +raise_error
        Value* data()

ctypedef Kernel (*Builder)(const Attributes&) except +raise_error


@cython.final
cdef class BuiltKernel:
    cdef Kernel kernel
    cdef list attributes  # The values that it was built from.


@cython.final
cdef class NativeKernel:
    cdef Builder builder
    cdef Loops loops
    cdef tuple names
    cdef Shape input_positions, attribute_positions
    cdef OutputLayout outputs
    cdef tuple limits
    cdef readonly object otherwise
    cdef list recent

    cpdef bint takes(self, tuple arguments) except -1
    cpdef BuiltKernel build(self, tuple arguments)
    cdef BuiltKernel recently_built(self, tuple arguments)
    cdef object run(self, BuiltKernel built, tuple arguments)
    cdef object call(self, tuple arguments)


cdef ValuePointer value_of(tensor) except NULL
