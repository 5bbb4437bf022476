# The C++ types that every kernel shares. See csrc/base.

from libc.stdint cimport int64_t

from tfops._native.host cimport raise_error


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
        kVariant

    size_t SizeOf(DType dtype)

cdef extern from "base/shape.h" namespace "tfops":
    cdef cppclass Shape:
        Shape()
        Shape(size_t count, int64_t length)
        size_t size()
        int64_t* data()
        int64_t& operator[](size_t axis)
        bint operator==(const Shape& other)
        void push_back(int64_t length) except +raise_error
        void Append(const int64_t* first, const int64_t* last) except +raise_error

cdef extern from "base/host.h" namespace "tfops":
    cdef cppclass OwnerRef:
        pass

    OwnerRef HoldHostObject(void* object) except +raise_error

cdef extern from "base/tensor.h" namespace "tfops":
    cdef cppclass NativeResource "tfops::Resource":
        pass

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

        @staticmethod
        Value Handle(NativeResource* resource)
        Value Copy() except +raise_error
        void SetOwner(OwnerRef owner)
        bint is_borrowed()
        bint is_lent()
        bint TryLend()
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


cdef inline tuple as_tuple(const Shape& shape):
    cdef size_t axis
    cdef list lengths = []
    for axis in range(shape.size()):
        lengths.append(shape[axis])
    return tuple(lengths)
