# distutils: language = c++
"""Tensor: an immutable typed buffer, and its ways out to Python and NumPy."""

cimport numpy as cnp
from cpython.buffer cimport PyObject_GetBuffer
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject, PyTypeObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from tfops._native.cpp cimport DType, HoldHostObject, Shape, SizeOf, Value, as_tuple, string_view
from tfops._native.operand cimport Operand, special_method

import operator

import numpy as np

from tfops._base.dtype import BY_ENUM
from tfops._base.reference import Reference
from tfops._base.shape import known_shape, narrowed
from tfops._base.errors import invalid_argument

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype descr, int rank, const cnp.npy_intp* lengths, void* strides,
        void* data, int flags, void* base
    )
    object PyArray_Scalar(void* data, cnp.dtype descr, void* base)


LOCAL_DEVICE = "/job:localhost/replica:0/task:0/device:CPU:0"
own_device = LOCAL_DEVICE  # Changes while the process is a task of a group.

cdef list dtypes = [BY_ENUM.get(number) for number in range(max(BY_ENUM) + 1)]
cdef list array_dtypes = [None] * len(dtypes)
cdef object ndarray = np.ndarray


cdef inline bint is_opaque(DType dtype) noexcept:
    return dtype == DType.kResource or dtype == DType.kVariant


cdef cnp.dtype array_dtype(DType dtype):
    found = array_dtypes[<int>dtype]
    if found is None:
        if is_opaque(dtype):
            name = dtypes[<int>dtype].name
            raise invalid_argument(f"a {name} handle has no value that NumPy could hold")
        found = array_dtypes[<int>dtype] = dtypes[<int>dtype]._array_dtype
    return <cnp.dtype>found


cdef cnp.ndarray new_array(Value& value, const void* data):
    """Allocates, or with `data` makes a read-only view."""
    cdef cnp.dtype descr = array_dtype(value.dtype())
    Py_INCREF(descr)  # NumPy steals it.
    return PyArray_NewFromDescr(
        <type>ndarray, descr, value.rank(), <cnp.npy_intp*>value.shape().data(), NULL, <void*>data,
        0, NULL,
    )


cdef inline bytes bytes_at(Value& value, int64_t index):
    cdef string_view text = value.strings()[index]
    return PyBytes_FromStringAndSize(text.data(), text.size())


cdef class Tensor(Operand):
    """An immutable array of one dtype. Make one with `constant` or `convert_to_tensor`."""

    def __init__(self):
        raise TypeError("make a Tensor with tfops.constant or tfops.convert_to_tensor")

    cdef object view(self):
        if type(self) is not Tensor:
            return self.numpy()  # A traced tensor says why it has no elements.
        if self.value.dtype() == DType.kString:
            return self.to_array()
        cdef cnp.ndarray array = new_array(self.value, self.value.bytes())
        cnp.set_array_base(array, self)
        return array

    cdef object to_array(self):
        cdef cnp.ndarray array = new_array(self.value, NULL)
        cdef PyObject** items = <PyObject**>cnp.PyArray_DATA(array)
        cdef int64_t i
        if self.value.dtype() != DType.kString:
            memcpy(items, self.value.bytes(), self.value.size() * SizeOf(self.value.dtype()))
            return array
        for i in range(self.value.size()):
            item = bytes_at(self.value, i)
            Py_INCREF(item)
            items[i] = <PyObject*>item
        return array

    cdef object scalar(self, str purpose):
        if self.value.size() != 1:
            raise TypeError(f"{purpose} needs one element, but the tensor has shape {self.shape}")
        return self.view().item()

    def numpy(self):
        """Returns a writable copy as an array, or a NumPy scalar or `bytes` for rank 0."""
        if self.value.rank() > 0:
            return self.to_array()
        if self.value.dtype() == DType.kString:
            return bytes_at(self.value, 0)
        return PyArray_Scalar(<void*>self.value.bytes(), array_dtype(self.value.dtype()), NULL)

    @property
    def dtype(self):
        return dtypes[<int>self.value.dtype()]

    @property
    def shape(self):
        return known_shape(as_tuple(self.value.shape()))

    def get_shape(self):
        return self.shape

    def set_shape(self, shape):
        """Says what the shape is. A traced tensor takes this on trust, and any other checks it."""
        narrowed("Tensor.set_shape", self.shape, shape)

    def ref(self):
        """Returns a hashable stand-in for this very tensor, to be a key of a dict or a set."""
        return Reference(self)

    @property
    def ndim(self):
        return self.value.rank()

    @property
    def device(self):
        return own_device

    def __array__(self, dtype=None, copy=None):
        if copy is False and self.value.dtype() == DType.kString:
            raise ValueError("a string tensor cannot become an array without a copy")
        return np.array(self.view(), dtype, copy=copy)

    def __getbuffer__(self, Py_buffer* buffer, int flags):
        if SizeOf(self.value.dtype()) == 0 or array_dtype(self.value.dtype()).isbuiltin != 1:
            raise BufferError(f"the buffer protocol has no format for {self.dtype.name}")
        # The view exports the buffer, in place of the placeholder that Cython has set.
        cdef PyObject* placeholder = <PyObject*>buffer.obj
        PyObject_GetBuffer(self.view(), buffer, flags)
        Py_XDECREF(placeholder)

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        return special_method("__dlpack__")(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self):
        return 1, 0  # The CPU.

    def __arrow_c_array__(self, requested_schema=None):
        return special_method("__arrow_c_array__")(self, requested_schema)

    def __len__(self):
        if self.value.rank() == 0:
            raise TypeError("a scalar tensor has no len()")
        return self.value.shape()[0]

    def __iter__(self):
        if self.value.rank() == 0:
            raise TypeError("cannot iterate over a scalar tensor")
        return map(self.__getitem__, range(len(self)))

    def __bool__(self):
        if self.value.size() != 1:
            raise ValueError(f"the truth value of a tensor of shape {self.shape} is ambiguous")
        return bool(self.scalar("bool()"))

    def __int__(self):
        return int(self.scalar("int()"))

    def __float__(self):
        return float(self.scalar("float()"))

    def __complex__(self):
        return complex(self.scalar("complex()"))

    def __index__(self):
        if self.value.rank() > 0 or not self.dtype.is_integer:
            raise TypeError(
                f"an index must be an integer scalar, not {self.dtype.name} of shape {self.shape}"
            )
        return operator.index(self.scalar("an index"))

    def __format__(self, spec):
        if is_opaque(self.value.dtype()):
            return format(str(self), spec)
        return format(self.numpy(), spec)

    def __repr__(self):
        return (
            f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, "
            f"{'value' if is_opaque(self.value.dtype()) else 'numpy'}={text(self, repr)}>"
        )

    def __str__(self):
        return f"tf.Tensor({text(self, str)}, shape={self.shape}, dtype={self.dtype.name})"

    def __copy__(self):
        return self

    def __deepcopy__(self, memo):
        return self if self.value.dtype() != DType.kResource else self.__reduce__()

    def __reduce__(self):
        if self.value.dtype() == DType.kResource:
            raise TypeError("a resource handle cannot be pickled or copied; use its table's class")
        if self.value.dtype() == DType.kVariant:
            raise TypeError("a variant cannot be pickled; take the tensors out of it first")
        return special_method("__reduce__")(self)


# Its `__module__` is read from this, and cannot be assigned.
(<PyTypeObject*>Tensor).tp_name = b"tfops.Tensor"


cdef class Placeholder(Tensor):
    """The base of traced tensors. A kernel that met one would refuse it, as a handle to nothing."""

    def __cinit__(self):
        self.value = Value.Handle(NULL)


cdef str text(Tensor tensor, render):
    if tensor.value.dtype() == DType.kResource:
        return repr(tensor.owner)
    if tensor.value.dtype() == DType.kVariant:
        return "<opaque>"
    rendered = render(tensor.view() if tensor.value.rank() > 0 else tensor.numpy())
    return "\n" + rendered if "\n" in rendered else rendered


cdef int hold(Tensor tensor, holder) except -1:
    """Makes a borrowing tensor own its elements, which `holder` has and nobody else changes."""
    tensor.value.SetOwner(HoldHostObject(<void*>holder))
    Py_INCREF(holder)
    tensor.owner = None
    return 0


cdef Tensor borrow_array(array, DType dtype):
    """The array must be C-contiguous and aligned, with native elements of that dtype."""
    cdef cnp.ndarray source = <cnp.ndarray>array
    cdef int64_t* lengths = <int64_t*>cnp.PyArray_DIMS(source)
    cdef Shape shape
    shape.Append(lengths, lengths + cnp.PyArray_NDIM(source))
    cdef Tensor tensor = new_tensor()
    tensor.value = Value.Borrow(dtype, shape, cnp.PyArray_DATA(source))
    tensor.owner = array
    return tensor


cdef Tensor copy_of(Tensor tensor):
    cdef Tensor copy = new_tensor()
    copy.value = tensor.value.Copy()
    return copy


cpdef Tensor owned(Tensor tensor):
    """The tensor itself, or a copy if it borrows. Whatever outlives a call needs this."""
    return copy_of(tensor) if tensor.value.is_borrowed() else tensor


cpdef Tensor kept(Tensor tensor):
    """As `owned`, for a tensor that tfops holds on to. DLPack then gives out only copies of it."""
    if tensor.value.is_lent():
        tensor = copy_of(tensor)
    tensor = owned(tensor)
    tensor.is_kept = True
    return tensor


def pin(Tensor tensor not None):
    """As `kept`, where the object must stay the same, since tapes know it by its address."""
    tensor.is_kept = True


def array_view(Tensor tensor not None):
    """A read-only view of the elements. Strings are copied to `bytes` objects."""
    return tensor.view()


def alias(Tensor tensor not None):
    """The same elements in a new object, which a tape tells from the old. A handle stays itself."""
    if tensor.value.is_borrowed() or tensor.value.dtype() == DType.kResource:
        return owned(tensor)
    cdef Tensor twin = new_tensor()
    twin.value = tensor.value.View(tensor.value.shape(), 0)
    return twin


def same_shape(Tensor left not None, Tensor right not None):
    """Whether the shapes are certain to be equal."""
    if type(left) is Tensor and type(right) is Tensor:
        return left.value.shape() == right.value.shape()
    return left is right or (left.shape.is_fully_defined() and left.shape == right.shape)
