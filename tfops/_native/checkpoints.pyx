# distutils: language = c++
"""The index and the data files of a TensorFlow checkpoint. See csrc/checkpoint."""

cimport cython
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libcpp.memory cimport unique_ptr

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, Shape, Value, string_view
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor


cdef extern from "checkpoint/sorted_table.h" namespace "tfops":
    Value ReadSortedTable(string_view file, uint64_t longest) except +raise_error

cdef extern from "checkpoint/data_file.h" namespace "tfops":
    cdef cppclass StoredTensor:
        DType dtype
        Shape shape
        int64_t offset
        int64_t size
        uint32_t masked_crc

    cdef cppclass NativeDataFile "tfops::DataFile":
        NativeDataFile(int descriptor, int64_t size, bint maps) except +raise_error
        Value Read(const StoredTensor& stored) except +raise_error
        void ReadInto(
            const StoredTensor& stored, const Shape& corner, Value& target
        ) except +raise_error


def read_sorted_table(bytes file not None, uint64_t longest):
    """The value of each key. Bytes of a key that are not UTF-8 become surrogates."""
    cdef Value table = ReadSortedTable(string_view(file, len(file)), longest)
    cdef string_view key, value
    cdef int64_t i
    values = {}
    for i in range(0, table.size(), 2):
        key = table.strings()[i]
        value = table.strings()[i + 1]
        name = PyUnicode_DecodeUTF8(key.data(), key.size(), "surrogateescape")
        values[name] = PyBytes_FromStringAndSize(value.data(), value.size())
    return values


cdef int describe(StoredTensor& stored, entry) except -1:
    stored.dtype = <DType><int>entry.dtype._enum
    append_integers(stored.shape, entry.shape)
    stored.offset = entry.offset
    stored.size = entry.size
    stored.masked_crc = entry.masked_crc
    return 0


@cython.final
cdef class DataFile:
    """It closes its file when it is dropped, so never under a thread that is reading."""

    cdef unique_ptr[NativeDataFile] native
    cdef readonly int64_t size

    def __cinit__(self, int descriptor, int64_t size, bint maps):
        self.native.reset(new NativeDataFile(descriptor, size, maps))
        self.size = size

    def read(self, entry):
        cdef StoredTensor stored
        describe(stored, entry)
        cdef Tensor tensor = new_tensor()
        tensor.value = self.native.get().Read(stored)
        return tensor

    def read_into(self, entry, corner, Tensor target not None):
        """Fills some of a tensor that `allocate` gave. The entry starts at `corner` of it."""
        cdef StoredTensor stored
        cdef Shape indices
        describe(stored, entry)
        append_integers(indices, corner)
        self.native.get().ReadInto(stored, indices, target.value)


def allocate(dtype, shape):
    """A tensor of numbers that are yet to be written."""
    cdef Shape lengths
    append_integers(lengths, shape)
    cdef Tensor tensor = new_tensor()
    tensor.value = Value.Allocate(<DType><int>dtype._enum, lengths)
    return tensor
