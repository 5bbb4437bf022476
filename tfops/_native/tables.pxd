from libc.stdint cimport int64_t
from libcpp.memory cimport unique_ptr

from tfops._native.cpp cimport DType, NativeResource, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.resources cimport Resource
from tfops._native.tensor cimport Tensor


cdef extern from "lookup/table.h" namespace "tfops":
    cdef cppclass Entries:
        Value keys
        Value values

    cdef cppclass NativeTable "tfops::Table"(NativeResource):
        DType key_dtype()
        DType value_dtype()
        const Shape& key_shape()
        const Shape& value_shape()
        int64_t Size() except +raise_error
        Value Find(const Value& keys, const Value& default_value, Value* found) except +raise_error
        void Accumulate(const Value& keys, const Value& deltas) except +raise_error
        void Insert(const Value& keys, const Value& values) except +raise_error
        void Remove(const Value& keys) except +raise_error
        void Import(const Value& keys, const Value& values) except +raise_error
        Entries Export() except +raise_error


cdef class Table(Resource):
    cdef unique_ptr[NativeTable] engine
    cdef readonly str kind
    cdef readonly object source  # What holds the memory of a table that is used in place.


cpdef Table table_of(Tensor handle)
cdef NativeTable* engine_or_null(handle) noexcept
cdef Tensor handle_for(NativeTable* engine, str kind)
cdef tuple pair_of(Entries& entries)
