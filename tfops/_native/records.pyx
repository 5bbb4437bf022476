# distutils: language = c++
"""The framing of TFRecord files, and CRC-32C. See csrc/records/framing.h."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint32_t
from libcpp.memory cimport unique_ptr

from tfops._native.cpp cimport Value, string_view
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor


cdef extern from "hash/crc32c.h" namespace "tfops":
    uint32_t Crc32c(string_view data, uint32_t before) nogil

cdef extern from "records/framing.h" namespace "tfops":
    size_t FramedSize(size_t length) except +raise_error
    void WriteFramed(string_view record, char* out)
    bint StartsWithRecord(string_view data)

    cdef cppclass NativeSplitter "tfops::RecordSplitter":
        NativeSplitter(int64_t batch_size) except +raise_error
        size_t Feed(string_view piece) except +raise_error
        void EndFile() except +raise_error
        int64_t count()
        Value Take() except +raise_error

cdef extern from "Python.h":
    int PyObject_GetBuffer(source, Py_buffer* view, int flags) except -1
    void PyBuffer_Release(Py_buffer* view)
    enum: PyBUF_SIMPLE


def crc32c(data, uint32_t before=0):
    """The CRC-32C of whatever had the CRC `before`, followed by the bytes of `data`."""
    cdef Py_buffer view
    cdef uint32_t crc
    PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
    cdef string_view whole = string_view(<const char*>view.buf, view.len)
    with nogil:
        crc = Crc32c(whole, before)
    PyBuffer_Release(&view)
    return crc


def framed(record):
    """The bytes that stand for a record in a file."""
    cdef Py_buffer view
    PyObject_GetBuffer(record, &view, PyBUF_SIMPLE)
    try:
        result = PyBytes_FromStringAndSize(NULL, FramedSize(view.len))
        WriteFramed(string_view(<const char*>view.buf, view.len), PyBytes_AS_STRING(result))
        return result
    finally:
        PyBuffer_Release(&view)


def starts_with_record(bytes data not None):
    return StartsWithRecord(string_view(data, len(data)))


@cython.final
cdef class RecordSplitter:
    """Cuts the pieces of files into batches of records. It is for one thread at a time."""

    cdef unique_ptr[NativeSplitter] native

    def __cinit__(self, int64_t batch_size):
        self.native.reset(new NativeSplitter(batch_size))

    def __len__(self):
        return self.native.get().count()

    def feed(self, bytes piece not None, size_t start):
        """Reads from `start` until the piece ends or the batch is full, and returns where."""
        cdef size_t size = len(piece)
        start = min(start, size)
        return start + self.native.get().Feed(string_view(<const char*>piece + start, size - start))

    def end_file(self):
        self.native.get().EndFile()

    def take(self):
        cdef Tensor batch = new_tensor()
        batch.value = self.native.get().Take()
        return batch
