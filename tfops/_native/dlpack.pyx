# distutils: language = c++
"""DLPack, both ways. NumPy's own support lacks bfloat16 and the float8 types."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.pycapsule cimport (
    PyCapsule_GetPointer,
    PyCapsule_IsValid,
    PyCapsule_New,
    PyCapsule_SetName,
)
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free

from tfops._native.tensor cimport Tensor

import numpy as np

from tfops._base.dtype import as_dtype

cnp.import_array()

cdef extern from "Python.h":
    bint Py_IsInitialized() nogil


# The structures of DLPack 1.x, and the one that came before them.
cdef struct Description:
    void* data
    int32_t device_type
    int32_t device_id
    int32_t rank
    uint8_t code
    uint8_t bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides
    uint64_t byte_offset

cdef struct Legacy:
    Description description
    void* context
    void (*deleter)(Legacy*) noexcept nogil

cdef struct Versioned:
    uint32_t major
    uint32_t minor
    void* context
    void (*deleter)(Versioned*) noexcept nogil
    uint64_t flags
    Description description

cdef enum:
    CPU = 1
    READ_ONLY = 1
    IS_COPIED = 2
    ALIGNMENT = 64

cdef const char* LEGACY = b"dltensor"
cdef const char* VERSIONED = b"dltensor_versioned"

# Each dtype's DLPack type code and bits.
cdef dict types = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
    "float8_e4m3b11fnuz": (9, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
}
cdef dict names = {code: name for name, code in types.items()}


cdef void release(void* managed, void* owner) noexcept nogil:
    if Py_IsInitialized():
        with gil:
            Py_XDECREF(<PyObject*>owner)
    free(managed)


cdef void delete_legacy(Legacy* managed) noexcept nogil:
    release(managed, managed.context)


cdef void delete_versioned(Versioned* managed) noexcept nogil:
    release(managed, managed.context)


cdef void destroy_capsule(capsule) noexcept:
    """A consumer renames the capsule, and then calls the deleter itself."""
    if PyCapsule_IsValid(capsule, VERSIONED):
        delete_versioned(<Versioned*>PyCapsule_GetPointer(capsule, VERSIONED))
    elif PyCapsule_IsValid(capsule, LEGACY):
        delete_legacy(<Legacy*>PyCapsule_GetPointer(capsule, LEGACY))


cdef aligned_copy(array):
    """TensorFlow takes only aligned memory."""
    cdef cnp.ndarray block = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    lead = -<uintptr_t>cnp.PyArray_DATA(block) % ALIGNMENT
    copy = np.ndarray(array.shape, array.dtype, block, lead)
    copy[...] = array
    return copy


def to_dlpack(Tensor tensor not None, stream, max_version, dl_device, copy):
    """Shares the elements only if no other tensor has them, and tfops does not keep this one.

    Old consumers cannot be told that memory is read-only, and PyTorch does not listen.
    """
    if tensor.dtype.name not in types:
        raise BufferError(f"DLPack cannot carry {tensor.dtype.name}")
    if stream is not None or (dl_device is not None and tuple(dl_device) != (CPU, 0)):
        raise BufferError(f"tensors are on the CPU: got stream={stream}, dl_device={dl_device}")
    cdef bint versioned = max_version is not None and max_version[0] >= 1
    if copy is False and not versioned:
        raise BufferError("DLPack before 1.0 cannot share a read-only tensor without a copy")
    cdef bint copies = copy or not versioned or tensor.is_kept or not tensor.value.TryLend()
    if copies and copy is False:
        raise BufferError("the elements of this tensor are used elsewhere, so they need a copy")
    cdef cnp.ndarray array = aligned_copy(tensor.view()) if copies else tensor.view()
    cdef cnp.ndarray layout = np.array(
        [tensor.shape.as_list(), [step // array.itemsize for step in (<object>array).strides]],
        np.int64,
    )
    cdef Description description
    description.data = cnp.PyArray_DATA(array)
    description.device_type, description.device_id = CPU, 0
    description.rank = tensor.ndim
    description.code, description.bits = types[tensor.dtype.name]
    description.lanes = 1
    description.shape = <int64_t*>cnp.PyArray_DATA(layout)
    description.strides = description.shape + description.rank
    description.byte_offset = 0

    owner = array, layout
    cdef void* managed = calloc(1, sizeof(Versioned))
    if managed == NULL:
        raise MemoryError()
    Py_INCREF(owner)
    if versioned:
        (<Versioned*>managed)[0] = Versioned(
            1, 1, <void*>owner, delete_versioned, IS_COPIED if copies else READ_ONLY, description
        )
    else:
        (<Legacy*>managed)[0] = Legacy(description, <void*>owner, delete_legacy)
    return PyCapsule_New(managed, VERSIONED if versioned else LEGACY, destroy_capsule)


def writable_array(Tensor tensor not None):
    """For a tensor that is handed over: shares numbers when DLPack would, at much less cost."""
    if tensor.is_kept or not tensor.value.TryLend():
        return tensor.to_array()
    cdef cnp.ndarray array = tensor.view()
    cnp.PyArray_ENABLEFLAGS(array, cnp.NPY_ARRAY_WRITEABLE)
    return array


# The CPU, and the host memory that CUDA and ROCm pin.
cdef tuple host_devices = (CPU, 3, 11)
# No tensor has these types, but `subbyte` reads them.
cdef dict array_only_names = {
    (7, 8): "float8_e3m4", (8, 8): "float8_e4m3", (14, 8): "float8_e8m0fnu"
}


cdef class Loan:
    """Another library's memory, shown to NumPy and handed back with the last view."""

    cdef Legacy* legacy
    cdef Versioned* versioned
    cdef readonly dict __array_interface__

    cdef Description* take(self, capsule) except NULL:
        if not PyCapsule_IsValid(capsule, VERSIONED):
            self.legacy = <Legacy*>PyCapsule_GetPointer(capsule, LEGACY)
            PyCapsule_SetName(capsule, b"used_dltensor")
            return &self.legacy.description
        self.versioned = <Versioned*>PyCapsule_GetPointer(capsule, VERSIONED)
        PyCapsule_SetName(capsule, b"used_dltensor_versioned")
        if self.versioned.major != 1:  # Then only the deleter is where we expect it.
            raise ValueError(f"expected DLPack 1, but got version {self.versioned.major}")
        return &self.versioned.description

    def __dealloc__(self):
        if self.legacy != NULL and self.legacy.deleter != NULL:
            self.legacy.deleter(self.legacy)
        if self.versioned != NULL and self.versioned.deleter != NULL:
            self.versioned.deleter(self.versioned)


cdef request_capsule(source):
    """Only a versioned capsule can hold read-only memory."""
    try:
        return source.__dlpack__(max_version=(1, 1))
    except TypeError:  # The protocol's way to say that the producer predates versions.
        return source.__dlpack__()


cdef element_type(Description* found):
    code = found.code, found.bits
    if found.lanes == 1 and code in names:
        return as_dtype(names[code])._array_dtype
    if found.lanes == 1 and code in array_only_names:
        import ml_dtypes  # Late, to keep our import quick.
        return np.dtype(getattr(ml_dtypes, array_only_names[code]))
    return None


def array_from_dlpack(source):
    """A read-only view of another library's tensor in host memory."""
    device = source.__dlpack_device__()
    if device[0] not in host_devices:
        raise ValueError(f"the tensor is on {getattr(source, 'device', device)}, not on the CPU")
    cdef Loan loan = Loan()
    cdef Description* found = loan.take(request_capsule(source))
    dtype = element_type(found)
    if dtype is None:
        raise ValueError(f"there is no dtype for {getattr(source, 'dtype', 'this DLPack type')}")
    shape = tuple([found.shape[axis] for axis in range(found.rank)])
    if 0 in shape:
        return np.empty(shape, dtype)
    loan.__array_interface__ = {
        "version": 3,
        "typestr": f"|V{dtype.itemsize}",
        "data": (<uintptr_t>found.data + found.byte_offset, True),
        "shape": shape,
        "strides": None if found.strides == NULL else tuple(
            [found.strides[axis] * dtype.itemsize for axis in range(found.rank)]
        ),
    }
    return np.asarray(loan).view(dtype)
