# distutils: language = c++
"""Columns that offer Arrow's PyCapsule interface."""

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t

from tfops._native.cpp cimport Value
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor


cdef extern from "columns/arrow.h" namespace "tfops":
    cdef struct ArrowSchema
    cdef struct ArrowArray
    cdef struct ArrowArrayStream

    cdef cppclass ArrowColumn:
        int64_t length()
        bint is_table()
        bint is_list()
        int64_t field_count()
        ArrowColumn Field(int64_t index) except +raise_error
        int64_t list_size()
        Value ListLengths() except +raise_error
        ArrowColumn Items() except +raise_error
        Value Read() except +raise_error

    cdef cppclass ArrowImport:
        ArrowColumn TakeArray(ArrowSchema* schema, ArrowArray* array) except +raise_error
        ArrowColumn TakeStream(ArrowArrayStream* stream) except +raise_error


cdef class Chunks:
    """Keeps a column's memory alive."""

    cdef ArrowImport taken


cdef class Column:
    """A column, or a part of a nested one. See ArrowColumn."""

    cdef ArrowColumn column
    cdef Chunks chunks

    def __len__(self):
        return self.column.length()

    @property
    def is_table(self):
        return self.column.is_table()

    @property
    def is_list(self):
        return self.column.is_list()

    @property
    def list_size(self):
        return self.column.list_size() if self.column.list_size() >= 0 else None

    def fields(self):
        return [
            new_column(self.chunks, self.column.Field(index))
            for index in range(self.column.field_count())
        ]

    def items(self):
        return new_column(self.chunks, self.column.Items())

    def list_lengths(self):
        cdef Tensor tensor = new_tensor()
        tensor.value = self.column.ListLengths()
        return tensor

    def read(self):
        cdef Tensor tensor = new_tensor()
        tensor.value = self.column.Read()
        tensor.owner = self.chunks
        return tensor


cdef Column new_column(Chunks chunks, const ArrowColumn& column):
    cdef Column made = Column()
    made.chunks = chunks
    made.column = column
    return made


def take_column(source):
    cdef Chunks chunks = Chunks()
    if hasattr(source, "__arrow_c_array__"):
        schema, array = source.__arrow_c_array__()
        return new_column(chunks, chunks.taken.TakeArray(
            <ArrowSchema*>PyCapsule_GetPointer(schema, b"arrow_schema"),
            <ArrowArray*>PyCapsule_GetPointer(array, b"arrow_array"),
        ))
    stream = source.__arrow_c_stream__()
    return new_column(chunks, chunks.taken.TakeStream(
        <ArrowArrayStream*>PyCapsule_GetPointer(stream, b"arrow_array_stream")
    ))
