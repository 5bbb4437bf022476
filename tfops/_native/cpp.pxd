# The C++ types that every kernel shares. See csrc/base.

from libc.stdint cimport int64_t
from libcpp.vector cimport vector

from tfops._native.host cimport raise_error

ctypedef vector[int64_t] Shape


cdef extern from "<string_view>" namespace "std":
    cdef cppclass string_view:
        string_view()
        string_view(const char* data, size_t size)
        const char* data()
        size_t size()

cdef extern from "base/dtype.h" namespace "tfops":
    cdef enum class DType(int):
        kFloat32
        kFloat64
        kInt32
        kUInt8
        kString
        kInt64
        kBool
        kResource

    size_t SizeOf(DType dtype)

cdef extern from "base/tensor.h" namespace "tfops":
    cdef cppclass Strings:
        const void* offsets
        bint narrow_offsets
        const char* bytes
        int64_t readable
        int64_t Offset(int64_t index)
        bint Ascend(int64_t count)
        string_view operator[](int64_t index)

    cdef cppclass Value "tfops::Tensor":
        @staticmethod
        Value Allocate(DType dtype, Shape shape) except +raise_error

        @staticmethod
        Value Borrow(DType dtype, Shape shape, const void* data) except +raise_error

        @staticmethod
        Value BorrowStrings(Shape shape, Strings strings) except +raise_error
        Value Copy() except +raise_error
        Value View(Shape shape, int64_t first) except +raise_error
        DType dtype()
        const Shape& shape()
        int64_t rank()
        int64_t size()
        const Strings& strings()
        const char* bytes()
        char* mutable_bytes()

    cdef cppclass StringsBuilder:
        void Reserve(size_t count, size_t bytes) except +raise_error
        void Append(const char* bytes, size_t length) except +raise_error
        bint AppendCodePoints[Unit](const Unit* points, size_t count) except +raise_error
        Value Finish(Shape shape) except +raise_error

cdef extern from "base/gather.h" namespace "tfops":
    Value GatherRows(
        const Value& source, const int64_t* rows, int64_t count, const Value* filler
    ) except +raise_error

cdef extern from "<functional>":
    bint equal_shapes "std::equal_to<tfops::Shape>()"(const Shape& left, const Shape& right)
