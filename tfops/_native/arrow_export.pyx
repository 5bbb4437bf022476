# distutils: language = c++
"""Hands a column to another library through Arrow's C data interface. No element is copied.

A consumer may release a structure on any thread, and may move a child out and release it later. So
each structure has a keeper of its own.
"""

from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from tfops._native.cpp cimport DType, Shape, Strings, Value
from tfops._native.tensor cimport Tensor


cdef extern from "Python.h":
    bint Py_IsInitialized() nogil

cdef extern from "columns/arrow.h" namespace "tfops":
    cdef struct ArrowSchema:
        const char* format
        const char* name
        int64_t flags
        int64_t n_children
        ArrowSchema** children
        void (*release)(ArrowSchema*) noexcept nogil
        void* private_data

    cdef struct ArrowArray:
        int64_t length
        int64_t n_buffers
        int64_t n_children
        const void** buffers
        ArrowArray** children
        void (*release)(ArrowArray*) noexcept nogil
        void* private_data

cdef enum:
    NULLABLE = 2  # No element is null, but the types that users write say this by default.


cdef class SchemaKeeper:
    cdef bytes format
    cdef ArrowSchema child
    cdef ArrowSchema* children[1]

    def __dealloc__(self):
        if self.child.release != NULL:
            self.child.release(&self.child)


cdef class ArrayKeeper:
    cdef Value elements
    cdef Value offsets  # Of strings, if their own have another width.
    cdef const void* buffers[3]
    cdef ArrowArray child
    cdef ArrowArray* children[1]

    def __dealloc__(self):
        if self.child.release != NULL:
            self.child.release(&self.child)


cdef void drop(void* keeper) noexcept nogil:
    if Py_IsInitialized():
        with gil:
            Py_XDECREF(<PyObject*>keeper)


cdef void release_schema(ArrowSchema* schema) noexcept nogil:
    schema.release = NULL
    drop(schema.private_data)


cdef void release_array(ArrowArray* array) noexcept nogil:
    array.release = NULL
    drop(array.private_data)


cdef void free_schema(capsule) noexcept:
    cdef ArrowSchema* schema = <ArrowSchema*>PyCapsule_GetPointer(capsule, b"arrow_schema")
    if schema.release != NULL:
        schema.release(schema)
    PyMem_RawFree(schema)


cdef void free_array(capsule) noexcept:
    cdef ArrowArray* array = <ArrowArray*>PyCapsule_GetPointer(capsule, b"arrow_array")
    if array.release != NULL:
        array.release(array)
    PyMem_RawFree(array)


cdef object new_capsule(size_t size, const char* name, void (*free)(object) noexcept):
    """Around a structure of zeros, which counts as released."""
    cdef void* memory = PyMem_RawCalloc(1, size)
    if memory == NULL:
        raise MemoryError()
    try:
        return PyCapsule_New(memory, name, free)
    except MemoryError:
        PyMem_RawFree(memory)
        raise


cdef int check_text(Strings strings, int64_t count) except -1:
    """Each string is UTF-8 if all together are, and none starts within a character."""
    cdef int64_t i, first = strings.Offset(0), end = strings.Offset(count)
    try:
        PyUnicode_DecodeUTF8(strings.bytes + first, end - first, NULL)
    except UnicodeDecodeError as error:
        raise ValueError(f"the strings are not UTF-8: {error}") from None
    for i in range(count):
        if strings.Offset(i) < end and strings.bytes[strings.Offset(i)] & 0xc0 == 0x80:
            raise ValueError(f"the strings are not UTF-8: element {i} starts within a character")
    return 0


cdef int offer_strings(ArrayKeeper held, bytes format) except -1:
    cdef Strings strings = held.elements.strings()
    cdef int64_t i, count = held.elements.size(), first = strings.Offset(0)
    cdef bint is_narrow = format.islower()
    cdef Shape shape
    if format in (b"u", b"U"):
        check_text(strings, count)
    held.buffers[1], held.buffers[2] = strings.offsets, strings.bytes
    if is_narrow == strings.narrow_offsets:
        return 0
    if is_narrow and strings.Offset(count) - first > INT32_MAX:
        raise ValueError("strings of 2 GiB or more need Arrow's `large_` types")
    shape.push_back(count + 1)
    held.offsets = Value.Allocate(DType.kInt32 if is_narrow else DType.kInt64, shape)
    held.buffers[1], held.buffers[2] = held.offsets.bytes(), strings.bytes + first
    for i in range(count + 1):
        if is_narrow:
            (<int32_t*>held.buffers[1])[i] = <int32_t>(strings.Offset(i) - first)
        else:
            (<int64_t*>held.buffers[1])[i] = strings.Offset(i) - first
    return 0


cdef int fill(ArrowSchema* schema, ArrowArray* array, list levels) except -1:
    cdef SchemaKeeper described = SchemaKeeper()
    cdef ArrayKeeper held = ArrayKeeper()
    cdef Tensor tensor
    described.format, array.length, tensor = levels[0]
    array.n_buffers = 1  # The first is for nulls, and stays null.
    if tensor is not None:
        held.elements = tensor.value  # With two owners, DLPack will lend it to no writer.
        if held.elements.is_borrowed() or held.elements.is_lent():
            held.elements = tensor.value.Copy()
        array.n_buffers, held.buffers[1] = 2, held.elements.bytes()
    if tensor is not None and held.elements.dtype() == DType.kString:
        array.n_buffers = 3
        offer_strings(held, described.format)
    if len(levels) > 1:
        fill(&described.child, &held.child, levels[1:])
        described.child.name = b"item"
        described.children[0], held.children[0] = &described.child, &held.child
        schema.n_children = array.n_children = 1
        schema.children, array.children = described.children, held.children
    schema.format, schema.flags, array.buffers = described.format, NULLABLE, held.buffers
    schema.name = b""
    Py_INCREF(described)
    schema.private_data, schema.release = <void*>described, release_schema
    Py_INCREF(held)
    array.private_data, array.release = <void*>held, release_array
    return 0


def formats_of(requested_schema):
    """Those of a column, of its items, and so on."""
    cdef ArrowSchema* schema = <ArrowSchema*>PyCapsule_GetPointer(requested_schema, b"arrow_schema")
    if schema.release == NULL:
        raise ValueError("`requested_schema` has been released")
    formats = [<bytes>schema.format]
    while schema.n_children == 1:
        schema = schema.children[0]
        formats.append(<bytes>schema.format)
    return formats


def export_column(list levels not None):
    """Returns the two capsules of `__arrow_c_array__`.

    `levels` has a (format, length, tensor or None) for the column, then for its items, and so on.
    The caller has checked that they fit each other.
    """
    schema = new_capsule(sizeof(ArrowSchema), b"arrow_schema", free_schema)
    array = new_capsule(sizeof(ArrowArray), b"arrow_array", free_array)
    fill(
        <ArrowSchema*>PyCapsule_GetPointer(schema, b"arrow_schema"),
        <ArrowArray*>PyCapsule_GetPointer(array, b"arrow_array"),
        levels,
    )
    return schema, array
