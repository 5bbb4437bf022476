# distutils: language = c++
"""NumPy's routines as kernels. They never warn: infinity and NaN are results like any other."""

cimport cython
cimport numpy as cnp

from tfops._native.cpp cimport DType
from tfops._native.tensor cimport Tensor, borrow_array, hold

import contextvars

import numpy as np

from tfops._base.dtype import of_array_dtype
from tfops._native.readers import adopt_array
from tfops._base.errors import invalid_argument

cnp.import_array()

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
    hold(tensor, array)
    return tensor


cdef object adopt_all(result, model):
    if type(result) is not list and type(result) is not tuple:
        return adopt(result, of_array_dtype(result.dtype) if model is None else model.dtype)
    tensors = []
    for each in result:
        tensors.append(adopt_all(each, model))
    return tensors


cdef object viewed(argument):
    if type(argument) is Tensor:
        return (<Tensor>argument).view()
    if type(argument) is tuple and argument and type((<tuple>argument)[0]) is Tensor:
        return [(<Tensor?>item).view() for item in <tuple>argument]
    return argument


@cython.final
cdef class OnArrays:
    """Gives `function` arrays for tensors, and makes a tensor of its result, or of each of several.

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
        model = None if self.like is None else arguments[self.like]
        return adopt_all(result, model[0] if type(model) is tuple else model)
