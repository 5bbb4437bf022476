# distutils: language = c++
"""What a handle can refer to."""

cimport cython
from libcpp.memory cimport unique_ptr

from tfops._native.cpp cimport DType, NativeResource, Value  # no-cython-lint
from tfops._native.host cimport raise_error
from tfops._native.tensor cimport Tensor, new_tensor

import weakref

from tfops._base.tensor_spec import ResourceSpec


cdef extern from "arrays/variable.h" namespace "tfops":
    cdef cppclass Variable(NativeResource):
        Variable() except +raise_error
        bint HasValue() except +raise_error
        Value Read() except +raise_error
        void Assign(const Value& value) except +raise_error
        bint AssignIf(const Value& expected, const Value& value) except +raise_error


cdef object derived = None
cdef Py_ssize_t assignments_under_way = 0


def derived_values():
    """A mapping for what has been computed from variables, which any assignment throws away.

    Get it before reading them.
    """
    global derived
    if assignments_under_way:
        return {}
    if derived is None:
        derived = weakref.WeakKeyDictionary()
    return derived


cdef class Resource:
    """State that ops reach through a handle: a table, a variable or the rows of an embedding.

    `spec` describes one entry, and so also the form of a gradient: a tensor, or IndexedSlices if
    it has a key. A tape watches the handle of a `trainable` resource from the first op that has a
    gradient rule for it. An object whose `_gradient_handle` is the handle can be watched, and be
    the source of a gradient.
    """

    spec = None
    trainable = False

    def snapshot(self):
        """The contents as tensors, which later changes leave as they are."""
        raise NotImplementedError


@cython.final
cdef class VariableCell(Resource):
    """What the handle of a variable refers to. `variable` is a weak reference to its Variable."""

    cdef unique_ptr[Variable] cell
    cdef readonly object spec
    cdef public bint trainable
    cdef public object variable

    def __cinit__(self, value_spec, bint trainable):
        self.cell.reset(new Variable())
        self.native = self.cell.get()
        self.spec, self.trainable = ResourceSpec(None, value_spec), trainable

    def read(self):
        cdef Tensor value = new_tensor()
        value.value = self.cell.get().Read()
        return value

    cdef bint exchange(self, Tensor expected, Tensor value) except -1:
        global assignments_under_way, derived
        assignments_under_way += 1
        try:
            derived = None
            if expected is not None:
                return self.cell.get().AssignIf(expected.value, value.value)
            self.cell.get().Assign(value.value)
            return True
        finally:
            assignments_under_way -= 1

    def assign(self, Tensor value not None):
        self.exchange(None, value)

    def assign_if(self, Tensor expected not None, Tensor value not None):
        """Returns False, and does nothing, if the value is no longer the one that `read` gave."""
        return self.exchange(expected, value)

    def snapshot(self):
        return (self.read(),) if self.cell.get().HasValue() else ()

    def __repr__(self):
        return f"<variable of {self.spec.value.dtype.name} and shape {self.spec.value.shape}>"


cpdef Tensor new_handle(Resource resource):
    if resource is None:
        raise TypeError("a handle needs a resource")
    cdef Tensor handle = new_tensor()
    handle.value = Value.Handle(resource.native)
    handle.owner = resource
    return handle


def resource_of(Tensor handle not None):
    """What a handle refers to, or None for another tensor."""
    return handle.owner if handle.value.dtype() == DType.kResource else None
