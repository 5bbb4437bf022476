# distutils: language = c++
"""Reads Python and NumPy values into tensors, with no Python object made per element."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_Check, PyBytes_GET_SIZE
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.sequence cimport PySequence_Fast_GET_SIZE, PySequence_Fast_ITEMS
from libc.float cimport FLT_MAX
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libcpp.utility cimport move

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, Shape, StringsBuilder, Value
from tfops._native.tensor cimport Tensor, borrow_array, hold, new_tensor, owned

import reprlib

import numpy as np

cnp.import_array()

cdef extern from "Python.h":
    bint PyUnicode_Check(PyObject* item)
    bint PyUnicode_IS_ASCII(PyObject* text)
    int PyUnicode_READY(PyObject* text) except -1
    int PyUnicode_KIND(PyObject* text)
    void* PyUnicode_DATA(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)

# NumPy's own declarations have these only in releases too new for Python 3.10.
cdef extern from "numpy/arrayobject.h":
    ctypedef struct npy_string_allocator
    ctypedef struct npy_packed_static_string
    ctypedef struct PyArray_StringDTypeObject
    ctypedef struct npy_static_string:
        size_t size
        const char* buf

    npy_string_allocator* NpyString_acquire_allocator(const PyArray_StringDTypeObject* descr)
    void NpyString_release_allocator(npy_string_allocator* allocator)
    int NpyString_load(
        npy_string_allocator* allocator,
        const npy_packed_static_string* packed,
        npy_static_string* unpacked,
    )

cdef extern from "base/bits.h" namespace "tfops":
    void Prefetch(const void* address)
    T Load[T](const void* address)


cdef enum:
    PREFETCH_DISTANCE = 16

cdef object ndarray = np.ndarray


cdef inline int append_text(StringsBuilder& out, PyObject* item) except -1:
    """Returns 0 for an object that is not text, or has no UTF-8 form."""
    if item == NULL:
        return 0
    if not PyUnicode_Check(item):
        if not PyBytes_Check(<object>item):
            return 0
        out.Append(PyBytes_AS_STRING(<object>item), PyBytes_GET_SIZE(<object>item))
        return 1
    PyUnicode_READY(item)
    cdef const void* data = PyUnicode_DATA(item)
    cdef size_t length = PyUnicode_GET_LENGTH(item)
    if PyUnicode_IS_ASCII(item):
        out.Append(<const char*>data, length)
        return 1
    # Encoding here keeps CPython from caching a UTF-8 copy in every str.
    if PyUnicode_KIND(item) == 1:
        return out.AppendCodePoints[uint8_t](<const uint8_t*>data, length)
    if PyUnicode_KIND(item) == 2:
        return out.AppendCodePoints[uint16_t](<const uint16_t*>data, length)
    return out.AppendCodePoints[uint32_t](<const uint32_t*>data, length)


cdef Py_ssize_t append_texts(StringsBuilder& out, PyObject** items, Py_ssize_t count) except -1:
    """Returns the position of the first item that is refused, or `count`."""
    cdef Py_ssize_t i
    out.Reserve(count, 12 * count + 64)
    for i in range(count):
        if i + PREFETCH_DISTANCE < count:
            Prefetch(items[i + PREFETCH_DISTANCE])
            Prefetch(<char*>items[i + PREFETCH_DISTANCE] + 56)
        if not append_text(out, items[i]):
            return i
    return count


cdef Tensor finish(StringsBuilder& strings, Shape& shape):
    cdef Value value = strings.Finish(shape)
    cdef Tensor tensor = new_tensor()
    tensor.value = move(value)
    return tensor


cdef Tensor read_numbers(PyObject** items, Py_ssize_t count, Shape& shape, DType dtype):
    cdef Value value = Value.Allocate(dtype, shape)
    cdef char* out = value.mutable_bytes()
    cdef Py_ssize_t i
    cdef int64_t integer
    cdef double real
    cdef int overflow = 0
    if dtype == DType.kInt64 or dtype == DType.kInt32:
        for i in range(count):
            if not PyLong_CheckExact(<object>items[i]):
                return None
            integer = PyLong_AsLongLongAndOverflow(<object>items[i], &overflow)
            if overflow or (dtype == DType.kInt32 and integer != <int32_t>integer):
                return None
            if dtype == DType.kInt64:
                (<int64_t*>out)[i] = integer
            else:
                (<int32_t*>out)[i] = <int32_t>integer
    else:
        for i in range(count):
            if not PyFloat_CheckExact(<object>items[i]):
                return None
            real = PyFloat_AS_DOUBLE(<object>items[i])
            if dtype == DType.kFloat64:
                (<double*>out)[i] = real
            elif fabs(real) <= FLT_MAX:
                (<float*>out)[i] = <float>real
            else:
                return None
    cdef Tensor tensor = new_tensor()
    tensor.value = move(value)
    return tensor


cdef Tensor read_literals(PyObject** items, Py_ssize_t count, Shape& shape, int hint):
    """No Python object is made until the items are read, so nothing can change their list."""
    cdef DType dtype = <DType>hint
    cdef StringsBuilder strings
    if hint == 0:
        if count == 0 or PyFloat_CheckExact(<object>items[0]):
            dtype = DType.kFloat32
        else:
            dtype = DType.kInt32 if PyLong_CheckExact(<object>items[0]) else DType.kString
    if dtype == DType.kString:
        return finish(strings, shape) if append_texts(strings, items, count) == count else None
    if dtype in (DType.kInt64, DType.kInt32, DType.kFloat32, DType.kFloat64):
        return read_numbers(items, count, shape, dtype)
    return None


cdef Tensor read_array(cnp.ndarray array):
    if not cnp.PyArray_ISCARRAY_RO(array):
        return None
    cdef int number = cnp.PyArray_TYPE(array)
    if number == cnp.NPY_INT64:
        return borrow_array(array, DType.kInt64)
    if number == cnp.NPY_INT32:
        return borrow_array(array, DType.kInt32)
    if number == cnp.NPY_FLOAT32:
        return borrow_array(array, DType.kFloat32)
    if number == cnp.NPY_FLOAT64:
        return borrow_array(array, DType.kFloat64)
    if number == cnp.NPY_BOOL:
        return borrow_array(array, DType.kBool)
    if number == cnp.NPY_UINT8:
        return borrow_array(array, DType.kUInt8)
    return None


cdef Tensor read_quickly(value, int hint):
    cdef PyObject* item = <PyObject*>value
    cdef Shape shape
    cdef Py_ssize_t count
    if type(value) is list or type(value) is tuple:
        count = PySequence_Fast_GET_SIZE(value)
        shape.push_back(count)
        return read_literals(PySequence_Fast_ITEMS(value), count, shape, hint)
    if type(value) is ndarray:
        return read_array(<cnp.ndarray>value)
    if type(value) in (str, bytes, int, float):
        return read_literals(&item, 1, shape, hint)
    return None


def read_common(value, int hint):
    """The fast path's conversion, for callers in Python."""
    return read_quickly(value, hint)


cdef Tensor read_objects(cnp.ndarray array):
    cdef Shape shape
    cdef int64_t* lengths = <int64_t*>cnp.PyArray_DIMS(array)
    shape.Append(lengths, lengths + cnp.PyArray_NDIM(array))
    items = <PyObject**>cnp.PyArray_DATA(array)
    return read_literals(items, cnp.PyArray_SIZE(array), shape, <int>DType.kString)


def read_named(dict values not None, dict dtypes not None):
    """Tensors that own their elements, or None unless the values are just these, and are common.

    `dtypes` has the number of a dtype for each name.
    """
    cdef Tensor tensor
    cdef int dtype
    cdef list tensors = []
    if len(values) != len(dtypes):
        return None
    for name, dtype in dtypes.items():
        value = values.get(name)
        if type(value) is Tensor:
            tensor = value
        elif type(value) is ndarray and cnp.PyArray_TYPE(value) == cnp.NPY_OBJECT:
            tensor = read_objects(value) if cnp.PyArray_ISCARRAY_RO(value) else None
        else:
            tensor = read_quickly(value, dtype)
        if tensor is None or <int>tensor.value.dtype() != dtype:
            return None
        tensors.append(owned(tensor))
    return tuple(tensors)


cdef refuse(item, Py_ssize_t position):
    if isinstance(item, str):
        raise ValueError(f"element {position}, {reprlib.repr(item)}, has no UTF-8 form")
    if item is None or repr(item) in ("nan", "<NA>", "NaT"):
        raise ValueError(f"element {position} is null ({item!r})")
    raise ValueError(f"element {position} is {reprlib.repr(item)}, where text is expected")


def read_texts(list items not None, lengths):
    """A string tensor of the given shape from a flat list of `str` and `bytes`."""
    cdef Shape shape
    append_integers(shape, lengths)
    cdef StringsBuilder strings
    cdef Py_ssize_t read = append_texts(strings, PySequence_Fast_ITEMS(items), len(items))
    if read < len(items):
        refuse(items[read], read)
    return finish(strings, shape)


cdef int append_variable_width(StringsBuilder& out, cnp.ndarray array) except -1:
    cdef const char* item = <const char*>cnp.PyArray_DATA(array)
    cdef npy_static_string text
    cdef PyArray_StringDTypeObject* descr = <PyArray_StringDTypeObject*>cnp.PyArray_DESCR(array)
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(array), null = -1
    # NumPy reads a missing element as the dtype's `na_object`, which may be ordinary text.
    stand_in = getattr(array.dtype, "na_object", None)
    cdef npy_string_allocator* allocator = NpyString_acquire_allocator(descr)
    try:
        for i in range(count):
            if NpyString_load(allocator, <npy_packed_static_string*>item, &text) == 0:
                out.Append(text.buf, text.size)
            elif not append_text(out, <PyObject*>stand_in):
                null = i
                break
            item += cnp.PyArray_ITEMSIZE(array)
    finally:
        NpyString_release_allocator(allocator)
    if null >= 0:
        raise ValueError(f"element {null} is null ({stand_in!r})")
    return 0


cdef int append_fixed_width(StringsBuilder& out, cnp.ndarray array) except -1:
    """As in NumPy, trailing NULs are padding."""
    cdef const char* item = <const char*>cnp.PyArray_DATA(array)
    cdef Py_ssize_t i, length, size = cnp.PyArray_ITEMSIZE(array)
    cdef bint is_bytes = cnp.PyArray_TYPE(array) == cnp.NPY_STRING
    for i in range(cnp.PyArray_SIZE(array)):
        length = size
        while length >= 8 and Load[int64_t](item + length - 8) == 0:
            length -= 8
        while length > 0 and item[length - 1] == 0:
            length -= 1
        if is_bytes:
            out.Append(item, length)
        elif not out.AppendCodePoints[uint32_t](<const uint32_t*>item, (length + 3) // 4):
            raise ValueError(f"element {i} has no UTF-8 form")
        item += size
    return 0


def from_array(source, dtype):
    """A tensor of `dtype`, which must be the array's own. Numbers are borrowed where possible."""
    native = source.dtype if source.dtype.isnative else source.dtype.newbyteorder()
    cdef cnp.ndarray array = np.asarray(source, native, order="C")
    if not cnp.PyArray_ISALIGNED(array):
        array = array.copy()
    cdef DType number = <DType><int>dtype._enum
    if number != DType.kString:
        if cnp.PyArray_ITEMSIZE(array) != dtype.size or array.dtype.hasobject:
            raise TypeError(f"an array of {array.dtype} does not hold {dtype.name}")
        return borrow_array(array, number)

    cdef Shape shape
    append_integers(shape, source.shape)
    cdef StringsBuilder strings
    cdef Py_ssize_t read, count = cnp.PyArray_SIZE(array)
    strings.Reserve(count, 8 * count)
    if native.kind == "O":
        read = append_texts(strings, <PyObject**>cnp.PyArray_DATA(array), count)
        if read < count:
            refuse(array.reshape(-1)[read], read)
    elif native.kind == "T":
        append_variable_width(strings, array)
    elif native.kind in "SU":
        append_fixed_width(strings, array)
    else:
        raise TypeError(f"an array of {array.dtype} does not hold strings")
    return finish(strings, shape)


def adopt_array(array, dtype):
    """As from_array, for an array that nobody else will write to."""
    cdef Tensor tensor = from_array(array, dtype)
    if tensor.value.is_borrowed():
        hold(tensor, tensor.owner)
    return tensor
