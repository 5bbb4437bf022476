# distutils: language = c++
"""NumPy's routines as kernels. They never warn: infinity and NaN are results like any other."""

cimport cython
cimport numpy as cnp

from tfops._native.cpp cimport DType, SizeOf, Value, equal_shapes
from tfops._native.tensor cimport Tensor, borrow_array, new_tensor

import contextvars

import numpy as np

from tfops._base.dtype import BY_ENUM, of_array_dtype
from tfops._native.readers import adopt_array
from tfops._base.errors import invalid_argument

cnp.import_array()

ctypedef void (*Loop)(char**, const cnp.npy_intp*, const cnp.npy_intp*, void*) noexcept nogil

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct PyUFuncObject:
        int nargs
        int ntypes
        const char* types
        void** functions
        void** data

cdef enum:
    DTYPE_COUNT = 64
    LONG_LOOP = 8192  # Elements for which other threads get the GIL.

# NumPy keeps its error settings in a context variable. Entering a copy of this context costs a
# tenth of `with np.errstate`.
cdef object quiet = contextvars.Context()
quiet.run(np.seterr, all="ignore")


cdef Tensor adopt(result, dtype):
    cdef cnp.ndarray array = np.asarray(result, dtype._array_dtype, order="C")
    if dtype._enum == <int>DType.kString:
        return adopt_array(array, dtype)
    # A view could show a caller's array, or lengthen a chain of owners without end.
    if not cnp.PyArray_CHKFLAGS(array, cnp.NPY_ARRAY_OWNDATA):
        array = cnp.PyArray_NewCopy(array, cnp.NPY_CORDER)
    cdef Tensor tensor = borrow_array(array, <DType><int>dtype._enum)
    tensor.is_borrowed = False
    return tensor


cdef object viewed(argument):
    if type(argument) is Tensor:
        return (<Tensor>argument).view()
    if type(argument) is tuple and argument and type((<tuple>argument)[0]) is Tensor:
        return [(<Tensor?>item).view() for item in <tuple>argument]
    return argument


@cython.final
cdef class OnArrays:
    """Gives `function` arrays for tensors, and makes a tensor of its result, or of each in a list.

    A result is cast to the dtype of the argument at position `like`, unless that is None. Where
    NumPy refuses the arguments, `explain` gets them and raises the error.
    """

    cdef object function, like, explain

    def __init__(self, function, like, explain):
        self.function, self.like, self.explain = function, like, explain

    def __call__(self, *arguments):
        try:
            result = quiet.copy().run(self.function, *[viewed(each) for each in arguments])
        except (ValueError, TypeError, IndexError, OverflowError) as error:
            self.explain(*arguments)
            raise invalid_argument(str(error)) from None
        if self.like is None:
            return adopt(result, of_array_dtype(result.dtype))
        model = arguments[self.like]
        dtype = (model[0] if type(model) is tuple else model).dtype
        if type(result) is list:
            return [adopt(each, dtype) for each in result]
        return adopt(result, dtype)


@cython.final
cdef class Elementwise:
    """A ufunc. Where no axis needs broadcasting, its inner loop is called directly."""

    cdef object ufunc
    cdef bint gives_bool
    cdef Loop loops[DTYPE_COUNT]
    cdef void* loop_data[DTYPE_COUNT]

    def __init__(self, ufunc, bint gives_bool=False):
        if type(ufunc) is not np.ufunc:
            raise TypeError(f"expected a ufunc, but got {ufunc!r}")
        self.ufunc, self.gives_bool = ufunc, gives_bool
        cdef PyUFuncObject* table = <PyUFuncObject*>ufunc
        cdef const char* types
        cdef int i, last = table.nargs - 1
        for i in reversed(range(table.ntypes)):  # NumPy takes the first loop that fits.
            types = table.types + i * table.nargs
            number = dtype_of_type_number.get(types[0])
            if number is None or types[last - 1] != types[0]:
                continue
            if types[last] == (<char>cnp.NPY_BOOL if gives_bool else types[0]):
                self.loops[<int>number] = <Loop>table.functions[i]
                self.loop_data[<int>number] = table.data[i] if table.data != NULL else NULL

    cdef Tensor run_loop(self, Tensor like, char** pointers, cnp.npy_intp* steps, int inputs):
        cdef DType dtype = DType.kBool if self.gives_bool else like.value.dtype()
        cdef Loop loop = self.loops[<int>like.value.dtype()]
        cdef void* data = self.loop_data[<int>like.value.dtype()]
        cdef cnp.npy_intp count = like.value.size()
        cdef Tensor result = new_tensor()
        result.value = Value.Allocate(dtype, like.value.shape())
        pointers[inputs], steps[inputs] = result.value.mutable_bytes(), SizeOf(dtype)
        if count >= LONG_LOOP:
            with nogil:
                loop(pointers, &count, steps, data)
        elif count > 0:
            loop(pointers, &count, steps, data)
        return result

    def unary(self, Tensor x not None):
        if self.loops[<int>x.value.dtype()] == NULL:
            return adopt(quiet.copy().run(self.ufunc, x.view()), x.dtype)
        cdef char* pointers[2]
        cdef cnp.npy_intp steps[2]
        pointers[0], steps[0] = <char*>x.value.bytes(), SizeOf(x.value.dtype())
        return self.run_loop(x, pointers, steps, 1)

    def binary(self, Tensor x not None, Tensor y not None):
        cdef char* pointers[3]
        cdef cnp.npy_intp steps[3]
        if x.value.dtype() == y.value.dtype() and self.loops[<int>x.value.dtype()] != NULL:
            pointers[0], pointers[1] = <char*>x.value.bytes(), <char*>y.value.bytes()
            steps[0] = steps[1] = SizeOf(x.value.dtype())
            if equal_shapes(x.value.shape(), y.value.shape()):
                return self.run_loop(x, pointers, steps, 2)
            if y.value.rank() == 0:
                steps[1] = 0
                return self.run_loop(x, pointers, steps, 2)
            if x.value.rank() == 0:
                steps[0] = 0
                return self.run_loop(y, pointers, steps, 2)
        try:
            result = quiet.copy().run(self.ufunc, x.view(), y.view())
        except ValueError:
            raise invalid_argument(
                f"`x` and `y` have the shapes {x.shape} and {y.shape}, which do not broadcast"
            ) from None
        return adopt(result, BY_ENUM[<int>DType.kBool] if self.gives_bool else x.dtype)


cdef dict dtype_of_type_number = {
    np.dtype(code).num: of_array_dtype(np.dtype(code))._enum for code in "?bBhHiIlLefdFD"
}
