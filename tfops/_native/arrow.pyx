# distutils: language = c++
"""Columns that offer Arrow's PyCapsule interface."""

from cpython.pycapsule cimport PyCapsule_GetPointer

from tfops._native.cpp cimport Value
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor

from tfops._base.errors import InvalidArgumentError


cdef extern from "columns/arrow.h" namespace "tfops":
    cdef struct ArrowSchema
    cdef struct ArrowArray
    cdef struct ArrowArrayStream

    cdef cppclass ArrowColumn:
        void TakeArray(ArrowSchema* schema, ArrowArray* array) except +raise_error
        void TakeStream(ArrowArrayStream* stream) except +raise_error
        Value Read() except +raise_error


cdef class Chunks:
    """Keeps a column's memory alive."""

    cdef ArrowColumn column


def read_column(source):
    cdef Chunks chunks = Chunks()
    cdef Tensor tensor = new_tensor()
    try:
        if hasattr(source, "__arrow_c_array__"):
            schema, array = source.__arrow_c_array__()
            chunks.column.TakeArray(
                <ArrowSchema*>PyCapsule_GetPointer(schema, b"arrow_schema"),
                <ArrowArray*>PyCapsule_GetPointer(array, b"arrow_array"),
            )
        else:
            stream = source.__arrow_c_stream__()
            chunks.column.TakeStream(
                <ArrowArrayStream*>PyCapsule_GetPointer(stream, b"arrow_array_stream")
            )
        tensor.value = chunks.column.Read()
    except InvalidArgumentError as error:
        raise ValueError(error.message) from None  # As for any value that cannot be converted.
    tensor.owner = chunks
    tensor.is_borrowed = True
    return tensor
