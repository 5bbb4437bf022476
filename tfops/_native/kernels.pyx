# distutils: language = c++
"""Builds and runs any kernel of csrc, by its name. See csrc/kernel/kernel.h."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t
from libcpp.string cimport string
from libcpp.utility cimport move

from tfops._native.containers cimport append_bytes, append_integers
from tfops._native.cpp cimport DType, Shape, Value
from tfops._native.host cimport raise_error
from tfops._native.outputs cimport OutputLayout
from tfops._native.tensor cimport Tensor, new_tensor

import numpy as np

from tfops._base import dtype as dtypes

cnp.import_array()

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct PyUFuncObject:
        int nin
        int nargs
        int ntypes
        const char* types
        void** functions
        void** data

cdef extern from "kernel/kernel.h" namespace "tfops":
    Builder FindBuilder "tfops::KernelEntry::Find"(const char* name) except +raise_error
    void RunKernel(const Kernel& kernel, Inputs inputs, Outputs outputs) except +raise_error

cdef enum:
    MOST_RECENT = 4  # Kernels that an op keeps for eager calls, each with other attributes.

cdef object dtype_class = dtypes.DType
cdef dict dtype_of_type_number = {}


cdef int read_loops(Loops& loops, ufunc) except -1:
    """Takes the loops whose inputs have one dtype, and whose output has it too or is bool."""
    if type(ufunc) is not np.ufunc:
        raise TypeError(f"expected a ufunc, but got {ufunc!r}")
    if not dtype_of_type_number:
        for code in "?bBhHiIlLfdFD":
            dtype_of_type_number[np.dtype(code).num] = dtypes.of_array_dtype(np.dtype(code))._enum
    cdef PyUFuncObject* table = <PyUFuncObject*>ufunc
    cdef const char* types
    cdef Loop loop
    cdef int i
    for i in reversed(range(table.ntypes)):  # NumPy takes the first loop that fits.
        types = table.types + i * table.nargs
        number = dtype_of_type_number.get(types[0])
        if number is None or types[table.nin - 1] != types[0]:
            continue
        if types[table.nin] in (types[0], <char>cnp.NPY_BOOL):
            loop.function = <LoopFunction>table.functions[i]
            loop.data = table.data[i] if table.data != NULL else NULL
            loops.Set(<DType><int>number, loop)
    return 0


cdef int append_items(Shape& integers, tuple items) except -1:
    """An item that is bytes or a shape gives its length and then its parts. None gives -1."""
    for item in items:
        if type(item) is tuple or type(item) is bytes:
            integers.push_back(len(item))
            append_items(integers, tuple(item))
        else:
            integers.push_back(-1 if item is None else getattr(item, "_enum", item))
    return 0


cdef int set_attribute(Attributes& attributes, bytes name, value) except -1:
    cdef string text
    cdef Shape integers
    if type(value) is bytes:
        append_bytes(text, value)
        attributes.Set[string](name, text)
    elif type(value) is float:
        attributes.Set[double](name, <double>value)
    elif type(value) is tuple:
        append_items(integers, value)
        attributes.Set[Shape](name, integers)
    else:
        attributes.Set[int64_t](name, <int64_t>getattr(value, "_enum", value))
    return 0


cdef inline bint is_same_attribute(ours, theirs) except -1:
    if ours is theirs:
        return True
    # -0.0 equals 0.0, and two dtypes are equal only if they are one object.
    return type(ours) is not float and type(ours) is not dtype_class and ours == theirs


cdef ValuePointer value_of(tensor) except NULL:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"a kernel takes tensors, not {tensor!r}")
    return &(<Tensor>tensor).value


cdef inline Tensor taken(Value& value):
    cdef Tensor tensor = new_tensor()
    tensor.value = move(value)
    return tensor


@cython.final
cdef class BuiltKernel:
    """A kernel with its attributes read."""


@cython.final
cdef class NativeKernel:
    """Takes an op's converted arguments, and returns its result.

    `limits` lists (position, dtype bits). A call in which such an argument, a tensor or a dtype,
    has another dtype goes to the function `otherwise`.
    """

    def __init__(
        self, str name not None, *, ufunc, argument_names, input_positions, attribute_positions,
        OutputLayout outputs not None, tuple limits not None, otherwise,
    ):
        self.builder = FindBuilder(name.encode())
        if ufunc is not None:
            read_loops(self.loops, ufunc)
        self.names = tuple([each.encode() for each in argument_names])
        append_integers(self.input_positions, input_positions)
        append_integers(self.attribute_positions, attribute_positions)
        self.outputs, self.limits, self.otherwise, self.recent = outputs, limits, otherwise, []

    def __call__(self, *arguments):
        return self.call(arguments)

    cpdef bint takes(self, tuple arguments) except -1:
        """A TensorSpec may stand for a tensor."""
        cdef int number
        for position, bits in self.limits:
            argument = arguments[position]
            if type(argument) is Tensor:
                number = <int>(<Tensor>argument).value.dtype()
            else:
                number = (argument if type(argument) is dtype_class else argument.dtype)._enum
            if not (<uint64_t>bits >> number) & 1:
                return False
        return True

    cpdef BuiltKernel build(self, tuple arguments):
        """Reads only the attributes."""
        cdef Attributes attributes
        cdef BuiltKernel built = BuiltKernel.__new__(BuiltKernel)
        cdef size_t i
        attributes.loops = self.loops
        built.attributes = []
        for i in range(self.attribute_positions.size()):
            position = self.attribute_positions[i]
            built.attributes.append(arguments[position])
            set_attribute(attributes, self.names[position], arguments[position])
        built.kernel = self.builder(attributes)
        return built

    cdef BuiltKernel recently_built(self, tuple arguments):
        cdef BuiltKernel built
        cdef size_t i
        for built in self.recent:
            for i in range(self.attribute_positions.size()):
                theirs = arguments[self.attribute_positions[i]]
                if not is_same_attribute(built.attributes[i], theirs):
                    break
            else:
                return built
        built = self.build(arguments)
        self.recent = [built] + self.recent[:MOST_RECENT - 1]
        return built

    cdef object run(self, BuiltKernel built, tuple arguments):
        cdef Pointers inputs
        cdef Values values
        cdef size_t i, count = 0
        for i in range(self.input_positions.size()):
            argument = arguments[self.input_positions[i]]
            count += len(<tuple>argument) if type(argument) is tuple else 1
        inputs.Make(count)
        cdef ValuePointer* place = inputs.data()
        for i in range(self.input_positions.size()):
            argument = arguments[self.input_positions[i]]
            if type(argument) is not tuple:
                place[0] = value_of(argument)
                place += 1
                continue
            for item in <tuple>argument:
                place[0] = value_of(item)
                place += 1

        cdef Tensor only
        if self.outputs.is_one_tensor:
            only = new_tensor()
            RunKernel(built.kernel, Inputs(inputs.data(), count), Outputs(&only.value, 1))
            return only
        cdef size_t output_count = self.outputs.count(arguments)
        values.Make(output_count)
        RunKernel(built.kernel, Inputs(inputs.data(), count), Outputs(values.data(), output_count))
        cdef list flat = []
        for i in range(output_count):
            flat.append(taken(values.data()[i]))
        return self.outputs.regroup(flat, arguments)

    cdef object call(self, tuple arguments):
        if self.limits and not self.takes(arguments):
            return self.otherwise(*arguments[:len(self.names)])
        return self.run(self.recently_built(arguments), arguments)
