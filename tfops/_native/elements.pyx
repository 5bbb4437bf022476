# distutils: language = c++
"""Tensors rearranged from other tensors, without a Python object per element."""

from libc.stdint cimport int64_t

from tfops._native.containers cimport append_integers
from tfops._native.cpp cimport DType, GatherRows, Shape, Strings, Value
from tfops._native.tensor cimport Tensor, new_tensor

import math

import numpy as np

from tfops._base.errors import invalid_argument


def reshape(Tensor tensor not None, shape):
    """A view with the same elements."""
    if tensor.value.dtype() == DType.kResource or math.prod(shape) != tensor.value.size():
        raise invalid_argument(
            f"cannot give {tensor.dtype.name} of shape {tensor.shape} the shape {tuple(shape)}"
        )
    cdef Shape lengths
    append_integers(lengths, shape)
    cdef Tensor view = new_tensor()
    view.owner = tensor.owner
    view.value = tensor.value.View(lengths, 0)
    return view


def take(Tensor tensor not None, rows):
    """Copies the listed rows of the first axis, as rows.shape + tensor.shape[1:]."""
    if tensor.value.rank() == 0:
        raise invalid_argument("cannot take rows of a scalar")
    positions = np.array(rows, np.int64, order="C")
    cdef const int64_t[::1] flat = positions.reshape(-1)
    cdef int64_t i, count = flat.shape[0], height = tensor.value.shape()[0]
    for i in range(count):
        if not 0 <= flat[i] < height:
            raise invalid_argument(f"index {i} is {flat[i]}, which is not in [0, {height})")
    cdef Tensor taken = new_tensor()
    taken.value = GatherRows(tensor.value, &flat[0] if count else NULL, count, NULL)
    if positions.ndim == 1:
        return taken
    return reshape(taken, positions.shape + tuple(tensor.shape)[1:])


cdef Tensor vector_view(Tensor source, DType dtype, int64_t count, const void* data):
    cdef Tensor view = new_tensor()
    view.owner = source
    view.value = Value.Borrow(dtype, Shape(1, count), data)
    return view


def split_strings(Tensor tensor not None):
    """Returns the int64 offsets, from 0, and a view of the bytes."""
    if tensor.value.dtype() != DType.kString:
        raise TypeError(f"expected strings, not {tensor.dtype.name}")
    cdef Strings strings = tensor.value.strings()
    cdef int64_t count = tensor.value.size(), first = strings.Offset(0)
    cdef DType offset_dtype = DType.kInt32 if strings.narrow_offsets else DType.kInt64
    offsets = vector_view(tensor, offset_dtype, count + 1, strings.offsets).view()
    data = vector_view(tensor, DType.kUInt8, strings.Offset(count) - first, strings.bytes + first)
    return (offsets - first if first else offsets).astype(np.int64, copy=False), data.view()


def join_strings(offsets, data, shape, *, bint check=True):
    """The inverse of split_strings. The tensor borrows the bytes.

    Without `check` the offsets are not read, and only a kernel that checks them may be given it.
    """
    if offsets.dtype.kind not in "iu":
        raise ValueError(f"the offsets of the strings are {offsets.dtype}, not integers")
    cdef const int64_t[::1] bounds = np.require(offsets, np.int64, ["C", "A"])
    cdef const unsigned char[::1] content = data
    cdef int64_t count = bounds.shape[0] - 1
    if count != math.prod(shape):
        raise ValueError(f"{count + 1} offsets do not give strings of shape {tuple(shape)}")
    cdef Strings strings
    strings.offsets = &bounds[0]
    strings.bytes = <const char*>&content[0] if content.shape[0] else <const char*>b""
    strings.readable = content.shape[0]
    if check and not strings.Ascend(count):
        raise ValueError("the offsets of the strings fall, or lie outside their bytes")
    cdef Shape lengths
    append_integers(lengths, shape)
    cdef Tensor tensor = new_tensor()
    tensor.value = Value.BorrowStrings(lengths, strings)
    tensor.owner = bounds, content
    return tensor
